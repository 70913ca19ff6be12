//! The stored form of long texts and records: one Zstandard frame, with its length and a checksum.

use std::cell::RefCell;

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use super::{Result, StoreError};

/// More than a server ever compresses. It bounds what a damaged length can allocate.
const MOST_BYTES: u64 = 8 << 20;
const LEVEL: i32 = 1;

thread_local! {
    // Making a context takes longer than a game's annotations do.
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

pub(crate) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    let compressed = COMPRESSOR.with_borrow_mut(|context| {
        context.set_parameter(CParameter::CompressionLevel(LEVEL))?;
        context.set_parameter(CParameter::ChecksumFlag(true))?;
        context.compress2(&mut frame, bytes)
    });
    compressed.map_err(|code| StoreError::Unavailable(zstd_safe::get_error_name(code).to_owned()))?;
    frame.shrink_to_fit();
    Ok(frame)
}

pub(crate) fn decompress(frame: &[u8]) -> Result<Vec<u8>> {
    let length = zstd_safe::get_frame_content_size(frame).ok().flatten().filter(|length| *length <= MOST_BYTES);
    let mut bytes = Vec::with_capacity(length.ok_or(StoreError::Damaged)? as usize);
    DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&mut bytes, frame)).map_err(|_| StoreError::Damaged)?;
    Ok(bytes)
}

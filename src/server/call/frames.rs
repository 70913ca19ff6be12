//! The envelope that gRPC and Connect's streams put round a message. Within the pipeline every message has one.

use bytes::Bytes;

/// A flag, then the length.
pub(super) const PREFIX_BYTES: usize = 5;
pub(super) const PLAIN: u8 = 0;
pub(super) const COMPRESSED: u8 = 1;
/// Connect's last message.
pub(super) const END: u8 = 2;

/// A prefix, to which the message is added.
pub(super) fn open(flag: u8, capacity: usize) -> Vec<u8> {
    let mut frame = Vec::with_capacity(PREFIX_BYTES + capacity);
    frame.extend([flag, 0, 0, 0, 0]);
    frame
}

pub(super) fn close(mut frame: Vec<u8>) -> Bytes {
    if let Some(([_, length @ ..], message)) = frame.split_first_chunk_mut::<PREFIX_BYTES>() {
        *length = (message.len() as u32).to_be_bytes();
    }
    frame.into()
}

pub(super) fn around(flag: u8, message: &[u8]) -> Bytes {
    let mut frame = open(flag, message.len());
    frame.extend_from_slice(message);
    close(frame)
}

pub(super) fn message(frame: &[u8]) -> &[u8] {
    frame.get(PREFIX_BYTES..).unwrap_or_default()
}

/// The length that `bytes` start by giving, once they do.
pub(super) fn length(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk::<PREFIX_BYTES>().map(|[_, length @ ..]| u32::from_be_bytes(*length) as usize)
}

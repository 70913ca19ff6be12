//! gzip, in steps between which other work gets a turn.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::{GzEncoder, MultiGzDecoder};
use http::{HeaderMap, HeaderName};

use crate::limits::Reservation;
use crate::rpc::CallError;

/// Deflate can make a lot of work of a few bytes, and nothing come out.
const INFLATE_STEP_BYTES: usize = 2 << 10;
const DEFLATE_STEP_BYTES: usize = 32 << 10;

/// Whether a header such as `accept-encoding` allows it.
pub(in crate::server) fn is_accepted(headers: &HeaderMap, name: &HeaderName) -> bool {
    let mut codings =
        headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(','));
    codings.any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        name.trim().eq_ignore_ascii_case("gzip") && weight.trim().trim_start_matches("q=").parse() != Ok(0.0_f32)
    })
}

/// Adds at most `most` bytes to `out`. The claim grows with them.
pub(super) async fn inflate(
    gzip: &[u8],
    out: Vec<u8>,
    most: usize,
    claim: &mut Reservation,
) -> Result<Vec<u8>, CallError> {
    let broken = |error: io::Error| CallError::invalid("request", format_args!("it cannot be read as gzip: {error}"));
    let (start, mut decoder, mut rest) = (out.len(), MultiGzDecoder::new(out), gzip);
    let mut check = |out: &Vec<u8>| match out.len() - start {
        length if length > most => Err(CallError::too_large(format_args!("inflated to more than {most}"), most)),
        length => Ok(claim.grow_to(gzip.len() + length)?),
    };
    while !rest.is_empty() {
        // One write gives 32 KiB at most.
        let read = decoder.write(&rest[..rest.len().min(INFLATE_STEP_BYTES)]).map_err(broken)?;
        rest = rest.get(read..).filter(|_| read > 0).ok_or_else(|| broken(io::ErrorKind::InvalidData.into()))?;
        check(decoder.get_ref())?;
        tokio::task::yield_now().await;
    }
    let out = decoder.finish().map_err(broken)?;
    check(&out).map(|()| out)
}

/// Adds to `out`.
pub(in crate::server) async fn deflate(bytes: &[u8], out: Vec<u8>) -> Result<Vec<u8>, CallError> {
    let mut encoder = GzEncoder::new(out, Compression::fast());
    for (step, chunk) in bytes.chunks(DEFLATE_STEP_BYTES).enumerate() {
        if step > 0 {
            tokio::task::yield_now().await;
        }
        encoder.write_all(chunk).map_err(|_| CallError::panicked())?;
    }
    encoder.finish().map_err(|_| CallError::panicked())
}

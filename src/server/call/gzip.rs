//! gzip, in short steps between which other work can run.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::{GzEncoder, MultiGzDecoder};

use crate::limits::Reservation;
use crate::rpc::{CallError, Result};

/// A step is measured by its input, because deflate can take long over bytes that produce no output.
const INFLATE_STEP_BYTES: usize = 2 << 10;
/// A step also ends with each gzip member, and after 32 KiB of output. The largest request takes half this many steps,
/// so only a file of thousands of tiny members needs more.
const MOST_INFLATE_STEPS: usize = 4500;
const DEFLATE_STEP_BYTES: usize = 32 << 10;
/// Level 1 of this library uses fixed codes, which makes JSON about a third larger.
const DEFLATE_LEVEL: Compression = Compression::new(2);

/// Fails past `limit` bytes of output. `reservation` grows to cover the input and the output.
pub(super) async fn inflate(gzip: &[u8], limit: usize, reservation: &mut Reservation) -> Result<Vec<u8>> {
    let broken = |error: io::Error| CallError::invalid("request", format_args!("it cannot be read as gzip: {error}"));
    let mut make_room = |inflated: usize| {
        if inflated > limit {
            return Err(CallError::too_large(format_args!("inflated to more than {limit}"), limit));
        }
        Ok(reservation.grow_to(gzip.len() + inflated)?)
    };
    let mut decoder = MultiGzDecoder::new(Vec::new());
    let mut unread = gzip;
    for _ in 0..MOST_INFLATE_STEPS {
        if unread.is_empty() {
            let inflated = decoder.finish().map_err(broken)?;
            make_room(inflated.len())?;
            return Ok(inflated);
        }
        let read = decoder.write(&unread[..unread.len().min(INFLATE_STEP_BYTES)]).map_err(broken)?;
        unread = unread.get(read..).filter(|_| read > 0).ok_or_else(|| broken(io::ErrorKind::InvalidData.into()))?;
        make_room(decoder.get_ref().len())?;
        tokio::task::yield_now().await;
    }
    Err(CallError::over_limit("request", "its gzip has too many members; compress it in one piece"))
}

/// Appends to `out`.
pub(super) async fn deflate(bytes: &[u8], out: Vec<u8>) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(out, DEFLATE_LEVEL);
    for (step, chunk) in bytes.chunks(DEFLATE_STEP_BYTES).enumerate() {
        if step > 0 {
            tokio::task::yield_now().await;
        }
        encoder.write_all(chunk).map_err(CallError::bug)?;
    }
    encoder.finish().map_err(CallError::bug)
}

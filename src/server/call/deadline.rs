//! The caller's deadline. tonic's own server answers a passed one `CANCELLED`, and ignores it on streams.

use std::time::Duration;

use http::HeaderMap;
use tokio::time::Instant;
use tonic::Code;

use super::wire::{Protocol, Wire};
use crate::rpc::CallError;

const MAX_DIGITS: usize = 8;
const MAX_CONNECT_DIGITS: usize = 10;

/// A timeout that cannot be read is no deadline.
pub(in crate::server) fn read(wire: Wire, headers: &HeaderMap, started: Instant) -> Option<Instant> {
    if wire.protocol != Protocol::Grpc {
        let digits =
            headers.get("connect-timeout-ms")?.to_str().ok().filter(|digits| digits.len() <= MAX_CONNECT_DIGITS)?;
        return started.checked_add(Duration::from_millis(digits.parse().ok()?));
    }
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (digits, unit) =
        text.split_at_checked(text.len().checked_sub(1)?).filter(|(digits, _)| digits.len() <= MAX_DIGITS)?;
    let count: u64 = digits.parse().ok()?;
    started.checked_add(match unit {
        "H" => Duration::from_hours(count),
        "M" => Duration::from_mins(count),
        "S" => Duration::from_secs(count),
        "m" => Duration::from_millis(count),
        "u" => Duration::from_micros(count),
        "n" => Duration::from_nanos(count),
        _ => return None,
    })
}

pub(in crate::server) fn passed() -> CallError {
    CallError::of_protocol(Code::DeadlineExceeded, "the call's deadline has passed")
}

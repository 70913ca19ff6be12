//! The caller's deadline. tonic's own server answers a passed one `CANCELLED`, and ignores it on streams.

use std::time::Duration;

use http::HeaderMap;
use tokio::time::Instant;
use tonic::Code;

use crate::rpc::CallError;

const MAX_DIGITS: usize = 8;

/// A `grpc-timeout` that cannot be read is no deadline.
pub(in crate::server) fn read(headers: &HeaderMap, started: Instant) -> Option<Instant> {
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
    CallError::of_protocol(Code::DeadlineExceeded, "grpc-timeout: the call's deadline has passed")
}

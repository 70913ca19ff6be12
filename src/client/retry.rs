use std::time::Duration;

use tonic::{Code, Response, Status};

use super::Result;
use super::failure::reason;

const RETRIES: u32 = 6;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Makes a call, and repeats it while the server is away or overloaded. The call must be safe to repeat.
pub(super) async fn retrying<T>(call: impl AsyncFn() -> std::result::Result<Response<T>, Status>) -> Result<T> {
    Ok(retrying_to_status(call).await?)
}

/// The same, for a caller that must tell one refusal from another.
pub(super) async fn retrying_to_status<T>(
    call: impl AsyncFn() -> std::result::Result<Response<T>, Status>,
) -> std::result::Result<T, Status> {
    for _ in 0..RETRIES {
        match call().await {
            Err(status) if is_transient(&status) => {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            done => return Ok(done?.into_inner()),
        }
    }
    Ok(call().await?.into_inner())
}

pub(super) fn is_transient(status: &Status) -> bool {
    let is_shed = reason(status) == Some("OVERLOADED");
    is_shed || status.code() == Code::Unavailable || std::error::Error::source(status).is_some()
}

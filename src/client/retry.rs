use std::time::Duration;

use tonic::{Code, Response, Status};

use super::Result;
use super::failure::reason;

const RETRIES: u32 = 6;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Counts how often one call has been repeated.
#[derive(Default)]
pub(super) struct Retries(u32);

impl Retries {
    /// Pauses, and returns `true`, if the call is worth another try: while the server is away or overloaded, for a few seconds.
    pub(super) async fn wait_after(&mut self, status: &Status) -> bool {
        self.0 += 1;
        let tries_again = self.0 <= RETRIES && is_transient(status);
        if tries_again {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        tries_again
    }
}

/// Makes a call, and repeats it as [`Retries`] allows. The call must be safe to repeat.
pub(super) async fn retrying<T>(call: impl AsyncFn() -> std::result::Result<Response<T>, Status>) -> Result<T> {
    Ok(retrying_to_status(call).await?)
}

/// The same, for a caller that must tell one refusal from another.
pub(super) async fn retrying_to_status<T>(
    call: impl AsyncFn() -> std::result::Result<Response<T>, Status>,
) -> std::result::Result<T, Status> {
    let mut retries = Retries::default();
    loop {
        match call().await {
            Err(status) if retries.wait_after(&status).await => {}
            done => return Ok(done?.into_inner()),
        }
    }
}

pub(super) fn is_transient(status: &Status) -> bool {
    let is_shed = reason(status) == Some("OVERLOADED");
    is_shed || status.code() == Code::Unavailable || std::error::Error::source(status).is_some()
}

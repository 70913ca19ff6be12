//! A call ends when its caller's deadline passes. For a stream that has opened, its terms see to that.

use tokio::time::timeout_at;

use super::Next;
use crate::rpc::{CallError, Result};
use crate::server::call::stages::{Answer, IncomingCall};

pub(in crate::server::call) async fn enforce(
    call: Box<IncomingCall>,
    mut next: impl Next<IncomingCall, Answer>,
) -> Result<Answer> {
    match call.deadline {
        Some(deadline) => timeout_at(deadline, next.call(call)).await.map_err(|_| CallError::deadline_passed())?,
        None => next.call(call).await,
    }
}

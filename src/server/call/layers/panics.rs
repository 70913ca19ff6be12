//! A panic becomes its own call's error, and affects no other call. A stream catches its later ones itself.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use super::Next;
use crate::rpc::{CallError, Result};
use crate::server::call::stages::{Answer, IncomingCall};

pub(in crate::server::call) fn contain<S: Next<IncomingCall, Answer>>(
    call: Box<IncomingCall>,
    mut next: S,
) -> impl Future<Output = Result<Answer>> {
    AssertUnwindSafe(next.call(call)).catch_unwind().map(|answer| answer.map_err(CallError::panicked)?)
}

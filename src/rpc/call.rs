//! What the server hands to a service beside the request, among its extensions.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tracing::Span;

use super::{CallError, Cost, Method, Result};
use crate::limits::Caller;

/// For `GameService`.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) method: &'static Method,
    pub(crate) cost: Cost,
    pub(crate) caller: Caller,
    pub(crate) trace_id: String,
    pub(crate) span: Span,
    /// Whether it is polled on the pool until it first waits. The store's timers must not be made there.
    pub(crate) is_on_pool: bool,
}

/// The requests of a stream, still encoded.
pub(crate) trait Messages: Send {
    /// `kept` is the number of bytes that the service still holds of the earlier ones.
    fn next(&mut self, kept: usize) -> BoxFuture<'_, Result<Option<Bytes>>>;
}

/// For `StreamPgn`. Its requests go round tonic, which would keep a buffer as large as the largest until the stream ends.
#[derive(Clone)]
pub(crate) struct Upload {
    caller: Caller,
    /// An extension must be `Clone`, though only one clone is ever used.
    messages: Arc<Mutex<Option<Box<dyn Messages>>>>,
}

impl Upload {
    pub(crate) fn new(caller: Caller, messages: impl Messages + 'static) -> Self {
        Self { caller, messages: Arc::new(Mutex::new(Some(Box::new(messages)))) }
    }

    pub(super) fn of<T>(request: &mut tonic::Request<T>) -> Result<(Caller, Box<dyn Messages>)> {
        let Self { caller, messages } = request.extensions_mut().remove().ok_or_else(CallError::panicked)?;
        let messages = messages.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok((caller, messages.ok_or_else(CallError::panicked)?))
    }
}

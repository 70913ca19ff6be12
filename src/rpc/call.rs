//! Between a generated trait's method and its handler: who is calling, and how replies and errors go back.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, LazyLock, OnceLock};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt};
use prost::Name;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status};
use tracing::Span;

use super::lists::EncodedList;
use super::{AttemptSlot, CallError, Messages, Method, Reply, Result, Ticket};
use crate::limits::{Caller, Waiter};
use crate::telemetry;

/// What a generated trait's method returns.
pub(crate) type Answer<R> = std::result::Result<Response<R>, Status>;

/// What a handler knows of its call. `chess-server`'s layers put it in the request's extensions.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) method: &'static Method,
    pub(crate) caller: Caller,
    /// Set if the caller has shown a ticket. The request has then been held to it already.
    pub(crate) ticket: Option<Arc<Ticket>>,
    /// Only a call that changes games has one.
    pub(crate) waiter: Option<Waiter>,
    /// Empty unless the service or the log needs it.
    pub(crate) trace_id: String,
    pub(crate) span: Span,
    pub(crate) arrived: Instant,
    /// Set if the call has a [`Witness`](super::Witness).
    pub(crate) attempt: Option<AttemptSlot>,
    /// The whole request, if its RPC decodes it an item at a time. The message that comes with the call is then empty.
    pub(crate) encoded_list: Option<Bytes>,
    /// Where a handler says how much it still holds of a stream's earlier requests. That stays charged to the caller.
    pub(crate) kept_bytes: Option<Arc<AtomicUsize>>,
    /// Whether the request is so long that the handler is first polled on the thread pool.
    pub(crate) begins_on_pool: bool,
    /// Whether the services are mounted in another program's server, where no layer of ours logs for them.
    pub(crate) is_mounted: bool,
}

impl Call {
    pub(crate) fn of<Q: Name>(request: Request<Q>) -> Result<(Self, Q)> {
        Self::of_method(request, Method::taking::<Q>)
    }

    pub(crate) fn of_method<Q>(request: Request<Q>, method: fn() -> Result<&'static Method>) -> Result<(Self, Q)> {
        /// Only the host knows who its callers are, so they all count as one.
        static HOST: LazyLock<Caller> = LazyLock::new(Caller::anonymous);

        let (metadata, mut extensions, message) = request.into_parts();
        if let Some(call) = extensions.remove() {
            return Ok((call, message));
        }
        let method = method()?;
        let arrived = Instant::now();
        let span = Span::current();
        let trace_id = method.is_of_game_service().then(|| telemetry::host_trace_id(&span, metadata.as_ref()));
        let call = Self {
            method,
            caller: HOST.clone(),
            ticket: None,
            // tonic's own server drops a call whose deadline has passed, and the waiter with it.
            waiter: method.changes_games().then(|| Waiter::new(arrived, None, CancellationToken::new())),
            trace_id: trace_id.map(|id| id.to_string()).unwrap_or_default(),
            span,
            arrived,
            attempt: None,
            encoded_list: None,
            kept_bytes: None,
            begins_on_pool: false,
            is_mounted: true,
        };
        Ok((call, message))
    }

    /// In another program's server, tonic has decoded `request` whole, and it is encoded again.
    pub(super) fn into_list<Q: Name>(self, request: Q) -> Result<EncodedList> {
        let bytes = self.encoded_list.unwrap_or_else(|| request.encode_to_vec().into());
        self.method.check_lists::<Q>(&bytes)?;
        Ok(EncodedList(bytes))
    }
}

/// A handler's stream of replies.
pub(crate) struct ReplySource<R = Box<dyn Reply>> {
    pub(crate) replies: Messages<R>,
    pub(crate) loss: Option<SourceLoss>,
}

/// Waits until what a stream tells of is gone. The stream would say so itself, but it is not polled while it is not read.
pub(crate) type SourceLoss = Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

impl<R> From<Messages<R>> for ReplySource<R> {
    fn from(replies: Messages<R>) -> Self {
        Self { replies, loss: None }
    }
}

impl<R: 'static> ReplySource<R> {
    pub(crate) fn map<T>(self, convert: impl Fn(R) -> T + Send + 'static) -> ReplySource<T> {
        ReplySource { replies: self.replies.map_ok(convert).boxed(), loss: self.loss }
    }
}

/// What `chess-server`'s layers need of a stream, and tonic's body does not tell. It is in the response's extensions.
#[derive(Clone, Default)]
pub(crate) struct StreamState {
    pub(crate) loss: Option<SourceLoss>,
    pub(crate) failure: Arc<OnceLock<CallError>>,
}

/// Answers a call that has one reply.
pub(super) async fn unary<Q, R, F>(request: Request<Q>, handle: impl FnOnce(Call, Q) -> F) -> Answer<R>
where
    Q: Name,
    F: Future<Output = Result<R>>,
{
    let (call, message) = Call::of(request)?;
    let is_mounted = call.is_mounted;
    handle(call, message).await.map(Response::new).map_err(|error| status(error, is_mounted))
}

/// Answers a call with a stream of replies.
pub(crate) fn streaming<R: 'static>(source: Result<ReplySource<R>>, is_mounted: bool) -> Answer<BoxStream<R>> {
    let ReplySource { replies, loss } = source.map_err(|error| status(error, is_mounted))?;
    let failure = Arc::new(OnceLock::new());
    let state = StreamState { loss, failure: failure.clone() };
    let replies = replies.map_err(move |error| status(failure.get_or_init(|| error).clone(), is_mounted));
    let mut response = Response::new(replies.boxed());
    response.extensions_mut().insert(state);
    Ok(response)
}

fn status(error: CallError, is_mounted: bool) -> Status {
    if let Some(bug) = error.bug.as_deref().filter(|_| is_mounted) {
        tracing::error!(cause = crate::text::printable(bug), "call met a bug");
    }
    error.into()
}

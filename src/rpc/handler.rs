//! What the server gives a service for one call, and what it gets back.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use prost::Message;
use tracing::Span;

use super::lists::EncodedList;
use super::{CallError, Method, Replies, Reply, Result, Ticket};
use crate::limits::{Caller, Waiting};

/// Who is calling, and how the call is traced.
pub(crate) struct Call {
    pub(crate) method: &'static Method,
    pub(crate) caller: Caller,
    /// Set if the caller has shown a ticket. The request has then been held to it already.
    pub(crate) ticket: Option<Arc<Ticket>>,
    /// Only a call that changes games has a waiter.
    pub(crate) waiting: Waiting,
    /// Empty unless the service or the log needs it.
    pub(crate) trace_id: String,
    pub(crate) span: Span,
}

/// A call's request, in protobuf whichever format it came in.
pub(crate) enum HandlerInput {
    Message(Bytes),
    Stream(Box<dyn RequestStream>),
}

/// The requests of a call that streams them.
pub(crate) trait RequestStream: Send {
    /// `kept_bytes` is how much the service still holds of the earlier requests. It stays charged to the caller.
    fn next(&mut self, kept_bytes: usize) -> BoxFuture<'_, Result<Option<Bytes>>>;
}

pub(crate) enum HandlerOutput {
    Reply(Box<dyn Reply>),
    Stream(ReplySource),
}

pub(crate) struct ReplySource<R = Box<dyn Reply>> {
    pub(crate) replies: Replies<R>,
    pub(crate) loss: Option<SourceLoss>,
}

/// Waits until what a stream tells of is gone. The stream would say so itself, but it is not polled while it is not read.
pub(crate) type SourceLoss = Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>;

impl<R> From<Replies<R>> for ReplySource<R> {
    fn from(replies: Replies<R>) -> Self {
        Self { replies, loss: None }
    }
}

/// The work of a call whose request has been decoded. Nothing is done until it is polled.
///
/// Decoding is a step apart because the server may decode a long request on the thread pool, and then run the handler
/// on the connection's thread.
pub(crate) type Handler = BoxFuture<'static, Result<HandlerOutput>>;

/// A request that can be read from protobuf.
pub(crate) trait Decode: Sized {
    fn from_protobuf(message: Bytes) -> Result<Self>;
}

impl<M: Message + Default> Decode for M {
    fn from_protobuf(message: Bytes) -> Result<Self> {
        Ok(Self::decode(message)?)
    }
}

impl Decode for EncodedList {
    fn from_protobuf(message: Bytes) -> Result<Self> {
        Ok(Self(message))
    }
}

/// Each method makes the handler for one shape of RPC.
impl HandlerInput {
    /// One request and one reply, with nothing to wait for.
    pub(crate) fn computed<Q, R>(self, compute: fn(&Q) -> Result<R>) -> Result<Handler>
    where
        Q: Decode + Send + 'static,
        R: Reply,
    {
        self.unary(|request| async move { compute(&request) })
    }

    /// One request and one reply.
    pub(crate) fn unary<Q, R, F>(self, handle: impl FnOnce(Q) -> F) -> Result<Handler>
    where
        Q: Decode,
        R: Reply,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        Ok(handle(self.decode()?).map_ok(|reply| HandlerOutput::Reply(Box::new(reply))).boxed())
    }

    /// One request, and a stream of replies.
    pub(crate) fn server_streaming<Q, R, F>(self, handle: impl FnOnce(Q) -> F) -> Result<Handler>
    where
        Q: Decode,
        R: Reply,
        F: Future<Output = Result<ReplySource<R>>> + Send + 'static,
    {
        Ok(handle(self.decode()?).map_ok(HandlerOutput::of_stream).boxed())
    }

    /// A stream each way.
    pub(crate) fn bidirectional<R: Reply>(
        self,
        handle: impl FnOnce(Box<dyn RequestStream>) -> Replies<R>,
    ) -> Result<Handler> {
        let Self::Stream(requests) = self else { return Err(wrong_shape()) };
        Ok(std::future::ready(Ok(HandlerOutput::of_stream(handle(requests).into()))).boxed())
    }

    fn decode<Q: Decode>(self) -> Result<Q> {
        let Self::Message(message) = self else { return Err(wrong_shape()) };
        Q::from_protobuf(message)
    }
}

impl HandlerOutput {
    fn of_stream<R: Reply>(ReplySource { replies, loss }: ReplySource<R>) -> Self {
        Self::Stream(ReplySource { replies: replies.map_ok(|reply| Box::new(reply) as Box<dyn Reply>).boxed(), loss })
    }
}

fn wrong_shape() -> CallError {
    CallError::bug("the RPC's handler does not have the shape that the table of RPCs gives")
}

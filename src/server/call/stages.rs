//! A call as the layers hand it down, and its answer as they hand it back up.

use std::sync::Arc;

use http::Response;
use http::request::Parts;
use tokio::time::Instant;
use tonic::body::Body;
use tracing::Span;

use super::encoder::{EncodedReplies, Encoder};
use super::peer::Peer;
use super::protocol::Protocol;
use super::reply_stream::ReplyStream;
use super::response::ResponseBody;
use super::services::HandlerInput;
use crate::limits::{Caller, Reservation, WatchPlace};
use crate::rpc::{AttemptSlot, Call, Method, Reply, ReplySource, Result};
use crate::server::access::Credential;

/// A call whose request has not been received yet.
pub(super) struct IncomingCall {
    pub(super) peer: Arc<Peer>,
    pub(super) protocol: &'static dyn Protocol,
    pub(super) method: &'static Method,
    pub(super) head: Parts,
    pub(super) body: Body,
    pub(super) started: Instant,
    pub(super) deadline: Option<Instant>,
    /// `Ok(None)` if the call needs none.
    pub(super) credential: Result<Option<Credential>>,
    /// The meter's layer sets these three.
    pub(super) span: Span,
    pub(super) trace_id: String,
    pub(super) attempt: Option<AttemptSlot>,
    /// The layer of access sets it for an expired ticket, whose request is read only so that it can be recorded.
    pub(super) is_expired: bool,
    /// The layer of access sets it, for a watch or a feed.
    pub(super) place: Option<WatchPlace>,
}

/// A call that has passed every limit, and whose request is in memory. A stream's requests are still to come.
pub(in crate::server) struct ReceivedCall {
    pub(in crate::server) head: Parts,
    pub(in crate::server) context: Call,
    pub(in crate::server) input: HandlerInput,
    pub(in crate::server) replier: Replier,
    pub(super) is_expired: bool,
}

/// What is needed to write a call's only reply.
pub(in crate::server) struct Replier {
    pub(in crate::server) peer: Arc<Peer>,
    pub(in crate::server) encoder: Encoder,
    /// Whose turn on the thread pool a long reply waits for. A call that is on the pool already has none: it could be
    /// waiting for its own permit.
    pub(super) queues_as: Option<Caller>,
}

impl Replier {
    /// Writes the reply as its caller wants it, on the thread pool if that is long work.
    pub(in crate::server) async fn encode(&self, reply: Box<dyn Reply>) -> Result<EncodedReplies> {
        match self.queues_as.as_ref().filter(|_| self.encoder.is_long_work(|| reply.protobuf_len())) {
            Some(caller) => Box::pin(self.peer.server.pool.run(caller, self.encoder.encode([reply]))).await?,
            None => self.encoder.encode([reply]).await,
        }
    }
}

/// What a service has made of a call.
pub(in crate::server) enum Output {
    Reply(Response<ResponseBody>),
    Stream(ReplySource),
}

/// The same, with its memory charged.
#[expect(clippy::large_enum_variant, reason = "nearly every answer is a reply, which a box would slow down")]
pub(super) enum Answer {
    Reply(Response<ResponseBody>, Reservation),
    Stream(Box<ReplyStream>),
}

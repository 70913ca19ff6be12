//! The four steps of a call. Each says for itself when its work is long enough to go to the thread pool.

use std::sync::Arc;

use http::StatusCode;
use http::request::Parts;
use tokio::time::Instant;
use tonic::body::Body;

use super::encoder::{EncodedReplies, Encoder};
use super::meter::Meter;
use super::peer::{Admission, Peer};
use super::protocol::{CallFormat, Protocol, RequestSource};
use super::reply_stream::ReplyStream;
use super::request::{self, RequestReader, SHORT_REQUEST_BYTES};
use super::stream_terms::StreamTerms;
use crate::limits::{Caller, Purpose, Reservation, WatchPlace};
use crate::rpc::{Call, CallError, Cost, Handler, HandlerInput, HandlerOutput, Method, ReplySource, Result, Shape};
use crate::rpc::{MAX_TICKET_MESSAGE_BYTES, Ticket};
use crate::server::access::Credential;
use crate::telemetry::Limit;

/// A call that has passed the check of its token or ticket, and the limits.
pub(super) struct AdmittedCall {
    peer: Arc<Peer>,
    protocol: &'static dyn Protocol,
    method: &'static Method,
    format: CallFormat,
    deadline: Option<Instant>,
    credential: Option<Credential>,
    /// Of a watch or a feed.
    place: Option<WatchPlace>,
    /// The memory for the request, and later for the reply.
    reservation: Reservation,
    /// A job on the pool must not queue for the pool again: it could be waiting for its own permit.
    is_on_pool: bool,
}

/// What a call that has not failed sends back.
pub(super) enum Answer {
    Reply { status: StatusCode, encoded: EncodedReplies, reservation: Reservation },
    Stream(Box<ReplyStream>),
}

impl AdmittedCall {
    /// Step 1: checks all that can be checked from the request's head.
    pub(super) fn admit(
        peer: Arc<Peer>,
        protocol: &'static dyn Protocol,
        method: &'static Method,
        head: &Parts,
        credential: Option<Result<Credential>>,
        deadline: Option<Instant>,
        meter: &mut Meter,
    ) -> Result<Self> {
        if peer.admission == Admission::OverLimit && !method.is_health() {
            return Err(Limit::Connections.into());
        }

        let credential = credential.transpose()?;
        if let (Some(access), Some(credential)) = (&peer.server.access, &credential) {
            // The caller is named first, so that the log can say who was refused.
            meter.name_caller(credential.caller());
            access.authorize(credential, method)?;
            credential.count_call(method)?;
        }
        let place = method.follows_games().then(|| take_watch_place(&peer, credential.as_ref())).transpose()?;
        let caller = credential.as_ref().map_or(&peer.anonymous_caller, Credential::caller).clone();

        let purpose = match method.shape {
            _ if method.is_open() => Purpose::Probe,
            Shape::StreamsBoth => Purpose::Upload,
            Shape::Unary | Shape::StreamsReplies => Purpose::Request,
        };
        let mut reservation = peer.account.reserve(caller, purpose);
        // Even a call with no message yet takes some memory.
        reservation.grow_to(0)?;

        let format = protocol.negotiate(method, head)?;
        Ok(Self { peer, protocol, method, format, deadline, credential, place, reservation, is_on_pool: false })
    }

    /// Step 2: receives the request, and turns it into protobuf. A stream's requests are read later, one by one.
    pub(super) async fn read(&mut self, body: Body) -> Result<HandlerInput> {
        let pool = &self.peer.server.pool;
        let most_bytes = self.ticket().map_or(self.method.max_message_bytes(), |_| MAX_TICKET_MESSAGE_BYTES);
        let mut reader = RequestReader::new(body, self.method, most_bytes);
        let payload = match &self.format.source {
            RequestSource::Envelopes { may_be_gzipped } if self.method.shape == Shape::StreamsBoth => {
                // Requests and replies are in memory at the same time, so each has a reservation of its own.
                let for_replies = self.reservation.sibling_for_reply();
                let for_requests = std::mem::replace(&mut self.reservation, for_replies);
                let requests = reader.into_stream(for_requests, *may_be_gzipped, self.format.format, pool.clone());
                return Ok(HandlerInput::Stream(Box::new(requests)));
            }
            RequestSource::Envelopes { may_be_gzipped } => {
                reader.only_message(*may_be_gzipped, &mut self.reservation, pool).await?
            }
            RequestSource::Body { is_gzipped } => reader.whole_body(*is_gzipped, &mut self.reservation, pool).await?,
            RequestSource::Url(payload) => {
                reader.check_size(payload.bytes.len())?;
                self.reservation.grow_to(payload.bytes.len())?;
                payload.clone()
            }
        };
        let message =
            request::to_protobuf(payload, self.format.format, self.method, most_bytes, &mut self.reservation, pool);
        Ok(HandlerInput::Message(message.await?))
    }

    /// Step 3: decodes the request, and runs its RPC's handler.
    pub(super) async fn dispatch(&self, context: Call, input: HandlerInput) -> Result<HandlerOutput> {
        if let Some(credential) = self.credential.as_ref().filter(|_| self.place.is_some()) {
            Box::pin(credential.pace_watch()).await;
        }
        // A caller who has stopped waiting must not have its change made.
        if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(CallError::deadline_passed());
        }
        let handler = if is_long(&input) && !self.is_on_pool {
            // Only the decoding goes to the pool. This handler will wait, and must not keep a permit meanwhile.
            let peer = self.peer.clone();
            let decoding = async move { decode(&peer, context, input) };
            Box::pin(self.peer.server.pool.run(self.caller(), decoding)).await??
        } else {
            decode(&self.peer, context, input)?
        };
        handler.await
    }

    /// Step 4: writes the reply as the caller wants it. A stream's replies are written later, as they come.
    pub(super) async fn encode(mut self, output: HandlerOutput) -> Result<Answer> {
        let encoder = Encoder::new(self.protocol, &self.format);
        let reply = match output {
            HandlerOutput::Reply(reply) => reply,
            HandlerOutput::Stream(source) => return Ok(Answer::Stream(Box::new(self.into_stream(source, encoder)))),
        };
        let status = self.protocol.status(&*reply);
        let encoded = if !self.is_on_pool && encoder.is_long_work(|| reply.protobuf_len()) {
            Box::pin(self.peer.server.pool.run(self.caller(), encoder.encode([reply]))).await??
        } else {
            encoder.encode([reply]).await?
        };
        if self.method.changes_games() {
            self.reservation.switch_to_acknowledgement(encoded.bytes.len());
        } else {
            self.reservation.switch_to_reply(encoded.bytes.len())?;
        }
        Ok(Answer::Reply { status, encoded, reservation: self.reservation })
    }

    fn into_stream(self, source: ReplySource, encoder: Encoder) -> ReplyStream {
        let Self { peer, method, deadline, credential, place, mut reservation, .. } = self;
        // A watcher that has nothing unread is limited by its place, and not by the memory budget.
        if place.is_some() {
            reservation.release();
        }
        let terms = StreamTerms { peer, method, deadline, credential, place, source_loss: source.loss };
        ReplyStream { replies: source.replies, encoder, terms: Arc::new(terms), reservation }
    }

    pub(super) fn caller(&self) -> &Caller {
        self.reservation.caller()
    }

    pub(super) fn ticket(&self) -> Option<&Arc<Ticket>> {
        self.credential.as_ref()?.ticket()
    }

    /// Whether the call is nothing but work for the processor, and too much of it for a connection's thread.
    pub(super) fn is_long_computation(&self, input: &HandlerInput) -> bool {
        self.method.cost == Cost::BySize && self.method.shape == Shape::Unary && is_long(input)
    }

    pub(super) async fn move_to_pool<F>(mut self, remaining_steps: impl FnOnce(Self) -> F) -> Result<Answer>
    where
        F: Future<Output = Result<Answer>> + Send + 'static,
    {
        self.is_on_pool = true;
        let peer = self.peer.clone();
        let caller = self.caller().clone();
        peer.server.pool.run(&caller, Box::pin(remaining_steps(self))).await?
    }
}

fn take_watch_place(peer: &Peer, credential: Option<&Credential>) -> std::result::Result<WatchPlace, Limit> {
    let places = &peer.server.watch_places;
    let Some(credential) = credential else { return places.for_token() };
    credential.take_watch_place(places, &peer.spectator_place).inspect_err(|limit| {
        if matches!(limit, Limit::Spectators) {
            peer.close_if_spectators_have_no_place();
        }
    })
}

fn is_long(input: &HandlerInput) -> bool {
    matches!(input, HandlerInput::Message(message) if message.len() > SHORT_REQUEST_BYTES)
}

fn decode(peer: &Peer, context: Call, mut input: HandlerInput) -> Result<Handler> {
    if let HandlerInput::Message(message) = &mut input {
        context.method.check_lists(message)?;
        // This comes before the handler, where a move would count as arrived and hold back its game's flag.
        if let Some(ticket) = &context.ticket {
            *message = context.method.confine(ticket, std::mem::take(message))?;
        }
    }
    (peer.server.dispatch)(context, input)
}

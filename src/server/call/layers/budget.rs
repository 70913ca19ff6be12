//! Charges a call's memory to its caller: first its request, as the bytes arrive, and then its reply until it is read.
//!
//! The request is received here, so a service sees only messages that are whole, inflated and within their limit.

use std::sync::Arc;

use tokio::time::Instant;

use super::Next;
use crate::limits::{Purpose, Waiter};
use crate::rpc::{Call, CallError, MAX_TICKET_MESSAGE_BYTES, Result, Shape};
use crate::server::access::Credential;
use crate::server::call::encoder::Encoder;
use crate::server::call::reply_stream::ReplyStream;
use crate::server::call::request::RequestReader;
use crate::server::call::stages::{Answer, IncomingCall, Output, ReceivedCall, Replier};
use crate::server::call::stream_terms::StreamTerms;

pub(in crate::server::call) async fn charge(
    call: Box<IncomingCall>,
    mut next: impl Next<ReceivedCall, Output>,
) -> Result<Answer> {
    let IncomingCall {
        peer,
        protocol,
        method,
        head,
        body,
        started,
        deadline,
        credential,
        span,
        trace_id,
        attempt,
        is_expired,
        place,
    } = *call;
    let credential = credential?;
    let caller = credential.as_ref().map_or(&peer.anonymous_caller, Credential::caller).clone();
    let ticket = credential.as_ref().and_then(Credential::ticket).cloned();
    let purpose = match method.shape {
        _ if method.is_open() => Purpose::Probe,
        Shape::StreamsBoth => Purpose::Upload,
        Shape::Unary | Shape::StreamsReplies => Purpose::Request,
    };
    let mut reservation = peer.account.reserve(caller.clone(), purpose);
    // Even a call with no message yet takes some memory.
    reservation.grow_to(0)?;

    let format = protocol.negotiate(method, &head)?;
    let encoder = Encoder::new(protocol, &format);
    let most_bytes = ticket.as_ref().map_or(method.max_message_bytes(), |_| MAX_TICKET_MESSAGE_BYTES);
    let reader = RequestReader::new(body, method, most_bytes);
    let (input, kept_bytes) = reader.receive(format, &mut reservation, &peer.server.pool).await?;
    // A request can take long to arrive, and nothing is begun for a caller who has stopped waiting.
    if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
        return Err(CallError::deadline_passed());
    }

    let replier = Replier { peer: peer.clone(), encoder, queues_as: Some(caller.clone()) };
    let context = Call {
        method,
        caller,
        ticket,
        waiter: method.changes_games().then(|| Waiter::new(started, deadline, peer.half_closed.clone())),
        trace_id,
        span,
        arrived: started,
        attempt,
        encoded_list: None,
        kept_bytes,
        begins_on_pool: false,
        is_mounted: false,
    };
    match next.call(Box::new(ReceivedCall { head, context, input, replier, is_expired })).await? {
        Output::Reply(response) => {
            if method.changes_games() {
                reservation.switch_to_acknowledgement(response.body().unsent_bytes());
            } else {
                reservation.switch_to_reply(response.body().unsent_bytes())?;
            }
            Ok(Answer::Reply(response, reservation))
        }
        Output::Stream(source) => {
            // A watcher that has nothing unread is limited by its place, and not by the memory budget.
            if place.is_some() {
                reservation.release();
            }
            let terms = Arc::new(StreamTerms { peer, method, deadline, credential, place, source_loss: source.loss });
            let stream = ReplyStream { replies: source.replies, encoder, terms, reservation, meter: None };
            Ok(Answer::Stream(Box::new(stream)))
        }
    }
}

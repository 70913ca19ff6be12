//! Holds a call to what its token or ticket allows, and to the limits on connections and watchers.

use http::request::Parts;

use super::Next;
use crate::limits::WatchPlace;
use crate::rpc::{Attempt, CallError, Method, Result};
use crate::server::access::{Bearer, Credential};
use crate::server::call::peer::{Admission, Peer};
use crate::server::call::protocol::Protocol;
use crate::server::call::services::HandlerInput;
use crate::server::call::stages::{Answer, IncomingCall, Output, ReceivedCall};
use crate::telemetry::Limit;

/// It comes before the layers, because the meter must know who is calling even if the call is refused.
pub(in crate::server::call) fn authenticate(
    peer: &Peer,
    protocol: &dyn Protocol,
    method: &Method,
    head: &Parts,
) -> Result<Option<Credential>> {
    let Some(access) = peer.server.access.as_ref().filter(|_| !method.is_open()) else { return Ok(None) };
    let bearer = protocol.ticket_in_url(&head.uri).map_or(Bearer::InHeaders(&head.headers), Bearer::InUrl);
    access.authenticate(&bearer).map(Some)
}

/// Checks all that can be checked from the request's head.
pub(in crate::server::call) async fn admit(
    mut call: Box<IncomingCall>,
    mut next: impl Next<IncomingCall, Answer>,
) -> Result<Answer> {
    let IncomingCall { peer, method, credential, place, attempt, is_expired, .. } = &mut *call;
    if peer.admission == Admission::OverLimit && !method.is_health() {
        return Err(Limit::Connections.into());
    }
    let credential = credential.as_ref().map_err(Clone::clone)?.as_ref();
    if let (Some(access), Some(credential)) = (&peer.server.access, credential) {
        match access.authorize(credential, method) {
            Ok(()) => credential.count_call(method)?,
            // The record should say what was asked for, so the request is still read, within the seat's rate.
            Err(error) if attempt.is_some() && error.is_ticket_expired() && credential.count_call(method).is_ok() => {
                *is_expired = true;
            }
            Err(error) => return Err(error),
        }
    }
    if method.follows_games() {
        *place = Some(take_watch_place(peer, credential)?);
        if let Some(credential) = credential {
            Box::pin(credential.pace_watch()).await;
        }
    }
    // The budget's future is large. In a box, it is not copied by each layer above.
    let is_expired = *is_expired;
    let answer = Box::pin(next.call(call)).await;
    if is_expired { Err(CallError::ticket_expired()) } else { answer }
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

/// This comes before the handler, where a move would count as arrived and hold back its game's flag.
pub(in crate::server::call) async fn confine_to_ticket(
    mut call: Box<ReceivedCall>,
    mut next: impl Next<ReceivedCall, Output>,
) -> Result<Output> {
    if let (Some(ticket), HandlerInput::Message(message)) = (&call.context.ticket, &mut call.input) {
        let method = call.context.method;
        let confined =
            if call.is_expired { Err(CallError::ticket_expired()) } else { method.confine(ticket, message.clone()) };
        if confined.is_err()
            && let Some((slot, attempt)) = call.context.attempt.as_ref().zip(Attempt::read(method, message))
        {
            slot.get_or_init(|| attempt);
        }
        *message = confined?;
    }
    next.call(call).await
}

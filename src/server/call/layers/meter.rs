//! Every call is timed, counted and traced, however it ends. A change that ends in an error is recorded too.

use http::HeaderMap;

use super::Next;
use crate::rpc::{AttemptSlot, Result, Witness};
use crate::server::access::{Access, Credential};
use crate::server::call::meter::Meter;
use crate::server::call::stages::{Answer, IncomingCall};

pub(in crate::server::call) async fn measure(
    mut call: Box<IncomingCall>,
    mut next: impl Next<IncomingCall, Answer>,
) -> Result<Answer> {
    let server = &call.peer.server;
    let credential = call.credential.as_ref().ok().and_then(Option::as_ref);
    // Where strangers call, only the holder of a token may choose a trace id, and whether the call is sampled.
    let is_stranger =
        server.access.as_ref().is_some_and(Access::takes_tickets) && !matches!(credential, Some(Credential::Token(_)));
    let trace_headers = if is_stranger { &HeaderMap::new() } else { &call.head.headers };
    let caller = credential.map(Credential::caller).cloned();
    let mut meter = Meter::start(call.method, call.started, caller, trace_headers, &server.tracer);
    let span = meter.span();
    if !span.is_none() {
        span.record("subject", credential.and_then(Credential::ticket).and_then(|ticket| ticket.subject_for_log()));
    }
    call.span = span;
    call.trace_id = meter.trace_id();
    meter.witness = witness(&call);
    call.attempt = meter.witness.as_ref().map(|witness| witness.attempt.clone());

    let mut answer = next.call(call).await;
    match &mut answer {
        Ok(Answer::Stream(stream)) => stream.meter = Some(meter),
        finished => meter.finish(finished.as_ref().err()),
    }
    answer
}

/// A forged ticket or an unknown token gets none, and nor does a ticket that expired long ago.
fn witness(call: &IncomingCall) -> Option<Box<Witness>> {
    let credential = call.credential.as_ref().ok().filter(|_| call.method.has_refusals_recorded())?.as_ref();
    if credential.is_some_and(Credential::is_long_expired) {
        return None;
    }
    Some(Box::new(Witness {
        inbox: call.peer.server.refusals.clone(),
        method: call.method,
        caller: credential.map_or(&call.peer.anonymous_caller, Credential::caller).clone(),
        ticket: credential.and_then(Credential::ticket).cloned(),
        trace_id: call.trace_id.clone(),
        span: call.span.clone(),
        arrived: call.started.into_std(),
        attempt: AttemptSlot::default(),
        has_finished: false,
    }))
}

//! Every call is timed, counted and traced, however it ends.

use http::HeaderMap;

use super::Next;
use crate::rpc::Result;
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
    let meter = Meter::start(call.method, call.started, caller, trace_headers, &server.tracer);
    let span = meter.span();
    if !span.is_none() {
        span.record("subject", credential.and_then(Credential::ticket).and_then(|ticket| ticket.subject_for_log()));
    }
    call.span = span;
    call.trace_id = meter.trace_id();

    let mut answer = next.call(call).await;
    match &mut answer {
        Ok(Answer::Stream(stream)) => stream.meter = Some(meter),
        finished => meter.finish(finished.as_ref().err()),
    }
    answer
}

//! Takes one call from its request to its response: admit, read, dispatch, encode. The steps are in `steps.rs`.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;

use futures_util::FutureExt;
use http::{HeaderMap, Request, Response};
use tokio::time::{Instant, timeout_at};
use tonic::Code;
use tonic::body::Body;

use super::delivery::Delivery;
use super::meter::Meter;
use super::peer::{Admission, Peer};
use super::protocol::Protocol;
use super::response::ResponseBody;
use super::steps::{AdmittedCall, Answer};
use crate::limits::Waiter;
use crate::rpc::{CallError, Method, Result};
use crate::server::access::{Access, Bearer, Credential};
use crate::text::printable;

pub(in crate::server) async fn answer(
    peer: Arc<Peer>,
    protocol: &'static dyn Protocol,
    request: Request<Body>,
    delivery: Arc<Delivery>,
) -> Response<ResponseBody> {
    let path = request.uri().path();
    let is_served_here = |method: &&Method| peer.admission != Admission::HealthOnly || method.is_health();
    let Some(method) = protocol.method(path).filter(is_served_here) else {
        let error = CallError::of_protocol(Code::Unimplemented, format_args!("there is no method {}", printable(path)));
        Meter::of_unknown_method().finish(Some(&error));
        return protocol.not_found(error);
    };

    let access = peer.server.access.as_ref().filter(|_| !method.is_open());
    let credential = access.map(|access| access.authenticate(&bearer(protocol, &request)));
    // Where strangers call, only the holder of a token may choose a trace id, and whether the call is sampled.
    let is_stranger =
        access.is_some_and(Access::takes_tickets) && !matches!(credential, Some(Ok(Credential::Token(_))));
    let trace_headers = if is_stranger { &HeaderMap::new() } else { request.headers() };
    let mut meter = Meter::start(method, trace_headers, &peer.server.tracer);
    let deadline = protocol.timeout(request.headers()).and_then(|timeout| meter.started().checked_add(timeout));
    // The future is large, so it is pinned before any wrapper can copy it.
    let answer =
        guarded(deadline, pin!(run_steps(peer, protocol, method, request, credential, deadline, &mut meter))).await;
    match answer {
        Ok(Answer::Reply { status, encoded, reservation }) => {
            meter.finish(None);
            let trailers = protocol.last_frame(None).and_then(|frame| frame.into_trailers().ok());
            delivery.charge_to(reservation);
            let body = ResponseBody::of_reply(encoded.bytes, trailers);
            let mut response = protocol.success(body, encoded.is_gzipped);
            *response.status_mut() = status;
            response
        }
        Ok(Answer::Stream(stream)) => {
            let may_be_gzipped = stream.encoder.may_gzip;
            protocol.success(stream.into_body(meter, delivery), may_be_gzipped)
        }
        Err(error) => {
            meter.finish(Some(&error));
            protocol.failure(error)
        }
    }
}

fn bearer<'a>(protocol: &dyn Protocol, request: &'a Request<Body>) -> Bearer<'a> {
    protocol.ticket_in_url(request.uri()).map_or(Bearer::InHeaders(request.headers()), Bearer::InUrl)
}

/// `credential` is `None` if the call needs none.
async fn run_steps(
    peer: Arc<Peer>,
    protocol: &'static dyn Protocol,
    method: &'static Method,
    request: Request<Body>,
    credential: Option<Result<Credential>>,
    deadline: Option<Instant>,
    meter: &mut Meter,
) -> Result<Answer> {
    let (head, body) = request.into_parts();
    let waiter = method.changes_games().then(|| Waiter::new(meter.started(), deadline, peer.half_closed.clone()));
    let mut call = AdmittedCall::admit(peer, protocol, method, &head, credential, deadline, meter)?;
    let input = call.read(body).await?;
    let waiting = waiter.as_ref().map(Waiter::waiting).unwrap_or_default();
    let context = meter.call_context(method, call.caller().clone(), call.ticket().cloned(), waiting);

    if call.is_long_computation(&input) {
        // The other two steps go to the thread pool as one job, so that the call queues there only once.
        return Box::pin(call.move_to_pool(|call| async move {
            let output = call.dispatch(context, input).await?;
            call.encode(output).await
        }))
        .await;
    }
    let output = call.dispatch(context, input).await?;
    call.encode(output).await
}

/// Turns a passed deadline or a panic into the call's error, so that neither affects any other call.
async fn guarded<T>(deadline: Option<Instant>, steps: Pin<&mut impl Future<Output = Result<T>>>) -> Result<T> {
    let steps = AssertUnwindSafe(steps).catch_unwind();
    let finished = match deadline {
        Some(deadline) => timeout_at(deadline, steps).await.map_err(|_| CallError::deadline_passed())?,
        None => steps.await,
    };
    finished.map_err(CallError::panicked)?
}

//! The stack of tower layers that every call goes through. Each layer asks the call's line in the table of RPCs what to do.

use std::sync::Arc;

use http::{Request, Response};
use tokio::time::Instant;
use tonic::Code;
use tonic::body::Body;
use tower::{ServiceBuilder, ServiceExt};
use tracing::Span;

use super::delivery::Delivery;
use super::layers::{access, around, budget, deadline, long_work, meter, panics};
use super::meter::Meter;
use super::peer::{Admission, Peer};
use super::protocol::Protocol;
use super::response::ResponseBody;
use super::stages::{Answer, IncomingCall, Output, ReceivedCall};
use crate::rpc::{CallError, Method, Result};
use crate::text::printable;

/// `endpoint` is at the bottom of the stack: tonic's generated servers for gRPC, and the handlers themselves for the rest.
pub(in crate::server) async fn answer<F: Future<Output = Result<Output>> + Send + 'static>(
    peer: Arc<Peer>,
    protocol: &'static dyn Protocol,
    request: Request<Body>,
    delivery: Arc<Delivery>,
    endpoint: impl Fn(Box<ReceivedCall>) -> F + Copy + Send + Sync + 'static,
) -> Response<ResponseBody> {
    let stack = ServiceBuilder::new()
        .layer(around(meter::measure))
        .layer(around(panics::contain))
        .layer(around(deadline::enforce))
        .layer(around(access::admit))
        .layer(around(budget::charge))
        .layer(around(access::confine_to_ticket))
        .layer(around(long_work::move_to_pool))
        // The endpoint's future is large. In a box, it is not copied by each layer.
        .service_fn(move |call| Box::pin(endpoint(call)));

    let path = request.uri().path();
    let is_served_here = |method: &&Method| peer.admission != Admission::HealthOnly || method.is_health();
    let Some(method) = protocol.method(path).filter(is_served_here) else {
        let error = CallError::of_protocol(Code::Unimplemented, format_args!("there is no method {}", printable(path)));
        Meter::of_unknown_method().finish(Some(&error));
        return protocol.not_found(error);
    };
    match stack.oneshot(incoming(peer, protocol, method, request)).await {
        Ok(Answer::Reply(mut response, reservation)) => {
            delivery.charge_to(reservation);
            response.body_mut().start_send_timer();
            response
        }
        Ok(Answer::Stream(stream)) => {
            let may_be_gzipped = stream.encoder.may_gzip;
            protocol.success(stream.into_body(delivery), may_be_gzipped)
        }
        Err(error) => protocol.failure(error),
    }
}

/// It is boxed, because each layer's future holds it.
fn incoming(
    peer: Arc<Peer>,
    protocol: &'static dyn Protocol,
    method: &'static Method,
    request: Request<Body>,
) -> Box<IncomingCall> {
    let (head, body) = request.into_parts();
    let started = Instant::now();
    Box::new(IncomingCall {
        credential: access::authenticate(&peer, protocol, method, &head),
        deadline: protocol.timeout(&head.headers).and_then(|timeout| started.checked_add(timeout)),
        span: Span::none(),
        trace_id: String::new(),
        attempt: None,
        is_expired: false,
        place: None,
        peer,
        protocol,
        method,
        head,
        body,
        started,
    })
}

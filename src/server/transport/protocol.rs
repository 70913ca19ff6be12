//! Takes a request of any protocol to the pipeline, past the checks that keep other sites' pages out.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::header::{ACCEPT, ALLOW, CONTENT_TYPE, ORIGIN};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::service::Service;
use tonic::body::Body;
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::lingering::Lingering;
use super::sorting::{Kind, names_loopback};
use crate::rpc::{CallError, REASON_TRAILER, Service::Health};
use crate::server::call::response::{self, ResponseBody};
use crate::server::call::{Admission, Peer, Protocol, Wire, dress};
use crate::server::openapi;

const EXPOSED_HEADERS: [&str; 6] = [
    "grpc-status",
    "grpc-message",
    "grpc-status-details-bin",
    REASON_TRAILER,
    "grpc-encoding",
    "connect-content-encoding",
];
const PREFLIGHT_LIFE: Duration = Duration::from_secs(3600);

type HttpResponse = Result<Response<Either<ResponseBody, Body>>, Infallible>;
type Responding = BoxFuture<'static, HttpResponse>;

#[derive(Clone)]
pub(in crate::server) struct Protocols {
    origins: Arc<[String]>,
    cors: Arc<CorsLayer>,
    /// Whether being on loopback is all that guards the server.
    checks_host: bool,
}

impl Protocols {
    pub(in crate::server) fn new(origins: &[String], checks_host: bool) -> Self {
        // Only requests from an allowed origin get this far.
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static))
            .max_age(PREFLIGHT_LIFE);
        Self { origins: origins.into(), cors: Arc::new(cors), checks_host }
    }

    /// It counts each request in `begun`.
    pub(in crate::server) fn service(
        &self,
        peer: Arc<Peer>,
        begun: Arc<AtomicUsize>,
    ) -> impl Service<
        Request<Incoming>,
        Response = Response<Either<ResponseBody, Body>>,
        Error = Infallible,
        Future: Send,
    > + use<> {
        let protocols = self.clone();
        hyper::service::service_fn(move |request: Request<Incoming>| {
            begun.fetch_add(1, Relaxed);
            let kind = Kind::of(&request);
            // gRPC's clients know that a stream which is reset may still have been answered.
            let request = match kind {
                Kind::Call(Wire::GRPC) => request.map(Body::new),
                _ => request.map(|body| Body::new(Lingering(Some(body)))),
            };
            protocols.admit(peer.clone(), kind, request)
        })
    }

    fn admit(&self, peer: Arc<Peer>, kind: Kind, request: Request<Body>) -> Responding {
        if request.method() == Method::POST && !request.headers().contains_key(ORIGIN) {
            return answer(peer, kind, request);
        }
        let is_allowed = |origin: &HeaderValue| self.origins.iter().any(|allowed| allowed == "*" || origin == allowed);
        let is_probe = matches!(kind, Kind::Call(wire) if wire.method(request.uri().path()).is_some_and(|method| method.service == Health));
        let is_head = request.method() == Method::HEAD;
        if !request.headers().get_all(ORIGIN).iter().all(is_allowed) {
            return forbidden(kind, CallError::foreign_origin());
        } else if self.checks_host
            && (is_head || request.method() == Method::GET)
            && !is_probe
            && !names_loopback(&request)
        {
            return forbidden(kind, CallError::foreign_host());
        }
        let boxed = move |body| if is_head { Body::empty() } else { Body::new(body) };
        let inner = tower::service_fn(move |request| {
            answer(peer.clone(), kind, request).map_ok(move |response| response.map(boxed))
        });
        self.cors.layer(inner).oneshot(request).map_ok(|response| response.map(Either::Right)).boxed()
    }
}

/// Boxed at once, because hyper would copy a call's large future several times.
fn answer(peer: Arc<Peer>, kind: Kind, mut request: Request<Body>) -> Responding {
    let ours = |response: Response<ResponseBody>| Ok(response.map(Either::Left));
    match kind {
        Kind::Call(wire) => peer.call(request, wire).map(ours).boxed(),
        Kind::GrpcWeb(exact) => {
            // tonic-web knows a type only in its exact spelling.
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(exact));
            if let Some(Kind::GrpcWeb(accepted)) = request.headers().get(ACCEPT).and_then(Kind::named) {
                request.headers_mut().insert(ACCEPT, HeaderValue::from_static(accepted));
            }
            let pipeline =
                tower::service_fn(move |request| peer.clone().call(request, Wire::GRPC).map(Ok::<_, Infallible>));
            GrpcWebLayer::new().layer(pipeline).oneshot(request).map_ok(|response| response.map(Either::Right)).boxed()
        }
        Kind::OpenApi if peer.admission == Admission::HealthOnly => {
            peer.call(request, Wire::json(Protocol::ConnectGet)).map(ours).boxed()
        }
        Kind::OpenApi => openapi::page(request.into_parts().0.headers).map(ours).boxed(),
        Kind::WrongMethod(allowed) => {
            let mut response =
                text(StatusCode::METHOD_NOT_ALLOWED, format!("The methods allowed here are {allowed}.\n"));
            response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
            ready(ours(response)).boxed()
        }
        Kind::Refused(status, why) => ready(ours(text(status, why.to_owned()))).boxed(),
    }
}

fn text(status: StatusCode, text: String) -> Response<ResponseBody> {
    let mut response = Response::new(text.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    dress::add_get_headers(response.headers_mut());
    response
}

fn forbidden(kind: Kind, error: CallError) -> Responding {
    let is_grpc = matches!(kind, Kind::Call(Wire::GRPC) | Kind::GrpcWeb(_));
    let wire = if is_grpc { Wire::GRPC } else { Wire::json(Protocol::ConnectGet) };
    let mut response = dress::for_wire(wire, response::refusal(error));
    *response.status_mut() = StatusCode::FORBIDDEN;
    ready(Ok(response.map(Either::Left))).boxed()
}

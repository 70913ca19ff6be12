//! Sorts requests: gRPC goes straight to the pipeline, and browsers' through CORS and gRPC-Web.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::header::{ACCEPT, ALLOW, CONTENT_TYPE, ORIGIN};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, Version};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::service::Service;
use tonic::body::Body;
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::rpc::{CallError, REASON_TRAILER};
use crate::server::call::Peer;
use crate::server::call::response::{self, ResponseBody};

const EXPOSED_HEADERS: [&str; 4] = ["grpc-status", "grpc-message", "grpc-status-details-bin", REASON_TRAILER];
const PREFLIGHT_LIFE: Duration = Duration::from_secs(3600);
const NOT_GRPC: &str = "This is chess-server. It speaks gRPC and gRPC-Web, in protobuf; try chess-client or grpcurl.\n";

type HttpResponse = Result<Response<Either<ResponseBody, Body>>, Infallible>;

#[derive(Clone)]
pub(in crate::server) struct Protocols {
    origins: Arc<[String]>,
    cors: Arc<CorsLayer>,
}

impl Protocols {
    pub(in crate::server) fn new(origins: &[String]) -> Self {
        // Only requests from an allowed origin get this far.
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static))
            .max_age(PREFLIGHT_LIFE);
        Self { origins: origins.into(), cors: Arc::new(cors) }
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
            if !is_plain_grpc(&request) {
                return protocols.call(peer.clone(), request);
            }
            // Boxed at once, because hyper would copy this large future several times.
            peer.clone().call(request.map(Body::new)).map(|response| Ok(response.map(Either::Left))).boxed()
        })
    }

    fn call(&self, peer: Arc<Peer>, mut request: Request<Incoming>) -> BoxFuture<'static, HttpResponse> {
        let refuse = |status, mut response: Response<ResponseBody>| {
            *response.status_mut() = status;
            std::future::ready(Ok(response.map(Either::Left))).boxed()
        };
        let is_allowed = |origin: &HeaderValue| self.origins.iter().any(|allowed| allowed == "*" || origin == allowed);
        if !request.headers().get_all(ORIGIN).iter().all(is_allowed) {
            return refuse(StatusCode::FORBIDDEN, response::refusal(CallError::foreign_origin()));
        }
        match (request.method(), Protocol::of(&request)) {
            // The CORS layer answers it.
            (&Method::OPTIONS, _) | (&Method::POST, Some(Protocol::Grpc)) => {}
            (&Method::POST, Some(Protocol::GrpcWeb(exact))) => {
                // tonic-web knows a type only in its exact spelling.
                request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(exact));
                if let Some(Protocol::GrpcWeb(accepted)) = request.headers().get(ACCEPT).and_then(Protocol::named) {
                    request.headers_mut().insert(ACCEPT, HeaderValue::from_static(accepted));
                }
            }
            (_, Some(_)) => {
                let mut response = Response::new(ResponseBody::text("A call must be a POST.\n"));
                response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST, OPTIONS"));
                return refuse(StatusCode::METHOD_NOT_ALLOWED, response);
            }
            (_, None) => {
                return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, Response::new(ResponseBody::text(NOT_GRPC)));
            }
        }
        let pipeline = tower::service_fn(move |request| peer.clone().call(request).map(Ok::<_, Infallible>));
        self.cors
            .layer(GrpcWebLayer::new().layer(pipeline))
            .oneshot(request)
            .map_ok(|response| response.map(Either::Right))
            .boxed()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Grpc,
    /// With its media type, which says whether the messages are in base64.
    GrpcWeb(&'static str),
}

impl Protocol {
    fn of<B>(request: &Request<B>) -> Option<Self> {
        let named = Self::named(request.headers().get(CONTENT_TYPE)?);
        named.filter(|protocol| *protocol != Self::Grpc || request.version() == Version::HTTP_2)
    }

    /// In any letter case, and with any parameters. Messages in another format than protobuf's are not ours.
    fn named(media_type: &HeaderValue) -> Option<Self> {
        const TYPES: [(&str, Protocol); 3] = [
            ("application/grpc", Protocol::Grpc),
            ("application/grpc-web", Protocol::GrpcWeb("application/grpc-web")),
            ("application/grpc-web-text", Protocol::GrpcWeb("application/grpc-web-text")),
        ];
        if media_type == "application/grpc" {
            return Some(Self::Grpc);
        }
        let essence = media_type.to_str().ok()?.split(';').next()?.trim();
        let (name, format) = essence.split_once('+').unwrap_or((essence, "proto"));
        let found = TYPES.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.filter(|_| format.eq_ignore_ascii_case("proto")).map(|(_, protocol)| protocol)
    }
}

fn is_plain_grpc<B>(request: &Request<B>) -> bool {
    request.method() == Method::POST
        && Protocol::of(request) == Some(Protocol::Grpc)
        && !request.headers().contains_key(ORIGIN)
}

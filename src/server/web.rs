//! Sorts requests: gRPC goes straight to the gate, and browsers' through CORS and gRPC-Web.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::header::{CONTENT_TYPE, ORIGIN};
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, Version};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::service::Service;
use tonic::body::Body;
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::gate::Peer;
use super::reply::{self, Reply};
use crate::rpc::{Fault, REASON_TRAILER};

const EXPOSED_HEADERS: [&str; 4] = ["grpc-status", "grpc-message", "grpc-status-details-bin", REASON_TRAILER];
const PREFLIGHT_LIFE: Duration = Duration::from_secs(3600);
const NOT_GRPC: &str = "This is chess-server. It speaks gRPC and gRPC-Web; try chess-client or grpcurl.\n";

type Answer = Result<Response<Either<Reply, Body>>, Infallible>;

#[derive(Clone)]
pub(super) struct Web {
    origins: Arc<[String]>,
    cors: Arc<CorsLayer>,
}

impl Web {
    pub(super) fn new(origins: &[String]) -> Self {
        // Only requests from an allowed origin get this far.
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static))
            .max_age(PREFLIGHT_LIFE);
        Self { origins: origins.into(), cors: Arc::new(cors) }
    }

    pub(super) fn service(
        &self,
        peer: Arc<Peer>,
    ) -> impl Service<Request<Incoming>, Response = Response<Either<Reply, Body>>, Error = Infallible, Future: Send> + use<>
    {
        let web = self.clone();
        hyper::service::service_fn(move |request: Request<Incoming>| {
            if !is_plain_grpc(&request) {
                return web.call(peer.clone(), request);
            }
            // Boxed at once, because hyper would copy this large future several times.
            peer.clone().call(request.map(Body::new)).map(|response| Ok(response.map(Either::Left))).boxed()
        })
    }

    fn call(&self, peer: Arc<Peer>, request: Request<Incoming>) -> BoxFuture<'static, Answer> {
        let refuse = |status, mut response: Response<Reply>| {
            *response.status_mut() = status;
            std::future::ready(Ok(response.map(Either::Left))).boxed()
        };
        let is_allowed = |origin: &HeaderValue| self.origins.iter().any(|allowed| allowed == "*" || origin == allowed);
        if !request.headers().get_all(ORIGIN).iter().all(is_allowed) {
            return refuse(StatusCode::FORBIDDEN, reply::refusal(Fault::foreign_origin()));
        }
        let is_call = is_grpc(&request) || content_type(&request).starts_with(b"application/grpc-web");
        if !is_call && request.method() != Method::OPTIONS {
            return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, Response::new(Reply::text(NOT_GRPC)));
        }
        let gate = tower::service_fn(move |request| peer.clone().call(request).map(Ok::<_, Infallible>));
        self.cors
            .layer(GrpcWebLayer::new().layer(gate))
            .oneshot(request)
            .map_ok(|response| response.map(Either::Right))
            .boxed()
    }
}

fn content_type<B>(request: &Request<B>) -> &[u8] {
    request.headers().get(CONTENT_TYPE).map_or(&[], HeaderValue::as_bytes)
}

fn is_grpc<B>(request: &Request<B>) -> bool {
    request.version() == Version::HTTP_2
        && request.method() == Method::POST
        && matches!(content_type(request).strip_prefix(b"application/grpc"), Some([] | [b'+' | b';', ..]))
}

fn is_plain_grpc<B>(request: &Request<B>) -> bool {
    is_grpc(request) && !request.headers().contains_key(ORIGIN)
}

//! Sorts requests: gRPC goes straight to the pipeline, and browsers' through CORS and gRPC-Web.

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

use crate::rpc::{CallError, REASON_TRAILER};
use crate::server::call::Peer;
use crate::server::call::response::{self, ResponseBody};

const EXPOSED_HEADERS: [&str; 4] = ["grpc-status", "grpc-message", "grpc-status-details-bin", REASON_TRAILER];
const PREFLIGHT_LIFE: Duration = Duration::from_secs(3600);
const NOT_GRPC: &str = "This is chess-server. It speaks gRPC and gRPC-Web; try chess-client or grpcurl.\n";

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

    pub(in crate::server) fn service(
        &self,
        peer: Arc<Peer>,
    ) -> impl Service<
        Request<Incoming>,
        Response = Response<Either<ResponseBody, Body>>,
        Error = Infallible,
        Future: Send,
    > + use<> {
        let protocols = self.clone();
        hyper::service::service_fn(move |request: Request<Incoming>| {
            if !is_plain_grpc(&request) {
                return protocols.call(peer.clone(), request);
            }
            // Boxed at once, because hyper would copy this large future several times.
            peer.clone().call(request.map(Body::new)).map(|response| Ok(response.map(Either::Left))).boxed()
        })
    }

    fn call(&self, peer: Arc<Peer>, request: Request<Incoming>) -> BoxFuture<'static, HttpResponse> {
        let refuse = |status, mut response: Response<ResponseBody>| {
            *response.status_mut() = status;
            std::future::ready(Ok(response.map(Either::Left))).boxed()
        };
        let is_allowed = |origin: &HeaderValue| self.origins.iter().any(|allowed| allowed == "*" || origin == allowed);
        if !request.headers().get_all(ORIGIN).iter().all(is_allowed) {
            return refuse(StatusCode::FORBIDDEN, response::refusal(CallError::foreign_origin()));
        }
        let is_call = is_grpc(&request) || content_type(&request).starts_with(b"application/grpc-web");
        if !is_call && request.method() != Method::OPTIONS {
            return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, Response::new(ResponseBody::text(NOT_GRPC)));
        }
        let pipeline = tower::service_fn(move |request| peer.clone().call(request).map(Ok::<_, Infallible>));
        self.cors
            .layer(GrpcWebLayer::new().layer(pipeline))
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

//! Hands each HTTP request to its protocol, past the checks on its origin.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::header::{DATE, ORIGIN};
use http::{HeaderValue, Method, Request, Response, StatusCode, Version};
use http_body_util::Either;
use hyper::body::Incoming;
use tonic::body::Body;
use tower::{Layer, ServiceExt};

use super::classify::{Route, classify};
use super::grpc::Grpc;
use super::lingering::Lingering;
use super::origins::Origins;
use super::plain_http::{call_handler, uncached};
use super::{connect, grpc, grpc_web, inspector};
use crate::server::call::{self, Delivery, Peer, Protocol, ResponseBody};

/// Its body is our own, or else one that a library's layer has boxed.
type AnyResponse = Response<Either<ResponseBody, Body>>;
/// A call's future is large, so it is boxed before hyper can copy it.
type Responding = BoxFuture<'static, Result<AnyResponse, Infallible>>;

pub(in crate::server) fn route(
    origins: &Origins,
    peer: Arc<Peer>,
    request: Request<Incoming>,
    delivery: Arc<Delivery>,
) -> Responding {
    let route = classify(&request);
    if matches!(route, Route::Grpc) {
        return check_origin(origins, peer, route, request.map(Body::new), delivery);
    }
    // hyper dates HTTP/1 responses. For HTTP/2 that is switched off, since gRPC has no use for it.
    let needs_date = request.version() == Version::HTTP_2;
    // Only gRPC's clients know that a request which is cut short may still have been answered.
    let request = request.map(|body| Body::new(Lingering::new(body)));
    let responding = check_origin(origins, peer, route, request, delivery);
    if needs_date { responding.map_ok(with_date).boxed() } else { responding }
}

fn check_origin(
    origins: &Origins,
    peer: Arc<Peer>,
    route: Route,
    request: Request<Body>,
    delivery: Arc<Delivery>,
) -> Responding {
    // A browser puts `Origin` on every POST. This one is a backend's, and needs neither the checks nor CORS.
    if request.method() == Method::POST && !request.headers().contains_key(ORIGIN) {
        return answer(peer, route, request, delivery);
    }
    let method = if let Route::PlainHttp(protocol) = route { protocol.method(request.uri().path()) } else { None };
    if let Err(error) = origins.check(&request, method.is_some_and(|method| method.is_health())) {
        let mut response = match route {
            Route::Grpc | Route::GrpcWeb => Grpc.failure(error),
            Route::PlainHttp(_) | Route::Inspector | Route::NoCall(_) => uncached(connect::error_response(&error)),
        };
        *response.status_mut() = StatusCode::FORBIDDEN;
        return ready(Ok(response.map(Either::Left))).boxed();
    }
    let is_head = request.method() == Method::HEAD;
    let boxed_body = move |body| if is_head { Body::empty() } else { Body::new(body) };
    let service = tower::service_fn(move |request| {
        answer(peer.clone(), route, request, delivery.clone()).map_ok(move |response| response.map(boxed_body))
    });
    origins.cors.layer(service).oneshot(request).map_ok(|response| response.map(Either::Right)).boxed()
}

fn answer(peer: Arc<Peer>, route: Route, request: Request<Body>, delivery: Arc<Delivery>) -> Responding {
    let own = |response: Response<ResponseBody>| Ok(response.map(Either::Left));
    match route {
        Route::Grpc => grpc::answer(peer, request, delivery).map(own).boxed(),
        Route::GrpcWeb => {
            grpc_web::answer(peer, request, delivery).map(|response| Ok(response.map(Either::Right))).boxed()
        }
        Route::PlainHttp(protocol) => call::answer(peer, protocol, request, delivery, call_handler).map(own).boxed(),
        Route::Inspector => ready(own(inspector::answer(&peer, &request))).boxed(),
        Route::NoCall(error) => ready(own(error.into_response())).boxed(),
    }
}

fn with_date(mut response: AnyResponse) -> AnyResponse {
    if let Ok(now) = HeaderValue::try_from(httpdate::fmt_http_date(SystemTime::now())) {
        response.headers_mut().insert(DATE, now);
    }
    response
}

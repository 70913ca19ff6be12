//! gRPC-Web: gRPC with its trailers at the end of the body, and in base64 if asked. tonic-web does the translating.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::FutureExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Request, Response};
use tonic::body::Body;
use tonic_web::GrpcWebLayer;
use tower::{Layer, ServiceExt};

use super::grpc;
use super::plain_http::{ask_proxies_not_to_buffer, find_media_type};
use crate::rpc::{Method, Shape};
use crate::server::call::{Delivery, Peer};

/// Each media type, and the spelling of it that tonic-web is given.
pub(super) const MEDIA_TYPES: [(&str, &str); 4] = [
    ("application/grpc-web", "application/grpc-web"),
    ("application/grpc-web+proto", "application/grpc-web"),
    ("application/grpc-web-text", "application/grpc-web-text"),
    ("application/grpc-web-text+proto", "application/grpc-web-text"),
];

pub(super) async fn answer(peer: Arc<Peer>, mut request: Request<Body>, delivery: Arc<Delivery>) -> Response<Body> {
    // tonic-web does not know a media type that has capitals or parameters.
    for header in [CONTENT_TYPE, ACCEPT] {
        if let Some(exact) = request.headers().get(&header).and_then(|named| find_media_type(&MEDIA_TYPES, named)) {
            request.headers_mut().insert(header, HeaderValue::from_static(exact));
        }
    }
    let is_stream = Method::at(request.uri().path()).is_some_and(|method| method.shape != Shape::Unary);
    let grpc = tower::service_fn(move |request| {
        grpc::answer(peer.clone(), request, delivery.clone()).map(Ok::<_, Infallible>)
    });
    let Ok(mut response) = GrpcWebLayer::new().layer(grpc).oneshot(request).await;
    if is_stream {
        ask_proxies_not_to_buffer(response.headers_mut());
    }
    response
}

//! Gives a finished response the status and the headers of its protocol.

use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, VARY, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use tonic::{Code, Status};

use super::connect;
use super::response::ResponseBody;
use super::wire::{Protocol, Wire};
use crate::rpc::REASON_TRAILER;

#[inline]
pub(in crate::server) fn for_wire(wire: Wire, mut response: Response<ResponseBody>) -> Response<ResponseBody> {
    if wire.protocol != Protocol::Grpc {
        leave_grpc(wire, &mut response);
    } else if response.headers().get(Status::GRPC_STATUS).is_some_and(|code| code == "12") {
        response.headers_mut().insert(wire.accept_header(), HeaderValue::from_static("gzip,identity"));
    }
    response
}

/// For a method that does not exist.
pub(super) fn not_found(wire: Wire, response: Response<ResponseBody>) -> Response<ResponseBody> {
    let mut response = for_wire(wire, response);
    if !wire.has_frames() {
        *response.status_mut() = StatusCode::NOT_FOUND;
    }
    response
}

pub(in crate::server) fn add_get_headers(headers: &mut HeaderMap) {
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(VARY, HeaderValue::from_static("origin, accept-encoding"));
}

fn leave_grpc(wire: Wire, response: &mut Response<ResponseBody>) {
    let trailers = response.body_mut().trailers.take();
    let failure = connect::failure(trailers.as_ref().unwrap_or(response.headers()));
    if let Some(status) = &failure {
        *response = failed(wire, status);
    }
    let is_down = response.body().message != "SERVING\n";
    let headers = response.headers_mut();
    if wire.is_get() {
        add_get_headers(headers);
    }
    if failure.is_none() {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(wire.content_type()));
    }
    match wire.protocol {
        Protocol::Picture if failure.is_none() => {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("private, max-age=3600"));
            headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'"));
        }
        // nginx would otherwise hold events back.
        Protocol::Events => _ = headers.insert("x-accel-buffering", HeaderValue::from_static("no")),
        Protocol::Probe(_) if is_down => *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE,
        _ => {}
    }
}

#[cold]
fn failed(wire: Wire, status: &Status) -> Response<ResponseBody> {
    let is_worth_retrying =
        matches!(status.code(), Code::Unavailable | Code::ResourceExhausted | Code::DeadlineExceeded);
    let is_stream = wire.protocol == Protocol::ConnectStream || wire.protocol == Protocol::Events && is_worth_retrying;
    let (code, content_type, body) = match is_stream {
        true => (StatusCode::OK, wire.content_type(), connect::stream_end(wire, Some(status))),
        false => (connect::http_status(status.code()), "application/json", connect::error(status).to_string().into()),
    };
    let mut response = Response::new(body.into());
    *response.status_mut() = code;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    // Connect's clients would join it to the one in the last message.
    let reason = status.metadata().as_ref().get(REASON_TRAILER).filter(|_| wire.protocol != Protocol::ConnectStream);
    if let Some(reason) = reason {
        headers.insert(REASON_TRAILER, reason.clone());
    }
    match status.code() {
        Code::Unauthenticated => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        Code::Unimplemented => headers.insert(wire.accept_header(), HeaderValue::from_static("gzip")),
        _ => None,
    };
    response
}

//! What the protocols other than gRPC share: the way to the handlers, and HTTP itself.

use http::header::{CACHE_CONTROL, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderValue, Response, StatusCode};

use crate::rpc::Result;
use crate::server::call::{HandlerOutput, Output, ReceivedCall, ResponseBody};

pub(super) const JSON: &str = "application/json";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

/// Calls the RPC's handler, and writes its reply in the call's protocol.
pub(super) async fn call_handler(call: Box<ReceivedCall>) -> Result<Output> {
    let ReceivedCall { context, input, replier, .. } = *call;
    let reply = match replier.peer.server.services.handle(context, input).await? {
        HandlerOutput::Reply(reply) => reply,
        HandlerOutput::Stream(source) => return Ok(Output::Stream(source)),
    };
    let protocol = replier.encoder.protocol;
    let status = protocol.status(&*reply);
    let encoded = replier.encode(reply).await?;
    let mut response = protocol.success(ResponseBody::of_bytes(encoded.bytes), encoded.is_gzipped);
    *response.status_mut() = status;
    Ok(Output::Reply(response))
}

pub(super) fn response(status: StatusCode, media_type: &'static str, body: ResponseBody) -> Response<ResponseBody> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// For a response that a GET can bring. A cache would keep it, and a browser might take it for a page.
pub(super) fn uncached(mut response: Response<ResponseBody>) -> Response<ResponseBody> {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(VARY, HeaderValue::from_static("origin, accept-encoding"));
    response
}

/// For a stream. By default, nginx passes nothing on until its buffer is full or the response has ended.
pub(super) fn ask_proxies_not_to_buffer(headers: &mut HeaderMap) {
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
}

/// Looks a header's media type up in `table`, whatever its letter case and its parameters.
pub(super) fn find_media_type<T: Copy>(table: &[(&str, T)], header: &HeaderValue) -> Option<T> {
    let media_type = header.as_bytes().split(|byte| *byte == b';').next()?.trim_ascii();
    table.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(media_type)).map(|(_, found)| *found)
}

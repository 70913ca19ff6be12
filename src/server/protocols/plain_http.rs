//! What the protocols other than gRPC share of HTTP itself.

use http::header::{CACHE_CONTROL, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderValue, Response, StatusCode};

use crate::server::call::ResponseBody;

pub(super) const JSON: &str = "application/json";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";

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

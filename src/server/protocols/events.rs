//! `/events`: `Watch` as server-sent events, which a browser reads with `EventSource`.

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Response, StatusCode};
use http_body::{Body, Frame};
use tonic::Code;

use super::plain_http::{ask_proxies_not_to_buffer, response, uncached};
use super::{connect, query};
use crate::proto::WatchResponse;
use crate::rpc::{CallError, Method, REASON_TRAILER, Reply, Result};
use crate::server::call::{CallFormat, Protocol, ResponseBody};

pub(in crate::server) const WATCH: &str = "/chessrules.v1.GameService/Watch";
/// A line that starts with a colon is a comment, which `EventSource` skips.
const COMMENT: Bytes = Bytes::from_static(b": keep-alive\n\n");

pub(super) struct Events;

impl Protocol for Events {
    fn method(&self, _: &str) -> Option<&'static Method> {
        Method::at(WATCH)
    }

    fn negotiate(&self, method: &'static Method, head: &Parts) -> Result<CallFormat> {
        let mut request = query::request_fields(method, &head.uri)?;
        // A browser that reconnects repeats its first URL, and adds this header with the last revision that it got.
        if let Some(id) = head.headers.get("last-event-id").filter(|id| !id.is_empty()) {
            let revision = id.to_str().ok().and_then(|id| id.parse::<i32>().ok());
            let revision = revision.ok_or_else(|| CallError::invalid("Last-Event-ID", "it is not a revision"))?;
            request.insert("after_revision".to_owned(), revision.into());
        }
        Ok(query::page_call(request, false))
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        let revision = reply.downcast::<WatchResponse>()?.game.as_ref().map_or(0, |game| game.revision);
        out.extend_from_slice(format!("id: {revision}\ndata: ").as_bytes());
        reply.write_json(out)?;
        out.extend_from_slice(b"\n\n");
        Ok(())
    }

    fn success(&self, mut body: ResponseBody, _: bool) -> Response<ResponseBody> {
        // Some proxies hold the headers back until there is a body.
        body.begin_at_once(COMMENT);
        // `EventSource` reconnects whenever a stream ends. When nothing is left to watch, 204 tells it to stop.
        let status = if body.is_end_stream() { StatusCode::NO_CONTENT } else { StatusCode::OK };
        let mut response = uncached(response(status, "text/event-stream", body));
        ask_proxies_not_to_buffer(response.headers_mut());
        response
    }

    fn heartbeat(&self) -> Option<Bytes> {
        Some(COMMENT)
    }

    fn last_frame(&self, error: Option<CallError>) -> Option<Frame<Bytes>> {
        error.map(|error| Frame::data(failure_event(&error)))
    }

    /// `EventSource` gives up on any status but 200. So an error that is worth retrying is sent as an event, after which
    /// the browser reconnects. Any other gets its own status.
    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        if !matches!(error.code, Code::Unavailable | Code::ResourceExhausted | Code::DeadlineExceeded) {
            return uncached(connect::error_response(&error));
        }
        let mut response = self.success(ResponseBody::of_bytes(failure_event(&error)), false);
        response.headers_mut().insert(REASON_TRAILER, HeaderValue::from_static(error.reason));
        response
    }
}

fn failure_event(error: &CallError) -> Bytes {
    format!("event: failure\ndata: {}\n\n", connect::error_json(error)).into()
}

//! Server-sent events, which a browser reads with `EventSource`: `Watch` at `/events`, and `WatchGames` at `/feed`.

use std::fmt::Display;
use std::io::Write;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Response, StatusCode, Uri};
use http_body::{Body, Frame};
use serde_json::{Map, Value, json};
use tonic::Code;

use super::plain_http::{ask_proxies_not_to_buffer, response, uncached};
use super::{connect, query};
use crate::rpc::{CallError, FeedReply, Method, REASON_TRAILER, Reply, Result, WatchReply};
use crate::server::call::{CallFormat, Protocol, ResponseBody};

pub(in crate::server) const WATCH: &str = "/chessrules.v1.GameService/Watch";
pub(in crate::server) const WATCH_GAMES: &str = "/chessrules.v1.GameService/WatchGames";
/// A line that starts with a colon is a comment, which `EventSource` skips.
const COMMENT: Bytes = Bytes::from_static(b": keep-alive\n\n");

pub(super) enum Events {
    /// `/events`. An event's id is its revision.
    OfOneGame,
    /// `/feed`. An event's id is its cursor.
    OfAllGames,
}

impl Protocol for Events {
    fn method(&self, _: &str) -> Option<&'static Method> {
        Method::at(match self {
            Self::OfOneGame => WATCH,
            Self::OfAllGames => WATCH_GAMES,
        })
    }

    fn ticket_in_url(&self, uri: &Uri) -> Option<Vec<u8>> {
        query::parameter(uri, "ticket").filter(|ticket| !ticket.is_empty())
    }

    fn negotiate(&self, method: &'static Method, head: &Parts) -> Result<CallFormat> {
        let mut request = query::request_fields(method, &head.uri)?;
        // A browser that reconnects repeats its first URL, and adds this header with the id of its last event.
        let last_id = head.headers.get("last-event-id").filter(|id| !id.is_empty());
        let last_id = last_id.map(|id| String::from_utf8_lossy(id.as_bytes()));
        match self {
            Self::OfOneGame => complete_watch(&mut request, last_id.as_deref())?,
            Self::OfAllGames => complete_feed(&mut request, last_id.as_deref(), &head.uri)?,
        }
        Ok(query::page_call(request, false))
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        let id: &dyn Display = match self {
            Self::OfOneGame => &reply.downcast::<WatchReply>()?.revision(),
            Self::OfAllGames => &reply.downcast::<FeedReply>()?.cursor(),
        };
        write!(out, "id: {id}\ndata: ").map_err(CallError::bug)?;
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

fn complete_watch(request: &mut Map<String, Value>, last_id: Option<&str>) -> Result<()> {
    if let Some(id) = last_id {
        let revision: i32 = id.parse().map_err(|_| CallError::invalid("Last-Event-ID", "it is not a revision"))?;
        request.insert("after_revision".to_owned(), revision.into());
    }
    Ok(())
}

fn complete_feed(request: &mut Map<String, Value>, last_id: Option<&str>, uri: &Uri) -> Result<()> {
    if let Some(cursor) = last_id {
        request.insert("after_cursor".to_owned(), cursor.into());
        request.remove("from_start");
    }
    let mut labels = Map::new();
    for (key, value) in query::labels(uri, "label")? {
        if labels.insert(key, value.as_str().into()).is_some_and(|earlier| earlier != value) {
            return Err(CallError::invalid("label", "no game has two values for one key; use any_label"));
        }
    }
    request.insert("labels".to_owned(), labels.into());
    let any_labels =
        query::labels(uri, "any_label")?.into_iter().map(|(key, value)| json!({ "key": key, "value": value }));
    request.insert("any_labels".to_owned(), any_labels.collect());
    Ok(())
}

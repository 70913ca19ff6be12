//! What the stack asks of a protocol. The implementations are in `server/protocols/`.

use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Response, StatusCode, Uri};
use http_body::Frame;

use super::response::ResponseBody;
use crate::rpc::{CallError, Method, Reply, Result};

/// The methods are in the order in which a call uses them.
pub(in crate::server) trait Protocol: Sync {
    /// The RPC that a request for `path` calls.
    fn method(&self, path: &str) -> Option<&'static Method> {
        Method::at(path)
    }

    /// How long the caller will wait. A header that cannot be read sets no limit.
    ///
    /// Every protocol but gRPC uses this header of Connect's, which holds at most ten digits.
    fn timeout(&self, headers: &HeaderMap) -> Option<Duration> {
        let digits = headers.get("connect-timeout-ms")?.to_str().ok()?;
        digits.parse().ok().filter(|_| digits.len() <= 10).map(Duration::from_millis)
    }

    /// A ticket in the URL, for a client that cannot send headers.
    fn ticket_in_url(&self, _uri: &Uri) -> Option<Vec<u8>> {
        None
    }

    /// Reads from the request's head how its messages and their replies are to travel.
    fn negotiate(&self, method: &'static Method, head: &Parts) -> Result<CallFormat>;

    /// Whether a stream keeps a buffer as long as its longest reply so far. tonic's do.
    fn keeps_longest_reply(&self) -> bool {
        false
    }

    /// Appends one reply, in its envelope if it takes one. It may be compressed afterwards.
    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()>;

    /// The HTTP status for a call's only reply.
    fn status(&self, _reply: &dyn Reply) -> StatusCode {
        StatusCode::OK
    }

    /// The response of a call that has a reply, or whose stream of replies has opened.
    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody>;

    /// Bytes that a stream can send without meaning anything, if the protocol has such.
    fn heartbeat(&self) -> Option<Bytes> {
        None
    }

    /// What follows a stream's last reply: gRPC's trailers, or a closing message. `error` is set if the stream has failed.
    fn last_frame(&self, _error: Option<CallError>) -> Option<Frame<Bytes>> {
        None
    }

    /// The response of a call that has failed before any reply.
    fn failure(&self, error: CallError) -> Response<ResponseBody>;

    /// The response of a call to a method that does not exist.
    fn not_found(&self, error: CallError) -> Response<ResponseBody> {
        let mut response = self.failure(error);
        *response.status_mut() = StatusCode::NOT_FOUND;
        response
    }
}

/// How one call's messages travel.
pub(in crate::server) struct CallFormat {
    pub(in crate::server) source: RequestSource,
    pub(in crate::server) format: Format,
    pub(in crate::server) may_gzip_replies: bool,
}

/// Where a call's request is.
pub(in crate::server) enum RequestSource {
    /// Each message is in an envelope in the body, which says whether it is compressed. Replies get envelopes too.
    Envelopes { may_be_gzipped: bool },
    /// The whole body is the message.
    Body { is_gzipped: bool },
    /// The protocol has taken the message from the URL.
    Url(Payload),
}

/// One request message, as it was sent.
#[derive(Clone, Default)]
pub(in crate::server) struct Payload {
    pub(in crate::server) bytes: Bytes,
    pub(in crate::server) is_gzipped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Format {
    Protobuf,
    Json,
}

impl Format {
    pub(in crate::server) fn write(self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Protobuf => reply.write_protobuf(out),
            Self::Json => reply.write_json(out)?,
        }
        Ok(())
    }
}

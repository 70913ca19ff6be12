//! The Connect protocol, in JSON or protobuf: unary calls by POST or GET, and streams. The pages use its errors too.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use http_body::Frame;
use serde_json::{Value, json};
use tonic::Code;

use super::compression::{EncodingHeaders, HTTP_ENCODING};
use super::plain_http::{JSON, ask_proxies_not_to_buffer, response, uncached};
use super::query;
use crate::rpc::json::describe;
use crate::rpc::{CallError, Method, REASON_TRAILER, Reply, Result, Shape, code_name};
use crate::server::call::envelope::{self, END_OF_STREAM, PLAIN, PREFIX_BYTES};
use crate::server::call::{CallFormat, Format, Payload, Protocol, RequestSource, ResponseBody};

/// RFC 6750 wants at least one parameter after the scheme.
const CHALLENGE: &str = r#"Bearer realm="chessrules""#;

static STREAM_ENCODING: EncodingHeaders = EncodingHeaders {
    used: HeaderName::from_static("connect-content-encoding"),
    accepted: HeaderName::from_static("connect-accept-encoding"),
};

/// A unary call whose body is its request.
pub(super) struct ConnectPost(pub(super) Format);

impl Protocol for ConnectPost {
    fn negotiate(&self, _: &'static Method, head: &Parts) -> Result<CallFormat> {
        let is_gzipped = HTTP_ENCODING.is_gzipped(&head.headers)?;
        let may_gzip_replies = HTTP_ENCODING.accepts_gzip(&head.headers, is_gzipped);
        Ok(CallFormat { source: RequestSource::Body { is_gzipped }, format: self.0, may_gzip_replies })
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        self.0.write(reply, out)
    }

    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody> {
        let media_type = if self.0 == Format::Json { JSON } else { "application/proto" };
        let mut response = response(StatusCode::OK, media_type, body);
        HTTP_ENCODING.announce(response.headers_mut(), is_gzipped);
        response
    }

    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        error_response(&error)
    }
}

/// A unary call that changes nothing, with its request in the URL.
pub(super) struct ConnectGet(pub(super) Format);

impl Protocol for ConnectGet {
    fn negotiate(&self, _: &'static Method, head: &Parts) -> Result<CallFormat> {
        let is_gzipped = match query::parameter(&head.uri, "compression").as_deref() {
            None | Some(b"identity") => false,
            Some(b"gzip") => true,
            Some(other) => return Err(CallError::unknown_encoding("compression", &String::from_utf8_lossy(other))),
        };
        let mut message = query::parameter(&head.uri, "message")
            .ok_or_else(|| CallError::invalid("message", "the URL must have this parameter"))?;
        if query::parameter(&head.uri, "base64").as_deref() == Some(b"1") {
            while message.pop_if(|last| *last == b'=').is_some() {}
            message = URL_SAFE_NO_PAD.decode(message).map_err(|error| CallError::invalid("message", error))?;
        }
        Ok(CallFormat {
            source: RequestSource::Url(Payload { bytes: message.into(), is_gzipped }),
            format: self.0,
            may_gzip_replies: HTTP_ENCODING.accepts_gzip(&head.headers, false),
        })
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        self.0.write(reply, out)
    }

    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody> {
        uncached(ConnectPost(self.0).success(body, is_gzipped))
    }

    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        uncached(error_response(&error))
    }
}

/// A stream. Its status is always 200, and its last message says how it ended.
pub(super) struct ConnectStream(pub(super) Format);

impl Protocol for ConnectStream {
    fn negotiate(&self, method: &'static Method, head: &Parts) -> Result<CallFormat> {
        let may_be_gzipped = STREAM_ENCODING.is_gzipped(&head.headers)?;
        let accepts_gzip = STREAM_ENCODING.accepts_gzip(&head.headers, may_be_gzipped);
        Ok(CallFormat {
            source: RequestSource::Envelopes { may_be_gzipped },
            format: self.0,
            // A watch's messages are short, and each should leave at once.
            may_gzip_replies: accepts_gzip && method.shape != Shape::StreamsReplies,
        })
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        // The prefix holds the message's length, so room is left for it, and it is filled in last.
        let start = out.len();
        out.resize(start + PREFIX_BYTES, 0);
        self.0.write(reply, out)?;
        envelope::fill_in_prefix(PLAIN, &mut out[start..]);
        Ok(())
    }

    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody> {
        let media_type = if self.0 == Format::Json { "application/connect+json" } else { "application/connect+proto" };
        let mut response = response(StatusCode::OK, media_type, body);
        STREAM_ENCODING.announce(response.headers_mut(), is_gzipped);
        ask_proxies_not_to_buffer(response.headers_mut());
        response
    }

    fn last_frame(&self, error: Option<CallError>) -> Option<Frame<Bytes>> {
        Some(Frame::data(end_of_stream(error.as_ref())))
    }

    /// The reason gets no header, because Connect's clients would join it to the one in the last message.
    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        let mut response = self.success(ResponseBody::of_bytes(end_of_stream(Some(&error))), false);
        add_advice(response.headers_mut(), error.code, &STREAM_ENCODING);
        response
    }

    fn not_found(&self, error: CallError) -> Response<ResponseBody> {
        self.failure(error)
    }
}

fn end_of_stream(error: Option<&CallError>) -> Bytes {
    let message = match error {
        None => json!({}),
        Some(error) => json!({ "error": error_json(error), "metadata": { REASON_TRAILER: [error.reason] } }),
    };
    let message = message.to_string();
    [&envelope::prefix(END_OF_STREAM, message.len()), message.as_bytes()].concat().into()
}

/// The response of a unary call that has failed.
pub(super) fn error_response(error: &CallError) -> Response<ResponseBody> {
    let mut response = response(http_status(error.code), JSON, ResponseBody::of_bytes(error_json(error).to_string()));
    response.headers_mut().insert(REASON_TRAILER, HeaderValue::from_static(error.reason));
    add_advice(response.headers_mut(), error.code, &HTTP_ENCODING);
    response
}

/// Adds the header that tells a caller what would have worked, for the errors that have one.
fn add_advice(headers: &mut HeaderMap, code: Code, encoding: &EncodingHeaders) {
    match code {
        Code::Unauthenticated => _ = headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static(CHALLENGE)),
        Code::Unimplemented => _ = headers.insert(&encoding.accepted, HeaderValue::from_static("gzip")),
        _ => {}
    }
}

pub(super) fn error_json(error: &CallError) -> Value {
    let detail = |(name, protobuf): (&str, Vec<u8>)| json!({ "type": name, "value": STANDARD_NO_PAD.encode(&protobuf), "debug": describe(name, &protobuf) });
    let details: Value = error.details().map(detail).collect();
    json!({ "code": code_in_json(error.code), "message": error.message, "details": details })
}

pub(in crate::server) fn code_in_json(code: Code) -> String {
    if code == Code::Cancelled { "canceled".to_owned() } else { code_name(code).to_ascii_lowercase() }
}

pub(in crate::server) fn http_status(code: Code) -> StatusCode {
    match code {
        Code::Ok => StatusCode::OK,
        Code::Cancelled => StatusCode::from_u16(499).unwrap_or_default(),
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unknown | Code::Internal | Code::DataLoss => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
    }
}

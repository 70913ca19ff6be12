//! gRPC: protobuf messages in envelopes, and the call's status in the trailers.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use http_body::Frame;
use tonic::Status;
use tonic::body::Body;
use tonic::metadata::GRPC_CONTENT_TYPE;

use super::compression::EncodingHeaders;
use crate::rpc::{CallError, Method, Reply, Result, Shape};
use crate::server::call::{self, CallFormat, Delivery, Format, Peer, Protocol, RequestSource, ResponseBody};

const MAX_TIMEOUT_DIGITS: usize = 8;
const ACCEPTED_ENCODINGS: HeaderValue = HeaderValue::from_static("gzip,identity");

static ENCODING: EncodingHeaders = EncodingHeaders {
    used: HeaderName::from_static("grpc-encoding"),
    accepted: HeaderName::from_static("grpc-accept-encoding"),
};

pub(super) struct Grpc;

pub(super) fn answer(
    peer: Arc<Peer>,
    request: Request<Body>,
    delivery: Arc<Delivery>,
) -> impl Future<Output = Response<ResponseBody>> {
    // A client that names an encoding must be told which ones are taken, whether or not its own is among them.
    let names_encoding = request.headers().contains_key(&ENCODING.used);
    call::answer(peer, &Grpc, request, delivery).map(move |mut response| {
        if names_encoding {
            response.headers_mut().insert(&ENCODING.accepted, ACCEPTED_ENCODINGS);
        }
        response
    })
}

impl Protocol for Grpc {
    fn timeout(&self, headers: &HeaderMap) -> Option<Duration> {
        let text = headers.get(const { HeaderName::from_static("grpc-timeout") })?.to_str().ok()?;
        let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
        let count: u64 = digits.parse().ok().filter(|_| digits.len() <= MAX_TIMEOUT_DIGITS)?;
        match unit {
            "H" => Some(Duration::from_hours(count)),
            "M" => Some(Duration::from_mins(count)),
            "S" => Some(Duration::from_secs(count)),
            "m" => Some(Duration::from_millis(count)),
            "u" => Some(Duration::from_micros(count)),
            "n" => Some(Duration::from_nanos(count)),
            _ => None,
        }
    }

    fn negotiate(&self, method: &'static Method, head: &Parts) -> Result<CallFormat> {
        let may_be_gzipped = ENCODING.is_gzipped(&head.headers)?;
        // Most gRPC clients accept gzip whether or not it would pay, so it is used only for one that sent it too.
        let wants_gzip = may_be_gzipped && ENCODING.accepts_gzip(&head.headers, true);
        Ok(CallFormat {
            source: RequestSource::Envelopes { may_be_gzipped },
            format: Format::Protobuf,
            // A watch's messages are short, and each should leave at once.
            may_gzip_replies: wants_gzip && method.shape != Shape::StreamsReplies,
        })
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        Format::Protobuf.write(reply, out)
    }

    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody> {
        let mut response = Response::new(body);
        response.headers_mut().insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
        ENCODING.announce(response.headers_mut(), is_gzipped);
        response
    }

    fn last_frame(&self, error: Option<CallError>) -> Option<Frame<Bytes>> {
        let mut trailers = HeaderMap::new();
        add_status(&mut trailers, error);
        Some(Frame::trailers(trailers))
    }

    /// With no reply before it, the status goes in the headers.
    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        let mut response = self.success(ResponseBody::default(), false);
        add_status(response.headers_mut(), Some(error));
        response
    }

    /// gRPC's HTTP status is always 200.
    fn not_found(&self, error: CallError) -> Response<ResponseBody> {
        self.failure(error)
    }
}

fn add_status(headers: &mut HeaderMap, error: Option<CallError>) {
    match error {
        None => _ = headers.insert(Status::GRPC_STATUS, const { HeaderValue::from_static("0") }),
        // This cannot fail, since the sentence is percent-encoded and the details are in base64.
        Some(error) => _ = Status::from(error).add_header(headers),
    }
}

//! gRPC, which tonic's generated servers answer once a call has come through the layers.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tonic::Status;
use tonic::body::Body;
use tonic::metadata::GRPC_CONTENT_TYPE;

use super::compression::EncodingHeaders;
use crate::rpc::{CallError, EncodedStream, Method, Reply, ReplySource, Result, Shape, StreamState};
use crate::server::call::envelope::{self, PLAIN};
use crate::server::call::{
    self, CallFormat, Delivery, Format, HandlerInput, Output, Peer, Protocol, ReceivedCall, RequestSource, ResponseBody,
};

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
    call::answer(peer, &Grpc, request, delivery, call_generated_server).map(move |mut response| {
        if names_encoding {
            response.headers_mut().insert(&ENCODING.accepted, ACCEPTED_ENCODINGS);
        }
        response
    })
}

async fn call_generated_server(call: Box<ReceivedCall>) -> Result<Output> {
    let ReceivedCall { mut head, context, input, replier, .. } = *call;
    let method = context.method;
    // The layers have inflated the request within its budget, and they compress the replies.
    head.headers.remove(&ENCODING.used);
    head.extensions.insert(context);
    let body = match input {
        HandlerInput::Stream(messages) if method.is_decoded_by_handler => {
            head.extensions.insert(EncodedStream::new(messages));
            Body::empty()
        }
        input => request_body(input),
    };
    let request = Request::from_parts(head, body);
    let Ok(response) = replier.peer.server.services.serve_grpc(method, request).await;

    let (mut head, mut body) = response.into_parts();
    if let Some(status) = head.extensions.remove::<Status>() {
        return Err(status.into());
    } else if method.shape != Shape::Unary {
        return Ok(Output::Stream(replies(body, head.extensions.remove().unwrap_or_default())));
    }
    let message = body.frame().await.transpose()?.and_then(|frame| frame.into_data().ok());
    let mut message = message.ok_or_else(|| CallError::bug("tonic gave neither a reply nor an error"))?;
    let trailers = body.frame().await.transpose()?.and_then(|frame| frame.into_trailers().ok());
    if replier.encoder.may_gzip {
        let encoded = Box::pin(replier.encode(Box::new(Framed(message)))).await?;
        ENCODING.announce(&mut head.headers, encoded.is_gzipped);
        message = encoded.bytes;
    }
    Ok(Output::Reply(Response::from_parts(head, ResponseBody::with_trailers(message, trailers))))
}

fn request_body(input: HandlerInput) -> Body {
    let frames = |message: Bytes| {
        let prefix = Bytes::copy_from_slice(&envelope::prefix(PLAIN, message.len()));
        stream::iter([prefix, message].map(|bytes| Ok::<_, Status>(Frame::data(bytes))))
    };
    match input {
        HandlerInput::Message(message) => Body::new(StreamBody::new(frames(message))),
        HandlerInput::Stream(messages) => {
            Body::new(StreamBody::new(messages.map_ok(frames).map_err(Status::from).try_flatten()))
        }
    }
}

/// The stream may also be ended from outside, so its last frame is made in one place, by `last_frame`.
fn replies(body: Body, StreamState { loss, failure }: StreamState) -> ReplySource {
    let messages = body.into_data_stream().map_ok(|message| Box::new(Framed(message)) as Box<dyn Reply>).err_into();
    let ending = stream::once(async move { failure.get().cloned().map(Err) }).filter_map(ready);
    ReplySource { replies: messages.chain(ending).boxed(), loss }
}

/// A reply as tonic has written it, in its envelope.
struct Framed(Bytes);

impl Reply for Framed {
    fn protobuf_len(&self) -> usize {
        self.0.len()
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }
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

    fn keeps_longest_reply(&self) -> bool {
        true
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
    // This cannot fail, since the sentence is percent-encoded and the details are in base64.
    let _ = error.map_or_else(|| Status::ok(""), Status::from).add_header(headers);
}

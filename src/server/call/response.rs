//! A response's body: a whole reply, or a stream that the server can end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::response::Parts;
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::time::{Instant, Sleep, sleep, sleep_until};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tonic::body::Body;
use tonic::metadata::GRPC_CONTENT_TYPE;
use tonic::{Code, Status};

use super::meter::Meter;
use super::wire::{Protocol, Wire};
use super::{connect, deadline};
use crate::limits::Reservation;
use crate::rpc::{CallError, REASON_TRAILER};
use crate::server::access::tokens::Pass;

/// hyper drops a body, and with it the claim on the budget, once it has taken the last frame. So a long reply is
/// handed over in pieces, and stays charged for as long as its caller does not read.
const PIECE_BYTES: usize = 64 << 10;
/// Proxies close a connection that is silent for a minute or so.
const HEARTBEAT: Duration = Duration::from_secs(15);
const HEARTBEAT_COMMENT: &[u8] = b": keep-alive\n\n";

#[derive(Default)]
pub(in crate::server) struct ResponseBody {
    pub(super) message: Bytes,
    stream: Option<Box<Stream>>,
    pub(super) trailers: Option<HeaderMap>,
    claim: Option<Reservation>,
    /// Whether the claim is for a long `message` of the stream.
    is_charged: bool,
}

impl<T: Into<Bytes>> From<T> for ResponseBody {
    fn from(bytes: T) -> Self {
        Self { message: bytes.into(), ..Self::default() }
    }
}

/// A unary call's reply.
pub(super) struct Whole {
    pub(super) head: Parts,
    pub(super) message: Bytes,
    pub(super) trailers: Option<HeaderMap>,
    pub(super) claim: Reservation,
}

impl Whole {
    /// As tonic would have sent `message`.
    pub(super) fn success(message: Bytes, claim: Reservation) -> Self {
        let ((mut head, ()), mut trailers) = (Response::new(()).into_parts(), HeaderMap::new());
        head.headers.insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
        trailers.insert(Status::GRPC_STATUS, const { HeaderValue::from_static("0") });
        Self { head, message, trailers: Some(trailers), claim }
    }
}

impl From<Whole> for Response<ResponseBody> {
    fn from(Whole { head, message, trailers, claim }: Whole) -> Self {
        Self::from_parts(head, ResponseBody { message, stream: None, trailers, claim: Some(claim), is_charged: false })
    }
}

pub(in crate::server) fn refusal(error: CallError) -> Response<ResponseBody> {
    Status::from(error).into_http()
}

fn trailers_of(status: Status) -> HeaderMap {
    let mut trailers = HeaderMap::new();
    let _ = status.add_header(&mut trailers);
    trailers
}

/// The message and the trailers of a unary reply.
pub(in crate::server) async fn drain(mut body: Body) -> (Bytes, Option<HeaderMap>) {
    let mut message = Bytes::new();
    while let Some(frame) = body.frame().await {
        match frame.map(Frame::into_data) {
            Ok(Ok(data)) => message = data,
            Ok(Err(trailers)) => return (message, trailers.into_trailers().ok()),
            Err(status) => return (message, Some(trailers_of(status))),
        }
    }
    (message, None)
}

/// The code in `trailers`. An error of tonic's own gets the reason and details that ours have.
fn settle(trailers: &mut HeaderMap) -> Code {
    let code = trailers.get(Status::GRPC_STATUS).map_or(Code::Unknown, |code| Code::from_bytes(code.as_bytes()));
    if code != Code::Ok && !trailers.contains_key(REASON_TRAILER) {
        let message = Status::from_header_map(trailers).map(|status| status.message().to_owned()).unwrap_or_default();
        let _ = Status::from(CallError::of_protocol(code, message)).add_header(trailers);
    }
    code
}

impl Meter {
    pub(in crate::server) fn finish(self, response: Response<ResponseBody>) -> Response<ResponseBody> {
        let (mut head, mut reply) = response.into_parts();
        // An error with no message before it is all in the headers.
        let trailers = reply.trailers.as_mut().unwrap_or(&mut head.headers);
        self.close(settle(trailers), trailers);
        Response::from_parts(head, reply)
    }
}

/// What ends a stream before its service does.
pub(in crate::server) struct StreamLimits {
    stopping: Pin<Box<WaitForCancellationFutureOwned>>,
    deadline: Option<Pin<Box<Sleep>>>,
    pass: Option<Pass>,
}

impl StreamLimits {
    pub(in crate::server) fn new(stopping: &CancellationToken, deadline: Option<Instant>, pass: Option<Pass>) -> Self {
        let deadline = deadline.map(|deadline| Box::pin(sleep_until(deadline)));
        Self { stopping: Box::pin(stopping.clone().cancelled_owned()), deadline, pass }
    }
}

struct Stream {
    body: Body,
    limits: StreamLimits,
    meter: Meter,
    wire: Wire,
    heartbeat: Option<Pin<Box<Sleep>>>,
}

pub(super) fn stream(
    response: Response<Body>,
    wire: Wire,
    claim: Reservation,
    meter: Meter,
    limits: StreamLimits,
) -> Response<ResponseBody> {
    if response.headers().contains_key(Status::GRPC_STATUS) {
        return meter.finish(response.map(|_| ResponseBody::default()));
    }
    let heartbeat = (wire.protocol == Protocol::Events).then(|| Box::pin(sleep(HEARTBEAT)));
    let mut response = response.map(|body| ResponseBody {
        stream: Some(Box::new(Stream { body, limits, meter, wire, heartbeat })),
        claim: Some(claim),
        ..ResponseBody::default()
    });
    if wire.protocol == Protocol::Events {
        // A watch with nothing left to send ends at once. Only this status keeps a browser from asking again.
        let reply = response.body_mut();
        if reply.poll_stream(&mut Context::from_waker(Waker::noop())).is_pending() {
            // Some proxies hold the headers back until there is a body.
            reply.message = Bytes::from_static(HEARTBEAT_COMMENT);
        } else if reply.is_end_stream() {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
    }
    response
}

impl Stream {
    /// The next messages, and the trailers if the stream ends with them.
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<(Bytes, Option<HeaderMap>)> {
        let end = |messages, error: CallError| Poll::Ready((messages, Some(trailers_of(error.into()))));
        if self.limits.deadline.as_mut().is_some_and(|deadline| deadline.as_mut().poll(cx).is_ready()) {
            return end(Bytes::new(), deadline::passed());
        }
        // The body is still polled once when the server is stopping. That lets a health watch say NOT_SERVING
        // before the stream ends.
        let is_stopping = self.limits.stopping.as_mut().poll(cx).is_ready();
        let messages = match catch_unwind(AssertUnwindSafe(|| Pin::new(&mut self.body).poll_frame(cx))) {
            Ok(Poll::Pending) if is_stopping => Bytes::new(),
            Ok(Poll::Pending) => {
                let Some(heartbeat) = &mut self.heartbeat else { return Poll::Pending };
                ready!(heartbeat.as_mut().poll(cx));
                heartbeat.as_mut().reset(Instant::now() + HEARTBEAT);
                Bytes::from_static(HEARTBEAT_COMMENT)
            }
            Ok(Poll::Ready(Some(Ok(frame)))) => match frame.into_data() {
                Ok(messages) => messages,
                Err(trailers) => {
                    return Poll::Ready((Bytes::new(), Some(trailers.into_trailers().unwrap_or_default())));
                }
            },
            Ok(Poll::Ready(Some(Err(status)))) => return Poll::Ready((Bytes::new(), Some(trailers_of(status)))),
            Ok(Poll::Ready(None)) | Err(_) => return end(Bytes::new(), CallError::panicked()),
        };
        match self.limits.pass.as_ref().map(|pass| pass.check(|_| {})) {
            Some(Err(revoked)) => end(Bytes::new(), revoked),
            _ if is_stopping => end(messages, CallError::shutting_down()),
            _ => Poll::Ready((messages, None)),
        }
    }
}

impl ResponseBody {
    /// Fetches the stream's next messages, or its end.
    fn poll_stream(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some((stream, claim)) = self.stream.as_mut().zip(self.claim.as_mut()) else { return Poll::Ready(()) };
        if self.is_charged {
            claim.release();
        }
        (self.message, self.trailers) = ready!(stream.poll_next(cx));
        self.is_charged = self.message.len() > PIECE_BYTES;
        if self.is_charged
            && let Err(limit) = claim.grow_to(self.message.len())
        {
            (self.message, self.trailers) = (Bytes::new(), Some(trailers_of(CallError::from(limit).into())));
        }
        if let Some(trailers) = &mut self.trailers
            && let Some(ended) = self.stream.take()
        {
            ended.meter.close(settle(trailers), trailers);
            if ended.wire.protocol != Protocol::Grpc {
                let end = connect::stream_end(ended.wire, connect::failure(trailers).as_ref());
                (self.message, self.trailers) = ([&self.message[..], &end].concat().into(), None);
            }
        }
        Poll::Ready(())
    }
}

impl http_body::Body for ResponseBody {
    type Data = Bytes;
    type Error = std::convert::Infallible;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let reply = self.get_mut();
        while reply.message.is_empty() {
            if reply.stream.is_none() {
                return Poll::Ready(reply.trailers.take().map(Frame::trailers).map(Ok));
            }
            ready!(reply.poll_stream(cx));
        }
        Poll::Ready(Some(Ok(Frame::data(reply.message.split_to(reply.message.len().min(PIECE_BYTES))))))
    }

    fn is_end_stream(&self) -> bool {
        self.message.is_empty() && self.stream.is_none() && self.trailers.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match (&self.stream, &self.trailers) {
            (None, None) => SizeHint::with_exact(self.message.len() as u64),
            _ => SizeHint::default(),
        }
    }
}

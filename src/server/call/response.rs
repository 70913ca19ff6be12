//! A response's body: one reply, or a stream of them.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};

use super::send_timeout::{Patience, SendTimer};

/// A call can be reset only until hyper has taken its last frame. A long reply is therefore handed over in pieces of
/// this size, and `--send-timeout` is the time for each.
pub(super) const PIECE_BYTES: usize = 64 << 10;

/// It sends `unsent`, then all that `stream` gives, and then `trailers`.
#[derive(Default)]
pub(in crate::server) struct ResponseBody {
    unsent: Bytes,
    stream: Option<BoxStream<'static, Frame<Bytes>>>,
    trailers: Option<HeaderMap>,
    /// Runs until what was last put into `unsent` has left.
    send_timer: Option<SendTimer>,
    /// For the stream's short batches. With `None`, they get `--send-timeout` as the long ones do.
    patience: Option<Patience>,
}

impl ResponseBody {
    pub(in crate::server) fn of_bytes(bytes: impl Into<Bytes>) -> Self {
        Self { unsent: bytes.into(), ..Self::default() }
    }

    pub(in crate::server) fn with_trailers(reply: Bytes, trailers: Option<HeaderMap>) -> Self {
        Self { unsent: reply, trailers, ..Self::default() }
    }

    pub(super) fn unsent_bytes(&self) -> usize {
        self.unsent.len()
    }

    /// For a reply that is charged to its caller. It must be called in the task that will send the reply.
    pub(super) fn start_send_timer(&mut self) {
        self.send_timer = Some(SendTimer::start(Patience::SendTimeout));
    }

    pub(super) fn of_stream(frames: BoxStream<'static, Frame<Bytes>>, patience: Option<Patience>) -> Self {
        Self { stream: Some(frames), patience, ..Self::default() }
    }

    /// Makes a new stream begin at once: with its first frame or its end if either is ready, and else with `filler`.
    pub(in crate::server) fn begin_at_once(&mut self, filler: Bytes) {
        // hyper polls the stream again, with a real waker, as soon as it has taken the filler.
        if self.poll_stream(&mut Context::from_waker(Waker::noop())).is_pending() {
            self.send_batch(filler);
        }
    }

    fn send_batch(&mut self, batch: Bytes) {
        let patience = self.patience.clone().filter(|_| batch.len() <= PIECE_BYTES);
        self.send_timer = Some(SendTimer::start(patience.unwrap_or(Patience::SendTimeout)));
        self.unsent = batch;
    }

    /// Moves the stream's next frame into `unsent` or `trailers`.
    fn poll_stream(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(stream) = &mut self.stream else { return Poll::Ready(()) };
        self.send_timer = None;
        match ready!(stream.poll_next_unpin(cx)).map(Frame::into_data) {
            Some(Ok(bytes)) => self.send_batch(bytes),
            Some(Err(trailers)) => {
                self.trailers = trailers.into_trailers().ok();
                self.stream = None;
            }
            None => self.stream = None,
        }
        Poll::Ready(())
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let body = self.get_mut();
        while body.unsent.is_empty() {
            if body.stream.is_none() {
                return Poll::Ready(body.trailers.take().map(Frame::trailers).map(Ok));
            }
            ready!(body.poll_stream(cx));
        }
        let piece = body.unsent.split_to(body.unsent.len().min(PIECE_BYTES));
        if let Some(timer) = &body.send_timer {
            timer.restart();
        }
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.unsent.is_empty() && self.stream.is_none() && self.trailers.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match (&self.stream, &self.trailers) {
            (None, None) => SizeHint::with_exact(self.unsent.len() as u64),
            _ => SizeHint::default(),
        }
    }
}

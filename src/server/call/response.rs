//! A response's body: one reply, or a stream of them.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};

use super::send_timeout::SendTimer;
use crate::limits::Reservation;

/// hyper drops a body, and so its reservation, as soon as it has taken the last frame. A long reply is therefore handed
/// over in pieces of this size, and stays charged to its caller for as long as the caller does not read it.
pub(super) const PIECE_BYTES: usize = 64 << 10;

/// It sends `unsent`, then all that `stream` gives, and then `trailers`.
#[derive(Default)]
pub(in crate::server) struct ResponseBody {
    unsent: Bytes,
    stream: Option<BoxStream<'static, Frame<Bytes>>>,
    trailers: Option<HeaderMap>,
    /// Runs while `unsent` is charged to the memory budget.
    send_timer: Option<SendTimer>,
    _reservation: Option<Reservation>,
}

impl ResponseBody {
    /// For a short text, such as an error, that is charged to nobody.
    pub(in crate::server) fn of_bytes(bytes: impl Into<Bytes>) -> Self {
        Self { unsent: bytes.into(), ..Self::default() }
    }

    pub(super) fn of_reply(reply: Bytes, trailers: Option<HeaderMap>, reservation: Reservation) -> Self {
        let send_timer = Some(SendTimer::start());
        Self { unsent: reply, stream: None, trailers, send_timer, _reservation: Some(reservation) }
    }

    pub(super) fn of_stream(frames: BoxStream<'static, Frame<Bytes>>) -> Self {
        Self { stream: Some(frames), ..Self::default() }
    }

    /// Makes a new stream begin at once: with its first frame or its end if either is ready, and else with `filler`.
    pub(in crate::server) fn begin_at_once(&mut self, filler: Bytes) {
        // hyper polls the stream again, with a real waker, as soon as it has taken the filler.
        if self.poll_stream(&mut Context::from_waker(Waker::noop())).is_pending() {
            self.unsent = filler;
        }
    }

    /// Moves the stream's next frame into `unsent` or `trailers`.
    fn poll_stream(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(stream) = &mut self.stream else { return Poll::Ready(()) };
        self.send_timer = None;
        match ready!(stream.poll_next_unpin(cx)).map(Frame::into_data) {
            Some(Ok(bytes)) => {
                // A slow reader of short messages holds no memory that others need, so it only falls behind.
                self.send_timer = (bytes.len() > PIECE_BYTES).then(SendTimer::start);
                self.unsent = bytes;
            }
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

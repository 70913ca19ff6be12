//! Follows a response until its last byte has left, so that its memory stays charged until then.
//!
//! hyper drops a body as soon as it has taken the last frame, and says nothing of what becomes of the bytes. But it drops
//! each buffer once that is written. So every buffer that it is given owns a share in the response's [`Delivery`].

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::task::AtomicWaker;
use http::{HeaderMap, HeaderValue, Response};
use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;

use super::outbox::{Outbox, OutboxEntry};
use crate::limits::Reservation;

/// One response on its way out. It is dropped when all of it has left, or has been thrown away.
pub(in crate::server) struct Delivery {
    outbox: Arc<Outbox>,
    /// For the reply, or for the batch of a stream that is being sent.
    reservation: Mutex<Option<Reservation>>,
    is_stream: AtomicBool,
    unsent_pieces: AtomicUsize,
    /// Of a stream that waits for its last piece to leave.
    waker: AtomicWaker,
    /// Set if hyper finishes with the response before it has left.
    entry: OnceLock<OutboxEntry>,
}

impl Delivery {
    pub(in crate::server) fn new(outbox: Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self {
            outbox,
            reservation: Mutex::default(),
            is_stream: AtomicBool::new(false),
            unsent_pieces: AtomicUsize::new(0),
            waker: AtomicWaker::new(),
            entry: OnceLock::new(),
        })
    }

    pub(super) fn charge_to(&self, reservation: Reservation) {
        *self.reservation.lock() = Some(reservation);
    }

    pub(super) fn release_charge(&self) {
        *self.reservation.lock() = None;
    }

    /// The body will be asked for a frame only once the one before has left. So a reader that stops holds one batch.
    pub(super) fn send_as_stream(&self) {
        self.is_stream.store(true, SeqCst);
    }

    /// It must be given the response just as hyper will get it, since gRPC-Web's base64 makes new buffers.
    pub(in crate::server) fn track<B: Body>(self: Arc<Self>, mut response: Response<B>) -> Response<Tracked<B>> {
        // Data leaves after its head, so the head need be followed only if there may be no data.
        if self.is_stream.load(SeqCst) || response.body().is_end_stream() {
            self.track_headers(response.headers_mut());
        }
        response.map(|body| Tracked { body, handover: Handover(self) })
    }

    fn track_headers(self: &Arc<Self>, headers: &mut HeaderMap) {
        let Some(value) = headers.values_mut().next() else { return };
        let owner = TrackedHeader { value: value.clone(), _delivery: self.clone() };
        if let Ok(tracked) = HeaderValue::from_maybe_shared(Bytes::from_owner(owner)) {
            *value = tracked;
            // Otherwise HTTP/2's table of headers would keep the value after it has been sent.
            value.set_sensitive(true);
        }
    }

    fn track_data(self: &Arc<Self>, bytes: Bytes) -> Bytes {
        self.unsent_pieces.fetch_add(1, SeqCst);
        Bytes::from_owner(TrackedData { bytes, delivery: self.clone() })
    }

    fn poll_all_sent(&self, cx: &Context<'_>) -> Poll<()> {
        if self.unsent_pieces.load(SeqCst) > 0 {
            self.waker.register(cx.waker());
        }
        // It is read again, because the last piece may have left before the waker was in place.
        if self.unsent_pieces.load(SeqCst) > 0 { Poll::Pending } else { Poll::Ready(()) }
    }
}

struct TrackedHeader {
    value: HeaderValue,
    _delivery: Arc<Delivery>,
}

impl AsRef<[u8]> for TrackedHeader {
    fn as_ref(&self) -> &[u8] {
        self.value.as_bytes()
    }
}

struct TrackedData {
    bytes: Bytes,
    delivery: Arc<Delivery>,
}

impl AsRef<[u8]> for TrackedData {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for TrackedData {
    fn drop(&mut self) {
        self.delivery.unsent_pieces.fetch_sub(1, SeqCst);
        self.delivery.waker.wake();
    }
}

pin_project_lite::pin_project! {
    /// A body whose frames belong to a [`Delivery`].
    pub(in crate::server) struct Tracked<B> {
        #[pin]
        body: B,
        // It is dropped after the body, which may have a share in the delivery too.
        handover: Handover,
    }
}

/// When hyper drops the body, this puts whatever has not left into the connection's outbox.
struct Handover(Arc<Delivery>);

impl Drop for Handover {
    fn drop(&mut self) {
        let delivery = &self.0;
        if Arc::strong_count(delivery) > 1 {
            let is_error = delivery.reservation.lock().is_none();
            delivery.entry.get_or_init(|| delivery.outbox.add(is_error));
        }
    }
}

impl<B: Body<Data = Bytes>> Body for Tracked<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let this = self.project();
        let delivery = &this.handover.0;
        let is_stream = delivery.is_stream.load(SeqCst);
        if is_stream {
            ready!(delivery.poll_all_sent(cx));
        }
        this.body.poll_frame(cx).map_ok(|mut frame| {
            if let Some(trailers) = frame.trailers_mut().filter(|_| is_stream) {
                delivery.track_headers(trailers);
            }
            frame.map_data(|bytes| delivery.track_data(bytes))
        })
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

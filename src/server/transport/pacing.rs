//! Makes a connection that sends calls by the hundred take turns with the others on its thread.
//!
//! hyper starts every call that it can read before any of them runs, so another connection's call would wait behind
//! them all.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};

/// A connection that begins more calls than this without a pause is paced.
const BURST_CALLS: usize = 64;
/// What a paced connection may read before it yields. This is a dozen or two of the smallest calls.
const PACED_BYTES: usize = 512;

pub(super) struct Paced<R> {
    reader: R,
    /// The connection counts the calls that it begins in this. It is set back to zero here, whenever reading pauses.
    calls_begun: Arc<AtomicUsize>,
    is_paced: bool,
    must_yield: bool,
}

impl<R> Paced<R> {
    pub(super) fn new(reader: R, calls_begun: Arc<AtomicUsize>) -> Self {
        Self { reader, calls_begun, is_paced: false, must_yield: false }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Paced<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let calls_begun = self.calls_begun.load(Relaxed);
        if calls_begun > BURST_CALLS || self.must_yield {
            // If the last bytes began no call, they are part of a long message, which must not be slowed down.
            self.is_paced = calls_begun > 0;
            self.must_yield = false;
            self.calls_begun.store(0, Relaxed);
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if !self.is_paced {
            let read = Pin::new(&mut self.reader).poll_read(cx, buffer);
            if read.is_pending() {
                self.calls_begun.store(0, Relaxed);
            }
            return read;
        }
        let mut little = ReadBuf::new(buffer.initialize_unfilled_to(PACED_BYTES.min(buffer.remaining())));
        ready!(Pin::new(&mut self.reader).poll_read(cx, &mut little))?;
        let length = little.filled().len();
        let is_full = little.remaining() == 0;
        buffer.advance(length);
        self.is_paced = is_full;
        self.must_yield = is_full;
        Poll::Ready(Ok(()))
    }
}

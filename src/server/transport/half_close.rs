//! Notices that an HTTP/1 client has closed its sending side while its response is still under way.
//!
//! hyper either takes that for a hang-up and drops the response, or stops looking for it altogether. We tell it not to
//! look, and look here instead, by reading one byte ahead.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, ReadBuf};

/// One clone is for hyper to read from, and another is for [`ReadAhead::closed`]. Both must be in the same task.
pub(super) struct ReadAhead<R>(Arc<Mutex<Lookahead<R>>>);

struct Lookahead<R> {
    reader: R,
    next_byte: Option<u8>,
}

impl<R> Clone for ReadAhead<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<R: AsyncRead + Unpin> ReadAhead<R> {
    pub(super) fn new(reader: R) -> Self {
        Self(Arc::new(Mutex::new(Lookahead { reader, next_byte: None })))
    }

    /// Waits until the client has closed its side, and all that it sent has been read. Fails if the connection breaks.
    pub(super) async fn closed(&self) -> io::Result<()> {
        poll_fn(|cx| {
            let ahead = &mut *self.0.lock();
            if ahead.next_byte.is_some() {
                // No waker is needed: hyper takes the byte in this same task, which then polls this again.
                return Poll::Pending;
            }
            let mut byte = [0];
            let mut buffer = ReadBuf::new(&mut byte);
            match ready!(Pin::new(&mut ahead.reader).poll_read(cx, &mut buffer)) {
                // This is a TLS client that has closed its socket without saying so in TLS.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Poll::Ready(Ok(())),
                read => read?,
            }
            let Some(byte) = buffer.filled().first() else { return Poll::Ready(Ok(())) };
            ahead.next_byte = Some(*byte);
            // hyper may have been waiting for this very byte.
            cx.waker().wake_by_ref();
            Poll::Pending
        })
        .await
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for ReadAhead<R> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let ahead = &mut *self.0.lock();
        let Some(byte) = ahead.next_byte.take_if(|_| buffer.remaining() > 0) else {
            return Pin::new(&mut ahead.reader).poll_read(cx, buffer);
        };
        buffer.put_slice(&[byte]);
        // What else has come is added, or a long body would be read a byte at a time. An error will show again later.
        let _ = Pin::new(&mut ahead.reader).poll_read(cx, buffer);
        Poll::Ready(Ok(()))
    }
}

//! Sends a stream's replies as they come, until its service, its deadline, its credential or the server ends it.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{OptionFuture, poll_immediate};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use http_body::Frame;
use tokio::time::{Instant, Sleep, sleep, sleep_until};

use super::encoder::Encoder;
use super::meter::Meter;
use super::peer::Peer;
use super::response::PIECE_BYTES;
use crate::limits::Reservation;
use crate::rpc::{CallError, Method, Replies, Reply, Result};
use crate::server::access::Credential;

/// Replies that are ready together are sent together, up to about this size in protobuf. Even in JSON, such a batch is
/// seldom longer than one piece of a response.
const BATCH_BYTES: usize = 8 << 10;
/// Proxies close a connection that has been silent for a minute or so.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
/// How long a stream may be silent once its client has half-closed the connection.
const HALF_CLOSED_SILENCE: Duration = Duration::from_millis(500);

pub(super) struct ReplyStream {
    pub(super) replies: Replies<Box<dyn Reply>>,
    pub(super) encoder: Encoder,
    pub(super) method: &'static Method,
    pub(super) peer: Arc<Peer>,
    pub(super) deadline: Option<Instant>,
    pub(super) credential: Option<Credential>,
    pub(super) reservation: Reservation,
    /// Whether it ends by itself once its client has nothing more to send.
    pub(super) ends_with_its_input: bool,
}

/// A stream that is being sent.
struct OpenStream {
    stream: Box<ReplyStream>,
    meter: Meter,
    deadline: Option<Pin<Box<Sleep>>>,
    ticket_expiry: Option<Pin<Box<Sleep>>>,
    /// Whether the reservation is for the bytes that were sent last. Short ones are not charged.
    holds_long_batch: bool,
    /// How the stream ends, if that was found while there were still replies to send.
    ending: Option<Result<()>>,
}

impl ReplyStream {
    /// The frames of the response's body. `meter` runs until the stream ends.
    pub(super) fn into_frames(self: Box<Self>, meter: Meter) -> BoxStream<'static, Frame<Bytes>> {
        let deadline = self.deadline.map(sleep_until).map(Box::pin);
        let ticket_expiry = self.credential.as_ref().and_then(Credential::time_left).map(sleep).map(Box::pin);
        let open = Box::new(OpenStream {
            stream: self,
            meter,
            deadline,
            ticket_expiry,
            holds_long_batch: false,
            ending: None,
        });
        let frames = stream::unfold(Some(open), |open| async move {
            let mut open = open?;
            let next = AssertUnwindSafe(open.next_bytes()).catch_unwind().await;
            let error = match next.unwrap_or_else(|panic| Err(CallError::panicked(panic))) {
                Ok(Some(bytes)) => return Some((Frame::data(bytes), Some(open))),
                Ok(None) => None,
                Err(error) => Some(error),
            };
            open.meter.finish(error.as_ref());
            Some((open.stream.encoder.protocol.last_frame(error)?, None))
        });
        frames.boxed()
    }
}

impl OpenStream {
    /// Returns `None` when the stream has ended well.
    async fn next_bytes(&mut self) -> Result<Option<Bytes>> {
        if std::mem::take(&mut self.holds_long_batch) {
            self.stream.reservation.release();
        }
        if let Some(ending) = self.ending.take() {
            return ending.map(|()| None);
        }

        let ReplyStream { replies, encoder, peer, ends_with_its_input, .. } = &mut *self.stream;
        let heartbeat = encoder.protocol.heartbeat();
        let first = tokio::select! {
            biased;
            Some(()) = OptionFuture::from(self.deadline.as_mut()) => return Err(CallError::deadline_passed()),
            Some(()) = OptionFuture::from(self.ticket_expiry.as_mut()) => return Err(CallError::ticket_expired()),
            // Replies come before stopping, so that a watch of health can still say NOT_SERVING.
            reply = replies.next() => reply.transpose()?,
            () = peer.server.stopping.cancelled() => return Err(CallError::shutting_down()),
            () = silence(peer, heartbeat.is_some()), if !*ends_with_its_input => {
                self.authorize()?;
                return heartbeat.map(Some).ok_or_else(CallError::cancelled);
            }
        };
        let Some(first) = first else { return Ok(None) };
        self.authorize()?;
        // Boxed, so that the many streams that are only waiting take no memory for this.
        let bytes = Box::pin(self.encode_batch(first)).await?;
        if self.stream.peer.server.stopping.is_cancelled() {
            self.ending.get_or_insert_with(|| Err(CallError::shutting_down()));
        }
        Ok(Some(bytes))
    }

    /// Encodes `first`, and the replies after it that are ready now.
    async fn encode_batch(&mut self, first: Box<dyn Reply>) -> Result<Bytes> {
        let ReplyStream { replies, encoder, peer, reservation, .. } = &mut *self.stream;
        let mut protobuf_len = first.protobuf_len();
        let mut batch = vec![first];
        while protobuf_len < BATCH_BYTES && self.ending.is_none() {
            match poll_immediate(replies.next()).await {
                Some(Some(Ok(reply))) => {
                    protobuf_len += reply.protobuf_len();
                    batch.push(reply);
                }
                Some(Some(Err(error))) => self.ending = Some(Err(error)),
                Some(None) => self.ending = Some(Ok(())),
                None => break,
            }
        }
        let encoded = if encoder.is_long_work(|| protobuf_len) {
            // Rendering or compressing this much is work for the thread pool.
            peer.server.pool.run(reservation.caller(), encoder.encode(batch)).await??
        } else {
            encoder.encode(batch).await?
        };
        if encoded.bytes.len() > PIECE_BYTES {
            reservation.grow_to(encoded.bytes.len())?;
            self.holds_long_batch = true;
        }
        Ok(encoded.bytes)
    }

    /// The credential is checked again before anything is sent, so that removing a token or a key ends its streams.
    fn authorize(&self) -> Result<()> {
        let ReplyStream { peer, credential, method, .. } = &*self.stream;
        let guarded = peer.server.access.as_ref().zip(credential.as_ref());
        guarded.map_or(Ok(()), |(access, credential)| access.authorize(credential, method))
    }
}

/// Waits until a stream has been silent for too long. It must then send a heartbeat, or end if its protocol has none.
///
/// A client that has half-closed its connection looks just like one that has hung up, until a write to it fails. So
/// its stream is not left silent for long, or a watcher that has gone would keep its place until its game changed.
async fn silence(peer: &Peer, has_heartbeat: bool) {
    tokio::select! {
        biased;
        () = peer.half_closed.cancelled() => sleep(HALF_CLOSED_SILENCE).await,
        () = sleep(HEARTBEAT_INTERVAL), if has_heartbeat => {}
    }
}

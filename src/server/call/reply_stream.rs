//! Sends a stream's replies as they come, until its service, its deadline, its credential or the server ends it.

use std::future::ready;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, poll_immediate};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, stream};
use http_body::Frame;
use tokio::time::{Instant, Sleep, sleep};

use super::delivery::Delivery;
use super::encoder::Encoder;
use super::meter::Meter;
use super::response::{PIECE_BYTES, ResponseBody};
use super::send_timeout::Patience;
use super::stream_terms::StreamTerms;
use crate::limits::Reservation;
use crate::rpc::{CallError, Messages, Reply, Result, Shape};

/// Replies that are ready together are sent together, up to about this size in protobuf. Even in JSON, such a batch is
/// seldom longer than one piece of a response.
const BATCH_BYTES: usize = 8 << 10;
/// Proxies close a connection that has been silent for a minute or so.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
/// How long a stream may be silent once its client has half-closed the connection.
const HALF_CLOSED_SILENCE: Duration = Duration::from_millis(500);
/// While the budget of replies has no room for a stream's next batch, it asks again after pauses from this up to that.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct ReplyStream {
    pub(super) replies: Messages<Box<dyn Reply>>,
    pub(super) encoder: Encoder,
    pub(super) terms: Arc<StreamTerms>,
    /// For the call itself. Each batch gets a sibling.
    pub(super) reservation: Reservation,
    /// It runs until the stream ends.
    pub(super) meter: Option<Meter>,
}

/// A stream that is being sent.
struct OpenStream {
    stream: Box<ReplyStream>,
    delivery: Arc<Delivery>,
    /// The set polls only a future that has been woken. Polling them all for each reply would slow a delivery down.
    outside: FuturesUnordered<BoxFuture<'static, News>>,
    is_stopping: bool,
    is_half_closed: bool,
    /// One timer is put off again and again, which costs less than a new one for each reply.
    silence: Pin<Box<Sleep>>,
    /// How the stream ends, if that was found while there were still replies to send.
    ending: Option<Result<()>>,
    /// The buffer that the protocol keeps between batches. A watcher's is not counted, since its place limits that.
    kept_bytes: usize,
}

/// What can happen to a stream from outside.
enum News {
    TermsBroken(CallError),
    Stopping,
    HalfClosed,
}

impl ReplyStream {
    pub(super) fn into_body(self: Box<Self>, delivery: Arc<Delivery>) -> ResponseBody {
        delivery.send_as_stream();
        // Anyone can call health and reflection, so their streams may not fall behind for ever.
        let patience = (!self.terms.method.is_open()).then(|| Patience::WhileStreamLasts(self.terms.clone()));
        let peer = &self.terms.peer;
        let outside = FuturesUnordered::from_iter([
            self.terms.clone().until_broken().map(News::TermsBroken).boxed(),
            peer.server.stopping.clone().cancelled_owned().map(|()| News::Stopping).boxed(),
            peer.half_closed.clone().cancelled_owned().map(|()| News::HalfClosed).boxed(),
        ]);
        let open = Box::new(OpenStream {
            stream: self,
            delivery,
            outside,
            is_stopping: false,
            is_half_closed: false,
            silence: Box::pin(sleep(HEARTBEAT_INTERVAL)),
            ending: None,
            kept_bytes: 0,
        });
        let frames = stream::unfold(Some(open), |open| async move {
            let mut open = open?;
            let next = AssertUnwindSafe(open.next_bytes()).catch_unwind().await;
            let error = match next.unwrap_or_else(|panic| Err(CallError::panicked(panic))) {
                Ok(Some(bytes)) => return Some((Frame::data(bytes), Some(open))),
                Ok(None) => None,
                Err(error) => Some(error),
            };
            if let Some(meter) = open.stream.meter.take() {
                meter.finish(error.as_ref());
            }
            Some((open.stream.encoder.protocol.last_frame(error)?, None))
        });
        ResponseBody::of_stream(frames.boxed(), patience)
    }
}

impl OpenStream {
    /// It is called once the batch before has left. Returns `None` when the stream has ended well.
    async fn next_bytes(&mut self) -> Result<Option<Bytes>> {
        self.delivery.release_charge();
        if self.kept_bytes > BATCH_BYTES {
            self.stream.reservation.overdraw_to(self.kept_bytes);
        }
        if let Some(ending) = self.ending.take() {
            return ending.map(|()| None);
        }

        let first = loop {
            let silence = self.longest_silence();
            if let Some(silence) = silence {
                self.silence.as_mut().reset(Instant::now() + silence);
            }
            tokio::select! {
                biased;
                Some(news) = self.outside.next() => self.note(news)?,
                // Replies come before stopping, so that a watch of health can still say NOT_SERVING.
                reply = self.stream.replies.next() => break reply.transpose()?,
                () = ready(()), if self.is_stopping => return Err(CallError::shutting_down()),
                () = &mut self.silence, if silence.is_some() => {
                    return self.stream.encoder.protocol.heartbeat().map(Some).ok_or_else(CallError::cancelled);
                }
            }
        };
        let Some(first) = first else { return Ok(None) };
        // Boxed, so that the many streams that are only waiting take no memory for this.
        let bytes = Box::pin(self.encode_batch(first)).await?;
        if self.is_stopping {
            self.ending.get_or_insert_with(|| Err(CallError::shutting_down()));
        }
        Ok(Some(bytes))
    }

    /// Fails if the news ends the stream at once.
    fn note(&mut self, news: News) -> Result<()> {
        match news {
            News::TermsBroken(error) => return Err(error),
            News::Stopping => self.is_stopping = true,
            News::HalfClosed => self.is_half_closed = true,
        }
        Ok(())
    }

    /// After this long with no reply, the stream must send a heartbeat, or end if its protocol has none.
    ///
    /// A client that has half-closed its connection looks just like one that has hung up, until a write to it fails. So
    /// its stream is not left silent for long, or a watcher that has gone would keep its place until its game changed.
    fn longest_silence(&self) -> Option<Duration> {
        if self.stream.terms.method.shape == Shape::StreamsBoth {
            // A stream of requests ends its replies by itself, once its client has nothing more to send.
            None
        } else if self.is_half_closed {
            Some(HALF_CLOSED_SILENCE)
        } else {
            self.stream.encoder.protocol.heartbeat().map(|_| HEARTBEAT_INTERVAL)
        }
    }

    /// Encodes `first`, and the replies after it that are ready now.
    async fn encode_batch(&mut self, first: Box<dyn Reply>) -> Result<Bytes> {
        let mut protobuf_len = first.protobuf_len();
        let mut reservation = self.stream.reservation.sibling_for_reply();
        if protobuf_len <= PIECE_BYTES {
            self.wait_for_room(&mut reservation, protobuf_len).await?;
        }
        let ReplyStream { replies, encoder, terms, .. } = &mut *self.stream;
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
        if encoder.protocol.keeps_longest_reply() && terms.place.is_none() {
            self.kept_bytes = batch.iter().map(|reply| reply.protobuf_len()).fold(self.kept_bytes, usize::max);
        }
        let encoded = if encoder.is_long_work(|| protobuf_len) {
            // Rendering or compressing this much is work for the thread pool.
            terms.peer.server.pool.run(reservation.caller(), encoder.encode(batch)).await??
        } else {
            encoder.encode(batch).await?
        };
        if encoded.bytes.len() > PIECE_BYTES {
            reservation.grow_to(encoded.bytes.len())?;
        } else {
            reservation.overdraw_to(encoded.bytes.len());
        }
        self.delivery.charge_to(reservation);
        Ok(encoded.bytes)
    }

    /// A short reply is not refused for memory. Its stream falls behind until there is room.
    async fn wait_for_room(&mut self, reservation: &mut Reservation, bytes: usize) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        while reservation.grow_to(bytes).is_err() {
            if self.is_stopping {
                return Err(CallError::shutting_down());
            }
            tokio::select! {
                Some(news) = self.outside.next() => self.note(news)?,
                () = sleep(pause) => pause = (2 * pause).min(LONGEST_PAUSE),
            }
        }
        Ok(())
    }
}

//! Receives a call's request messages, within the limits on size, memory and time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::poll_immediate;
use futures_util::{FutureExt, StreamExt, stream};
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::time::timeout;
use tonic::Code;
use tonic::body::Body;

use super::envelope::{self, COMPRESSED, PLAIN, PREFIX_BYTES};
use super::gzip;
use super::protocol::{CallFormat, Format, Payload, RequestSource};
use super::services::HandlerInput;
use crate::limits::{Reservation, ThreadPool};
use crate::rpc::{CallError, Method, Result, Shape};

/// A longer request is work for the thread pool. One of this size can already be a batch of a thousand items.
pub(super) const SHORT_REQUEST_BYTES: usize = 2 << 10;
/// HTTP/2's window for a stream: how much more a caller can send while its service is busy.
pub(in crate::server) const STREAM_WINDOW_BYTES: usize = 512 << 10;
const RECEIVE_TIMEOUT: Duration = Duration::from_secs(30);

/// Takes messages out of a request's body. Memory is reserved for them as their bytes arrive.
pub(super) struct RequestReader {
    body: Body,
    method: &'static Method,
    /// The limit on one message.
    most_bytes: usize,
    /// Bytes that have arrived, and are in no message yet.
    unread: Bytes,
    /// Reserved on top of the message that is being received.
    extra_bytes: usize,
}

impl RequestReader {
    pub(super) fn new(body: Body, method: &'static Method, most_bytes: usize) -> Self {
        Self { body, method, most_bytes, unread: Bytes::new(), extra_bytes: 0 }
    }

    /// Receives the request, and turns it into protobuf. A stream's requests are received later, one by one, and come with
    /// the counter for `Call::kept_bytes`.
    pub(super) async fn receive(
        mut self,
        CallFormat { source, format, .. }: CallFormat,
        reservation: &mut Reservation,
        pool: &ThreadPool,
    ) -> Result<(HandlerInput, Option<Arc<AtomicUsize>>)> {
        let payload = match source {
            RequestSource::Envelopes { may_be_gzipped } if self.method.shape == Shape::StreamsBoth => {
                // Requests and replies are in memory at the same time, so each has a reservation of its own.
                let reservation = std::mem::replace(reservation, reservation.sibling_for_reply());
                let kept_bytes = Arc::<AtomicUsize>::default();
                let reader = Box::new(StreamReader {
                    reader: self,
                    reservation,
                    kept_bytes: kept_bytes.clone(),
                    for_inflated: None,
                    may_be_gzipped,
                    format,
                    pool: pool.clone(),
                });
                let requests = stream::try_unfold(reader, |mut reader| async move {
                    Ok(reader.next_message().await?.map(|message| (message, reader)))
                });
                return Ok((HandlerInput::Stream(requests.boxed()), Some(kept_bytes)));
            }
            RequestSource::Envelopes { may_be_gzipped } => self.only_message(may_be_gzipped, reservation, pool).await?,
            RequestSource::Body { is_gzipped } => self.whole_body(is_gzipped, reservation, pool).await?,
            RequestSource::Url(payload) => {
                self.check_size(payload.bytes.len())?;
                reservation.grow_to(payload.bytes.len())?;
                payload
            }
        };
        let message = to_protobuf(payload, format, self.method, self.most_bytes, reservation, pool).await?;
        Ok((HandlerInput::Message(message), None))
    }

    /// Receives a body that is one message, with no envelope.
    async fn whole_body(
        &mut self,
        is_gzipped: bool,
        reservation: &mut Reservation,
        pool: &ThreadPool,
    ) -> Result<Payload> {
        let limit = self.most_bytes;
        let promised = usize::try_from(self.body.size_hint().lower()).unwrap_or(usize::MAX);
        self.check_size(promised)?;
        shed_if_long(promised, reservation, pool)?;
        in_time(async {
            let mut message = Vec::new();
            while self.has_more().await? {
                let length = message.len() + self.unread.len();
                if length > limit {
                    return Err(CallError::too_large(format_args!("more than {limit}"), limit));
                }
                // A body need not say how long it is, so it may only now turn out to be long.
                if promised.max(message.len()) <= SHORT_REQUEST_BYTES {
                    shed_if_long(length, reservation, pool)?;
                }
                reservation.grow_to(length)?;
                message.extend_from_slice(&std::mem::take(&mut self.unread));
            }
            Ok(Payload { bytes: message.into(), is_gzipped })
        })
        .await
    }

    /// Receives a body that must hold exactly one message, in an envelope.
    async fn only_message(
        &mut self,
        may_be_gzipped: bool,
        reservation: &mut Reservation,
        pool: &ThreadPool,
    ) -> Result<Payload> {
        let not_one = || CallError::of_protocol(Code::Unimplemented, "this call takes exactly one request message");
        in_time(async {
            if !self.has_more().await? {
                return Err(not_one());
            }
            let (flag, length) = self.prefix(reservation).await?;
            shed_if_long(length, reservation, pool)?;
            let bytes = self.take(length, reservation).await?;
            if self.has_more().await? {
                return Err(not_one());
            }
            payload(flag, bytes, may_be_gzipped)
        })
        .await
    }

    /// Waits until there are unread bytes. Returns `false` at the end of the body.
    async fn has_more(&mut self) -> Result<bool> {
        while self.unread.is_empty() {
            match self.body.frame().await {
                Some(Ok(frame)) => self.unread = frame.into_data().unwrap_or_default(),
                Some(Err(status)) if status.code() == Code::Cancelled => return Err(CallError::cancelled()),
                Some(Err(_)) => return Err(cut_off()),
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Receives an envelope's flag and the length of its message.
    async fn prefix(&mut self, reservation: &mut Reservation) -> Result<(u8, usize)> {
        let prefix = self.take(PREFIX_BYTES, reservation).await?;
        let (flag, length) = envelope::read_prefix(&prefix).ok_or_else(cut_off)?;
        self.check_size(length)?;
        Ok((flag, length))
    }

    /// Receives exactly `length` bytes. They are copied only if they come in more than one piece.
    async fn take(&mut self, length: usize, reservation: &mut Reservation) -> Result<Bytes> {
        if self.unread.len() >= length {
            reservation.grow_to(length + self.extra_bytes)?;
            return Ok(self.unread.split_to(length));
        }
        let mut gathered = Vec::new();
        while gathered.len() < length {
            if !self.has_more().await? {
                return Err(cut_off());
            }
            let piece = self.unread.split_to(self.unread.len().min(length - gathered.len()));
            reservation.grow_to(gathered.len() + piece.len() + self.extra_bytes)?;
            gathered.extend_from_slice(&piece);
        }
        Ok(gathered.into())
    }

    fn check_size(&self, length: usize) -> Result<()> {
        if length > self.most_bytes { Err(CallError::too_large(length, self.most_bytes)) } else { Ok(()) }
    }
}

/// Refuses a long request before it is received, if its caller's work would wait too long for the thread pool.
fn shed_if_long(length: usize, reservation: &Reservation, pool: &ThreadPool) -> Result<()> {
    if length > SHORT_REQUEST_BYTES {
        pool.check_wait(reservation.caller())?;
    }
    Ok(())
}

fn in_time<T>(receiving: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    timeout(RECEIVE_TIMEOUT, receiving).map(|received| {
        received.unwrap_or_else(|_| {
            let message = format_args!("the request did not arrive within {} s", RECEIVE_TIMEOUT.as_secs());
            Err(CallError::of_protocol(Code::DeadlineExceeded, message))
        })
    })
}

fn cut_off() -> CallError {
    CallError::invalid("request", "it breaks off within a message")
}

fn payload(flag: u8, bytes: Bytes, may_be_gzipped: bool) -> Result<Payload> {
    match flag {
        PLAIN => Ok(Payload { bytes, is_gzipped: false }),
        COMPRESSED if may_be_gzipped => Ok(Payload { bytes, is_gzipped: true }),
        _ => Err(CallError::of_protocol(Code::Internal, "the message is compressed, and no header says how")),
    }
}

/// Inflates a message and reads its JSON, as far as it needs either. `reservation` grows to cover what is inflated.
async fn to_protobuf(
    payload: Payload,
    format: Format,
    method: &'static Method,
    most_bytes: usize,
    reservation: &mut Reservation,
    pool: &ThreadPool,
) -> Result<Bytes> {
    let from_format = move |message: Bytes| match format {
        Format::Protobuf => Ok(message),
        Format::Json => method.json_to_protobuf(&message).map(Bytes::from),
    };
    // Some clients call every body gzip, but send an empty one as it is.
    let must_inflate = payload.is_gzipped && !payload.bytes.is_empty();
    let is_long_json = format == Format::Json && payload.bytes.len() > SHORT_REQUEST_BYTES;
    if !must_inflate && !is_long_json {
        return from_format(payload.bytes);
    }

    // The rest is work for the thread pool. The reservation goes along, and comes back with the message.
    let mut lent = std::mem::replace(reservation, reservation.sibling());
    let job = async move {
        let mut message = payload.bytes;
        if must_inflate {
            message = gzip::inflate(&message, most_bytes, &mut lent).await?.into();
        }
        Result::Ok((from_format(message)?, lent))
    };
    let (message, returned) = Box::pin(pool.run(reservation.caller(), Box::pin(job))).await??;
    *reservation = returned;
    Ok(message)
}

/// The requests of a call that streams them.
struct StreamReader {
    reader: RequestReader,
    /// For the message as it was sent, what the service keeps, and what may arrive while the service is busy.
    reservation: Reservation,
    /// What the service says that it keeps.
    kept_bytes: Arc<AtomicUsize>,
    /// For what the last message was inflated to.
    for_inflated: Option<Reservation>,
    may_be_gzipped: bool,
    format: Format,
    pool: ThreadPool,
}

impl StreamReader {
    async fn next_message(&mut self) -> Result<Option<Bytes>> {
        let Self { reader, reservation, .. } = self;
        let kept_bytes = self.kept_bytes.load(Relaxed);
        self.for_inflated = None;
        // A stream may be idle between messages for as long as it likes. It then holds only what its service keeps.
        let has_more = match poll_immediate(reader.has_more()).await {
            Some(has_more) => has_more?,
            None => {
                reservation.shrink_to(kept_bytes);
                reader.has_more().await?
            }
        };
        if !has_more {
            return Ok(None);
        }

        // A full window for each open stream would not fit the small budget that reflection shares with health.
        let window = if reader.method.is_open() { 0 } else { STREAM_WINDOW_BYTES };
        reader.extra_bytes = kept_bytes + window;
        let receiving = async {
            let (flag, length) = reader.prefix(reservation).await?;
            payload(flag, reader.take(length, reservation).await?, self.may_be_gzipped)
        };
        let payload = in_time(receiving).await?;
        reservation.shrink_to(payload.bytes.len() + reader.extra_bytes);
        let for_inflated = self.for_inflated.insert(reservation.sibling());
        let message =
            to_protobuf(payload, self.format, reader.method, reader.most_bytes, for_inflated, &self.pool).await?;
        if reader.method.is_open() {
            // Reflection's requests go through tonic, which keeps a buffer as long as the longest of them.
            self.kept_bytes.fetch_max(message.len(), Relaxed);
        }
        Ok(Some(message))
    }
}

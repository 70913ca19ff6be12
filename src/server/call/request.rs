//! Gathers a call's messages within the limits of size, memory and time, before tonic sees them.

use std::future::poll_fn;
use std::mem::take;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, stream};
use http_body::{Body as _, Frame};
use http_body_util::StreamBody;
use tokio::time::{Sleep, sleep};
use tonic::body::Body;
use tonic::{Code, Status};

use super::frames::{self, PREFIX_BYTES};
use super::translator::{SHORT_REQUEST_BYTES, Translator};
use crate::limits::{Caller, Reservation, ThreadPool};
use crate::rpc::{CallError, Messages};

const MESSAGE_TIME: Duration = Duration::from_secs(30);
/// What the transport may take in for a stream while its service is busy.
pub(in crate::server) const STREAM_WINDOW_BYTES: usize = 512 << 10;

pub(super) struct RequestBody<'a> {
    body: Body,
    claim: Reservation,
    most: usize,
    unread: Bytes,
    partial: Vec<u8>,
    /// Bytes that are charged on top of the message in hand.
    kept: usize,
    /// A stream may rest between messages for as long as it likes.
    may_rest: bool,
    /// The whole body is one message, and `partial` starts with the prefix that it lacks.
    is_bare: bool,
    /// Who is asked, once, whether there is time for a long message.
    gate: Option<(&'a ThreadPool, &'a Caller)>,
    timer: Option<Pin<Box<Sleep>>>,
}

impl<'a> RequestBody<'a> {
    fn new(body: Body, claim: Reservation, most: usize) -> Self {
        let (unread, partial) = Default::default();
        Self { body, claim, most, unread, partial, kept: 0, may_rest: false, is_bare: false, gate: None, timer: None }
    }

    /// The only message of a call, in its frame.
    pub(super) async fn single(
        body: Body,
        claim: Reservation,
        translator: Translator,
        pool: &'a ThreadPool,
        caller: &'a Caller,
    ) -> Result<(Bytes, Reservation), CallError> {
        let mut request =
            Self { gate: Some((pool, caller)), ..Self::new(body, claim, translator.method.max_message_bytes()) };
        if !translator.wire.has_frames() {
            let promised = usize::try_from(request.body.size_hint().lower()).unwrap_or(usize::MAX);
            request.check_length(promised)?;
            (request.is_bare, request.partial) =
                (true, frames::open(translator.reads_gzip.into(), promised.min(1 << 10)));
            return Ok((poll_fn(|cx| request.poll_message(cx)).await?.unwrap_or_default(), request.claim));
        }
        let message = poll_fn(|cx| request.poll_message(cx)).await?;
        match (message, poll_fn(|cx| request.poll_message(cx)).await?) {
            (Some(message), None) => Ok((message, request.claim)),
            _ => Err(CallError::of_protocol(Code::Unimplemented, "this call takes exactly one request message")),
        }
    }

    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, CallError>> {
        loop {
            if let Some(message) = self.take_message()? {
                self.timer = None;
                return Poll::Ready(Ok(Some(message)));
            }
            match Pin::new(&mut self.body).poll_frame(cx) {
                Poll::Ready(Some(Ok(frame))) => self.unread = frame.into_data().unwrap_or_default(),
                Poll::Ready(Some(Err(status))) if status.code() == Code::Cancelled => {
                    return Poll::Ready(Err(CallError::of_protocol(Code::Cancelled, "the caller gave up")));
                }
                Poll::Ready(None) if self.is_bare => {
                    return Poll::Ready(Ok(Some(frames::close(take(&mut self.partial)))));
                }
                Poll::Ready(None) if self.partial.is_empty() => return Poll::Ready(Ok(None)),
                Poll::Ready(_) => {
                    return Poll::Ready(Err(CallError::invalid("request", "it breaks off within a message")));
                }
                Poll::Pending if self.may_rest && self.partial.is_empty() => return Poll::Pending,
                Poll::Pending => {
                    ready!(self.timer.get_or_insert_with(|| Box::pin(sleep(MESSAGE_TIME))).as_mut().poll(cx));
                    let message = format_args!("the request did not arrive within {} s", MESSAGE_TIME.as_secs());
                    return Poll::Ready(Err(CallError::of_protocol(Code::DeadlineExceeded, message)));
                }
            }
        }
    }

    fn take_message(&mut self) -> Result<Option<Bytes>, CallError> {
        if self.is_bare {
            let length = self.partial.len() - PREFIX_BYTES + self.unread.len();
            if length > self.most {
                return Err(CallError::too_large(format_args!("more than {}", self.most), self.most));
            }
            self.check_length(length)?;
            self.grow_to(length)?;
            self.partial.extend_from_slice(&take(&mut self.unread));
            return Ok(None);
        } else if self.partial.is_empty()
            && let Some(length) =
                self.whole_length(frames::length(&self.unread))?.filter(|length| *length <= self.unread.len())
        {
            self.grow_to(length)?;
            return Ok(Some(self.unread.split_to(length)));
        }
        while !self.unread.is_empty() {
            let missing =
                self.whole_length(frames::length(&self.partial))?.unwrap_or(PREFIX_BYTES) - self.partial.len();
            let more = self.unread.split_to(missing.min(self.unread.len()));
            self.grow_to(self.partial.len() + more.len())?;
            self.partial.extend_from_slice(&more);
            if self.whole_length(frames::length(&self.partial))? == Some(self.partial.len()) {
                return Ok(Some(take(&mut self.partial).into()));
            }
        }
        Ok(None)
    }

    fn grow_to(&mut self, message_bytes: usize) -> Result<(), CallError> {
        Ok(self.claim.grow_to(message_bytes + self.kept)?)
    }

    /// With its prefix.
    fn whole_length(&mut self, length: Option<usize>) -> Result<Option<usize>, CallError> {
        length.map(|length| self.check_length(length).map(|()| PREFIX_BYTES + length)).transpose()
    }

    fn check_length(&mut self, length: usize) -> Result<(), CallError> {
        if length > self.most {
            return Err(CallError::too_large(length, self.most));
        }
        let gate = self.gate.take_if(|_| length > SHORT_REQUEST_BYTES);
        Ok(gate.map_or(Ok(()), |(pool, caller)| pool.check_wait(caller))?)
    }
}

/// The requests of a stream.
pub(super) struct Requests {
    body: RequestBody<'static>,
    translator: Translator,
    pool: ThreadPool,
    caller: Caller,
    /// For what the last message was inflated to.
    inflated: Option<Reservation>,
}

impl Requests {
    pub(super) fn new(
        body: Body,
        claim: Reservation,
        translator: Translator,
        pool: ThreadPool,
        caller: Caller,
    ) -> Self {
        let body =
            RequestBody { may_rest: true, ..RequestBody::new(body, claim, translator.method.max_message_bytes()) };
        Self { body, translator, pool, caller, inflated: None }
    }

    /// `kept` is what the service still holds, and `window` what may come in while it is busy.
    async fn next_frame(&mut self, kept: usize, window: usize) -> Result<Option<Bytes>, CallError> {
        let body = &mut self.body;
        (body.kept, self.inflated) = (kept + window, None);
        let next = poll_fn(|cx| {
            let polled = body.poll_message(cx);
            // The window is empty, and the last message is done with.
            if polled.is_pending() && body.partial.is_empty() {
                body.claim.shrink_to(kept);
            }
            polled
        });
        let Some(frame) = next.await? else { return Ok(None) };
        body.claim.shrink_to(frame.len() + body.kept);
        if self.translator.reads_as_it_is(&frame) {
            return Ok(Some(frame));
        }
        let (frame, claim) = self.translator.read(frame, body.claim.sibling(), &self.pool, &self.caller).await?;
        self.inflated = Some(claim);
        Ok(Some(frame))
    }

    /// For tonic to decode.
    pub(super) fn into_body(self) -> Body {
        Body::new(StreamBody::new(stream::try_unfold(self, |mut requests| async move {
            Ok::<_, Status>(requests.next_frame(0, 0).await?.map(|frame| (Frame::data(frame), requests)))
        })))
    }
}

impl Messages for Requests {
    fn next(&mut self, kept: usize) -> BoxFuture<'_, Result<Option<Bytes>, CallError>> {
        self.next_frame(kept, STREAM_WINDOW_BYTES)
            .map(|frame| Ok(frame?.map(|frame| frame.slice(PREFIX_BYTES..))))
            .boxed()
    }
}

//! Gathers a call's messages within the limits of size, memory and time, before tonic sees them.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body as _, Frame};
use tokio::time::{Sleep, sleep};
use tonic::body::Body;
use tonic::{Code, Status};

use crate::limits::Claim;
use crate::rpc::{CallError, Messages};

/// A flag, then the length.
pub(super) const PREFIX_BYTES: usize = 5;
const MESSAGE_TIME: Duration = Duration::from_secs(30);
/// What the transport may take in for a stream while its service is busy.
pub(in crate::server) const STREAM_WINDOW_BYTES: usize = 512 << 10;

pub(in crate::server) struct RequestBody {
    body: Body,
    claim: Claim,
    most: usize,
    unread: Bytes,
    partial: Vec<u8>,
    /// Bytes that are charged on top of the message in hand.
    kept: usize,
    /// A stream may rest between messages for as long as it likes.
    may_rest: bool,
    timer: Option<Pin<Box<Sleep>>>,
}

impl RequestBody {
    /// As a `Body`, it gives one whole message a frame.
    pub(in crate::server) fn stream(body: Body, claim: Claim, most: usize) -> Self {
        Self { body, claim, most, unread: Bytes::new(), partial: Vec::new(), kept: 0, may_rest: true, timer: None }
    }

    /// The only message of a call, with its prefix.
    pub(in crate::server) async fn single(body: Body, claim: Claim, most: usize) -> Result<(Bytes, Claim), CallError> {
        let mut request = Self { may_rest: false, ..Self::stream(body, claim, most) };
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
        if self.partial.is_empty()
            && let Some(length) = self.length_of(&self.unread)?.filter(|length| *length <= self.unread.len())
        {
            self.hold(length)?;
            return Ok(Some(self.unread.split_to(length)));
        }
        while !self.unread.is_empty() {
            let missing = self.length_of(&self.partial)?.unwrap_or(PREFIX_BYTES) - self.partial.len();
            let more = self.unread.split_to(missing.min(self.unread.len()));
            self.hold(self.partial.len() + more.len())?;
            self.partial.extend_from_slice(&more);
            if self.length_of(&self.partial)? == Some(self.partial.len()) {
                return Ok(Some(std::mem::take(&mut self.partial).into()));
            }
        }
        Ok(None)
    }

    fn hold(&mut self, message_bytes: usize) -> Result<(), CallError> {
        Ok(self.claim.hold(message_bytes + self.kept)?)
    }

    /// Of the message that `bytes` start with, prefix included, once they show it.
    fn length_of(&self, bytes: &[u8]) -> Result<Option<usize>, CallError> {
        let Some([_, length @ ..]) = bytes.first_chunk::<PREFIX_BYTES>() else { return Ok(None) };
        match u32::from_be_bytes(*length) as usize {
            length if length > self.most => Err(CallError::too_large(length, self.most)),
            length => Ok(Some(PREFIX_BYTES + length)),
        }
    }
}

impl Messages for RequestBody {
    fn poll_next(&mut self, cx: &mut Context<'_>, kept: usize) -> Poll<Result<Option<Bytes>, CallError>> {
        self.kept = kept + STREAM_WINDOW_BYTES;
        let Poll::Ready(message) = self.poll_message(cx) else {
            // The window is empty, and the last message is done with.
            if self.partial.is_empty() {
                self.claim.shrink(kept);
            }
            return Poll::Pending;
        };
        let Some(message) = message? else { return Poll::Ready(Ok(None)) };
        self.claim.shrink(message.len() + self.kept);
        Poll::Ready(match message.first() {
            Some(0) => Ok(Some(message.slice(PREFIX_BYTES..))),
            _ => Err(CallError::of_protocol(Code::Internal, "the message is compressed, and names no grpc-encoding")),
        })
    }
}

impl http_body::Body for RequestBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        self.poll_message(cx).map(|message| Some(message.transpose()?.map(Frame::data).map_err(Status::from)))
    }
}

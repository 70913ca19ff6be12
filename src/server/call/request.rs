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

use super::budget::Claim;
use crate::rpc::CallError;

/// A flag, then the length.
pub(super) const PREFIX_BYTES: usize = 5;
const MESSAGE_TIME: Duration = Duration::from_secs(30);
/// What a stream may keep of its earlier messages: the transport's window, and a game half read.
const STREAM_STATE_BYTES: usize = 1 << 20;

pub(in crate::server) struct RequestBody {
    body: Body,
    claim: Claim,
    most: usize,
    unread: Bytes,
    partial: Vec<u8>,
    delivered: usize,
    /// A stream may rest between messages for as long as it likes.
    may_rest: bool,
    timer: Option<Pin<Box<Sleep>>>,
}

impl RequestBody {
    /// As a `Body`, it gives one whole message a frame.
    pub(in crate::server) fn stream(body: Body, claim: Claim, most: usize) -> Self {
        Self { body, claim, most, unread: Bytes::new(), partial: Vec::new(), delivered: 0, may_rest: true, timer: None }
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
                (self.delivered, self.timer) = (self.delivered.saturating_add(message.len()), None);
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
        self.claim.hold(message_bytes + self.delivered.min(STREAM_STATE_BYTES))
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

impl http_body::Body for RequestBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        self.poll_message(cx).map(|message| Some(message.transpose()?.map(Frame::data).map_err(Status::from)))
    }
}

//! What every call goes through, whatever protocol carried it. Start at `stack.rs`.

mod delivery;
mod encoder;
pub(super) mod envelope;
mod gzip;
mod layers;
mod meter;
mod outbox;
mod peer;
mod protocol;
mod reply_stream;
mod request;
mod response;
mod send_timeout;
mod services;
mod stack;
mod stages;
mod stream_terms;

pub(super) use delivery::Delivery;
pub(super) use outbox::{Outbox, UnreadErrors};
pub(super) use peer::{Admission, Peer, ServerContext};
pub(super) use protocol::{CallFormat, Format, Payload, Protocol, RequestSource};
pub(super) use request::STREAM_WINDOW_BYTES;
pub(super) use response::ResponseBody;
pub(super) use send_timeout::with_send_timeout;
pub(super) use services::{GrpcResponse, HandlerInput, HandlerOutput, Services};
pub(super) use stack::answer;
pub(super) use stages::{Output, ReceivedCall};

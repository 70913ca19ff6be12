//! What every call goes through, whatever protocol carried it. Start at `pipeline.rs`.

mod delivery;
mod encoder;
pub(super) mod envelope;
mod gzip;
mod meter;
mod outbox;
mod peer;
mod pipeline;
mod protocol;
mod reply_stream;
mod request;
mod response;
mod send_timeout;
mod steps;
mod stream_terms;

pub(super) use delivery::Delivery;
pub(super) use outbox::{Outbox, UnreadErrors};
pub(super) use peer::{Admission, Peer, ServerContext};
pub(super) use pipeline::answer;
pub(super) use protocol::{CallFormat, Format, Payload, Protocol, RequestSource};
pub(super) use request::STREAM_WINDOW_BYTES;
pub(super) use response::ResponseBody;
pub(super) use send_timeout::with_send_timeout;

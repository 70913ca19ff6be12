//! What every call goes through, whatever protocol carried it. Start at `pipeline.rs`.

mod encoder;
pub(super) mod envelope;
mod gzip;
mod meter;
mod peer;
mod pipeline;
mod protocol;
mod reply_stream;
mod request;
mod response;
mod send_timeout;
mod steps;

pub(super) use peer::{Admission, Peer, ServerContext};
pub(super) use pipeline::answer;
pub(super) use protocol::{CallFormat, Format, Payload, Protocol, RequestSource};
pub(super) use request::STREAM_WINDOW_BYTES;
pub(super) use response::ResponseBody;
pub(super) use send_timeout::with_send_timeout;

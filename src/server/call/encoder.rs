//! Turns replies into the bytes of a response's body.

use bytes::Bytes;

use super::envelope::{self, COMPRESSED, PREFIX_BYTES};
use super::gzip;
use super::protocol::{CallFormat, Format, Protocol, RequestSource};
use crate::rpc::{Reply, Result};

/// A longer reply is turned into JSON, or compressed, on the thread pool.
const SHORT_REPLY_BYTES: usize = 4 << 10;
/// A shorter reply fits in one packet, so compressing it would gain nothing.
const LEAST_BYTES_TO_GZIP: usize = 1 << 10;
/// Most replies fit in this much, so that their buffer never has to grow.
const USUAL_REPLY_BYTES: usize = 1 << 10;

#[derive(Clone, Copy)]
pub(in crate::server) struct Encoder {
    pub(in crate::server) protocol: &'static dyn Protocol,
    pub(in crate::server) may_gzip: bool,
    format: Format,
    uses_envelopes: bool,
}

pub(in crate::server) struct EncodedReplies {
    pub(in crate::server) bytes: Bytes,
    /// Whether any of them was compressed.
    pub(in crate::server) is_gzipped: bool,
}

impl Encoder {
    pub(super) fn new(protocol: &'static dyn Protocol, call: &CallFormat) -> Self {
        let uses_envelopes = matches!(call.source, RequestSource::Envelopes { .. });
        Self { protocol, may_gzip: call.may_gzip_replies, format: call.format, uses_envelopes }
    }

    /// Whether replies of this length are work for the thread pool. Plain protobuf never is, and need not be measured.
    pub(super) fn is_long_work(self, protobuf_len: impl FnOnce() -> usize) -> bool {
        (self.format == Format::Json || self.may_gzip) && protobuf_len() > SHORT_REPLY_BYTES
    }

    pub(super) async fn encode(self, replies: impl IntoIterator<Item = Box<dyn Reply>>) -> Result<EncodedReplies> {
        let mut out = Vec::with_capacity(USUAL_REPLY_BYTES);
        let mut is_gzipped = false;
        for reply in replies {
            let start = out.len();
            self.protocol.write_reply(&*reply, &mut out)?;
            let message_start = if self.uses_envelopes { start + PREFIX_BYTES } else { start };
            if self.may_gzip && out.len() - message_start > LEAST_BYTES_TO_GZIP {
                let message = out.split_off(message_start);
                out.shrink_to_fit();
                out = Box::pin(gzip::deflate(&message, out)).await?;
                is_gzipped = true;
                if self.uses_envelopes {
                    envelope::fill_in_prefix(COMPRESSED, &mut out[start..]);
                }
            }
        }
        Ok(EncodedReplies { bytes: out.into(), is_gzipped })
    }
}

//! Turns replies into the bytes of a response's body.

use bytes::Bytes;

use super::envelope::{self, COMPRESSED, PLAIN, PREFIX_BYTES};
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
pub(super) struct Encoder {
    pub(super) protocol: &'static dyn Protocol,
    pub(super) may_gzip: bool,
    format: Format,
    uses_envelopes: bool,
}

pub(super) struct EncodedReplies {
    pub(super) bytes: Bytes,
    /// Whether any of them was compressed.
    pub(super) is_gzipped: bool,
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
        let prefix_bytes = if self.uses_envelopes { PREFIX_BYTES } else { 0 };
        let mut out = Vec::with_capacity(USUAL_REPLY_BYTES);
        let mut is_gzipped = false;
        for reply in replies {
            // The prefix holds the message's length, so room is left for it, and it is filled in last.
            let prefix_start = out.len();
            let message_start = prefix_start + prefix_bytes;
            out.resize(message_start, 0);
            self.protocol.write_reply(&*reply, &mut out)?;

            let mut flag = PLAIN;
            if self.may_gzip && out.len() - message_start > LEAST_BYTES_TO_GZIP {
                let message = out.split_off(message_start);
                out.shrink_to_fit();
                out = Box::pin(gzip::deflate(&message, out)).await?;
                flag = COMPRESSED;
                is_gzipped = true;
            }
            if self.uses_envelopes {
                let prefix = envelope::prefix(flag, out.len() - message_start);
                out[prefix_start..message_start].copy_from_slice(&prefix);
            }
        }
        Ok(EncodedReplies { bytes: out.into(), is_gzipped })
    }
}

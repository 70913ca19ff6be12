//! Lists are counted before they are decoded: 4 MiB of empty items would become 200 MiB.

use bytes::{Buf, Bytes};
use prost::encoding::{DecodeContext, WireType, check_wire_type, decode_key, skip_field};

use super::{CallError, Result};

/// A field's number, its name, and the most that a request may have of it.
#[derive(Clone, Copy)]
pub(crate) enum ListLimit {
    Items(u32, &'static str, usize),
    /// A limit in bytes, for a field that is a message with lists inside it.
    Bytes(u32, &'static str, usize),
}

impl ListLimit {
    pub(super) fn check(self, mut message: &[u8]) -> Result<()> {
        let (Self::Items(number, name, most) | Self::Bytes(number, name, most)) = self;
        let counts_items = matches!(self, Self::Items(..));
        // An item takes at least two bytes, so a short message cannot be over the limit.
        let longest_safe = if counts_items { 2 * most } else { most };
        if message.len() <= longest_safe {
            return Ok(());
        }
        let mut count = 0;
        while message.has_remaining() {
            let before = message.len();
            let (field, wire_type) = decode_key(&mut message)?;
            skip_field(wire_type, field, &mut message, DecodeContext::default())?;
            if field == number {
                count += if counts_items { 1 } else { before - message.len() };
            }
            if count > most {
                let unit = if counts_items { "items" } else { "bytes" };
                return Err(CallError::over_limit(name, format_args!("it has more {unit} than the limit of {most}")));
            }
        }
        Ok(())
    }
}

/// A request whose only field, number 1, is a list of messages. It is decoded one item at a time, and so takes no more
/// memory than its bytes.
pub(crate) struct EncodedList(pub(super) Bytes);

impl EncodedList {
    pub(super) fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(super) fn items(&self, name: &str) -> impl Iterator<Item = Result<&[u8]>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || next_item(name, &mut rest).transpose())
    }
}

fn next_item<'a>(name: &str, rest: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
    while rest.has_remaining() {
        let (field, wire_type) = decode_key(rest)?;
        if field == 1 {
            check_wire_type(WireType::LengthDelimited, wire_type)?;
            let length = prost::decode_length_delimiter(&mut *rest)?;
            return rest
                .split_off(..length)
                .map(Some)
                .ok_or_else(|| CallError::invalid(name, "the last one is cut off"));
        }
        skip_field(wire_type, field, rest, DecodeContext::default())?;
    }
    Ok(None)
}

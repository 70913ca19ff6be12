//! Lists are counted before they are decoded: 4 MiB of empty items would become 200 MiB.

use bytes::{Buf, Bytes};
use prost::Name;
use prost::encoding::{DecodeContext, WireType, check_wire_type, decode_key, skip_field};

use super::schema::SCHEMA;
use super::{CallError, Result};

/// For all the items of an [`EncodedList`] together, if they have to be decoded at once.
const MOST_FIELDS_OF_ITEMS: usize = 250_000;

/// A field's name, and the most that a request may have of it.
#[derive(Clone, Copy)]
pub(crate) enum ListLimit {
    Items(&'static str, usize),
    /// A limit in bytes, for a field that is a message with lists inside it.
    Bytes(&'static str, usize),
}

impl ListLimit {
    /// Checks an encoded `M`.
    pub(super) fn check<M: Name>(self, message: &[u8]) -> Result<()> {
        // An item takes at least two bytes, so a short message cannot be over the limit.
        let longest_safe = match self {
            Self::Items(_, most) => 2 * most,
            Self::Bytes(_, most) => most,
        };
        if message.len() <= longest_safe { Ok(()) } else { self.count(&M::full_name(), message) }
    }

    fn count(self, message_name: &str, mut message: &[u8]) -> Result<()> {
        let (Self::Items(name, most) | Self::Bytes(name, most)) = self;
        let field = SCHEMA.get_message_by_name(message_name).and_then(|schema| schema.get_field_by_name(name));
        let number = field.ok_or_else(|| CallError::bug(format_args!("{message_name} has no {name}")))?.number();
        let counts_items = matches!(self, Self::Items(..));
        let mut count = 0;
        while message.has_remaining() {
            let before = message.len();
            if skip_next_field(&mut message)? == number {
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

/// Returns the number of the field that was skipped.
fn skip_next_field(message: &mut &[u8]) -> Result<u32> {
    let (number, wire_type) = decode_key(message)?;
    skip_field(wire_type, number, message, DecodeContext::default())?;
    Ok(number)
}

/// A request whose only field, number 1, is a list of messages. It is decoded one item at a time, and so takes no more
/// memory than its bytes.
pub(super) struct EncodedList(pub(super) Bytes);

impl EncodedList {
    /// Refuses a list that would take too much memory if it were decoded whole.
    pub(super) fn check_for_decoding_whole(mut list: &[u8]) -> Result<()> {
        let mut fields = 0;
        while let Some(mut item) = next_item("request", &mut list)? {
            while item.has_remaining() {
                skip_next_field(&mut item)?;
                fields += 1;
            }
        }
        if fields > MOST_FIELDS_OF_ITEMS {
            let cause = format_args!("it has more than {MOST_FIELDS_OF_ITEMS} moves and other values in all; split it");
            return Err(CallError::over_limit("request", cause));
        }
        Ok(())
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

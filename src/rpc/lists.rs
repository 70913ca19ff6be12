//! Lists are counted before they are decoded: 4 MiB of empty items would become 200 MiB.

use bytes::Buf;
use prost::encoding::{DecodeContext, decode_key, skip_field};

use super::{CallError, Result};

/// A repeated field: its number, its name, and the most items that it may have.
pub(crate) struct List(pub(super) u32, pub(super) &'static str, pub(super) usize);

impl List {
    pub(super) fn check(&self, mut message: &[u8]) -> Result<()> {
        let Self(number, name, most) = *self;
        // An item takes two bytes at least.
        if message.len() <= 2 * most {
            return Ok(());
        }
        let mut items = 0;
        while message.has_remaining() {
            let (field, wire_type) = decode_key(&mut message)?;
            skip_field(wire_type, field, &mut message, DecodeContext::default())?;
            items += usize::from(field == number);
            if items > most {
                return Err(CallError::over_limit(name, format_args!("it has more items than the limit of {most}")));
            }
        }
        Ok(())
    }
}

//! Lists are counted before they are decoded: 4 MiB of empty items would become 200 MiB.

use bytes::Buf;
use prost::encoding::{DecodeContext, decode_key, skip_field};

use super::{CallError, Result};

/// A field's number, its name, and the most that a request may have of it.
#[derive(Clone, Copy)]
pub(crate) enum List {
    Items(u32, &'static str, usize),
    /// For a message with short lists inside it.
    Bytes(u32, &'static str, usize),
}

impl List {
    pub(super) fn check(self, mut message: &[u8]) -> Result<()> {
        let (Self::Items(number, name, most) | Self::Bytes(number, name, most)) = self;
        // An item takes two bytes at least.
        if message.len() <= if let Self::Items(..) = self { 2 * most } else { most } {
            return Ok(());
        }
        let mut count = 0;
        while message.has_remaining() {
            let (before, (field, wire_type)) = (message.len(), decode_key(&mut message)?);
            skip_field(wire_type, field, &mut message, DecodeContext::default())?;
            let (more, unit) =
                if let Self::Items(..) = self { (1, "items") } else { (before - message.len(), "bytes") };
            count += if field == number { more } else { 0 };
            if count > most {
                return Err(CallError::over_limit(name, format_args!("it has more {unit} than the limit of {most}")));
            }
        }
        Ok(())
    }
}

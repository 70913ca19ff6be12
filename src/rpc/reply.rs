//! A service's reply, which the server writes in the format that its caller asked for.

use std::any::Any;

use prost::Message;
use serde::Serialize;

use super::{CallError, Result, json};

pub(crate) trait Reply: Any + Send + Sync {
    /// About how long it is in protobuf.
    fn protobuf_len(&self) -> usize;

    fn write_protobuf(&self, out: &mut Vec<u8>);

    fn write_json(&self, _out: &mut Vec<u8>) -> Result<()> {
        Err(CallError::bug("the reply has no JSON form"))
    }
}

impl dyn Reply {
    /// The message itself, for a page that shows only a part of it.
    pub(crate) fn downcast<R: Reply>(&self) -> Result<&R> {
        (self as &dyn Any).downcast_ref().ok_or_else(|| CallError::bug("a page got the reply of another RPC"))
    }
}

/// The messages of our own schema.
impl<M: Message + Serialize + 'static> Reply for M {
    fn protobuf_len(&self) -> usize {
        self.encoded_len()
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        self.encode_raw(out);
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        serde_json::to_writer(out, self).map_err(CallError::bug)
    }
}

/// A message of gRPC's health or reflection service. No JSON code is generated for those, so it goes by their schema.
pub(crate) struct StandardReply<M> {
    pub(crate) full_name: &'static str,
    pub(crate) message: M,
}

impl<M: Message + 'static> Reply for StandardReply<M> {
    fn protobuf_len(&self) -> usize {
        self.message.encoded_len()
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        self.message.encode_raw(out);
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        let value = json::describe(self.full_name, &self.message.encode_to_vec());
        let value = value.ok_or_else(|| CallError::bug(format_args!("{} has no JSON form", self.full_name)))?;
        serde_json::to_writer(out, &value).map_err(CallError::bug)
    }
}

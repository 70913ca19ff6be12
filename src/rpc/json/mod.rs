//! Protobuf's JSON.
//!
//! A reply is written straight from its message, by the code that pbjson generates. A request is read by prost-reflect
//! and passed on as protobuf, because pbjson's readers refuse a `null` that the mapping allows, and because the limits
//! on lists and tickets are checked on protobuf.

mod counting;

/// `Serialize` for each message of the schema.
#[allow(clippy::all, reason = "generated")]
mod writers {
    use super::Displayed;
    use crate::proto::*;

    include!(concat!(env!("OUT_DIR"), "/chessrules.v1.serde.rs"));
}

use std::fmt::Display;

use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use serde::{Serialize, Serializer};

use super::schema::SCHEMA;
use super::{CallError, Method, Result};
use crate::text::printable;

/// A `Duration` or a `Timestamp`. prost does not serialize them, but displays each just as JSON spells it.
struct Displayed<'a, T>(&'a T);

impl<T: Display> Serialize for Displayed<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self.0)
    }
}

impl Method {
    pub(crate) fn descriptor(&self) -> Option<MethodDescriptor> {
        let (service, name) = self.name.split_once('/')?;
        SCHEMA.get_service_by_name(service)?.methods().find(|method| method.name() == name)
    }

    pub(crate) fn request_descriptor(&self) -> Result<&MessageDescriptor> {
        let descriptor = self.request.get_or_init(|| self.descriptor().map(|rpc| rpc.input()));
        descriptor.as_ref().ok_or_else(|| CallError::bug("the RPC is not in the schema"))
    }

    pub(crate) fn json_to_protobuf(&self, json: &[u8]) -> Result<Vec<u8>> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        counting::check(self, json)?;
        let descriptor = self.request_descriptor()?;
        let mut text = serde_json::Deserializer::from_slice(json);
        let request = DynamicMessage::deserialize(descriptor.clone(), &mut text)
            .and_then(|request| text.end().map(|()| request))
            .map_err(|error| name_the_field(descriptor, json, &error))?;
        let mut protobuf = Vec::with_capacity(json.len());
        request.encode_raw(&mut protobuf);
        Ok(protobuf)
    }
}

/// Reads a bad request a second time to find the field at fault. Tracking that would slow down every good one.
#[cold]
fn name_the_field(descriptor: &MessageDescriptor, json: &[u8], error: &serde_json::Error) -> CallError {
    let mut text = serde_json::Deserializer::from_slice(json);
    let mut track = serde_path_to_error::Track::new();
    let _ =
        DynamicMessage::deserialize(descriptor.clone(), serde_path_to_error::Deserializer::new(&mut text, &mut track));
    let path = Some(track.path().to_string()).filter(|path| error.is_data() && path != ".");
    CallError::invalid(printable(path.as_deref().unwrap_or("request")), printable(&error.to_string()))
}

/// The JSON of any message in [`SCHEMA`], with its default values written out.
pub(crate) fn describe(full_name: &str, protobuf: &[u8]) -> Option<serde_json::Value> {
    let message = DynamicMessage::decode(SCHEMA.get_message_by_name(full_name)?, protobuf).ok()?;
    let options = SerializeOptions::new().skip_default_fields(false);
    message.serialize_with_options(serde_json::value::Serializer, &options).ok()
}

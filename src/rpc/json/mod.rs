//! Protobuf's JSON to and from its binary form, which is all that the services see.
//!
//! prost-reflect reads, since it knows the whole mapping. pbjson writes, since replies are the larger part and it is
//! several times as fast.

mod counting;
mod times;

#[allow(clippy::all, dead_code, reason = "generated")]
mod replies {
    include!(concat!(env!("OUT_DIR"), "/json/chessrules.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/json/chessrules.v1.serde.rs"));
}

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use serde::Serialize;

use super::{CallError, Method, Result};
use crate::text::printable;

/// Ours, and those of the standard services and of errors.
pub(crate) const SCHEMAS: [&[u8]; 5] = [
    crate::proto::FILE_DESCRIPTOR_SET,
    tonic_health::pb::FILE_DESCRIPTOR_SET,
    tonic_types::pb::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
    tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
];

pub(crate) static SCHEMA: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut pool = DescriptorPool::new();
    // A schema that is missing here is reported by each call that needs it.
    SCHEMAS.into_iter().for_each(|schema| _ = pool.decode_file_descriptor_set(schema));
    pool
});

const WITH_DEFAULTS: SerializeOptions = SerializeOptions::new().skip_default_fields(false);

type Writer = fn(&[u8], &mut Vec<u8>) -> Result<()>;

fn write_as<M: Message + Default + Serialize>(message: &[u8], json: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(json, &M::decode(message)?).map_err(|_| CallError::panicked())
}

/// How one method's messages are mapped.
pub(crate) struct Mapping {
    method: &'static Method,
    pub(crate) request: MessageDescriptor,
    reply: MessageDescriptor,
    /// The standard services have none.
    writer: Option<Writer>,
}

impl Method {
    pub(crate) fn descriptor(&self) -> Option<MethodDescriptor> {
        let (service, name) = self.name.split_once('/')?;
        SCHEMA.get_service_by_name(service)?.methods().find(|method| method.name() == name)
    }

    pub(crate) fn json(&self) -> Result<&'static Mapping> {
        static MAPPINGS: LazyLock<Vec<Option<Mapping>>> =
            LazyLock::new(|| Method::all().iter().map(Mapping::of).collect());
        Method::all()
            .element_offset(self)
            .and_then(|place| MAPPINGS.get(place)?.as_ref())
            .ok_or_else(CallError::panicked)
    }
}

impl Mapping {
    fn of(method: &'static Method) -> Option<Self> {
        let (request, reply) = method.descriptor().map(|rpc| (rpc.input(), rpc.output()))?;
        Some(Self { method, request, writer: replies::writer_of(reply.full_name()), reply })
    }

    pub(crate) fn read_request(&self, json: &[u8], binary: &mut Vec<u8>) -> Result<()> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        counting::check(self.method, json)?;
        let mut text = serde_json::Deserializer::from_slice(json);
        let request =
            DynamicMessage::deserialize(self.request.clone(), &mut text).and_then(|read| text.end().map(|()| read));
        request.map(|request| request.encode_raw(binary)).map_err(|error| self.locate(json, &error))
    }

    /// Reads it again, this time keeping track of the field.
    #[cold]
    fn locate(&self, json: &[u8], error: &serde_json::Error) -> CallError {
        let mut text = serde_json::Deserializer::from_slice(json);
        let mut track = serde_path_to_error::Track::new();
        let _ = DynamicMessage::deserialize(
            self.request.clone(),
            serde_path_to_error::Deserializer::new(&mut text, &mut track),
        );
        let path = Some(track.path().to_string()).filter(|path| error.is_data() && path != ".");
        CallError::invalid(printable(path.as_deref().unwrap_or("request")), printable(&error.to_string()))
    }

    pub(crate) fn write_reply(&self, binary: &[u8], json: &mut Vec<u8>) -> Result<()> {
        if let Some(write) = self.writer {
            return write(binary, json);
        }
        let reply = DynamicMessage::decode(self.reply.clone(), binary)?;
        reply
            .serialize_with_options(&mut serde_json::Serializer::new(json), &WITH_DEFAULTS)
            .map_err(|_| CallError::panicked())
    }
}

/// The JSON of a message with this full name.
pub(crate) fn describe(name: &str, binary: &[u8]) -> Option<serde_json::Value> {
    let message = DynamicMessage::decode(SCHEMA.get_message_by_name(name)?, binary).ok()?;
    message.serialize_with_options(serde_json::value::Serializer, &WITH_DEFAULTS).ok()
}

//! A JSON schema for each message and enum.

use std::collections::HashSet;

use prost_reflect::{EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};
use tonic::Code;

use crate::rpc::Method;
use crate::rpc::schema::SCHEMA;
use crate::server::protocols::connect::code_in_json;

pub(super) const PACKAGE: &str = "chessrules.v1";

/// The fields of replies that hold a message and are always set. Protobuf has no way to say so.
const ALWAYS_SET: [(&str, &[&str]); 20] = [
    ("AnalyzePositionResponse", &["board", "white_score", "black_score"]),
    ("StreamPgnResponse", &["game"]),
    ("StartResponse", &["game"]),
    ("MoveResponse", &["game"]),
    ("StatusReply", &["game", "white_score", "black_score", "server_time"]),
    ("EndResponse", &["game", "white_score", "black_score"]),
    ("WatchResponse", &["game", "server_time"]),
    ("WatchGamesResponse", &["server_time"]),
    ("SetLabelsResponse", &["game"]),
    ("CreateTicketResponse", &["expire_time"]),
    ("RelayResponse", &["game"]),
    ("CheckInResponse", &["server_time"]),
    ("OverruleResponse", &["game"]),
    ("OfferResponse", &["game"]),
    ("AnswerOfferResponse", &["game"]),
    ("TakeBackResponse", &["game"]),
    ("AdjustClockResponse", &["game"]),
    ("Game", &["board", "last_change", "create_time", "update_time"]),
    ("Refusal", &["time"]),
    ("Clock", &["white", "black"]),
];

/// The comment above what is at `path`, in one line.
pub(super) fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let mut places = file.file_descriptor_proto().source_code_info.iter().flat_map(|source| &source.location);
    let text = places.find(|place| place.path == path).map_or("", |place| place.leading_comments());
    text.lines().map(str::trim).filter(|line| !line.starts_with("buf:")).collect::<Vec<_>>().join(" ")
}

pub(super) fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

pub(super) fn all() -> Map<String, Value> {
    let messages = SCHEMA.all_messages().filter(|message| message.package_name() == PACKAGE && !message.is_map_entry());
    let enums = SCHEMA.all_enums().filter(|choices| choices.package_name() == PACKAGE);
    let in_requests = messages_in_requests();
    let messages = messages.map(|message| {
        let mut schema = of_message(&message);
        // A request may leave out any field, so nothing is required of a message that a request can hold.
        if !in_requests.contains(message.full_name()) {
            schema["required"] = always_written(&message).collect();
        }
        (message.name().to_owned(), schema)
    });
    let enums = enums.map(|choices| (choices.name().to_owned(), of_enum(&choices)));
    messages.chain(enums).chain([("Error".to_owned(), of_error())]).collect()
}

/// The full names of the requests, and of every message inside them.
fn messages_in_requests() -> HashSet<String> {
    let mut unvisited: Vec<_> = Method::all().iter().filter_map(Method::descriptor).map(|rpc| rpc.input()).collect();
    let mut found = HashSet::new();
    while let Some(message) = unvisited.pop() {
        if found.insert(message.full_name().to_owned()) {
            unvisited.extend(message.fields().filter_map(|field| field.kind().as_message().cloned()));
        }
    }
    found
}

/// The fields that a reply's JSON always has. Default values are written too, so only a field that can be unset is not.
fn always_written(message: &MessageDescriptor) -> impl Iterator<Item = String> {
    let always_set = ALWAYS_SET.iter().find(|(name, _)| *name == message.name()).map_or(&[][..], |(_, fields)| fields);
    let fields = message.fields().filter(|field| !field.supports_presence() || always_set.contains(&field.name()));
    fields.map(|field| field.json_name().to_owned())
}

fn of_message(message: &MessageDescriptor) -> Value {
    let described = |field: FieldDescriptor| {
        let mut schema = of_field(&field);
        schema["description"] = comment(&field.parent_file(), field.path()).into();
        (field.json_name().to_owned(), schema)
    };
    let properties: Map<_, _> = message.fields().map(described).collect();
    json!({ "type": "object", "description": comment(&message.parent_file(), message.path()), "properties": properties })
}

fn of_enum(choices: &EnumDescriptor) -> Value {
    let file = choices.parent_file();
    let meanings = choices.values().map(|choice| format!("\n- `{}`: {}", choice.name(), comment(&file, choice.path())));
    let names: Value = choices.values().map(|choice| choice.name().to_owned()).collect();
    let description = comment(&file, choices.path()) + "\n" + &meanings.collect::<String>();
    json!({ "type": "string", "enum": names, "description": description })
}

pub(super) fn of_field(field: &FieldDescriptor) -> Value {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            json!({ "type": "object", "additionalProperties": of_field(&entry.map_entry_value_field()) })
        }
        kind if field.is_list() => json!({ "type": "array", "items": of_kind(&kind) }),
        kind => of_kind(&kind),
    }
}

fn of_kind(kind: &Kind) -> Value {
    match kind {
        Kind::Bool => json!({ "type": "boolean" }),
        Kind::String => json!({ "type": "string" }),
        Kind::Bytes => json!({ "type": "string", "format": "byte", "contentEncoding": "base64" }),
        Kind::Double | Kind::Float => json!({ "type": "number" }),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => json!({ "type": "integer", "format": "int32" }),
        Kind::Uint32 | Kind::Fixed32 => json!({ "type": "integer", "minimum": 0 }),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => {
            json!({ "type": "string", "pattern": "^-?[0-9]+$" })
        }
        Kind::Enum(choices) => reference(choices.name()),
        Kind::Message(message) => match message.full_name() {
            "google.protobuf.Timestamp" => json!({ "type": "string", "format": "date-time" }),
            "google.protobuf.Duration" => {
                json!({ "type": "string", "pattern": "^-?[0-9]+(\\.[0-9]{1,9})?s$", "examples": ["180s"] })
            }
            _ => reference(message.name()),
        },
    }
}

fn of_error() -> Value {
    let codes: Value = (1..=Code::Unauthenticated as i32).map(|code| code_in_json(code.into())).collect();
    let detail = json!({
        "type": "object",
        "properties": {
            "type": { "type": "string", "description": "google.rpc.ErrorInfo, which has the reason, or chessrules.v1.Rejection." },
            "value": { "type": "string", "description": "The message in binary, as base64 with no padding." },
            "debug": { "type": "object", "description": "The same in JSON." },
        },
    });
    json!({
        "type": "object",
        "description": "Why a call failed. Programs go by the reason, which is also in the header chess-reason.",
        "required": ["code", "message", "details"],
        "properties": {
            "code": { "type": "string", "enum": codes },
            "message": { "type": "string", "description": "The field, the cause and the fix." },
            "details": { "type": "array", "items": detail },
        },
    })
}

//! The request of a GET, which is in its URL.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::request::Parts;
use prost_reflect::{FieldDescriptor, Kind};
use serde_json::{Map, Value, json};

use super::frames::{self, COMPRESSED, PLAIN};
use super::wire::{Protocol, Wire};
use crate::rpc::{CallError, Method};
use crate::text::{excerpt, quoted};

/// As a POST would have framed it. A page's is JSON.
pub(super) fn request(wire: Wire, method: &'static Method, head: &Parts) -> Result<Bytes, CallError> {
    let query = head.uri.query().unwrap_or_default().as_bytes();
    let mut fields = match wire.protocol {
        Protocol::ConnectGet => return connect_message(query),
        Protocol::Probe(service) => Map::from_iter([("service".to_owned(), service.into())]),
        _ => fields(method, query)?,
    };
    if let Some(id) = head.headers.get("last-event-id").filter(|id| wire.protocol == Protocol::Events && !id.is_empty())
    {
        let revision = id.to_str().ok().and_then(|id| id.parse::<i32>().ok());
        let revision = revision.ok_or_else(|| CallError::invalid("Last-Event-ID", "it is not a revision"))?;
        fields.insert("after_revision".to_owned(), revision.into());
    }
    Ok(frames::around(PLAIN, Value::Object(fields).to_string().as_bytes()))
}

fn connect_message(query: &[u8]) -> Result<Bytes, CallError> {
    let parameter = |name| form_urlencoded::parse(query).find(|(key, _)| key == name).map(|(_, value)| value);
    let flag = match parameter("compression").as_deref() {
        None | Some("identity") => PLAIN,
        Some("gzip") => COMPRESSED,
        Some(other) => return Err(CallError::unknown_encoding("compression", other)),
    };
    let message =
        parameter("message").ok_or_else(|| CallError::invalid("message", "the URL must have this parameter"))?;
    if parameter("base64").as_deref() != Some("1") {
        return Ok(frames::around(flag, message.as_bytes()));
    }
    let decoded = URL_SAFE_NO_PAD.decode(message.trim_end_matches('='));
    Ok(frames::around(flag, &decoded.map_err(|error| CallError::invalid("message", error))?))
}

fn fields(method: &'static Method, query: &[u8]) -> Result<Map<String, Value>, CallError> {
    let (request, mut fields) = (&method.json()?.request, Map::new());
    for (name, text) in form_urlencoded::parse(query) {
        let field = request.get_field_by_name(&name).or_else(|| request.get_field_by_json_name(&name));
        let field = field.ok_or_else(|| CallError::invalid(excerpt(&name), "there is no such parameter"))?;
        match fields.entry(field.name()).or_insert(if field.is_list() { json!([]) } else { Value::Null }) {
            Value::Array(items) => items.extend(text.split(',').filter(|item| !item.is_empty()).map(Value::from)),
            only => *only = value(&field, &text)?,
        }
    }
    Ok(fields)
}

fn value(field: &FieldDescriptor, text: &str) -> Result<Value, CallError> {
    let wrong = |wanted| CallError::invalid(field.name(), format_args!("{} is not {wanted}", quoted(text)));
    match (field.kind(), text) {
        // As in `?flipped`.
        (Kind::Bool, "" | "1" | "true") => Ok(true.into()),
        (Kind::Bool, "0" | "false") => Ok(false.into()),
        (Kind::Bool, _) => Err(wrong("true or false")),
        (_, "") => Ok(Value::Null),
        (Kind::Enum(choices), _) => {
            let letters = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
            let spellings = [letters(text), letters(choices.name()) + &letters(text)];
            let choice = choices.values().find(|choice| spellings.contains(&letters(choice.name())));
            choice.map(|choice| choice.number().into()).ok_or_else(|| wrong("known; write it like three-check"))
        }
        _ => Ok(text.into()),
    }
}

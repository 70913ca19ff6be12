//! Reads a URL's query. A parameter that means nothing here is ignored, since caches and scripts add their own.

use http::Uri;
use percent_encoding::percent_decode_str;
use prost_reflect::{FieldDescriptor, Kind};
use serde_json::{Map, Value};

use crate::rpc::{CallError, Method, Result};
use crate::server::call::{CallFormat, Format, Payload, RequestSource};
use crate::text::quoted;

/// Each name and value. They stay bytes, because a value may be a message in protobuf.
fn parameters(uri: &Uri) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    let decode = |text: &str| percent_decode_str(&text.replace('+', " ")).collect();
    uri.query().unwrap_or_default().split('&').map(move |parameter| {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        (decode(name), decode(value))
    })
}

/// The first value that `wanted` has.
pub(super) fn parameter(uri: &Uri, wanted: &str) -> Option<Vec<u8>> {
    parameters(uri).find(|(name, _)| name == wanted.as_bytes()).map(|(_, value)| value)
}

/// Each `KEY=VALUE` that the parameter `wanted` has. A value may itself hold a `=` or a comma.
pub(super) fn labels(uri: &Uri, wanted: &str) -> Result<Vec<(String, String)>> {
    let label = |(_, value): (Vec<u8>, Vec<u8>)| {
        let text = text_of(wanted, &value)?;
        let wrong = || CallError::invalid(wanted, format_args!("{} is not KEY=VALUE", quoted(text)));
        text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or_else(wrong)
    };
    parameters(uri).filter(|(name, _)| name == wanted.as_bytes()).map(label).collect()
}

fn text_of<'a>(name: &str, value: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(value).map_err(|_| CallError::invalid(name, "it is not UTF-8"))
}

/// Whether a field of a page's request can be set in its URL. One that holds messages, or a map, cannot.
pub(in crate::server) fn is_parameter(field: &FieldDescriptor) -> bool {
    field.kind().as_message().is_none()
}

/// A page's request, as JSON: each parameter that is named after a field of the RPC's request sets that field.
pub(super) fn request_fields(method: &Method, uri: &Uri) -> Result<Map<String, Value>> {
    let request = method.request_descriptor()?;
    let mut fields = Map::new();
    for (name, value) in parameters(uri) {
        let name = String::from_utf8_lossy(&name);
        let field = request.get_field_by_name(&name).or_else(|| request.get_field_by_json_name(&name));
        let Some(field) = field.filter(is_parameter) else { continue };
        let text = text_of(field.name(), &value)?;
        if !field.is_list() {
            fields.insert(field.name().to_owned(), field_value(&field, text)?);
        } else if let Value::Array(items) = fields.entry(field.name()).or_insert(Value::Array(Vec::new())) {
            for item in text.split(',').filter(|item| !item.is_empty()) {
                items.push(field_value(&field, item)?);
            }
        }
    }
    Ok(fields)
}

fn field_value(field: &FieldDescriptor, text: &str) -> Result<Value> {
    let wrong = |wanted| CallError::invalid(field.name(), format_args!("{} is not {wanted}", quoted(text)));
    match (field.kind(), text) {
        // A name with no value, as in `?flipped`, is true.
        (Kind::Bool, "" | "1" | "true") => Ok(true.into()),
        (Kind::Bool, "0" | "false") => Ok(false.into()),
        (Kind::Bool, _) => Err(wrong("true or false")),
        (_, "") => Ok(Value::Null),
        (Kind::Enum(choices), _) => {
            let letters = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
            let spellings = [letters(text), letters(choices.name()) + &letters(text)];
            let choice = choices.values().find(|choice| spellings.contains(&letters(choice.name())));
            choice
                .map(|choice| choice.number().into())
                .ok_or_else(|| wrong("known; write it in lower case and without its prefix, like three-check or ended"))
        }
        _ => Ok(text.into()),
    }
}

/// The format of a page's call, whose request is this JSON.
pub(super) fn page_call(request: impl Into<Value>, may_gzip_replies: bool) -> CallFormat {
    let payload = Payload { bytes: request.into().to_string().into(), is_gzipped: false };
    CallFormat { source: RequestSource::Url(payload), format: Format::Json, may_gzip_replies }
}

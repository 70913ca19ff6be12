//! An operation for each RPC and page.

use prost_reflect::{FieldDescriptor, Kind, MethodDescriptor};
use serde_json::{Map, Value, json};
use tonic::Code;

use super::schemas::{PACKAGE, comment, of_field, reference};
use crate::rpc::{Method, REASON_TRAILER, Shape};
use crate::server::protocols::connect::http_status;
use crate::server::protocols::query::is_parameter;
use crate::server::protocols::{RENDER_BOARD, WATCH, WATCH_GAMES};

const USUAL_ERRORS: [Code; 3] = [Code::InvalidArgument, Code::Unauthenticated, Code::ResourceExhausted];

pub(super) fn all() -> Map<String, Value> {
    let ours = Method::all().iter().filter(|method| method.name.starts_with(PACKAGE));
    let rpcs = ours.filter_map(|method| Some((format!("/{}", method.name), rpc(method, &method.descriptor()?))));
    let pages = [
        ("/events", events()),
        ("/feed", feed()),
        ("/board.svg", picture()),
        ("/healthz", Some(probe("healthz", "Whether the server is serving."))),
        ("/readyz", Some(probe("readyz", "Whether its store can be written too."))),
    ];
    rpcs.chain(pages.into_iter().filter_map(|(path, page)| Some((path.to_owned(), json!({ "get": page? }))))).collect()
}

fn json_of(name: &str) -> Value {
    json!({ "application/json": { "schema": reference(name) } })
}

fn text_of(media_types: &[&str]) -> Value {
    media_types.iter().map(|media_type| (*media_type, json!({ "schema": { "type": "string" } }))).collect()
}

fn responses(description: &str, content: Value) -> Value {
    let error = |description: &str| {
        let reason = json!({ "description": "The reason, such as INVALID_FEN.", "schema": { "type": "string" } });
        json!({ "description": description, "headers": { REASON_TRAILER: reason }, "content": json_of("Error") })
    };
    let mut all =
        json!({ "200": { "description": description, "content": content }, "default": error("Any other error.") });
    for code in USUAL_ERRORS {
        all[http_status(code).as_str()] = error(code.description());
    }
    all["415"] =
        json!({ "description": "The content type or the encoding is not known.", "content": text_of(&["text/plain"]) });
    all
}

fn rpc(method: &Method, rpc: &MethodDescriptor) -> Value {
    let request = rpc.input();
    let reply = rpc.output();
    let mut post = json!({
        "operationId": rpc.name(),
        "summary": rpc.name(),
        "tags": [rpc.parent_service().name()],
        "description": comment(&rpc.parent_file(), rpc.path()),
        "requestBody": { "required": true, "content": json_of(request.name()) },
        "responses": responses(&comment(&reply.parent_file(), reply.path()), json_of(reply.name())),
    });
    if method.shape != Shape::Unary {
        // OpenAPI 3.1 has no schema for a stream.
        let framed = |name| format!("{name}, as JSON in Connect's five-byte envelopes.");
        let stream = json!({ "application/connect+json": {} });
        post["requestBody"] = json!({ "required": true, "description": framed(request.name()), "content": stream });
        post["responses"] = responses(&framed(reply.name()), stream);
    }
    if !method.only_reads() {
        return json!({ "post": post });
    }
    let get = json!({
        "operationId": format!("{}ByGet", rpc.name()),
        "summary": format!("{}, in a URL", rpc.name()),
        "tags": post["tags"],
        "description": post["description"],
        "parameters": [
            { "name": "encoding", "in": "query", "required": true, "schema": { "type": "string", "enum": ["json"] } },
            message_parameter(request.name()),
        ],
        "responses": post["responses"],
    });
    json!({ "post": post, "get": get })
}

/// It is a string of JSON. OpenAPI can also give a parameter a media type, but generators then leave it out.
fn message_parameter(request: &str) -> Value {
    let schema =
        json!({ "type": "string", "contentMediaType": "application/json", "contentSchema": reference(request) });
    let description = format!("The {request}, as JSON.");
    json!({ "name": "message", "in": "query", "required": true, "description": description, "example": "{}", "schema": schema })
}

fn parameter(field: FieldDescriptor) -> Value {
    let schema = match field.kind() {
        Kind::Enum(choices) => {
            // The first value is the unspecified one, which shows the prefix that all of them have.
            let prefix = choices.default_value().name().trim_end_matches("UNSPECIFIED").to_owned();
            let spelt = |name: &str| name.trim_start_matches(&prefix).to_ascii_lowercase().replace('_', "-");
            let names: Value = choices.values().skip(1).map(|choice| spelt(choice.name())).collect();
            let choice = json!({ "type": "string", "enum": names });
            if field.is_list() { json!({ "type": "array", "items": choice }) } else { choice }
        }
        _ => of_field(&field),
    };
    let description = comment(&field.parent_file(), field.path());
    json!({
        "name": field.name(),
        "in": "query",
        "required": field.name() == "game_id",
        "explode": false,
        "description": description,
        "schema": schema,
    })
}

fn page(rpc_path: &str, name: &str, summary: &str, media_types: &[&str]) -> Option<Value> {
    let rpc = Method::at(rpc_path)?.descriptor()?;
    Some(json!({
        "operationId": name,
        "summary": format!("{}, as {summary}", rpc.name()),
        "tags": ["Pages"],
        "description": comment(&rpc.parent_file(), rpc.path()),
        "parameters": Value::from_iter(rpc.input().fields().filter(is_parameter).map(parameter)),
        "responses": responses(summary, text_of(media_types)),
    }))
}

fn picture() -> Option<Value> {
    page(RENDER_BOARD, "board", "an image", &["image/svg+xml", "text/plain"])
}

fn events() -> Option<Value> {
    let mut events = page(WATCH, "events", "server-sent events", &["text/event-stream"])?;
    let last = json!({ "name": "Last-Event-ID", "in": "header", "description": "Wins over after_revision.", "schema": { "type": "integer" } });
    let ticket = json!({ "name": "ticket", "in": "query", "description": "A spectator's ticket, in place of the header.", "schema": { "type": "string" } });
    events["parameters"].as_array_mut()?.extend([ticket, last]);
    events["responses"]["200"]["description"] = "Each event's id is a revision, and its data a WatchResponse. The \
                                                 event `failure` has an Error, and is the last."
        .into();
    events["responses"]["204"] = json!({ "description": "The game is over, and the caller has its last revision." });
    Some(events)
}

fn feed() -> Option<Value> {
    let mut feed = page(WATCH_GAMES, "feed", "server-sent events", &["text/event-stream"])?;
    let labels = |name: &str, description: &str| {
        let schema = json!({ "type": "array", "items": { "type": "string" } });
        json!({ "name": name, "in": "query", "explode": true, "description": description, "schema": schema })
    };
    let wins = "Wins over after_cursor and from_start.";
    feed["parameters"].as_array_mut()?.extend([
        labels("label", "KEY=VALUE. Only games that have all these labels."),
        labels("any_label", "KEY=VALUE. Only games that have at least one of these labels."),
        json!({ "name": "Last-Event-ID", "in": "header", "description": wins, "schema": { "type": "string" } }),
    ]);
    feed["responses"]["200"]["description"] = "Each event's id is a cursor, and its data a WatchGamesResponse. The \
                                               event `failure` has an Error, and is the last."
        .into();
    Some(feed)
}

fn probe(name: &str, summary: &str) -> Value {
    let responses = json!({ "200": { "description": "It is." }, "503": { "description": "It is not." } });
    json!({ "operationId": name, "summary": summary, "tags": ["Pages"], "security": [], "responses": responses })
}

//! `/openapi.json`, made from the schema and its comments.

mod paths;
mod schemas;

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response};
use serde_json::json;
use tokio::sync::OnceCell;

use super::call::response::ResponseBody;
use super::call::{dress, gzip};

const DESCRIPTION: &str = "Validates moves, says why one is illegal, and keeps games. Calls follow the Connect \
                           protocol, in protobuf's JSON: a field is also read by its snake_case name, and one that is \
                           left out has its default value.";

/// Plain, and compressed. Every caller shares these bytes, so they are charged to none.
static DOCUMENT: OnceCell<(Bytes, Option<Bytes>)> = OnceCell::const_new();

async fn write() -> (Bytes, Option<Bytes>) {
    let document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "chess-rules",
            "version": env!("CARGO_PKG_VERSION"),
            "description": DESCRIPTION,
            "license": { "name": "MIT", "identifier": "MIT" },
        },
        "servers": [{ "url": "/" }],
        "security": [{ "token": [] }, {}],
        "paths": paths::all(),
        "components": {
            "schemas": schemas::all(),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer", "description": "Needed if the server has --tokens-file." } },
        },
    });
    let plain = Bytes::from(document.to_string());
    let compressed = gzip::deflate(&plain, Vec::new()).await.ok().map(Bytes::from);
    (plain, compressed)
}

pub(super) async fn page(request: HeaderMap) -> Response<ResponseBody> {
    let (plain, compressed) = DOCUMENT.get_or_init(write).await;
    let compressed = compressed.as_ref().filter(|_| gzip::is_accepted(&request, &ACCEPT_ENCODING));
    let mut response = Response::new(compressed.unwrap_or(plain).clone().into());
    let headers = response.headers_mut();
    dress::add_get_headers(headers);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.extend(compressed.map(|_| (CONTENT_ENCODING, HeaderValue::from_static("gzip"))));
    response
}

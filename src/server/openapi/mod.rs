//! `/openapi.json`, made from the schema and its comments.

mod paths;
mod schemas;

use std::sync::LazyLock;

use serde_json::json;

use crate::rpc::{Reply, Result};

const DESCRIPTION: &str = "Validates moves, says why one is illegal, and keeps games. Calls follow the Connect \
                           protocol, in protobuf's JSON: a field is also read by its snake_case name, and one that is \
                           left out has its default value.";

static JSON: LazyLock<String> = LazyLock::new(|| {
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
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer", "description": "A token or a ticket. Needed if the server has --tokens-file." } },
        },
    });
    document.to_string()
});

/// The reply of `/openapi.json`. It has no form in protobuf, so it is JSON whatever is asked for.
pub(super) struct Document;

impl Reply for Document {
    fn protobuf_len(&self) -> usize {
        JSON.len()
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(JSON.as_bytes());
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        self.write_protobuf(out);
        Ok(())
    }
}

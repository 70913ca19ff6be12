//! Tickets as a backend would sign them, with no help from the server's own library.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::clocks::now;

/// The token of every scope.
pub const TOKEN: &str = "backend-secret";
pub const KEY_NAME: &str = "first";
pub const SECRET: &str = "a-secret-of-exactly-thirty-two-b";

/// A tokens file and a file of ticket keys.
pub struct AccessFiles {
    pub tokens: String,
    pub keys: String,
    _folder: TempDir,
}

impl AccessFiles {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let [tokens, keys] = ["tokens", "keys"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
        std::fs::write(&tokens, format!("backend rules,read,write,admin,tickets {TOKEN}\n")).unwrap();
        std::fs::write(&keys, format!("{KEY_NAME} {SECRET}\n")).unwrap();
        Self { tokens, keys, _folder: folder }
    }

    pub fn flags(&self) -> [&str; 4] {
        ["--tokens-file", &self.tokens, "--ticket-keys-file", &self.keys]
    }
}

pub fn jwt(header: &Value, claims: &Value, algorithm: hmac::Algorithm, secret: &str) -> String {
    let message = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = hmac::sign(&hmac::Key::new(algorithm, secret.as_bytes()), message.as_bytes());
    format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature))
}

/// The claims of a ticket that lasts an hour, with those of `more` added or put in their place.
pub fn claims(game: &str, seat: &str, more: Value) -> Value {
    let mut claims = json!({ "aud": "chessrules", "game": game, "seat": seat, "exp": now() / 1000 + 3600 });
    claims.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    claims
}

pub fn signed(claims: &Value) -> String {
    jwt(&json!({ "alg": "HS256", "typ": "JWT", "kid": KEY_NAME }), claims, hmac::HMAC_SHA256, SECRET)
}

pub fn ticket(game: &str, seat: &str) -> String {
    signed(&claims(game, seat, Value::Null))
}

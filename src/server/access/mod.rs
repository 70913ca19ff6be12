//! Who may call: tokens, tickets and TLS. Their files are read again when they change.

mod claims;
mod credential;
mod hmac_provider;
mod reload;
mod ticket_keys;
pub(super) mod tls;
mod tokens;

pub(super) use credential::{Access, Bearer, Credential};
pub(super) use reload::Reloaded;

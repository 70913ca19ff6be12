//! Who may call: tokens and TLS, read again when their files change.

mod reload;
pub(super) mod tls;
pub(super) mod tokens;

pub(super) use reload::Reloaded;

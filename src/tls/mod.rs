//! What the server, the client, the store and telemetry share of TLS.

pub(crate) mod pem;
pub(crate) mod trust;

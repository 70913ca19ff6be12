//! Reads a `postgres://` URL, with the libpq TLS parameters that tokio-postgres does not know.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, TlsFiles, Verify};
use crate::store::{Result, StoreError, TIMEOUT};

/// No error repeats any part of the URL: a password with a stray `?` or `&` can land anywhere in it.
pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect)> {
    let after_password = url.find('@').unwrap_or(0);
    let (base, query) = url[after_password..].find('?').map_or((url, "?"), |mark| url.split_at(after_password + mark));
    let (mut mode, mut files, mut others) = (None, TlsFiles::default(), Vec::new());
    for parameter in query[1..].split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match name {
            "sslmode" => mode = value,
            "sslrootcert" => files.roots = value,
            "sslcert" => files.certificate = value,
            "sslkey" => files.key = value,
            _ => others.push(parameter),
        }
    }
    let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| {
        let advice = "check its port and parameters, and percent-encode any @ : / ? & in the password";
        StoreError::Refused(format!("the URL cannot be read; {advice}"))
    })?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(StoreError::Refused("the URL names no host".to_owned()));
    }

    let system_roots = files.roots.as_deref() == Some("system");
    let (ssl_mode, verify) = match mode.as_deref().unwrap_or(if system_roots { "verify-full" } else { "prefer" }) {
        "disable" => (SslMode::Disable, Verify::Nothing),
        "allow" | "prefer" => (SslMode::Prefer, Verify::Nothing),
        "require" if files.roots.is_none() => (SslMode::Require, Verify::Nothing),
        "require" | "verify-ca" => (SslMode::Require, Verify::Issuer),
        "verify-full" => (SslMode::Require, Verify::IssuerAndName),
        _ => {
            return Err(StoreError::Refused(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".to_owned(),
            ));
        }
    };
    config.ssl_mode(ssl_mode);
    add_defaults(&mut config);
    Ok((config, MakeRustlsConnect::new(tls::client_config(verify, &files).map_err(StoreError::Refused)?)))
}

fn add_defaults(config: &mut Config) {
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("chess-server");
    }
    if config.get_connect_timeout().is_none() {
        // Short enough to reach a second host within the store's time-out.
        config.connect_timeout(Duration::from_secs(2));
    }
    config
        .target_session_attrs(TargetSessionAttrs::ReadWrite)
        .keepalives_idle(Duration::from_secs(30))
        .tcp_user_timeout(2 * TIMEOUT);
}

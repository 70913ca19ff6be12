//! What `sslmode` and its companions ask for.

use std::path::PathBuf;

use rustls::version::{TLS12, TLS13};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::files::at_home;
use super::parameters::Parameters;
use crate::tls::pem;
use crate::tls::trust::{Check, Trust};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, TlsMode); 6] = [
    ("disable", TlsMode::Disable),
    ("allow", TlsMode::Allow),
    ("prefer", TlsMode::Prefer),
    ("require", TlsMode::Require),
    ("verify-ca", TlsMode::VerifyCa),
    ("verify-full", TlsMode::VerifyFull),
];
const VERSIONS: [(&str, u8); 4] = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];

pub(super) struct Tls {
    /// The ways of connecting over TCP, in the order that they are tried.
    pub(super) attempts: &'static [SslMode],
    pub(super) connect: MakeRustlsConnect,
}

impl Tls {
    /// With only Unix sockets to reach, nothing that `sslmode` asks for applies.
    pub(super) fn new(parameters: &Parameters, uses_tcp: bool) -> Result<Self, String> {
        let default = match (parameters.get("sslrootcert"), parameters.get("requiressl")) {
            (Some("system"), _) => TlsMode::VerifyFull,
            (_, Some("1")) => TlsMode::Require,
            _ => TlsMode::Prefer,
        };
        let mode = parameters.choice("sslmode", &MODES)?.unwrap_or(default);
        let mode = if uses_tcp { mode } else { TlsMode::Disable };

        let least = parameters.choice("ssl_min_protocol_version", &VERSIONS)?.unwrap_or(0);
        let most = parameters.choice("ssl_max_protocol_version", &VERSIONS)?.unwrap_or(u8::MAX);
        let versions = [(2, &TLS12), (3, &TLS13)].into_iter().filter(|(minor, _)| (least..=most).contains(minor));
        let versions: Vec<_> = versions.map(|(_, version)| version).collect();
        if versions.is_empty() {
            return Err("ssl_max_protocol_version leaves neither TLSv1.2 nor TLSv1.3".to_owned());
        }

        let file = |name, default| parameters.get(name).map(PathBuf::from).or_else(|| at_home(default));
        let shows_certificate = mode != TlsMode::Disable && parameters.get("sslcertmode") != Some("disable");
        let certificate = file("sslcert", ".postgresql/postgresql.crt").filter(|_| shows_certificate);
        let key = file("sslkey", ".postgresql/postgresql.key").filter(|_| certificate.is_some());
        let identity = pem::Identity::read(("sslcert", certificate.as_deref()), ("sslkey", key.as_deref()))?;
        let mut config = trust(parameters, mode)?.into_config(&versions, identity)?;
        config.enable_sni = parameters.get("sslsni") != Some("0");
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        let attempts: &[_] = match mode {
            TlsMode::Disable => &[SslMode::Disable],
            TlsMode::Allow => &[SslMode::Disable, SslMode::Require],
            TlsMode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        };
        Ok(Self { attempts, connect: MakeRustlsConnect::new(config) })
    }
}

fn trust(parameters: &Parameters, mode: TlsMode) -> Result<Trust, String> {
    let named = parameters.get("sslrootcert");
    let file = named.map(PathBuf::from).or_else(|| at_home(".postgresql/root.crt"));
    // Anyone can get a certificate from a public CA, so one proves nothing unless its name is checked.
    let needs_own_roots = "sslmode below verify-full cannot rely on the system's CAs; \
                           give your CA's file as sslrootcert, or use verify-full";
    match (mode, file.filter(|_| named != Some("system"))) {
        _ if mode < TlsMode::Require => Ok(Trust::anyone()),
        (TlsMode::VerifyFull, None) => Ok(Trust::system()),
        (TlsMode::VerifyFull, Some(file)) => Trust::file("sslrootcert", &file, Check::IssuerAndName),
        (_, Some(file)) => Trust::file("sslrootcert", &file, Check::Issuer),
        (TlsMode::Require, None) if named.is_none() => Ok(Trust::anyone()),
        (_, None) => Err(needs_own_roots.to_owned()),
    }
}

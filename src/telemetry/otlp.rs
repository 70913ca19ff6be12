//! The `OTEL_*` variables that the crates leave to us.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::Resource;
use tonic::transport::Endpoint;

use super::http_client::CollectorClient;
use crate::tls::pem;
use crate::tls::trust::{Check, Trust};

/// The specification's default.
const EXPORT_MILLIS: u64 = 10_000;
/// The port that the specification gives to OTLP over gRPC.
const GRPC_PORT: u16 = 4317;
const CERTIFICATE: &str = "OTEL_EXPORTER_OTLP_CERTIFICATE";
const CLIENT_CERTIFICATE: &str = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
const CLIENT_KEY: &str = "OTEL_EXPORTER_OTLP_CLIENT_KEY";

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Our name and version, unless the operator has given others.
pub(super) fn resource() -> Resource {
    let given = Resource::builder().build();
    let is_missing = |key: &Key| given.get(key).is_none_or(|value| value.as_str().starts_with("unknown_service"));
    let ours = [("service.name", "chess-server"), ("service.version", env!("CARGO_PKG_VERSION"))];
    let ours = ours.into_iter().map(|(key, value)| KeyValue::new(key, value)).filter(|pair| is_missing(&pair.key));
    Resource::builder().with_attributes(ours).build()
}

/// With no protocol named, it is the specification's default, unless the port is that of gRPC.
pub(super) fn exporter(endpoint: &str) -> Result<SpanExporter, String> {
    let _ = pem::crypto().install_default();
    let url = with_scheme(endpoint);
    match otlp_variable("PROTOCOL").as_deref() {
        Some("grpc") => grpc(&url),
        None if url.parse::<http::Uri>().is_ok_and(|uri| uri.port_u16() == Some(GRPC_PORT)) => grpc(&url),
        Some("http/protobuf") | None => http(&url),
        Some(_) => Err("OTEL_EXPORTER_OTLP_PROTOCOL: it must be grpc or http/protobuf".to_owned()),
    }
}

/// For an endpoint with no scheme, `OTEL_EXPORTER_OTLP_INSECURE` says whether to use TLS. If that is unset too, TLS is
/// used unless the host is loopback and no certificate is given.
fn with_scheme(endpoint: &str) -> String {
    if endpoint.contains("://") {
        return endpoint.to_owned();
    }
    let is_loopback =
        |host: &str| host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let uri = format!("http://{endpoint}").parse::<http::Uri>().unwrap_or_default();
    let is_plain = match otlp_variable("INSECURE") {
        Some(insecure) => insecure.eq_ignore_ascii_case("true"),
        None => {
            otlp_variable("CERTIFICATE").is_none()
                && uri.host().is_some_and(|host| is_loopback(host.trim_matches(['[', ']'])))
        }
    };
    format!("{}://{endpoint}", if is_plain { "http" } else { "https" })
}

/// The crates' errors repeat the URL, which may hold a password.
fn wrong<E>(_: E) -> String {
    "OTEL_EXPORTER_OTLP_ENDPOINT: it is no URL, or another OTEL_EXPORTER_OTLP_* variable is wrong".to_owned()
}

fn timeout() -> Duration {
    Duration::from_millis(otlp_variable("TIMEOUT").and_then(|millis| millis.parse().ok()).unwrap_or(EXPORT_MILLIS))
}

fn trust(url: &str) -> Result<Trust, String> {
    match otlp_variable("CERTIFICATE") {
        Some(file) if url.starts_with("https:") => Trust::file(CERTIFICATE, Path::new(&file), Check::IssuerAndName),
        _ => Ok(Trust::system()),
    }
}

fn identity() -> Result<Option<pem::Identity>, String> {
    let [certificate, key] = ["CLIENT_CERTIFICATE", "CLIENT_KEY"].map(otlp_variable);
    pem::Identity::read(
        (CLIENT_CERTIFICATE, certificate.as_ref().map(Path::new)),
        (CLIENT_KEY, key.as_ref().map(Path::new)),
    )
}

fn grpc(url: &str) -> Result<SpanExporter, String> {
    let mut endpoint = Endpoint::from_shared(url.to_owned()).map_err(wrong)?.timeout(timeout());
    if url.starts_with("https:") {
        endpoint =
            endpoint.tls_config_with_verifier(pem::tonic_config(identity()?), Arc::new(trust(url)?)).map_err(wrong)?;
    }
    let builder = SpanExporter::builder().with_tonic().with_protocol(Protocol::Grpc);
    builder.with_channel(endpoint.connect_lazy()).build().map_err(wrong)
}

fn http(url: &str) -> Result<SpanExporter, String> {
    let tls = trust(url)?.into_config(rustls::DEFAULT_VERSIONS, identity()?)?;
    let url = match variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        Some(_) => url.to_owned(),
        None => format!("{}/v1/traces", url.trim_end_matches('/')),
    };
    let client = CollectorClient::new(url.parse().map_err(wrong)?, tls, timeout());
    let builder = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
    builder.with_http_client(client).with_endpoint(url).build().map_err(wrong)
}

use std::path::Path;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;

use super::reload::Reloaded;
use crate::server::settings::Settings;
use crate::tls::pem;

pub(in crate::server) fn load(settings: &Settings) -> Result<Option<Arc<Reloaded<ServerConfig>>>, String> {
    let (Some(certificate), Some(key)) = (settings.tls_cert.clone(), settings.tls_key.clone()) else { return Ok(None) };
    let client_ca = settings.tls_client_ca.clone();
    let files = [certificate.clone(), key.clone()].into_iter().chain(client_ca.clone()).collect();
    Reloaded::start("certificates", files, move || config(&certificate, &key, client_ca.as_deref())).map(Some)
}

fn config(certificate: &Path, key: &Path, client_ca: Option<&Path>) -> Result<ServerConfig, String> {
    let provider = Arc::new(pem::crypto());
    let verifier = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(file) => {
            let roots = pem::roots("--tls-client-ca", file, pem::certificates("--tls-client-ca", file)?)?;
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                .build()
                .map_err(|error| pem::fault("--tls-client-ca", file, error))?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_client_cert_verifier(verifier)
        .with_single_cert(pem::certificates("--tls-cert", certificate)?, pem::key("--tls-key", key)?)
        .map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => pem::fault("--tls-key", key, "it is not the key of --tls-cert"),
            rustls::Error::InvalidCertificate(_) => pem::fault("--tls-cert", certificate, error),
            _ => pem::fault("--tls-key", key, error),
        })?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

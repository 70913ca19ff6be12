//! Reads certificates and keys. Errors name the setting and the file, and never show its content.

use std::io::Read;
use std::path::Path;

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tonic::transport::ClientTlsConfig;

use crate::text::{decode, printable};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// ring builds with a plain C compiler, and quickly. rustls marks it deprecated for having no post-quantum key exchange.
#[allow(deprecated)]
pub(crate) fn crypto() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(crate) fn fault(setting: &str, path: &Path, cause: impl std::fmt::Display) -> String {
    format!("{setting} {}: {cause}", printable(&path.display().to_string()))
}

/// A small text file, however it was saved.
pub(crate) fn read_text(setting: &str, path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Ok(length) if length as u64 > MAX_FILE_BYTES => Err(fault(setting, path, "it is larger than 4 MiB")),
        Ok(_) => Ok(decode(&bytes)),
        Err(error) => Err(fault(setting, path, error)),
    }
}

pub(crate) fn certificates(setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    certificates_in(&read_text(setting, path)?, setting, path)
}

fn certificates_in(text: &str, setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| fault(setting, path, "it holds no whole PEM certificate"))
}

pub(crate) fn key(setting: &str, path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    key_in(&read_text(setting, path)?, setting, path)
}

fn key_in(text: &str, setting: &str, path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(text.as_bytes())
        .map_err(|_| fault(setting, path, "it holds no unencrypted PEM private key"))
}

/// Makes trust anchors of `certificates`. `path` is where they were read from, for an error to name.
pub(crate) fn roots(
    setting: &str,
    path: &Path,
    certificates: Vec<CertificateDer<'static>>,
) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates {
        roots.add(certificate).map_err(|error| fault(setting, path, error))?;
    }
    Ok(roots)
}

/// A certificate to show to a server, with its key.
pub(crate) struct Identity {
    pub(crate) chain: Vec<CertificateDer<'static>>,
    pub(crate) key: PrivateKeyDer<'static>,
    /// The same again as PEM text, which is the only form that tonic takes.
    as_text: tonic::transport::Identity,
}

impl Identity {
    /// Each is a setting's name and its file, if it was given.
    pub(crate) fn read(certificate: (&str, Option<&Path>), key: (&str, Option<&Path>)) -> Result<Option<Self>, String> {
        let (certificate_file, key_file) = match (certificate.1, key.1) {
            (None, None) => return Ok(None),
            (Some(certificate), Some(key)) => (certificate, key),
            _ => return Err(format!("{} and {} must be given together", certificate.0, key.0)),
        };
        let certificate_text = read_text(certificate.0, certificate_file)?;
        let key_text = read_text(key.0, key_file)?;
        Ok(Some(Self {
            chain: certificates_in(&certificate_text, certificate.0, certificate_file)?,
            key: key_in(&key_text, key.0, key_file)?,
            as_text: tonic::transport::Identity::from_pem(certificate_text, key_text),
        }))
    }
}

pub(crate) fn tonic_config(identity: Option<Identity>) -> ClientTlsConfig {
    identity.into_iter().fold(ClientTlsConfig::new(), |config, identity| config.identity(identity.as_text))
}

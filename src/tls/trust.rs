//! Checks the certificate of a server that we call, and accepts what OpenSSL's users expect to work.
//!
//! rustls alone refuses a self-signed certificate as its own root, a host that is named only in the common name,
//! and X.509 version 1. `openssl req -x509` and `openssl x509 -req` make all three.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    SupportedProtocolVersion,
};
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::{Certificate, TbsCertificate, Version};

use super::pem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Debug)]
pub(crate) struct Trust {
    check: Check,
    roots: RootCertStore,
    /// The same roots as certificates, if the operator chose them. Only those get the exceptions described above.
    chosen: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    fn new(check: Check, roots: RootCertStore, chosen: Vec<CertificateDer<'static>>) -> Self {
        Self { check, roots, chosen, algorithms: pem::crypto().signature_verification_algorithms }
    }

    /// Encrypts, but takes any server's word for who it is.
    pub(crate) fn anyone() -> Self {
        Self::new(Check::Nothing, RootCertStore::empty(), Vec::new())
    }

    pub(crate) fn system() -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self::new(Check::IssuerAndName, roots, Vec::new())
    }

    pub(crate) fn file(setting: &str, path: &Path, check: Check) -> Result<Self, String> {
        let chosen = pem::certificates(setting, path)?;
        Ok(Self::new(check, pem::roots(setting, path, chosen.clone())?, chosen))
    }

    pub(crate) fn into_config(
        self,
        versions: &[&'static SupportedProtocolVersion],
        identity: Option<pem::Identity>,
    ) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(Arc::new(pem::crypto())).with_protocol_versions(versions);
        let builder =
            builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(Arc::new(self));
        let Some(identity) = identity else { return Ok(builder.with_no_client_auth()) };
        (builder.with_client_auth_cert(identity.chain, identity.key))
            .map_err(|error| format!("the client's certificate and key cannot be used together: {error}"))
    }

    fn check_issuer(&self, der: &CertificateDer<'_>, chain: &[CertificateDer<'_>], now: UnixTime) -> Result<(), Error> {
        let time = std::time::Duration::from_secs(now.as_secs());
        match read(der) {
            Some(own) if own.issuer == own.subject && self.chosen.contains(der) => match own.validity {
                valid if time < valid.not_before.to_unix_duration() => Err(CertificateError::NotValidYet.into()),
                valid if time > valid.not_after.to_unix_duration() => Err(CertificateError::Expired.into()),
                _ => Ok(()),
            },
            Some(own) if own.issuer == own.subject => Err(CertificateError::UnknownIssuer.into()),
            Some(own) if own.version == Version::V1 => Err(Error::General(
                "the server's certificate is X.509 version 1, which cannot be checked against a CA here; \
                 issue it again with a subjectAltName"
                    .to_owned(),
            )),
            _ => {
                let parsed = ParsedCertificate::try_from(der)?;
                verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, self.algorithms.all)
            }
        }
    }

    fn check_name(&self, der: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
        if !self.chosen.is_empty() && read(der).is_some_and(|own| has_only_common_name(&own, name)) {
            return Ok(());
        }
        verify_server_name(&ParsedCertificate::try_from(der).map_err(|_| CertificateError::NotValidForName)?, name)
    }

    /// rustls cannot take the key out of a version 1 certificate. `None` for a later one.
    fn check_version_1_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Option<Result<HandshakeSignatureValid, Error>> {
        let key = read(der).filter(|own| own.version == Version::V1)?.subject_public_key_info.subject_public_key;
        let (_, algorithms) = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme)?;
        let is_valid = (algorithms.iter())
            .any(|algorithm| algorithm.verify_signature(key.raw_bytes(), message, signed.signature()).is_ok());
        Some(if is_valid {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        })
    }
}

fn read(der: &CertificateDer<'_>) -> Option<TbsCertificate> {
    Certificate::from_der(der).ok().map(|certificate| certificate.tbs_certificate)
}

/// The common name counts only if there is no alternative name of the host's kind.
fn has_only_common_name(certificate: &TbsCertificate, name: &ServerName<'_>) -> bool {
    let host = name.to_str();
    let is_address = host.parse::<IpAddr>().is_ok();
    let Ok(alternatives) = certificate.get::<SubjectAltName>() else { return false };
    let has_alternative = alternatives.iter().flat_map(|(_, names)| &names.0).any(|alternative| match alternative {
        GeneralName::IpAddress(_) => is_address,
        GeneralName::DnsName(_) => !is_address,
        _ => false,
    });
    let parent = host.split_once('.').filter(|_| !is_address).map(|(_, parent)| format!("*.{parent}"));
    let common = certificate.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == COMMON_NAME);
    let is_common =
        |name: &str| common.is_some_and(|common| common.value.value().eq_ignore_ascii_case(name.as_bytes()));
    !has_alternative && (is_common(&host) || parent.as_deref().is_some_and(is_common))
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check != Check::Nothing {
            self.check_issuer(certificate, intermediates, now)?;
        }
        if self.check == Check::IssuerAndName {
            self.check_name(certificate, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.check_version_1_signature(message, certificate, signed)
            .unwrap_or_else(|| verify_tls12_signature(message, certificate, signed, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.check_version_1_signature(message, certificate, signed)
            .unwrap_or_else(|| verify_tls13_signature(message, certificate, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

//! A certificate authority for one test.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate and its key, in PEM.
    pub fn issue(&self, host: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        (
            CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap().pem(),
            key.serialize_pem(),
        )
    }
}

/// A certificate and its key, as `openssl` makes them when it is given only a common name.
///
/// `req -x509` marks it as a CA and adds no alternative name. `x509 -req` makes version 1, before OpenSSL 3.2.
pub fn from_openssl(host: &str, is_version_1: bool) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let openssl = |words: &str| {
        let output = crate::support::command("openssl").args(words.split(' ')).current_dir(&folder).output();
        assert!(output.as_ref().expect("this needs openssl").status.success(), "{output:?}");
    };
    let request = format!("req -newkey rsa:2048 -nodes -keyout key -subj /CN={host}");
    if is_version_1 {
        openssl(&format!("{request} -out request"));
        openssl("x509 -req -in request -signkey key -out certificate");
    } else {
        openssl(&format!("{request} -x509 -out certificate"));
    }
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    (read("certificate"), read("key"))
}

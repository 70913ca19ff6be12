use crate::access::{file_of, path};
use crate::certificates::{Authority, from_openssl};
use crate::client::run;
use crate::support::eventually;
use crate::support::server::Server;

#[tokio::test]
async fn mutual_tls_admits_only_its_own_clients_and_reloads() {
    let (ours, theirs) = (Authority::new("ours"), Authority::new("theirs"));
    let (certificate, key) = ours.issue("127.0.0.1");
    let certificate = file_of(certificate);
    let key = file_of(key);
    let client_ca = file_of(ours.pem());
    let server = Server::start(&[
        "--tls-cert",
        path(&certificate),
        "--tls-key",
        path(&key),
        "--tls-client-ca",
        path(&client_ca),
    ]);
    let status = |trusted: &Authority, issuer: Option<&Authority>| {
        let ca = file_of(trusted.pem());
        let identity = issuer.map(|issuer| issuer.issue("client")).map(|(cert, key)| (file_of(cert), file_of(key)));
        let mut flags = vec!["health", "--server", &server.address, "--tls-ca", path(&ca)];
        flags.extend(identity.iter().flat_map(|(cert, key)| ["--tls-cert", path(cert), "--tls-key", path(key)]));
        run(&flags, "").status
    };
    assert_eq!(
        [status(&ours, Some(&ours)), status(&ours, Some(&theirs)), status(&ours, None), status(&theirs, Some(&ours))],
        [0, 3, 3, 3]
    );
    assert_eq!(run(&["health", "--server", &server.address], "").status, 3);

    let (new_certificate, new_key) = theirs.issue("127.0.0.1");
    std::fs::write(&certificate, new_certificate).unwrap();
    eventually(async || server.log_text().contains("keeping the old certificates")).await;
    assert_eq!(status(&ours, Some(&ours)), 0);
    std::fs::write(&key, new_key).unwrap();
    std::fs::write(&client_ca, theirs.pem()).unwrap();
    eventually(async || status(&theirs, Some(&theirs)) == 0).await;
    assert_eq!(status(&theirs, Some(&ours)), 3);
}

#[test]
#[ignore = "needs openssl"]
fn the_client_trusts_an_ordinary_self_signed_certificate_and_explains_a_wrong_one() {
    let (certificate, key) = from_openssl("localhost", false);
    let (other, _) = from_openssl("localhost", false);
    let [certificate, key, other] = [certificate, key, other].map(file_of);
    let server = Server::start(&["--tls-cert", path(&certificate), "--tls-key", path(&key)]);
    let by_name = server.address.replace("127.0.0.1", "localhost");
    assert_eq!(run(&["health", "--server", &by_name, "--tls-ca", path(&certificate)], "").status, 0);
    for (address, trusted) in [(&by_name, &other), (&server.address, &certificate)] {
        let said = run(&["health", "--server", address, "--tls-ca", path(trusted)], "").err;
        assert!(said.contains("invalid peer certificate") && !said.contains("Start one"), "{said}");
    }
}

//! A URL and its variables reach PostgreSQL as they do in psql.

use std::process::Command;

use tonic::Code;

use crate::access::{file_of, path};
use crate::certificates::{Authority, from_openssl};
use crate::support::calls::{assert_fault, new_game};
use crate::support::postgres::{Cluster, program};
use crate::support::server::Server;

fn with_tls((certificate, key): &(String, String), rules: &str, settings: &str) -> Cluster {
    let cluster = Cluster::create();
    cluster.add_file("server.crt", certificate);
    cluster.add_file("server.key", key);
    cluster.add_file("pg_hba.conf", &format!("local all all trust\n{rules}\n"));
    cluster.configure(&format!("ssl = on\nunix_socket_directories = '{}'\n{settings}", cluster.folder()));
    cluster.resume();
    cluster
}

/// Who psql and the server each get in as: the user, the database and whether by TLS. Empty if they do not.
async fn logins(cluster: &Cluster, url: &str, variables: &[(&str, &str)]) -> [String; 2] {
    let home = tempfile::tempdir().unwrap();
    let prepare = |mut command: Command| {
        command.env("HOME", home.path()).envs(variables.iter().copied());
        command
    };
    let psql = |url: &str, which: &str, mut command: Command| {
        let sql = format!(
            "SELECT DISTINCT usename, datname, ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE {which}"
        );
        let output = command.args(["-XAtw", "-c", &sql, url]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let command = || crate::support::command(program("psql").to_str().unwrap());
    let theirs = psql(url, "pid = pg_backend_pid()", prepare(command()));

    let name = uuid::Uuid::now_v7().to_string();
    let mut server = prepare(Server::command(&["--store", url]));
    let Ok((server, _log)) = Server::try_spawn(server.env("PGAPPNAME", &name)) else { return [theirs, String::new()] };
    let _ = server.games().start(new_game("")).await;
    let local = format!("postgres://postgres@/postgres?host={}&port={}", cluster.folder(), cluster.port);
    [theirs, psql(&local, &format!("application_name = '{name}'"), command())]
}

/// A URL, variables, and the login that they give.
type Case<'a> = (&'a str, &'a [(&'a str, &'a str)], &'a str);

async fn agree(cluster: &Cluster, cases: &[Case<'_>]) {
    for (url, variables, login) in cases {
        let url = format!("postgres://{url}").replace("HOST", &format!("127.0.0.1:{}", cluster.port));
        let url = url.replace("PORT", &cluster.port.to_string()).replace("FOLDER", cluster.folder());
        assert_eq!(logins(cluster, &url, variables).await, [*login; 2], "{url} {variables:?}");
    }
}

const ANY_WAY: &str = "host all all 127.0.0.1/32 trust";
const PLAIN: &str = "postgres|postgres|f";
const ENCRYPTED: &str = "postgres|postgres|t";

#[tokio::test]
#[ignore = "needs PostgreSQL's programs and openssl"]
async fn variables_and_parameters_mean_what_they_mean_to_psql() {
    let own = from_openssl("localhost", false);
    let cluster = with_tls(&own, &format!("host all site 127.0.0.1/32 scram-sha-256\n{ANY_WAY}"), "");
    cluster.sql("CREATE USER site PASSWORD 'a:b'");
    cluster.sql("CREATE DATABASE games OWNER site");
    let root = file_of(&own.0);
    let stranger = file_of(from_openssl("localhost", false).0);
    let root = path(&root);
    let stranger = path(&stranger);
    let port = cluster.port.to_string();
    let passwords = file_of("other:*:*:*:wrong\n127.0.0.1:*:games:site:a\\:b\n");
    let services =
        file_of("[other]\nuser=x\n# ours\n[chess]\nuser=site\ndbname=games\npassword=a:b\nsslmode=disable\n");
    let everything = "postgres@HOST/postgres?target_session_attrs=primary&gssencmode=disable&keepalives_count=3\
        &client_encoding=UTF8&fallback_application_name=a@b&sslsni=0&ssl_min_protocol_version=TLSv1.3\
        &tcp_user_timeout=9000&sslcompression=0&krbsrvname=x&connect_timeout=0&channel_binding=prefer";
    let site = [("PGUSER", "site"), ("PGDATABASE", "games"), ("PGPASSWORD", "a:b")];
    let cases: &[Case<'_>] = &[
        ("postgres@HOST", &[], ENCRYPTED),
        (everything, &[], ENCRYPTED),
        ("HOST", &site, "site|games|t"),
        ("postgres@HOST/postgres", &site, ENCRYPTED),
        ("", &[("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "postgres")], ENCRYPTED),
        ("site:a%3Ab@HOST/games?channel_binding=require", &[], "site|games|t"),
        ("site@HOST/games", &[("PGPASSFILE", path(&passwords))], "site|games|t"),
        ("site@HOST/games", &[], ""),
        ("HOST?service=chess", &[("PGSERVICEFILE", path(&services))], "site|games|f"),
        ("postgres@HOST", &[("PGSSLMODE", "disable")], PLAIN),
        ("postgres@HOST?sslmode=allow", &[], PLAIN),
        ("postgres@HOST?sslmode=require", &[("PGSSLMODE", "disable")], ENCRYPTED),
        ("postgres@/?host=FOLDER&port=PORT&sslmode=require", &[], PLAIN),
        ("postgres@HOST?sslmode=verify-ca", &[], ""),
        ("postgres@HOST?sslmode=verify-ca", &[("PGSSLROOTCERT", root)], ENCRYPTED),
        ("postgres@HOST?sslmode=require", &[("PGSSLROOTCERT", stranger)], ""),
        ("postgres@localhost:PORT?sslmode=verify-full", &[("PGSSLROOTCERT", root)], ENCRYPTED),
        ("postgres@localhost:PORT?sslmode=verify-full", &[("PGSSLROOTCERT", stranger)], ""),
        ("postgres@HOST?sslmode=verify-full", &[("PGSSLROOTCERT", root)], ""),
        ("postgres@localhost:PORT?sslmode=verify-full&hostaddr=127.0.0.1", &[("PGSSLROOTCERT", root)], ENCRYPTED),
    ];
    agree(&cluster, cases).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn the_password_file_knows_a_socket_folder_by_its_path() {
    let cluster = Cluster::create();
    cluster.add_file("pg_hba.conf", &format!("local all site scram-sha-256\nlocal all all trust\n{ANY_WAY}\n"));
    cluster.configure(&format!("unix_socket_directories = '{}'", cluster.folder()));
    cluster.resume();
    cluster.sql("CREATE USER site SUPERUSER PASSWORD 'right'");
    let by_path = file_of(format!("localhost:*:*:*:wrong\n{}:*:*:*:right\n", cluster.folder()));
    let as_localhost = file_of("localhost:*:*:*:right\n");
    let url = "site@/postgres?host=FOLDER&port=PORT";
    let cases: &[Case<'_>] = &[
        (url, &[("PGPASSFILE", path(&by_path))], "site|postgres|f"),
        (url, &[("PGPASSFILE", path(&as_localhost))], ""),
    ];
    agree(&cluster, cases).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs and openssl"]
async fn a_version_1_certificate_will_do() {
    let own = from_openssl("localhost", true);
    let root = file_of(&own.0);
    for version in ["TLSv1.2", "TLSv1.3"] {
        let cluster = with_tls(&own, ANY_WAY, &format!("ssl_max_protocol_version = '{version}'"));
        let cases: &[Case<'_>] = &[
            ("postgres@HOST", &[], ENCRYPTED),
            ("postgres@HOST?sslmode=require", &[], ENCRYPTED),
            ("postgres@localhost:PORT?sslmode=verify-full", &[("PGSSLROOTCERT", path(&root))], ENCRYPTED),
        ];
        agree(&cluster, cases).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn only_prefer_and_allow_try_the_other_way() {
    let own = Authority::new("ours").issue("localhost");
    let required = &[("PGSSLMODE", "require")][..];
    let cluster = with_tls(&own, "hostnossl all all 127.0.0.1/32 trust", "");
    agree(&cluster, &[("postgres@HOST", &[], PLAIN), ("postgres@HOST", required, "")]).await;
    let cluster = with_tls(&own, "hostssl all all 127.0.0.1/32 trust", "");
    agree(&cluster, &[("postgres@HOST?sslmode=allow", &[], ENCRYPTED), ("postgres@HOST?sslmode=disable", &[], "")])
        .await;
    let cluster = with_tls(&own, ANY_WAY, "ssl = off");
    agree(&cluster, &[("postgres@HOST", &[], PLAIN), ("postgres@HOST", required, "")]).await;
}

#[test]
fn what_is_not_supported_is_named_and_a_password_is_not() {
    let home = tempfile::tempdir().unwrap();
    for (rest, variable, named) in [
        ("?sslmode=verify-ca", None, "sslrootcert"),
        ("?sslmode=require&sslrootcert=system", None, "verify-full"),
        ("?sslcrl=list", None, "sslcrl works in libpq"),
        ("?gssencmode=require", None, "make it disable or prefer"),
        ("?sslmod=require", None, "\"sslmod\""),
        ("?password=a&hunter2=b", None, "percent-encode"),
        ("", Some(("PGSSLMODE", "yes")), "sslmode (PGSSLMODE) must be one of"),
        ("", Some(("PGREQUIREPEER", "postgres")), "PGREQUIREPEER"),
    ] {
        let mut command = Server::command(&["--store", &format!("postgres://me:hunter2@127.0.0.1:1/db{rest}")]);
        let said = Server::refusal(command.env("HOME", home.path()).envs(variable));
        assert!(said.contains(named) && !said.contains("hunter2"), "{rest}: {said}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn postgres_is_verified_as_sslmode_says() {
    let ours = Authority::new("ours");
    let cluster = with_tls(&ours.issue("localhost"), "hostssl all all 127.0.0.1/32 trust", "");
    let (ours, theirs) = (file_of(ours.pem()), file_of(Authority::new("theirs").pem()));
    for (host, mode, roots, is_accepted) in [
        ("localhost", "verify-full", &ours, true),
        ("127.0.0.1", "verify-full", &ours, false),
        ("127.0.0.1", "verify-ca", &ours, true),
        ("localhost", "verify-full", &theirs, false),
        ("localhost", "require", &theirs, false),
    ] {
        let url = format!("{}?sslmode={mode}&sslrootcert={}", cluster.url().replace("127.0.0.1", host), path(roots));
        let server = Server::start(&["--store", &url]);
        match server.games().start(new_game("")).await {
            started if is_accepted => assert!(started.is_ok(), "{url}: {started:?}"),
            refused => assert_fault(refused, Code::Unavailable, "STORE_UNAVAILABLE"),
        }
    }
}

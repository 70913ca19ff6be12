//! The files for deploying say things that work.

use yaml_rust2::YamlLoader;

use crate::access::{file_of, path};
use crate::certificates::Authority;
use crate::client::run;
use crate::raw::Raw;
use crate::support::calls::new_game;
use crate::support::free_port;
use crate::support::server::{GAME_SERVICE, Server, http, metric};
use crate::support::store::Store;

#[test]
fn the_containers_health_check_passes_under_mutual_tls() {
    let address = format!("127.0.0.1:{}", free_port());
    let dockerfile = include_str!("../../Dockerfile").replace("127.0.0.1:50052", &address);
    let after = |start| dockerfile.lines().find_map(|line| line.strip_prefix(start)).unwrap();
    let authority = Authority::new("ours");
    let (certificate, key) = authority.issue("chess.example");
    let files = [certificate, key, authority.pem()].map(file_of);
    let [certificate, key, client_ca] = files.each_ref().map(path);
    let mut command = Server::command(&["--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", client_ca]);
    let server = Server::spawn(command.env("CHESS_HEALTH_LISTEN", after("ENV CHESS_HEALTH_LISTEN=")));
    let check: Vec<&str> = serde_json::from_str(after("HEALTHCHECK CMD ")).unwrap();
    assert_eq!(run(&check[1..], "").status, 0);
    // Nothing else gets round the client certificate that way.
    assert!(run(&["start", "--server", &address], "").err.contains("UNIMPLEMENTED"));
    drop(server);
    assert_eq!(run(&check[1..], "").status, 3);
}

#[test]
fn the_manifest_mounts_what_its_server_needs() {
    let manifest = &YamlLoader::load_from_str(include_str!("../../deploy/kubernetes.yaml")).unwrap()[0]["spec"];
    let pod = &manifest["template"]["spec"];
    let root = tempfile::tempdir().unwrap();
    let container = &pod["containers"][0];
    // With no tag, Kubernetes would take `latest`, and always pull it from a registry.
    let image = concat!("chess-rules:", env!("CARGO_PKG_VERSION"));
    assert_eq!(container["image"].as_str(), Some(image));
    assert!(include_str!("../../docs/deploying.md").contains(&format!("--tag {image} ")));
    for mount in container["volumeMounts"].as_vec().unwrap() {
        let folder = root.path().join(&mount["mountPath"].as_str().unwrap()[1..]);
        std::fs::create_dir(&folder).unwrap();
        if mount["name"] == pod["volumes"][0]["name"] {
            std::fs::write(folder.join("tokens"), "site write secret").unwrap();
        } else {
            assert_eq!(mount["name"], manifest["volumeClaimTemplates"][0]["metadata"]["name"]);
        }
    }
    assert_eq!(container["startupProbe"]["grpc"], container["livenessProbe"]["grpc"]);
    let probe = format!("127.0.0.1:{}", free_port());
    let on_this_machine = |flag: &yaml_rust2::Yaml| match flag.as_str().unwrap().split_once('=').unwrap() {
        (name, file) if file.starts_with('/') => format!("{name}={}{file}", root.path().display()),
        (name, address)
            if address.ends_with(&container["livenessProbe"]["grpc"]["port"].as_i64().unwrap().to_string()) =>
        {
            format!("{name}={probe}")
        }
        (name, _) => format!("{name}=127.0.0.1:0"),
    };
    let server =
        Server::spawn(Server::command(&[]).args(container["args"].as_vec().unwrap().iter().map(on_this_machine)));
    assert_eq!(run(&["health", "--server", &probe, "--service", GAME_SERVICE], "").status, 0);
    assert_eq!(run(&["start", "--server", &server.address, "--token", "secret"], "").status, 0);
    assert!(root.path().join("data/chess-games.db").exists());
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn the_alerts_fire_when_they_should_and_name_real_metrics() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");
    let tested =
        crate::support::command("promtool").args(["test", "rules", "alerts.test.yml"]).current_dir(folder).output();
    assert!(tested.as_ref().unwrap().status.success(), "{tested:?}");

    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--metrics-listen", &metrics]);
    assert!(server.is_serving("").await);
    let page = http(&metrics, "GET /metrics", &[], &[]);
    let words =
        include_str!("../../deploy/alerts.yml").split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    for name in words.filter(|word| word.starts_with("chess_")) {
        assert!(page.contains(&format!("\n{name}")), "there is no {name}");
    }
}

#[tokio::test]
async fn the_server_errors_are_counted_from_the_start_and_no_caller_can_add_one() {
    let store = Store::sqlite();
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = store.serve(&["--metrics-listen", &metrics]);
    let stray_flag =
        Raw::connect(&server.address).await.call("/grpc.health.v1.Health/Check", &[], vec![1, 0, 0, 0, 0]).await;
    assert_eq!(stray_flag, "13 INTERNAL");
    let page = http(&metrics, "GET /metrics", &[], &[]);
    assert!(
        ["bug", "damage"].iter().all(|kind| page.contains(&format!("chess_server_errors_total{{kind=\"{kind}\"}} 0")))
    );

    server.games().start(new_game("g")).await.unwrap();
    store.execute("UPDATE chess_revisions SET base_fen = 'x'");
    server.games().status("g").await.unwrap_err();
    assert_eq!(metric(&metrics, "chess_server_errors_total{kind=\"damage\"}"), 1.0);
}

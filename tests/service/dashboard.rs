//! Each query of the Grafana dashboard, on a real Prometheus that scrapes a real server.

use std::process::{Child, Stdio};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::support::calls::move_in;
use crate::support::clocks::{timed, white_has};
use crate::support::feed::from_start;
use crate::support::server::Server;
use crate::support::{command, eventually, free_port};

struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The values of a query's series. There are none while Prometheus is starting.
fn values(prometheus: &str, query: &str) -> Vec<f64> {
    let url = format!("http://{prometheus}/api/v1/query?query={}", utf8_percent_encode(query, NON_ALPHANUMERIC));
    let said = command("curl").args(["--silent", "--noproxy", "*", &url]).output().unwrap().stdout;
    let Ok(answer) = serde_json::from_slice::<Value>(&said) else { return Vec::new() };
    assert_eq!(answer["status"], "success", "{query}: {answer}");
    let series = answer["data"]["result"].as_array().unwrap();
    series.iter().map(|series| series["value"][1].as_str().unwrap().parse().unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Prometheus"]
async fn each_query_of_the_dashboard_returns_a_series() {
    let [metrics, address] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let server = Server::start(&["--metrics-listen", &metrics, "--pack-after", "0s"]);
    let folder = tempfile::tempdir().unwrap();
    let job = format!("{{job_name: chess, scrape_interval: 250ms, static_configs: [{{targets: ['{metrics}']}}]}}");
    std::fs::write(folder.path().join("prometheus.yml"), format!("scrape_configs: [{job}]")).unwrap();
    let mut starting = command("prometheus");
    starting.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", &address]);
    let _prometheus = Prometheus(starting.current_dir(&folder).stderr(Stdio::null()).spawn().unwrap());

    let dashboard: Value = include_str!("../../deploy/dashboard.json").parse().unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array());
    let as_grafana_sends =
        |target: &Value| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m").replace("$instance", ".+");
    let queries: Vec<_> = targets.flatten().map(as_grafana_sends).collect();
    assert!(queries.len() > 20);

    let games = server.games();
    for query in queries {
        println!("{query}");
        eventually(async || {
            if values(&address, &query).iter().any(|value| !value.is_nan()) {
                return true;
            }
            // A game, a flag, a refusal and a reader of the feed.
            let id = games.start(timed("", white_has(1))).await.unwrap().game.unwrap().game_id;
            games.to_the_end(&id).await;
            games.play(move_in(&id, "e4", 0)).await.unwrap_err();
            games.events(from_start()).await.unwrap();
            false
        })
        .await;
    }
    assert!(values(&address, "rate(chess_no_such_total[1m])").is_empty(), "the check must be able to fail");
}

//! Logs, spans, metrics and reflection, against their real counterparts.

use std::io::Write;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use chess_rules::proto::*;
use http_body_util::BodyExt;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::{Span, span::SpanKind};
use prost::Message;
use serde_json::json;
use tokio::net::TcpListener;

use crate::access::{file_of, path, with_header};
use crate::raw::every_rpc;
use crate::support::calls::{end_of, move_in, new_game, validation};
use crate::support::server::{Server, http, metric};
use crate::support::{eventually, free_port};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

fn traced<T>(message: T) -> tonic::Request<T> {
    let mut request = with_header(message, "traceparent", &format!("00-{TRACE}-{PARENT}-01"));
    request.metadata_mut().insert("authorization", "Bearer secret".parse().unwrap());
    request
}

/// Starts a game, plays a move, replays it, has one refused, ends the game, and validates a move.
async fn play_traced(variables: &[(&str, &str)]) -> Server {
    let tokens = file_of("lobby rules,write secret");
    let server = Server::spawn(Server::command(&["--tokens-file", path(&tokens)]).envs(variables.iter().copied()));
    let mut games = server.games().stub();
    let started = games.start(traced(new_game("g"))).await.unwrap().into_inner();
    assert_eq!(started.game.unwrap().last_change.unwrap().trace_id, TRACE);
    for (text, revision) in [("e4", 1), ("e4", 1), ("Ra5", 2)] {
        let _ = games.r#move(traced(move_in("g", text, revision))).await;
    }
    server.rules().validate_move(traced(validation("", "e4"))).await.unwrap();
    games.end(traced(end_of("g", EndReason::Resignation, Color::Black))).await.unwrap();
    server
}

#[tokio::test]
async fn each_change_and_each_refused_move_is_one_line() {
    let server = play_traced(&[]).await;
    eventually(async || server.log_text().contains("game ended")).await;
    let lines = &server.log()[1..];
    assert!(lines.iter().all(|line| line["level"] == "INFO"
        && line["game_id"] == "g"
        && line["caller"] == "lobby"
        && line["trace_id"] == TRACE));
    let summaries: Vec<_> =
        lines.iter().map(|line| json!([line["revision"], line["uci"], line["reason"], line["ending"]])).collect();
    assert_eq!(
        json!(summaries),
        json!([
            [1, null, null, null],
            [2, "e2e4", null, null],
            [2, null, "PATH_BLOCKED", null],
            [3, null, null, "RESIGNATION"]
        ])
    );
}

#[tokio::test]
async fn a_refusal_says_who_asked_and_at_which_revision() {
    let server = Server::start(&[]);
    let games = server.games();
    games.play_out(new_game("g"), "e4 e5").await;
    let black = Color::Black.into();
    games.play(MoveRequest { player: black, ..move_in("g", "Nf6", 3) }).await.unwrap_err();
    games
        .end(EndRequest { expected_revision: 2, ..end_of("g", EndReason::Resignation, Color::Black) })
        .await
        .unwrap_err();
    eventually(async || !server.lines("ending refused").is_empty()).await;
    let summary = |message| {
        let line = &server.lines(message)[0];
        json!([line["level"], line["player"], line["expected_revision"], line["revision"], line["reason"]])
    };
    assert_eq!(summary("move refused"), json!(["INFO", "BLACK", 3, 3, "WRONG_TURN"]));
    assert_eq!(summary("ending refused"), json!(["INFO", "BLACK", 2, 3, "REVISION_MISMATCH"]));
}

#[tokio::test]
async fn retention_names_each_game_that_it_deletes() {
    let server = Server::start(&["--retain", "1ms"]);
    server.games().play_out(new_game("mated"), "f3 e5 g4 Qh4").await;
    eventually(async || server.lines("game deleted by --retain").iter().any(|line| line["game_id"] == "mated")).await;
}

crate::on_both_stores!(metrics_show_active_games_the_stores_size_and_failed_reloads);

async fn metrics_show_active_games_the_stores_size_and_failed_reloads(store: crate::support::store::Store) {
    let (metrics, tokens) = (format!("127.0.0.1:{}", free_port()), file_of(""));
    let _watching = store.serve(&["--metrics-listen", &metrics, "--tokens-file", path(&tokens)]);
    let playing = store.serve(&[]);
    for (id, moves) in [("one", ""), ("two", "e4"), ("over", "f3 e5 g4 Qh4")] {
        playing.games().play_out(new_game(id), moves).await;
    }
    assert_eq!(metric(&metrics, "chess_games_active"), 2.0);
    assert!(metric(&metrics, "chess_store_size_bytes") > 10_000.0);
    std::fs::write(&tokens, "mistyped").unwrap();
    eventually(async || metric(&metrics, "chess_reload_failures_total{what=\"tokens\"}") == 1.0).await;
}

#[tokio::test]
async fn a_callers_text_cannot_forge_a_line_or_move_the_cursor() {
    let forged = "x\n{\"level\":\"INFO\"}\r\x1b[2J\u{9b}\u{2028}";
    for format in ["text", "json"] {
        let server = Server::spawn(Server::command(&["--log-format", format]).env("RUST_LOG", "debug"));
        assert!(server.games().play(move_in(forged, "e4", 0)).await.is_err());
        assert!(server.games().play(move_in("g", forged, 0)).await.is_err());
        eventually(async || server.log_text().contains("MALFORMED")).await;
        let log = server.log_text();
        assert!(log.lines().count() == 3 && !log.contains(['\r', '\x1b', '\u{9b}', '\u{2028}']), "{log}");
    }
}

#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<Span>>>);

impl Collector {
    fn keep(&self, request: ExportTraceServiceRequest) {
        let scopes = request.resource_spans.into_iter().flat_map(|resource| resource.scope_spans);
        self.0.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
    }

    /// Gives its endpoint.
    async fn listen(self, protocol: &str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        if protocol == "grpc" {
            let incoming = tonic::transport::server::TcpIncoming::from(listener);
            tokio::spawn(
                tonic::transport::Server::builder().serve_with_incoming(TraceServiceServer::new(self), incoming),
            );
            return endpoint;
        }
        let service = hyper::service::service_fn(move |request: http::Request<hyper::body::Incoming>| {
            let collector = self.clone();
            async move {
                assert_eq!(request.uri().path(), "/v1/traces");
                collector.keep(Message::decode(request.collect().await?.to_bytes()).unwrap());
                hyper::Result::Ok(http::Response::new(String::new()))
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(hyper_util::rt::TokioIo::new(stream), service.clone()),
                );
            }
        });
        endpoint
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> tonic::Result<tonic::Response<ExportTraceServiceResponse>> {
        self.keep(request.into_inner());
        Ok(ExportTraceServiceResponse::default().into())
    }
}

fn attributes(span: &Span, keys: &str) -> String {
    let value =
        |key| match span.attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
            Some(Value::StringValue(text)) => text,
            Some(Value::IntValue(number)) => format!("#{number}"),
            _ => "-".to_owned(),
        };
    keys.split(' ').map(value).collect::<Vec<_>>().join(" ")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_collector_gets_the_spans_under_the_callers_trace() {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    for (protocol, named) in [("grpc", "grpc"), ("grpc", ""), ("http", "http/protobuf"), ("http", "")] {
        let collector = Collector::default();
        let endpoint = collector.clone().listen(protocol).await;
        let variables = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.as_str()),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", named),
            ("OTEL_BSP_SCHEDULE_DELAY", "50"),
        ];
        let _server = play_traced(&variables).await;
        eventually(async || collector.0.lock().unwrap().len() == 6).await;
        let mut spans = collector.0.lock().unwrap().clone();
        spans.sort_by_key(|span| span.start_time_unix_nano);
        for span in &spans {
            assert_eq!(
                (hex(&span.trace_id).as_str(), hex(&span.parent_span_id).as_str(), span.kind()),
                (TRACE, PARENT, SpanKind::Server)
            );
            assert_eq!(
                attributes(span, "rpc.system rpc.service rpc.method caller"),
                format!("grpc {} lobby", span.name.replace('/', " "))
            );
            assert_eq!(span.status.as_ref().map_or(0, |status| status.code), 0, "a refused move is no server error");
            assert_eq!(
                span.attributes.iter().map(|pair| &pair.key).collect::<std::collections::HashSet<_>>().len(),
                span.attributes.len()
            );
        }
        let summaries: Vec<_> = spans
            .iter()
            .map(|span| attributes(span, "rpc.method game_id revision uci reason rpc.grpc.status_code"))
            .collect();
        let expected = [
            "Start g #1 - - #0",
            "Move g #2 e2e4 - #0",
            "Move g #2 e2e4 - #0",
            "Move g #2 - PATH_BLOCKED #9",
            "ValidateMove - - - - #0",
            "End g #3 - - #0",
        ];
        assert_eq!(summaries, expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn stopping_sends_the_last_spans_unless_the_sdk_is_disabled() {
    for (disabled, spans) in [("false", 6), ("true", 0)] {
        let collector = Collector::default();
        let endpoint = collector.clone().listen("grpc").await;
        play_traced(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint), ("OTEL_SDK_DISABLED", disabled)]).await.stop();
        assert_eq!(collector.0.lock().unwrap().len(), spans);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_written_is_dropped_and_counted() {
    let (hung, metrics) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), format!("127.0.0.1:{}", free_port()));
    let mut command = Server::command(&["--metrics-listen", &metrics]);
    command
        .env("RUST_LOG", "debug")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", hung.local_addr().unwrap()));
    let (mut server, _unread) = Server::spawn_unread(&mut command);
    let rules = server.rules();
    eventually(async || {
        let calls = (0..2000).map(|_| async { rules.clone().validate_move(validation("", "e4")).await });
        futures_util::future::try_join_all(calls).await.unwrap();
        ["log", "span"].iter().all(|kind| metric(&metrics, &format!("chess_dropped_total{{kind=\"{kind}\"}}")) > 0.0)
    })
    .await;
    server.stop();
}

async fn metrics_after_a_game() -> (Server, String) {
    let metrics = format!("127.0.0.1:{}", free_port());
    (play_traced(&[("CHESS_METRICS_LISTEN", &metrics)]).await, metrics)
}

#[tokio::test]
async fn metrics_count_calls_refusals_games_and_commits() {
    let (_server, metrics) = metrics_after_a_game().await;
    for (series, value) in [
        ("chess_calls_total{code=\"OK\",method=\"chessrules.v1.GameService/Move\"}", 2.0),
        (
            "chess_call_duration_seconds_count{code=\"FAILED_PRECONDITION\",method=\"chessrules.v1.GameService/Move\"}",
            1.0,
        ),
        ("chess_move_refusals_total{reason=\"PATH_BLOCKED\"}", 1.0),
        ("chess_games_started_total{ruleset=\"STANDARD\"}", 1.0),
        ("chess_games_ended_total{ending=\"RESIGNATION\"}", 1.0),
        ("chess_commit_group_size_sum", 3.0),
        ("chess_store_writable", 1.0),
    ] {
        assert_eq!(metric(&metrics, series), value, "{series}");
    }
    for name in http(&metrics, "GET /metrics", &[], &[])
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
    {
        assert!(include_str!("../../docs/operations.md").contains(name), "the docs lack {name}");
    }
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn promtool_accepts_the_metrics() {
    let (_server, metrics) = metrics_after_a_game().await;
    let page = http(&metrics, "GET /metrics", &[], &[]);
    let mut promtool =
        std::process::Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool.stdin.take().unwrap().write_all(page.split_once("\r\n\r\n").unwrap().1.as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success());
}

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_lists_describes_and_calls_everything() {
    let server = Server::start(&[]);
    let grpcurl = |flags: &[&str], words: &[&str]| {
        let output = std::process::Command::new("grpcurl")
            .arg("-plaintext")
            .args(flags)
            .arg(&server.address)
            .args(words)
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (_, services) = grpcurl(&[], &["list"]);
    assert_eq!(services.lines().count(), 5, "{services}");
    assert!(services.lines().all(|service| grpcurl(&[], &["describe", service]).0));
    for rpc in every_rpc().iter().map(|rpc| &rpc[1..]).chain(["grpc.health.v1.Health/Check"]) {
        let request = match rpc.rsplit('/').next().unwrap() {
            "ValidateMove" => json!({ "move": { "text": "e4" } }),
            "CountSafeSquares" => json!({ "bishops": ["D5"] }),
            "PushStone" => json!({ "king": "a1", "stone": "a2" }),
            "Move" => json!({ "game_id": "g", "move": { "text": "e4" } }),
            "Start" | "Status" | "End" | "Watch" | "ExportPgn" | "Delete" => json!({ "game_id": "g" }),
            _ => json!({}),
        };
        let (is_ok, said) = grpcurl(&["-d", &request.to_string()], &[rpc]);
        assert!(is_ok, "{rpc}: {said}");
    }
    let (_, said) =
        grpcurl(&["-d", r#"{"game_id": "g", "move": {"text": "e9"}}"#], &["chessrules.v1.GameService/Move"]);
    assert!(said.contains("\"domain\": \"chessrules\"") && said.contains("REJECTION_REASON_OFF_BOARD"), "{said}");
}

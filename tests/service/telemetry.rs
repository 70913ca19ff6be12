//! Logs, metrics and reflection, against their real counterparts.

use std::io::Write;
use std::process::Stdio;

use chess_rules::proto::*;
use serde_json::json;

use crate::access::{file_of, path, with_header};
use crate::raw::every_rpc;
use crate::support::calls::{end_of, move_in, new_game, validation};
use crate::support::server::{Server, http, metric};
use crate::support::{eventually, free_port};

pub const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
pub const PARENT: &str = "00f067aa0ba902b7";

fn traced<T>(message: T) -> tonic::Request<T> {
    let mut request = with_header(message, "traceparent", &format!("00-{TRACE}-{PARENT}-01"));
    request.metadata_mut().insert("authorization", "Bearer secret".parse().unwrap());
    request
}

/// Starts a game, plays a move, replays it, has one refused, ends the game, and validates a move.
pub async fn play_traced(variables: &[(&str, &str)]) -> Server {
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
        && line["seconds"].as_f64().is_some_and(|seconds| seconds > 0.0)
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
    let metrics = format!("127.0.0.1:{}", free_port());
    let tokens = file_of("");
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

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_written_is_dropped_and_counted() {
    let hung = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let metrics = format!("127.0.0.1:{}", free_port());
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
    let control = json!({ "per_move": "3600s", "leave_time": "60s" });
    for start in [
        json!({ "game_id": "t", "history": ["e4", "e5"], "time_control": control }),
        json!({ "game_id": "u", "history": ["e4", "e5"] }),
        json!({ "game_id": "over", "history": ["f3", "e5", "g4", "Qh4"] }),
    ] {
        assert!(grpcurl(&["-d", &start.to_string()], &["chessrules.v1.GameService/Start"]).0);
    }
    for rpc in every_rpc().iter().map(|rpc| &rpc[1..]).chain(["grpc.health.v1.Health/Check"]) {
        let request = match rpc.rsplit('/').next().unwrap() {
            "ValidateMove" => json!({ "move": { "text": "e4" } }),
            "FindHelpmate" => json!({ "winner": "COLOR_WHITE" }),
            "CountSafeSquares" => json!({ "bishops": ["D5"] }),
            "PushStone" => json!({ "king": "a1", "stone": "a2" }),
            "Move" => json!({ "game_id": "g", "move": { "text": "e4" } }),
            "Start" | "Status" | "End" | "Watch" | "ExportPgn" | "Delete" => json!({ "game_id": "g" }),
            "Offer" | "AnswerOffer" => {
                json!({ "game_id": "t", "expected_revision": 1, "player": 1 + i32::from(rpc.ends_with("AnswerOffer")), "kind": 1 })
            }
            "WatchGames" => json!({ "until_current": true }),
            "ListRefusals" => json!({ "game_id": "u" }),
            "SetLabels" => json!({ "game_id": "u", "set": { "Event": "Open" } }),
            "CheckIn" => json!({ "game_id": "t", "player": "COLOR_WHITE" }),
            "Overrule" => json!({ "game_id": "over", "expected_revision": 1, "result": "GAME_RESULT_DRAW" }),
            "Relay" => json!({ "game_id": "r", "pgn": "1. e4 *" }),
            "TakeBack" => json!({ "game_id": "u", "expected_revision": 1 }),
            "AdjustClock" => json!({ "game_id": "t", "expected_revision": 1, "action": "CLOCK_ACTION_PAUSE" }),
            _ => json!({}),
        };
        let (is_ok, said) = grpcurl(&["-d", &request.to_string()], &[rpc]);
        // This server has no key, so a request for a ticket that is understood gets this answer.
        assert!(is_ok || said.contains("NO_TICKET_KEY"), "{rpc}: {said}");
    }
    let (_, said) =
        grpcurl(&["-d", r#"{"game_id": "g", "move": {"text": "e9"}}"#], &["chessrules.v1.GameService/Move"]);
    assert!(said.contains("\"domain\": \"chessrules\"") && said.contains("REJECTION_REASON_OFF_BOARD"), "{said}");
}

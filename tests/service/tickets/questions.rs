//! The three questions of `docs/operations.md`. Each is staged, and then answered by the very commands that the page gives.

use std::time::Duration;

use serde_json::{Value, json};

use super::refusals::expired;
use super::{Site, a_move};
use crate::client::run;
use crate::spans::{Collector, attributes};
use crate::support::calls::{move_in, new_game};
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::tickets::{TOKEN, claims, signed};
use crate::support::{command, eventually, free_port};

/// The one command on the page that begins so.
fn documented(start: &str) -> &'static str {
    let mut commands = include_str!("../../../docs/operations.md").lines().filter_map(|line| line.strip_prefix("$ "));
    commands.find(|command| command.starts_with(start)).unwrap()
}

fn follow(site: &Site, command: &str) -> Vec<String> {
    let mut words: Vec<_> = documented(command).split(' ').skip(1).collect();
    words.extend(["--server", &site.server.address, "--token", TOKEN]);
    run(&words, "").out.lines().map(String::from).collect()
}

#[track_caller]
fn assert_has(line: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| line.contains(part)), "{line}");
}

#[tokio::test(flavor = "multi_thread")]
async fn i_moved_in_time() {
    let site = Site::start(&["--server-name", "east"]);
    let control = json!({ "stages": [{ "time": "600s" }], "blackStages": [{ "time": "2s" }] });
    site.backend("Start", json!({ "gameId": "final", "timeControl": control })).await;
    site.backend("Move", a_move("final", "e4")).await;
    site.call(&expired(5, "final", "black"), "Move", a_move("final", "e5")).await;
    site.backend("Watch", json!({ "gameId": "final" })).await;
    site.until_refusals("final", 1).await;

    let lines = follow(&site, "chess-client log final");
    assert_has(&lines[2], &["refused Black e5: TICKET_EXPIRED", "ticket:black (ann)", "on east"]);
    assert_has(&lines[3], &["White wins: timeout", "clock"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn who_aborted_my_game() {
    let site = Site::start(&[]);
    site.play_out("casual", "e4").await;
    let abort = json!({ "gameId": "casual", "reason": "END_REASON_ABORT" });
    site.call(&signed(&claims("casual", "white", json!({ "sub": "ann" }))), "End", abort.clone()).await;
    let allowed = signed(&claims("casual", "black", json!({ "sub": "bo", "may": ["abort"] })));
    let aborted = site.call(&allowed, "End", abort).await.reply();
    site.until_refusals("casual", 1).await;

    let lines = follow(&site, "chess-client log casual");
    assert_has(&lines[2], &["refused White End abort: BEYOND_TICKET", "ticket:white (ann)"]);
    assert_has(
        &lines[3],
        &["aborted", "ticket:black (bo)", aborted["game"]["lastChange"]["traceId"].as_str().unwrap()],
    );
}

crate::on_both_stores!(the_commit_histogram_shows_a_lock);

/// Plays a move while another program has the store's lock for two seconds.
async fn play_through_a_lock(store: &Store, server: &Server) {
    server.games().play_out(new_game("slow"), "e4").await;
    let lock = store.lock_games().await;
    let unlocking = async {
        tokio::time::sleep(Duration::from_millis(2000)).await;
        drop(lock);
    };
    let games = server.games();
    tokio::join!(games.play(move_in("slow", "e5", 2)), unlocking).0.unwrap();
}

async fn the_commit_histogram_shows_a_lock(store: Store) {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = store.serve(&["--metrics-listen", &metrics]);
    play_through_a_lock(&store, &server).await;
    let within = |limit| metric(&metrics, &format!("chess_commit_duration_seconds_bucket{{le=\"{limit}\"}}"));
    assert!(within("5") > within("1"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs jq"]
async fn it_was_slow_at_a_time() {
    let store = Store::sqlite();
    let collector = Collector::default();
    let mut starting = Server::command(&["--store", &store.location(), "--server-name", "east"]);
    starting.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.clone().listen("http").await);
    let mut server = Server::spawn(&mut starting);
    play_through_a_lock(&store, &server).await;
    server.stop();
    eventually(async || server.lines("move played").len() == 2).await;

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("server.log"), server.log_text()).unwrap();
    let minute = server.lines("move played")[1]["timestamp"].as_str().unwrap()[..16].to_owned();
    let search = documented("jq").replace("2026-12-25T14:05", &minute);
    let found = command("sh").args(["-c", &search]).current_dir(&folder).output().unwrap();
    let slow: Value = String::from_utf8(found.stdout).unwrap().lines().last().unwrap().parse().unwrap();
    assert_eq!([&slow["game_id"], &slow["method"]], ["slow", "Move"]);

    let trace = collector.trace(slow["trace_id"].as_str().unwrap());
    let call = trace.iter().find(|span| span.name.ends_with("/Move")).unwrap();
    assert_eq!(attributes(call, "server game_id"), "east slow");
    let children = trace.iter().filter(|span| span.parent_span_id == call.span_id);
    let longest = children.max_by_key(|span| span.end_time_unix_nano - span.start_time_unix_nano).unwrap();
    assert_eq!((longest.name.as_str(), attributes(longest, "operation").as_str()), ("store", "write"));
    assert!(longest.end_time_unix_nano - longest.start_time_unix_nano > 1_000_000_000);
}

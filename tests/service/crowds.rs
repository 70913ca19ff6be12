//! Costly games wait for each other, and not others for them. These test the order; the benchmarks measure the times.

use std::cell::Cell;

use chess_rules::engine;
use chess_rules::notation::parse_fen;
use chess_rules::proto::*;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tonic::Code;

use crate::support::calls::{assert_fault, end_of, move_in, new_game};
use crate::support::clocks::{control, stage, timed};
use crate::support::crowds::{CLOSED, OTHERS_CLOSED, long_crazyhouse};
use crate::support::eventually;
use crate::support::server::Server;
use crate::support::store::Store;

const CROWD: usize = 100;

fn starting_from(fen: &str, start: StartRequest) -> StartRequest {
    StartRequest { fen: fen.to_owned(), ..start }
}

/// What the library makes of a game that the side to move loses in this position.
fn result_of_losing(fen: &str) -> &'static str {
    let position = parse_fen(engine::Ruleset::Standard, fen).unwrap();
    match engine::Game::new(position).timeout(position.turn()).result {
        engine::GameResult::Win(engine::Color::White) => "WHITE_WINS",
        engine::GameResult::Win(engine::Color::Black) => "BLACK_WINS",
        _ => "DRAW",
    }
}

/// The most memory that the server has had resident. Only Linux tells.
fn peak_mib(server: &Server) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_nonzero())).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<usize>().ok()? / 1024)
}

/// The crowd's games are called by their numbers, and the others by their place in `OTHERS_CLOSED` after `other-`.
async fn assert_others_did_not_wait(server: &Server) {
    eventually(async || server.lines("game ended").len() == CROWD + OTHERS_CLOSED.len()).await;
    let ended = server.lines("game ended");
    let id = |line: &serde_json::Value| line["game_id"].as_str().unwrap().to_owned();
    // One of the two may by chance share its queue with the crowd.
    let first_other = ended.iter().position(|line| id(line).starts_with("other-")).unwrap();
    assert!(first_other < CROWD * 3 / 4, "{first_other} of the crowd came first");
    let of_crowd = result_of_losing(CLOSED);
    for line in &ended {
        let other = id(line).strip_prefix("other-").map(|place| OTHERS_CLOSED[place.parse::<usize>().unwrap()]);
        assert_eq!(line["result"], other.map_or(of_crowd, result_of_losing));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_of_flags_in_a_closed_position_holds_up_no_other() {
    let server = Server::start(&["--threads", "1"]);
    let games = server.games();
    let flag = |id: String, fen| games.play_out(starting_from(fen, timed(&id, control(&[stage(1)]))), "");
    let before = peak_mib(&server);
    join_all((0..CROWD).map(|number| flag(number.to_string(), CLOSED))).await;
    join_all(OTHERS_CLOSED.iter().enumerate().map(|(place, fen)| flag(format!("other-{place}"), fen))).await;
    assert_others_did_not_wait(&server).await;
    // Each search takes over a mebibyte, so they cannot all have been under way at once.
    let growth = peak_mib(&server).zip(before).map(|(after, before)| after - before);
    assert!(growth.is_none_or(|growth| growth < CROWD * 3 / 4), "{growth:?} MiB");
}

/// Otherwise enough of them would take every place that the server has for flags.
#[tokio::test(flavor = "multi_thread")]
async fn flags_that_find_too_many_searches_waiting_are_put_off() {
    let store = Store::sqlite();
    let server = store.serve(&["--threads", "1"]);
    let games = server.games();
    let start = async |_| drop(games.play_out(starting_from(CLOSED, timed("", control(&[stage(600_000)]))), "").await);
    stream::iter(0..2400).for_each_concurrent(64, start).await;
    // All of them lose their ten minutes at once.
    store.execute(
        "BEGIN IMMEDIATE; UPDATE chess_revisions SET details = replace(details, '600000', '1');
         UPDATE chess_deadlines SET due = 1; COMMIT",
    );
    let file = rusqlite::Connection::open(store.location()).unwrap();
    let is_any_put_off = "SELECT max(due) > (SELECT time + 5000000 FROM chess_pulse) FROM chess_deadlines";
    eventually(async || file.query_row(is_any_put_off, [], |row| row.get(0)).unwrap()).await;
    games.start(timed("ordinary", control(&[stage(1)]))).await.unwrap();
    assert_eq!(games.to_the_end("ordinary").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_callers_resignations_in_a_closed_position_hold_up_no_other_callers() {
    let server = Server::start(&["--threads", "1"]);
    let greedy = server.games();
    let polite = server.games();
    let crowd: Vec<_> = (0..CROWD).map(|number| number.to_string()).collect();
    join_all(crowd.iter().map(|id| greedy.play_out(starting_from(CLOSED, new_game(id)), ""))).await;
    let others = async {
        eventually(async || !server.lines("game ended").is_empty()).await;
        for (place, fen) in OTHERS_CLOSED.iter().enumerate() {
            let game = polite.play_out(starting_from(fen, new_game(&format!("other-{place}"))), "").await;
            polite.end(end_of(&game.game_id, EndReason::Resignation, game.board.unwrap().turn())).await.unwrap();
        }
    };
    tokio::join!(join_all(crowd.iter().map(|id| greedy.end(end_of(id, EndReason::Resignation, Color::Black)))), others);
    assert_others_did_not_wait(&server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_callers_long_crazyhouse_games_hold_up_no_other_callers() {
    let server = Server::start(&[]);
    let greedy = server.games();
    let polite = server.games();
    greedy.start(long_crazyhouse("long", 19_000)).await.unwrap();
    polite.start(long_crazyhouse("short", 160)).await.unwrap();
    let answered = Cell::new(0);
    // A move is judged against the game's whole past even if it is then refused.
    let refused = async |_| {
        assert_fault(greedy.play(move_in("long", "Ke3", 0)).await, Code::FailedPrecondition, "NO_MATCHING_PIECE");
        answered.set(answered.get() + 1);
    };
    let other = async {
        eventually(async || answered.get() > 0).await;
        let before = answered.get();
        polite.play(move_in("short", "d4", 1)).await.unwrap();
        (before, answered.get())
    };
    let (_, (before, after)) = tokio::join!(join_all((0..CROWD).map(refused)), other);
    assert!(after + 10 < CROWD, "it waited for {} of the other caller's moves", after - before);
}

//! No player pays for the time that a change is held up in the server or the store.

use std::time::Duration;

use chess_rules::proto::*;
use tokio::time::sleep;

use crate::client::run_at;
use crate::support::calls::{assert_unavailable, move_in, next_of};
use crate::support::clocks::{Act, at, change, control, deadline, millis, stage, timed};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    a_stall_longer_than_the_opponents_time_costs_them_nothing,
    a_lock_on_one_game_is_given_back_after_a_takeback_too,
    a_reply_that_beats_the_credit_gets_its_time_back,
    a_move_after_the_end_is_told_how_the_game_ended
);

/// The most that a hold-up may cost, with some room for this test's own delays.
const TOLERANCE: i64 = 600;

/// Makes a call while `lock` is held for so many milliseconds.
async fn held_up<T>(lock: Box<dyn Send>, time: u64, call: impl Future<Output = T>) -> T {
    let unlocking = async {
        sleep(Duration::from_millis(time)).await;
        drop(lock);
    };
    tokio::join!(call, unlocking).0
}

fn black_has(time: i64) -> TimeControl {
    TimeControl { black_stages: vec![stage(time)], ..control(&[stage(3_600_000)]) }
}

fn credited(timeline: &[Game], side: Color) -> i64 {
    let credits = timeline.iter().map(change).filter(|change| change.clock_action() == ClockAction::Add);
    credits.filter(|change| change.player() == side).map(|change| millis(change.time)).sum()
}

async fn a_stall_longer_than_the_opponents_time_costs_them_nothing(store: Store) {
    // The second server would flag the game as soon as it saw the move.
    let servers = [store.serve(&[]), store.serve(&[])];
    let [games, other] = servers.each_ref().map(Server::games);
    let game = games.play_out(timed("g", black_has(2000)), "").await;
    let played = held_up(store.lock_tables().await, 2600, games.play(move_in("g", "e4", game.revision))).await.unwrap();
    let played = played.game.unwrap();
    assert_eq!(change(&played).kind(), ChangeKind::Move);
    let left = other.time_left("g").await;
    assert!((2000 - TOLERANCE..=2000).contains(&left), "{left}");

    other.play(move_in("g", "e5", played.revision)).await.unwrap();
    let timeline = games.timeline("g").await;
    assert!(credited(&timeline, Color::Black) >= 2600 - TOLERANCE, "{timeline:?}");
    // On a slow machine the stall can pass 3 s, and is then an outage.
    if timeline.iter().any(|game| change(game).held_up && change(game).player() == Color::Black) {
        let log = run_at(&servers[0], "log g").out;
        assert!(log.contains("not charged to Black"), "{log}");
    }
}

async fn a_lock_on_one_game_is_given_back_after_a_takeback_too(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let game = games.play_out(timed("g", control(&[stage(60_000)])), "e4").await;
    let (taken_back, _) =
        held_up(store.lock_games().await, 1500, games.act("g", game.revision, Act::TakeBack(1))).await.unwrap();
    assert!(games.time_left("g").await >= 60_000 - TOLERANCE);
    let credit = games.timeline("g").await.pop().unwrap();
    assert!(change(&credit).held_up && deadline(&credit) >= deadline(&taken_back) + 1500 - TOLERANCE);
    assert_eq!((change(&credit).player(), change(&credit).caller.as_str()), (Color::White, ""));
    assert!(!server.lines("hold-up given back").is_empty());
}

/// The opponent's program answers as soon as it can see the move, on another server.
async fn a_reply_that_beats_the_credit_gets_its_time_back(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let [games, other] = servers.each_ref().map(Server::games);
    let ids: Vec<_> = (0..16).map(|number| format!("g{number}")).collect();
    for id in &ids {
        games.start(timed(id, black_has(60_000))).await.unwrap();
    }
    let answer = async |id: &str| {
        while other.status(id).await.unwrap().game.unwrap().ply == 0 {}
        other.play(move_in(id, "e5", 0)).await.unwrap();
    };
    let play = async |id: &String| tokio::join!(games.play(move_in(id, "e4", 1)), answer(id)).0.unwrap();
    held_up(store.lock_games().await, 2000, futures_util::future::join_all(ids.iter().map(play))).await;
    for id in &ids {
        let left = millis(games.status(id).await.unwrap().game.unwrap().clock.unwrap().black);
        assert!((59_000..=60_000).contains(&left), "{id}: {left}");
    }
}

/// The other games go on, so this is no outage.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_move_that_a_long_lock_has_failed_counts_from_its_first_arrival() {
    let store = Store::postgres();
    let server = store.serve(&[]);
    let games = server.games();
    let started = games.play_out(timed("g", control(&[stage(3000)])), "").await;
    let lock = store.lock_games().await;
    assert_unavailable(games.play(move_in("g", "e4", 1)).await, "lock on this game");
    let played = held_up(lock, 300, games.play(move_in("g", "e4", 1))).await.unwrap().game.unwrap();
    assert!(at(played.update_time) - at(started.update_time) < 2000);
    assert!(games.time_left("g").await >= 3000 - TOLERANCE);
}

async fn a_move_after_the_end_is_told_how_the_game_ended(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let started = games.play_out(timed("flagged", control(&[stage(300)])), "").await;
    let mut watch = games.watch("flagged", started.revision, false).await.unwrap();
    while next_of(&mut watch).await.unwrap().is_some() {}
    games.play_out(crate::support::calls::new_game("mated"), "f3 e5 g4 Qh4#").await;
    for (expected_revision, reason) in [(1, "REVISION_MISMATCH"), (0, "GAME_OVER")] {
        let refused = games.play(move_in("flagged", "e4", expected_revision)).await.unwrap_err();
        assert_eq!(refused.metadata().get("chess-reason").unwrap(), reason);
        let late = refused
            .message()
            .strip_prefix("The game is over: White's time ran out ")
            .unwrap_or_else(|| panic!("{refused:?}"));
        assert!(late.strip_suffix(" ms before this move arrived.").unwrap().parse::<u32>().unwrap() >= 200);

        let refused = games.play(move_in("mated", "e4", expected_revision)).await.unwrap_err();
        assert_eq!(refused.metadata().get("chess-reason").unwrap(), reason);
        assert_eq!(refused.message(), "The game is over: Black won (checkmate).");
    }
}

//! Moves race their flags on two replicas, which are killed meanwhile, and so is their database.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use chess_rules::proto::*;
use futures_util::future::try_join_all;
use rand::RngExt;
use tokio::task::{JoinSet, block_in_place};
use tonic::Code;

use crate::size;
use crate::support::calls::{Games, assert_fault, move_in, new_game, retrying};
use crate::support::clocks::*;
use crate::support::positions::seeded;
use crate::support::server::{Server, connect};
use crate::support::store::Store;
use crate::support::wall_clock::WallClock;
use crate::support::{eventually, free_port};

const RACERS: u64 = 100;
const MAX_LAG: i64 = 50;
/// Longer than an outage may cost a player, and shorter than the outage.
const BYSTANDER_TIME: i64 = 3000;
const OUTAGE: i64 = 5000;

/// Gives each game's id, and whether its move won.
async fn race(servers: [Games; 2], clock: ServerClock, seed: u64, left: Arc<AtomicUsize>) -> Vec<(String, bool)> {
    let mut rng = seeded(seed);
    let mut races = Vec::new();
    while left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
        let id = format!("{seed}-{}", races.len());
        let [first, second] = [(); 2].map(|()| &servers[rng.random_range(0..2)]);
        let start = timed(&id, TimeControl { max_lag: ms(MAX_LAG), ..white_has(200) });
        let game = retrying(|| first.start(start.clone())).await.unwrap().game.unwrap();
        // Around the last moment for a move, or around the one at which the server flags.
        let offset = [-30, -15, 185][rng.random_range(0..3)] + rng.random_range(0..30);
        clock.wait_until(at(game.create_time) + 200 + MAX_LAG + offset).await;
        let played = retrying(|| second.play(MoveRequest { lag: ms(MAX_LAG), ..move_in(&id, "e4", 1) })).await;
        races.push((id, played.is_ok()));
        if played.is_err() {
            assert_fault(played, Code::Aborted, "REVISION_MISMATCH");
        }
    }
    races
}

/// Checks that one revision decides the game, at a time that allows it, and gives that revision.
fn decision(mut timeline: Vec<Game>) -> Game {
    // A move that was held up is followed by a credit for the opponent.
    while timeline.pop_if(|game| change(game).kind() == ChangeKind::Clock).is_some() {}
    let last = timeline.pop().unwrap();
    assert!(timeline[1..].iter().all(|game| change(game).kind() == ChangeKind::Clock), "{timeline:?}");
    let deadline = deadline(timeline.last().unwrap());
    match change(&last).kind() {
        ChangeKind::Move => assert!(at(last.update_time) < deadline + MAX_LAG),
        _ => assert!(at(last.update_time) >= deadline && last.outcome.unwrap().ending() == Ending::Timeout),
    }
    last
}

async fn each_race_has_one_winner(store: Store, skewed: &[(&str, String)]) {
    let addresses = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let serve = |which: usize| {
        let mut command = Server::command(&["--store", &store.location(), "--listen", &addresses[which]]);
        Some(block_in_place(|| Server::spawn(command.envs(skewed.iter().filter(|_| which == 1).cloned()))))
    };
    let mut servers = [serve(0), serve(1)];
    let games = addresses.each_ref().map(|address| Games(connect(address)));
    if !skewed.is_empty() {
        let logged: prost_types::Timestamp =
            servers[1].as_ref().unwrap().log()[0]["timestamp"].as_str().unwrap().parse().unwrap();
        assert!(at(Some(logged)) > now() + 50_000, "faketime has no effect");
    }
    // It is read before the races load the servers, so that the reading is sharp.
    games[0].start(new_game("clock")).await.unwrap();
    let clock = games[0].server_clock("clock").await;
    let total = size(1000, 10_000);
    let left = Arc::new(AtomicUsize::new(total));
    let racers: JoinSet<_> = (0..RACERS).map(|seed| race(games.clone(), clock, seed, left.clone())).collect();

    let mut outage: Range<i64> = 0..0;
    for round in 1..8 {
        eventually(async || left.load(Relaxed) <= total - round * total / 8).await;
        if round != 4 {
            servers[round % 2] = None;
            servers[round % 2] = serve(round % 2);
            continue;
        }
        let start_bystander = |number: usize| {
            let games = &games[number % 2];
            retrying(move || games.start(timed(&format!("idle-{number}"), white_has(BYSTANDER_TIME))))
        };
        try_join_all((0..20).map(start_bystander)).await.unwrap();
        match &store {
            Store::Sqlite(_) => servers = [None, None],
            Store::Postgres(cluster) => block_in_place(|| cluster.crash()),
        }
        outage = now()..now() + OUTAGE;
        let_outage_last_until(outage.end).await;
        match &store {
            Store::Sqlite(_) => servers = [serve(0), serve(1)],
            Store::Postgres(cluster) => block_in_place(|| cluster.resume()),
        }
    }

    let races = racers.join_all().await.concat();
    for (id, has_moved) in &races {
        assert_eq!(change(&decision(games[1].timeline(id).await)).kind() == ChangeKind::Move, *has_moved, "{id}");
    }
    let moved = races.iter().filter(|(_, has_moved)| *has_moved).count();
    println!("{} races: the move won {moved}", races.len());
    assert!(races.len() == total && moved > 0 && moved < total);
    for number in 0..20 {
        let flagged = decision(games[0].to_the_end(&format!("idle-{number}")).await);
        let before_outage = outage.start - at(flagged.create_time);
        assert!(
            at(flagged.update_time) >= outage.end + BYSTANDER_TIME - before_outage - 1500,
            "started {before_outage} ms before {outage:?}, and flagged at {}",
            at(flagged.update_time)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite() {
    each_race_has_one_winner(Store::sqlite(), &[]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs and faketime"]
async fn postgres_with_one_replica_a_minute_ahead() {
    let wall = WallClock::new();
    wall.set(60);
    each_race_has_one_winner(Store::postgres(), &wall.variables()).await;
}

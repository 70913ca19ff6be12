//! Timed games: how late flags fall, and what a clock adds to a move.

use std::cell::RefCell;
use std::time::Duration;

use chess_rules::proto::*;
use futures_util::{StreamExt, stream};
use tokio::task::JoinSet;

use crate::block_on;
use crate::durable::{moves_in, start_all};
use crate::load::Measure;
use crate::machine::{STORES, peak_mib, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{new_game, next_of};
use crate::support::clocks::{control, deadline, ms, now, stage, timed, white_has};
use crate::support::server::Server;
use crate::validation::print;

const RUNNING: usize = 100_000;
/// One a millisecond, each with a watcher.
const FLAGS: i64 = 10_000;
/// To start those games and their watchers.
const LEAD_MILLIS: i64 = 15_000;
const GRACE_MILLIS: i64 = 200;

pub fn flags() {
    for (kind, new_store) in STORES {
        let store = new_store();
        let server = start_server(&mut Server::command(&["--store", &store.location()]));
        start_all(&server, &timed("", white_has(3_600_000)), |caller| {
            (caller..RUNNING).step_by(64).map(|game| format!("long-{game}"))
        });
        let lateness = block_on(async {
            let games = server.games();
            let first = now() + LEAD_MILLIS;
            let watchers = RefCell::new(JoinSet::new());
            let open = async |number: i64| {
                let id = number.to_string();
                let game = games.play_out(timed(&id, white_has(first + number - now())), "").await;
                let mut watch = games.watch(&id, 1, false).await.unwrap();
                watchers.borrow_mut().spawn(async move {
                    assert_eq!(next_of(&mut watch).await.unwrap().unwrap().outcome.unwrap().ending(), Ending::Timeout);
                    Duration::from_millis((now() - deadline(&game) - GRACE_MILLIS).try_into().expect("it fell early"))
                });
            };
            stream::iter(0..FLAGS).for_each_concurrent(64, open).await;
            assert!(now() < first, "the flags began before all their watchers were there");
            watchers.take().join_all().await
        });
        let Measure { p50_ms, p99_ms, .. } = Measure::of(lateness, Duration::from_secs(1), 0);
        let peak = peak_mib(server.pid()).unwrap();
        println!("  {kind}: watchers hear {p50_ms:.0} ms late at p50, {p99_ms:.0} ms at p99; {peak:.0} MiB");
    }
}

pub fn timed_moves() {
    let games = [timed("", control(&[TimeStage { increment: ms(3000), ..stage(300_000) }])), new_game("")];
    for (kind, new_store) in STORES {
        let store = new_store();
        let server = start_server(&mut Server::command(&["--store", &store.location()]));
        let rounds = Rounds::run(9, 2, |contender| moves_in(&server, &games[contender]));
        print(&rounds, &[&format!("{kind} timed"), "untimed"], 1);
    }
}

//! Timed games: how late flags fall, and what a clock adds to a move.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use chess_rules::engine;
use chess_rules::notation::parse_fen;
use chess_rules::proto::*;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::task::JoinSet;

use crate::block_on;
use crate::durable::{moves_in, start_all};
use crate::load::Measure;
use crate::machine::{STORES, peak_mib, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{new_game, next_of};
use crate::support::clocks::{control, deadline, ms, now, stage, timed, white_has};
use crate::support::crowds::{CLOSED, OTHERS_CLOSED};
use crate::support::server::Server;
use crate::validation::print;

const RUNNING: usize = 100_000;
/// One a millisecond, each with a watcher.
const FLAGS: i64 = 10_000;
/// To start those games and their watchers.
const LEAD_MILLIS: i64 = 15_000;
const GRACE_MILLIS: i64 = 200;
const CLOSED_FLAGS: usize = 1000;
const CLOSED_LEAD_MILLIS: i64 = 5000;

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

/// 1,000 flags fall at once in a position that takes the longest search, and others fall during the next two seconds.
pub fn closed_flags() {
    for (kind, new_store) in STORES {
        let store = new_store();
        let server = start_server(&mut Server::command(&["--store", &store.location()]));
        let games = block_on(async {
            let games = server.games();
            let crowd_time = now() + CLOSED_LEAD_MILLIS;
            // Gives the position, the game's result, and how late its watcher heard of it.
            let flag = async |fen: &'static str, time: i64| {
                let start = StartRequest { fen: fen.to_owned(), ..timed("", control(&[stage(time - now())])) };
                let game = games.play_out(start, "").await;
                assert!(now() < crowd_time, "the flags began before all games were there");
                let ended = games.to_the_end(&game.game_id).await.pop().unwrap();
                (fen, ended.outcome.unwrap().result(), now() - deadline(&game) - GRACE_MILLIS)
            };
            let crowd = std::iter::repeat_n((CLOSED, crowd_time), CLOSED_FLAGS);
            let others = (0..5).flat_map(|step| ["", OTHERS_CLOSED[0]].map(|fen| (fen, crowd_time + 500 * step)));
            join_all(crowd.chain(others).map(|(fen, time)| flag(fen, time))).await
        });
        let mut latest = HashMap::<&str, i64>::new();
        let mut is_drawn = HashMap::new();
        for (fen, result, lateness) in games {
            assert_eq!(
                result == GameResult::Draw,
                *is_drawn.entry(fen).or_insert_with(|| is_drawn_on_time(fen)),
                "{fen}"
            );
            latest.entry(fen).and_modify(|most| *most = lateness.max(*most)).or_insert(lateness);
        }
        let [ordinary, other_closed, crowd] = ["", OTHERS_CLOSED[0], CLOSED].map(|fen| latest[fen]);
        let peak = peak_mib(server.pid()).unwrap();
        println!(
            "  {kind}: an ordinary flag is at most {ordinary} ms late, one in another closed position {other_closed} ms, \
             and the crowd's last {crowd} ms; {peak:.0} MiB; every verdict is the library's"
        );
    }
}

/// The empty FEN is the initial position.
fn is_drawn_on_time(fen: &str) -> bool {
    parse_fen(engine::Ruleset::Standard, fen).is_ok_and(|position| position.is_unwinnable_for(!position.turn()))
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

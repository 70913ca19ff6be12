//! A change whose caller has given up must not land on top of one that began later.

use std::time::Duration;

use chess_rules::proto::*;
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::curl::path_of;
use crate::http1::Exchange;
use crate::support::calls::{Games, end_of};
use crate::support::clocks::{Act, timed, white_has};
use crate::support::feed::{labelled, labels};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    an_erased_name_stays_erased,
    a_relay_keeps_its_last_move_and_result,
    a_resume_is_not_overtaken_by_an_earlier_pause
);

const PATIENCE_OF_CALLER: Duration = Duration::from_millis(400);
/// How long the lock stays once the later calls have begun.
const REST_OF_LOCK: Duration = Duration::from_millis(500);
/// A write tries again after 200 ms at most, so by this time after the lock any that is left has landed.
const SETTLING_TIME: Duration = Duration::from_millis(700);

/// Makes `first` and then `later` while the store is locked, and waits until both have had their effect.
async fn while_locked(store: &Store, first: impl Future, later: impl Future) {
    let lock = store.lock_games().await;
    first.await;
    let unlocking = async {
        sleep(REST_OF_LOCK).await;
        drop(lock);
    };
    tokio::join!(later, unlocking);
    sleep(SETTLING_TIME).await;
}

async fn hang_up_on(call: impl Future) {
    assert!(timeout(PATIENCE_OF_CALLER, call).await.is_err(), "the lock did not hold it up");
}

async fn name_tal_and_give_up(server: &Server, id: &str, how: &str) {
    let request = SetLabelsRequest { game_id: id.into(), set: labels("White=Tal"), ..Default::default() };
    match how {
        "deadline" => {
            let mut request = tonic::Request::new(request);
            request.set_timeout(PATIENCE_OF_CALLER);
            server.games().stub().set_labels(request).await.unwrap_err();
        }
        "reset" => hang_up_on(server.games().stub().set_labels(request)).await,
        _ => {
            let body = json!({ "gameId": id, "set": { "White": "Tal" } }).to_string();
            let mut call =
                Exchange::post(&server.address, &path_of("SetLabels"), "application/json", body.as_bytes()).await;
            hang_up_on(call.read_some()).await;
        }
    }
}

async fn an_erased_name_stays_erased(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let games = servers[0].games();
    let mut cases = Vec::new();
    // The later call has something to change, or nothing. It goes to the same server, or to another.
    for before in ["White=Somebody", "White=Anonymous"] {
        for (how, later_server) in [("deadline", 0), ("deadline", 1), ("reset", 1), ("close", 0), ("close", 1)] {
            for is_over in [false, true] {
                let id = format!("g{}", cases.len());
                games.start(labelled(&id, before)).await.unwrap();
                if is_over {
                    games.end(end_of(&id, EndReason::Stop, Color::Unspecified)).await.unwrap();
                }
                cases.push((id, how, servers[later_server].games()));
            }
        }
    }
    let first = cases.iter().map(|(id, how, _)| name_tal_and_give_up(&servers[0], id, how));
    let erase =
        async |(id, _, games): &(String, &str, Games)| games.set_labels(id, "White=Anonymous", "").await.unwrap();
    let later = async { futures_util::future::join_all(cases.iter().map(erase)).await };
    while_locked(&store, futures_util::future::join_all(first), later).await;
    for (id, how, _) in &cases {
        assert_eq!(games.status(id).await.unwrap().game.unwrap().labels, labels("White=Anonymous"), "{id}, {how}");
    }
}

async fn a_relay_keeps_its_last_move_and_result(store: Store) {
    const OLDER: &str = "1. e4 e5 *";
    const NEWER: &str = "1. e4 e5 2. Nf3 1-0";
    let servers = [store.serve(&[]), store.serve(&[])];
    let [games, other] = servers.each_ref().map(Server::games);
    games.relay("behind", "1. e4 *", "").await.unwrap();
    games.relay("level", NEWER, "").await.unwrap();
    let first = async {
        tokio::join!(hang_up_on(games.relay("behind", OLDER, "")), hang_up_on(games.relay("level", OLDER, "")))
    };
    let later = async { tokio::try_join!(other.relay("behind", NEWER, ""), other.relay("level", NEWER, "")).unwrap() };
    while_locked(&store, first, later).await;
    for id in ["behind", "level"] {
        let game = games.status(id).await.unwrap().game.unwrap();
        assert_eq!((game.ply, game.outcome.map(|outcome| outcome.result())), (3, Some(GameResult::WhiteWins)), "{id}");
    }
}

async fn a_resume_is_not_overtaken_by_an_earlier_pause(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let [games, other] = servers.each_ref().map(Server::games);
    games.start(timed("g", white_has(600_000))).await.unwrap();
    let later = async { other.act("g", 1, Act::Resume).await.unwrap().0 };
    let mut told = None;
    while_locked(&store, hang_up_on(games.act("g", 1, Act::Pause)), async { told = Some(later.await) }).await;
    // The pause may have come first, and the resume was then replayed for its old revision. But what it was told stands.
    let now = games.status("g").await.unwrap().game.unwrap();
    assert_eq!(now.clock.unwrap().paused, told.unwrap().clock.unwrap().paused);
}

//! Callers race through two servers on one store.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use chess_rules::proto::*;
use rand::RngExt;
use rand::seq::IndexedRandom;
use tokio::task::JoinSet;
use tonic::Code;

use crate::size;
use crate::support::calls::{Games, Reply, assert_fault, move_in, new_game, retrying, validation, words};
use crate::support::eventually;
use crate::support::positions::seeded;
use crate::support::store::Store;

crate::on_both_stores!(
    each_race_has_one_winner,
    unchecked_moves_are_judged_in_turn,
    delete_and_start_never_splice_two_games,
    servers_that_start_at_once_share_one_format,
);

/// With `lost_after`, first makes a call whose reply never arrives: it is cut off then, or thrown away.
async fn play_retrying(games: &Games, request: MoveRequest, lost_after: Option<Duration>) -> Reply<MoveResponse> {
    if let Some(patience) = lost_after {
        let _ = tokio::time::timeout(patience, games.play(request.clone())).await;
    }
    retrying(|| games.play(request.clone())).await
}

/// Plays games by races until `left` runs out. The model of each game is the list of its winners.
async fn race(servers: [Games; 2], seed: u64, left: Arc<AtomicUsize>) {
    let mut rng = seeded(seed);
    for id in (0..).map(|number| format!("{seed}-{number}")).take_while(|_| left.load(Relaxed) > 0) {
        let mut game = retrying(|| servers[0].start(new_game(&id))).await.unwrap().game.unwrap();
        let mut model = Vec::new();
        while game.legal_moves.len() > 1 && left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            let rivals: [String; 2] = game.legal_moves.sample_array(&mut rng).unwrap();
            let mut attempt = |side: usize| {
                let lost_after = rng.random_bool(0.2).then(|| Duration::from_millis(rng.random_range(0..10)));
                play_retrying(&servers[side], move_in(&id, &rivals[side], game.revision), lost_after)
            };
            let first = attempt(0);
            let second = attempt(1);
            let (winner, loser) = match tokio::join!(first, second) {
                (Ok(winner), loser) | (loser, Ok(winner)) => (winner, loser),
                neither => panic!("{neither:?}"),
            };
            assert_fault(loser, Code::Aborted, "REVISION_MISMATCH");
            model.push(winner.played.unwrap().uci);
            game = winner.game.unwrap();
        }
        assert_eq!(servers[1].moves(&id).await, model);
    }
}

fn races(servers: [Games; 2], left: &Arc<AtomicUsize>) -> JoinSet<()> {
    (0..8).map(|seed| race(servers.clone(), seed, left.clone())).collect()
}

async fn each_race_has_one_winner(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    races(servers.each_ref().map(|server| server.games()), &Arc::new(size(500, 10_000).into())).join_all().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn races_go_on_through_a_database_crash_and_rules_never_notice() {
    let cluster = crate::support::postgres::Cluster::create();
    // Were this left in force, the crash would lose acknowledged moves.
    cluster.configure("synchronous_commit = off\nwal_writer_delay = 10s");
    cluster.resume();
    let servers = [(); 2].map(|()| crate::support::server::Server::start(&["--store", &cluster.url()]));
    let total = size(1000, 10_000);
    let mut rules = servers[0].rules();
    let left = Arc::new(AtomicUsize::new(total));
    let racing = races(servers.each_ref().map(|server| server.games()), &left);
    let watched = left.clone();
    let asking = tokio::spawn(async move {
        while watched.load(Relaxed) > 0 {
            assert!(rules.validate_move(validation("", "e4")).await.unwrap().into_inner().legal);
        }
    });
    eventually(async || left.load(Relaxed) < total / 2).await;
    tokio::task::block_in_place(|| cluster.crash());
    assert!(left.load(Relaxed) > 0, "the races ended before the crash");
    tokio::task::block_in_place(|| cluster.resume());
    racing.join_all().await;
    asking.await.unwrap();
}

async fn unchecked_moves_are_judged_in_turn(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let games = servers.each_ref().map(|server| server.games());
    for id in (0..20).map(|number| number.to_string()) {
        games[0].start(new_game(&id)).await.unwrap();
        let replies =
            futures_util::future::join_all((0..8).map(|caller| games[caller % 2].play(move_in(&id, "e2e4", 0)))).await;
        let (played, refused): (Vec<_>, Vec<_>) = replies.into_iter().partition(Result::is_ok);
        assert_eq!(played.len(), 1);
        refused.into_iter().for_each(|reply| assert_fault(reply, Code::FailedPrecondition, "EMPTY_SOURCE"));
    }
}

/// Every game of this id has its own opening, so a move or a revision of another shows.
async fn delete_and_start_never_splice_two_games(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let churn = |games: Games, opening: &'static str| async move {
        let start = StartRequest {
            history: words(opening),
            labels: [("opening".into(), opening.into())].into(),
            ..new_game("g")
        };
        let mut checked = 0;
        for _ in 0..size(100, 2000) {
            let _ = games.start(start.clone()).await;
            let _ = games.play(move_in("g", "Nf6", 1)).await;
            let mut seen = Vec::new();
            if let Ok(mut watch) = games.watch("g", 0, true).await {
                while let Ok(Some(WatchResponse { game: Some(game), .. })) = watch.message().await {
                    seen.push(game);
                }
            }
            for game in &seen {
                let pawn_square = &game.labels["opening"];
                assert!(
                    game.board.as_ref().unwrap().pieces.iter().any(|piece| piece.square == *pawn_square),
                    "{game:?}"
                );
                assert_eq!((game.create_time, game.ply), (seen[0].create_time, game.revision));
                checked += 1;
            }
            let _ = games.delete("g").await;
        }
        checked
    };
    let callers: JoinSet<_> = (0..)
        .zip(["a4", "b4", "c4", "d4"])
        .map(|(caller, opening)| churn(servers[caller % 2].games(), opening))
        .collect();
    assert!(callers.join_all().await.into_iter().sum::<usize>() > 20);
}

async fn servers_that_start_at_once_share_one_format(store: Store) {
    let servers = std::thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| store.serve(&[]))).map(|starting| starting.join().unwrap())
    });
    for server in &servers {
        server.games().start(new_game("")).await.unwrap();
    }
    assert_eq!(servers[0].games().list_all(ListGamesRequest::default()).await.len(), 6);
}

/// Moves of many games are committed together, and one game that is held or deleted must not fail the rest.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_game_that_is_being_deleted_fails_only_its_own_move() {
    let cluster = crate::support::postgres::Cluster::start();
    let server = crate::support::server::Server::start(&["--store", &cluster.url()]);
    let games = server.games();
    let ids = (0..40).map(|number| number.to_string()).collect::<Vec<_>>();
    futures_util::future::try_join_all(ids.iter().map(|id| games.start(new_game(id)))).await.unwrap();
    let deleter = crate::support::postgres::outsider(&cluster.url()).await;
    deleter.batch_execute("BEGIN; DELETE FROM chess_games WHERE id = '20'").await.unwrap();
    let finish_deleting = async {
        eventually(async || cluster.sql("SELECT count(*) FROM chess_revisions WHERE revision = 2") == "39").await;
        deleter.batch_execute("COMMIT").await.unwrap();
    };
    let moves = futures_util::future::join_all(ids.iter().map(|id| games.play(move_in(id, "e4", 1))));
    let (mut replies, ()) = tokio::join!(moves, finish_deleting);
    assert_fault(replies.remove(20), Code::NotFound, "GAME_NOT_FOUND");
    assert!(replies.iter().all(Result::is_ok), "{replies:?}");
}

//! Packing, against every call that touches a finished game.

use std::cell::Cell;

use chess_rules::proto::*;
use futures_util::future::join_all;
use tonic::Code;

use super::{Packer, until_all_are_packed};
use crate::size;
use crate::support::calls::{Games, assert_fault, move_in, new_game, next_of, rest_of};
use crate::support::clocks::Act;
use crate::support::eventually;
use crate::support::feed::{from_start, labels, outlines};
use crate::support::store::Store;

crate::on_both_stores!(
    a_packed_game_is_relayed_relabelled_and_deleted,
    calls_race_two_packers,
    a_server_does_not_play_on_in_a_game_that_another_has_packed
);

const MATE: &str = "e4 e5 Bc4 Nc6 Qh5 Nf6 Qxf7#";

async fn a_packed_game_is_relayed_relabelled_and_deleted(store: Store) {
    let packer = Packer::start(&store, &[]);
    let games = packer.server.games();
    let won_by = async |result: GameResult| {
        games.list_all(ListGamesRequest { result: result.into(), ..Default::default() }).await
    };
    for (pgn, result) in [
        ("1. e4 1-0", Some(GameResult::WhiteWins)),
        ("1. e4 e5 0-1", Some(GameResult::BlackWins)),
        ("1. d4 *", None),
        ("[White \"Tal\"] 1. d4 d5 1-0", Some(GameResult::WhiteWins)),
    ] {
        assert!(games.relay("relayed", pgn, "").await.unwrap().changed);
        for listed in [GameResult::WhiteWins, GameResult::BlackWins] {
            assert_eq!(won_by(listed).await.len(), usize::from(result == Some(listed)), "{pgn}");
        }
        until_all_are_packed(&store).await;
        assert!(!games.relay("relayed", pgn, "").await.unwrap().changed);
    }
    let last_moves = games.timeline("relayed").await.into_iter().map(|game| game.last_move.unwrap().san);
    assert_eq!(last_moves.collect::<Vec<_>>(), ["e4", "e5", "d4", "d5"]);
    assert_eq!(games.moves("relayed").await, ["d2d4", "d7d5"]);
    let events = outlines(&games.events(from_start()).await.unwrap());
    assert_eq!(events, ["ENDED relayed 1", "ENDED relayed 2", "CHANGED relayed 3", "ENDED relayed 4"]);

    games.start(StartRequest { pgn: "[White \"Tal\"] 1. e4 1-0".into(), ..new_game("import") }).await.unwrap();
    games.set_labels("import", "White=Anonymous", "").await.unwrap();
    for (name, expected) in [("White=Tal", "relayed"), ("White=Anonymous", "import")] {
        assert_eq!(games.list_all(ListGamesRequest { labels: labels(name), ..Default::default() }).await, [expected]);
        games.delete(expected).await.unwrap();
        assert_fault(games.status(expected).await, Code::NotFound, "GAME_NOT_FOUND");
    }
    assert_eq!(store.integer("SELECT (SELECT count(*) FROM chess_segments) + (SELECT count(*) FROM chess_labels)"), 0);
}

fn is_packed(store: &Store, id: &str) -> bool {
    store.integer(&format!("SELECT count(packed_result) FROM chess_games WHERE id = '{id}'")) == 1
}

/// Relays new versions until `is_racing` no longer holds, so that some come between a packer's read and its commit.
async fn relay_again_and_again(store: &Store, games: &Games, id: &str, is_racing: impl Fn() -> bool) {
    let mut plies = Vec::new();
    let mut relay = async || {
        let (pgn, ply) = [("1. e4 1-0", 1), ("1. e4 e5 0-1", 2), ("1. d4 d5 2. c4 1-0", 3)][plies.len() % 3];
        plies.push(ply);
        assert_eq!(games.relay(id, pgn, "").await.unwrap().game.unwrap().revision as usize, plies.len());
    };
    eventually(async || {
        relay().await;
        !is_racing()
    })
    .await;
    eventually(async || is_packed(store, id)).await;
    relay().await;
    assert_eq!(games.timeline(id).await.iter().map(|game| game.ply).collect::<Vec<_>>(), plies);
}

/// Keeps relabelling and reading a game until it is packed, with a watch open. Another is deleted as often.
async fn relabel_watch_and_delete(store: &Store, games: &Games, id: &str) {
    let doomed = format!("{id}-doomed");
    games.play_out(new_game(&doomed), MATE).await;
    games.play_out(new_game(id), MATE).await;
    let mut watch = games.watch(id, 0, false).await.unwrap();
    assert_eq!(next_of(&mut watch).await.unwrap().unwrap().revision, 1);
    let mut count = 0;
    eventually(async || {
        let was_packed = is_packed(store, id);
        count += 1;
        let label = format!("count={count}");
        assert_eq!(games.set_labels(id, &label, "").await.unwrap().game.unwrap().labels, labels(&label));
        assert_eq!(games.timeline(id).await.len(), 8);
        assert_eq!(games.moves(id).await.len(), 7);
        games.delete(&doomed).await.unwrap();
        assert_eq!(games.play_out(new_game(&doomed), MATE).await.revision, 8);
        was_packed
    })
    .await;
    let revisions: Vec<_> = rest_of(watch).await.unwrap().iter().map(|game| game.revision).collect();
    assert_eq!(revisions, [2, 3, 4, 5, 6, 7, 8]);
}

async fn calls_race_two_packers(store: Store) {
    let packers = [Packer::start(&store, &[]), Packer::start(&store, &[])];
    let servers = packers.each_ref().map(|packer| packer.server.games());
    let race = async |(round, caller): (usize, usize)| {
        let games = &servers[caller % 2];
        let relayed = format!("relayed-{round}-{caller}");
        let is_racing = Cell::new(true);
        let others = async {
            relabel_watch_and_delete(&store, games, &format!("played-{round}-{caller}")).await;
            is_racing.set(false);
        };
        tokio::join!(relay_again_and_again(&store, games, &relayed, || is_racing.get()), others);
    };
    for round in 0..size(2, 100) {
        join_all((0..4).map(|caller| race((round, caller)))).await;
    }
    until_all_are_packed(&store).await;
    assert_eq!(store.integer("SELECT count(*) FROM chess_segments WHERE game NOT IN (SELECT key FROM chess_games)"), 0);
    for packer in &packers {
        assert!(packer.server.log().iter().all(|line| line["level"] == "INFO"), "{}", packer.server.log_text());
    }
}

async fn a_server_does_not_play_on_in_a_game_that_another_has_packed(store: Store) {
    let server = store.serve(&[]);
    server.games().play_out(new_game("g"), "f3 e5 g4").await;
    let packer = Packer::start(&store, &[]);
    packer.server.games().play(move_in("g", "Qh4#", 0)).await.unwrap();
    until_all_are_packed(&store).await;
    assert_fault(server.games().play(move_in("g", "a6", 0)).await, Code::FailedPrecondition, "GAME_OVER");
    assert_eq!(server.games().moves("g").await.last().unwrap(), "d8h4");
}

/// Holds a packer's statement after it has taken its snapshot and before it locks a game, until `gate` has a row.
const HOLD_PACKING: &str = "CREATE TABLE gate ();
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NOT EXISTS (SELECT FROM gate) LOOP
            BEGIN PERFORM pg_sleep(0.1); EXCEPTION WHEN query_canceled THEN NULL; END;
        END LOOP;
        RETURN NULL;
    END $$;
    CREATE TRIGGER hold BEFORE UPDATE OF packed_revision ON chess_games EXECUTE FUNCTION hold()";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn an_overruling_that_overtakes_a_packer_is_packed_too() {
    let store = Store::postgres();
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("g"), "f3 e5 g4 Qh4#").await;
    store.execute(HOLD_PACKING);
    let _packer = Packer::start(&store, &[]);
    let held = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually(async || store.integer(held) == 1).await;

    let (overruled, _) = games.act("g", 5, Act::Overrule(GameResult::Draw)).await.unwrap();
    store.execute("INSERT INTO gate DEFAULT VALUES");

    until_all_are_packed(&store).await;
    assert_eq!(store.integer("SELECT packed_revision FROM chess_games"), 6);
    assert_eq!(games.status("g").await.unwrap().game.unwrap(), overruled);
    let drawn = ListGamesRequest { result: GameResult::Draw.into(), ..Default::default() };
    assert_eq!(games.list_all(drawn).await, ["g"]);
}

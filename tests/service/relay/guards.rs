//! What the server lets a relay change, and what it does not count as a change.

use chess_rules::proto::*;
use tonic::Code;

use crate::archive::until_all_are_packed;
use crate::support::calls::assert_fault;
use crate::support::feed::{from_start, labels, outlines};
use crate::support::store::Store;

crate::on_both_stores!(
    a_game_is_not_turned_into_that_of_other_players,
    the_beginning_may_change_until_there_has_been_a_move,
    volatile_tags_wait_for_a_real_change_and_pass_no_filter
);

fn between(white: &str, black: &str, movetext: &str) -> String {
    format!("[White \"{white}\"]\n[Black \"{black}\"]\n\n{movetext}")
}

async fn a_game_is_not_turned_into_that_of_other_players(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let cases = [
        ("1. e4 e5 1-0", between("Cleo", "Dora", "1. d4 *"), false),
        ("1. e4 e5 *", between("Cleo", "Dora", "1. e4 *"), false),
        ("1. e4 e5 *", between("Cleo", "Dora", "*"), false),
        ("1-0", between("Cleo", "Dora", "1. e4 *"), false),
        ("1-0", between("Cleo", "Dora", "1-0"), false),
        ("*", between("Cleo", "Dora", "1. d4 *"), true),
        ("1. e4 {[%clk 1:00:00]} e5 *", between("Cleo", "Dora", "1. e4 e5 2. Nf3 *"), true),
        ("1. e4 e5 1-0", between("Cleo", "Dora", "1. e4 e5 1-0"), true),
        ("1. e4 e5 *", between("Ann", "Dora", "1. d4 *"), true),
        ("1. e4 e5 *", between("Bea", "Ann", "1. d4 *"), true),
        ("1. e4 e5 *", between("ANN", "BEA", "1. d4 *"), true),
        ("1. e4 e5 *", between("?", "Dora", "1. d4 *"), true),
        ("1. e4 e5 *", "1. d4 *".to_owned(), true),
    ];
    for (number, (stored, version, is_taken)) in cases.into_iter().enumerate() {
        let id = number.to_string();
        let before = games.relay(&id, &between("Ann", "Bea", stored), "").await.unwrap().game.unwrap();
        let relayed = games.relay(&id, &version, "").await;
        if is_taken {
            assert!(relayed.expect(&version).changed);
        } else {
            assert_fault(relayed, Code::AlreadyExists, "GAME_EXISTS");
            assert_eq!(games.status(&id).await.unwrap().game.unwrap(), before);
        }
    }
}

async fn the_beginning_may_change_until_there_has_been_a_move(store: Store) {
    const FEN: &str = "bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w KQkq - 0 1";
    let server = store.serve(&["--pack-after", "0s"]);
    let games = server.games();
    let drawn = format!("[Variant \"Chess960\"] [FEN \"{FEN}\"]");
    for tags in ["", "[Variant \"Crazyhouse\"]", "[Variant \"Horde\"]"] {
        assert!(games.relay("g", &format!("[White \"Ann\"] {tags} *"), "").await.unwrap().changed);
    }
    games.relay("g", &format!("[White \"Ann\"] {drawn} 1. g3 1-0"), "").await.unwrap();
    let exported = games.export("g").await.unwrap();
    assert!(exported.contains("bbqnnrkr") && exported.contains("1. g3"), "{exported}");
    let timeline = games.timeline("g").await;
    assert_eq!(timeline.len(), 4);
    assert!(
        timeline.iter().all(|game| game.ruleset() == Ruleset::Chess960 && game.initial_fen.starts_with("bbqnnrkr"))
    );
    assert_eq!(timeline[1].board.as_ref().unwrap().fen, timeline[1].initial_fen);
    until_all_are_packed(&store).await;
    assert_eq!(games.timeline("g").await, timeline);
    assert_eq!(
        games.list_all(ListGamesRequest { ruleset: Ruleset::Chess960.into(), ..Default::default() }).await,
        ["g"]
    );

    // A move counts even when it has been taken back.
    games.relay("g", &format!("[White \"Ann\"] {drawn} *"), "").await.unwrap();
    assert_fault(games.relay("g", "[White \"Ann\"] *", "").await, Code::AlreadyExists, "GAME_EXISTS");
}

async fn volatile_tags_wait_for_a_real_change_and_pass_no_filter(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let version = |tick: u32, white: &str, movetext: &str| {
        let tags = ["WhiteClock", "BlackClock", "ReferenceTime", "CurrentPosition", "PlyCount"];
        let tags: String = tags.iter().map(|name| format!("[{name} \"{tick}\"]\n")).collect();
        tags + &between(white, "Bea", movetext)
    };
    games.relay("g", &version(1, "Ann", "1. e4 *"), "").await.unwrap();
    for idle in [version(2, "Ann", "1. e4 *"), between("Ann", "Bea", "1. e4 *")] {
        let reply = games.relay("g", &idle, "").await.unwrap();
        assert_eq!((reply.changed, reply.game.unwrap().labels["WhiteClock"].as_str()), (false, "1"));
    }
    let moved = games.relay("g", &version(3, "Ann", "1. e4 e5 *"), "").await.unwrap().game.unwrap();
    assert_eq!((moved.revision, moved.labels["WhiteClock"].as_str()), (2, "3"));
    games.relay("g", &version(4, "Anne", "1. e4 e5 *"), "").await.unwrap();
    let of_another = WatchGamesRequest { labels: labels("White=Cleo"), ..from_start() };
    assert_eq!(outlines(&games.events(of_another).await.unwrap()), ["CHANGED g 3"]);
}

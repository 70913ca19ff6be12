//! What an import keeps beside its moves: its clocks, and tags that cannot be labels.

use chess_rules::proto::*;
use tonic::Code;

use crate::access::{file_of, path};
use crate::client::run_at;
use crate::importing::import;
use crate::support::calls::{Games, assert_fault};
use crate::support::clocks::{Act, control, millis, ms, stage};
use crate::support::feed::{labelled, labels};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    clocks_are_kept_and_exported_again,
    tags_that_cannot_be_labels_are_kept_for_export,
    an_earlier_releases_import_replays_and_gains_no_clocks
);

async fn clocks(games: &Games, id: &str) -> Vec<Option<i64>> {
    games.status(id).await.unwrap().moves.iter().map(|played| played.clock.map(|_| millis(played.clock))).collect()
}

async fn clocks_are_kept_and_exported_again(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "1. e4 {[%clk 0:02:59.9]} (1. d4 {[%clk 0:00:01]}) e5 2. Nf3 {[%eval 0.2] [%clk 0:02:58]} Nc6 {[%clk 0:00:00]} *";
    let game = games.play_out(import("g", pgn), "").await;
    assert_eq!(game.last_move.as_ref().unwrap().clock, ms(0));
    assert_eq!(clocks(&games, "g").await, [Some(179_900), None, Some(178_000), Some(0)]);
    let exported = games.export("g").await.unwrap();
    assert!(exported.contains("1. e4 { [%clk 0:02:59.9] } ( 1. d4 { [%clk 0:00:01] } )"), "{exported}");
    assert!(games.start(import("g", pgn)).await.unwrap().replayed);
    assert_fault(games.start(import("g", &pgn.replace(":58", ":57"))).await, Code::AlreadyExists, "GAME_EXISTS");

    let played_on = games.acts(&game, &[Act::Move("Bb5")]).await;
    assert_eq!(played_on.last_move.as_ref().unwrap().clock, None);
    let undone = games.acts(&played_on, &[Act::TakeBack(2)]).await;
    assert_eq!(undone.last_move.as_ref().unwrap().clock, ms(178_000));
    games.acts(&undone, &[Act::Move("Nf6")]).await;
    assert_eq!(clocks(&games, "g").await, [Some(179_900), None, Some(178_000), None]);

    let time_control = Some(control(&[stage(3_600_999)]));
    games.play_out(StartRequest { time_control, ..import("timed", "1. e4 {[%clk 0:02:59.9]} *") }, "e5").await;
    let exported = games.export("timed").await.unwrap();
    let (imported, played) = exported.split_once("1... e5").unwrap();
    assert!(imported.contains("0:02:59.9") && played.contains("%clk") && !played.contains('.'), "{exported}");

    let beyond_any_clock = games.play_out(import("", "1. e4 {[%clk 4000000000:00:00]} *"), "").await;
    assert_eq!(beyond_any_clock.last_move.unwrap().clock, ms(3650 * 86_400_000));
}

async fn tags_that_cannot_be_labels_are_kept_for_export(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let long = format!("[Event \"secret \\\"100%\\\" {}\"]\n", "é".repeat(200));
    let long_name = "N".repeat(65);
    let odd = format!("[C++ \"signs\"]\n[{long_name} \"long name\"]\n");
    let many: String = (10..50).rev().map(|number| format!("[Tag{number} \"{number}\"]\n")).collect();
    let pgn = format!("{long}{odd}[White \"  Home \"]\n{many}[Result \"1/2-0\"]\n\n1. e4 *");
    let request = StartRequest { pgn: pgn.clone(), ..labelled("g", "owner=x Tag10=ours") };
    let game = games.start(request.clone()).await.unwrap().game.unwrap();
    let tags_in_order = (21..50).map(|number| format!("Tag{number}"));
    let keys: Vec<_> =
        ["Tag10".to_owned()].into_iter().chain(tags_in_order).chain(["White".into(), "owner".into()]).collect();
    assert_eq!((game.labels.keys().cloned().collect::<Vec<_>>(), &*game.labels["White"]), (keys, "Home"));
    let exported = games.export("g").await.unwrap();
    for line in pgn.replace("  Home ", "Home").replace("\"10\"", "\"ours\"").lines() {
        assert!(exported.contains(line), "{line} is not in {exported}");
    }
    assert!(games.start(request.clone()).await.unwrap().replayed);
    let other = StartRequest { pgn: pgn.replace("signs", "other"), ..request.clone() };
    assert_fault(games.start(other).await, Code::AlreadyExists, "GAME_EXISTS");

    assert!(games.set_labels("g", "", &format!("C++ {long_name} Tag11 Tag49")).await.unwrap().changed);
    assert!(games.set_labels("g", "Event=Open", "").await.unwrap().changed);
    assert!(!games.set_labels("g", "", "C++").await.unwrap().changed);
    let exported = games.export("g").await.unwrap();
    assert!(exported.contains("[Event \"Open\"]") && exported.contains("[Tag12 \"12\"]"), "{exported}");
    let stored = store.texts("SELECT labels || setup || kept_tags_json FROM chess_games").concat();
    for gone in ["secret", "signs", "long name", "Tag11"] {
        assert!(!exported.contains(gone) && !stored.contains(gone), "{gone}");
    }
    assert!(games.start(request).await.unwrap().replayed);

    // An active game's tags change together with a revision.
    games.start(import("active", &format!("{}{long}{odd}*", long.replace("Event", "note")))).await.unwrap();
    assert_eq!(games.set_labels("active", "note=short", "Event").await.unwrap().game.unwrap().revision, 2);
    let exported = games.export("active").await.unwrap();
    assert!(!exported.contains("secret") && exported.contains("signs") && exported.contains("short"), "{exported}");
}

async fn an_earlier_releases_import_replays_and_gains_no_clocks(store: Store) {
    store.restore(2);
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "[Termination \"a b\"] [odd \" c \"] 1. e4 {[%clk 0:03:00]} 1-0";
    assert!(games.start(import("imported", pgn)).await.unwrap().replayed);
    assert_eq!(clocks(&games, "imported").await, [None]);
    for (old, new) in [("e4", "d4"), (" c ", "d"), ("a b", "a"), ("1-0", "0-1")] {
        let other = games.start(import("imported", &pgn.replace(old, new))).await;
        assert_fault(other, Code::AlreadyExists, "GAME_EXISTS");
    }
}

#[tokio::test]
async fn every_way_of_storing_a_game_gives_it_the_same_result() {
    use GameResult::{BlackWins, Draw, NoResult, WhiteWins};
    let server = Server::start(&[]);
    let games = server.games();
    for (place, (tags, movetext, result, kept, warning)) in [
        ("[Result \"+:-\"]", "*", Some(WhiteWins), Some("+:-"), ""),
        ("[Result \"--+\"]", "--+", Some(BlackWins), Some("--+"), ""),
        ("[Result \"-:-\"]", "-:-", Some(NoResult), Some("-:-"), ""),
        ("", "-:-", Some(NoResult), None, ""),
        ("[Result \"WHITEWIN\"]", "1. e4 WHITEWIN", Some(WhiteWins), None, ""),
        ("[Result \"DRAW\"]", "1. e4 *", Some(Draw), None, ""),
        ("[Result \"1-0\"]", "1. e4 *", Some(WhiteWins), None, "disagrees with the Result tag"),
        ("[Result \"1-0\"][PlyCount \"61\"]", "1. e4 e5", None, Some("1-0"), "breaks off"),
    ]
    .into_iter()
    .enumerate()
    {
        let pgn = format!("[White \"{place}\"]{tags}\n\n{movetext}\n");
        let started = games.start(import("", &pgn)).await.unwrap();
        assert_eq!(started.warnings.len(), usize::from(!warning.is_empty()), "{pgn}");
        games.relay(&format!("call-{place}"), &pgn, "").await.unwrap();
        let file = file_of(&pgn);
        for command in ["import".to_owned(), format!("relay --prefix file-{place}")] {
            let ran = run_at(&server, &format!("{command} {}", path(&file)));
            assert!(ran.status == 0 && ran.err.contains(warning), "{pgn}{}{}", ran.out, ran.err);
        }
        let of_this_text = ListGamesRequest { labels: labels(&format!("White={place}")), ..Default::default() };
        let stored = games.list(of_this_text).await.unwrap().games;
        let ending = |game: &Game| (game.outcome.map(|over| over.result()), game.labels.get("ResultText").cloned());
        assert_eq!(stored.iter().map(ending).collect::<Vec<_>>(), vec![(result, kept.map(str::to_owned)); 4], "{pgn}");
    }
}

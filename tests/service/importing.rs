//! Games from PGN, and finding them again.

use chess_rules::proto::*;
use tonic::Code;

use crate::access::{file_of, path};
use crate::client::run;
use crate::support::calls::{assert_fault, end_of, move_in, new_game};
use crate::support::clocks::{change, timed, white_has};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    an_import_keeps_its_tags_and_result,
    lists_find_any_label_and_a_span_of_endings,
    idle_untimed_games_are_abandoned
);

pub fn import(id: &str, pgn: &str) -> StartRequest {
    StartRequest { pgn: pgn.to_owned(), ..new_game(id) }
}

async fn an_import_keeps_its_tags_and_result(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "[White \"A \\\"B\\\"\"]\n[Event \"theirs\"]\n[board \"2\"]\n[Termination \"Time forfeit, 100%\"]\n[Result \"0-1\"]\n\n\
               1. e4 {best} (1. d4) e5 0-1";
    let request = StartRequest {
        labels: [("Event".into(), "ours".into()), ("owner".into(), "x".into())].into(),
        ..import("g", pgn)
    };
    let game = games.start(request.clone()).await.unwrap().game.unwrap();
    assert_eq!((game.revision, game.ply, game.outcome.unwrap().ending()), (1, 2, Ending::Recorded));
    assert_eq!(game.labels.keys().collect::<Vec<_>>(), ["Event", "White", "board", "owner"]);
    let expected = "[Event \"ours\"]\n[Site \"?\"]\n[Date \"????.??.??\"]\n[Round \"?\"]\n[White \"A \\\"B\\\"\"]\n[Black \"?\"]\n\
                    [Result \"0-1\"]\n[Termination \"Time forfeit, 100%\"]\n[board \"2\"]\n\n1. e4 { best } ( 1. d4 ) 1... e5 0-1\n\n";
    assert_eq!(games.export("g").await.unwrap(), expected);
    assert!(games.start(request.clone()).await.unwrap().replayed);
    assert_fault(
        games.start(StartRequest { pgn: pgn.replace("0-1", "1-0"), ..request }).await,
        Code::AlreadyExists,
        "GAME_EXISTS",
    );

    for (pgn, outcome) in [
        ("1. f3 e5 2. g4 Qh4# 0-1", Some((GameResult::BlackWins, Ending::Checkmate))),
        ("1. f3 e5 2. g4 Qh4# *", Some((GameResult::BlackWins, Ending::Checkmate))),
        ("1. f3 e5 2. g4 Qh4# 1-0", Some((GameResult::WhiteWins, Ending::Recorded))),
        ("[Result \"1/2-1/2\"]\n1. e4", Some((GameResult::Draw, Ending::Recorded))),
        ("1. e4 *", None),
    ] {
        let game = games.start(import("", pgn)).await.unwrap().game.unwrap();
        assert_eq!(game.outcome.map(|outcome| (outcome.result(), outcome.ending())), outcome, "{pgn}");
    }
    let adjourned =
        StartRequest { pgn: "[Termination \"adjourned\"]\n1. e4 *".into(), ..timed("resumed", white_has(60_000)) };
    games.start(adjourned.clone()).await.unwrap();
    games.play(move_in("resumed", "e5", 1)).await.unwrap();
    games.end(end_of("resumed", EndReason::Agreement, Color::Unspecified)).await.unwrap();
    let pgn = games.export("resumed").await.unwrap();
    assert!(pgn.contains("[Termination \"normal\"]") && pgn.contains("1. e4 e5 { [%clk"), "{pgn}");
    assert!(games.start(adjourned).await.unwrap().replayed);
}

#[tokio::test]
async fn an_unusual_result_is_kept_and_an_unreadable_one_is_warned_of() {
    let server = Server::start(&[]);
    for (id, tag, ending, exported) in [
        ("half", "1/2-0", Some(Ending::Recorded), "[Result \"1/2-0\"]\n\n1. e4 *"),
        ("none", "0-0", Some(Ending::Recorded), "[Result \"0-0\"]\n\n1. e4 *"),
        ("words", "White wins", None, "[Result \"*\"]\n[ResultText \"White wins\"]\n"),
    ] {
        let pgn = format!("[Result \"{tag}\"]\n1. e4");
        let started = server.games().start(import(id, &pgn)).await.unwrap();
        assert_eq!(started.game.unwrap().outcome.map(|outcome| outcome.ending()), ending, "{tag}");
        assert_eq!(started.warnings.iter().any(|warning| warning.contains(tag)), ending.is_none(), "{tag}");
        assert!(server.games().export(id).await.unwrap().contains(exported), "{tag}");
        assert!(run(&["--local", "pgn", "--clean", "-"], &pgn).out.contains(exported), "{tag}");
        let imported = run(&["--server", &server.address, "import", "-"], &pgn);
        assert_eq!(imported.err.contains("<stdin>:1:1: warning: the Result tag"), ending.is_none(), "{}", imported.err);
    }
}

#[tokio::test]
async fn each_side_gets_its_own_time_control_tag_under_odds() {
    let server = Server::start(&[]);
    run(&["--server", &server.address, "start", "odds", "--clock", "5+3", "--black-clock", "1+0"], "");
    let pgn = server.games().export("odds").await.unwrap();
    for tag in ["[TimeControl \"?\"]", "[WhiteTimeControl \"300+3\"]", "[BlackTimeControl \"60\"]"] {
        assert!(pgn.contains(tag), "{pgn}");
    }
    // Played on with another clock, the game no longer has those odds.
    let even = TimeControl { per_move: crate::support::clocks::ms(60_000), ..Default::default() };
    server.games().start(StartRequest { pgn, ..timed("even", even) }).await.unwrap();
    assert_eq!(server.games().export("even").await.unwrap().matches("TimeControl").count(), 1);
}

#[tokio::test]
async fn a_pgn_that_cannot_be_stored_says_where_and_why() {
    let server = Server::start(&[]);
    for (request, reason, said) in [
        (import("", "1. e4 e5\n2. Ke3 *"), "INVALID_HISTORY", "line 2, column 4"),
        (import("", "1. e4 *\n\n  1. d4 *"), "INVALID_HISTORY", "line 3, column 3: a second game"),
        (import("", " \n"), "INVALID_HISTORY", "no game"),
        (StartRequest { fen: "8/8".into(), ..import("", "*") }, "INVALID_FIELD", "in place of"),
        (StartRequest { pgn: "1. e4 1-0".into(), ..timed("", white_has(1000)) }, "INVALID_FIELD", "time_control"),
    ] {
        let refused = server.games().start(request).await;
        assert!(refused.as_ref().unwrap_err().message().contains(said), "{refused:?}");
        assert_fault(refused, Code::InvalidArgument, reason);
    }
}

async fn lists_find_any_label_and_a_span_of_endings(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let mut ended = Vec::new();
    for (id, white, black) in [("1", "a", "b"), ("2", "b", "c"), ("3", "c", "a"), ("4", "a", "a"), ("5", "a", "c")] {
        let labels = [("White".into(), white.into()), ("Black".into(), black.into())].into();
        games.start(StartRequest { labels, ..new_game(id) }).await.unwrap();
    }
    for id in ["3", "1", "4", "2"] {
        ended.push(games.end(end_of(id, EndReason::Stop, Color::Unspecified)).await.unwrap().game.unwrap().update_time);
    }
    let any_labels = ["White", "Black"].map(|key| Label { key: key.into(), value: "a".into() }).to_vec();
    let of_a = ListGamesRequest { any_labels, page_size: 1, ..Default::default() };
    assert_eq!(games.list_all(of_a.clone()).await, ["5", "4", "3", "1"]);
    let span = ListGamesRequest { ended_after: ended[1], ended_before: ended[3], ..of_a.clone() };
    assert_eq!(games.list_all(span.clone()).await, ["4", "1"]);
    assert_eq!(games.list_all(ListGamesRequest { ended_after: ended[2], ..Default::default() }).await, ["4", "2"]);
    assert!(games.list_all(ListGamesRequest { state: GameState::Active.into(), ..span.clone() }).await.is_empty());

    // So many games in the span that they are not read whole.
    store.execute(
        "WITH RECURSIVE numbers (n) AS (SELECT 10 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
         INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, end_time)
         SELECT CAST(n AS TEXT), ruleset, initial_fen, 0, '{}', created, end_time FROM numbers, chess_games WHERE id = '1'",
    );
    assert_eq!(games.list_all(span).await, ["4", "1"]);
    let too_many = ListGamesRequest { any_labels: vec![of_a.any_labels[0].clone(); 33], ..of_a };
    assert_fault(games.list(too_many).await, Code::InvalidArgument, "LIMIT_EXCEEDED");
}

async fn idle_untimed_games_are_abandoned(store: Store) {
    let server = store.serve(&["--abandon-after", "1s"]);
    let games = server.games();
    games.start(timed("timed", white_has(3_600_000))).await.unwrap();
    let ids: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    futures_util::future::try_join_all(ids.iter().map(|id| games.start(new_game(id)))).await.unwrap();
    for id in &ids {
        let [started, stopped] = &games.to_the_end(id).await[..] else { panic!("{id}") };
        assert_eq!((stopped.outcome.unwrap().ending(), &*change(stopped).caller), (Ending::Stopped, ""));
        assert!(
            crate::support::clocks::at(stopped.update_time) - crate::support::clocks::at(started.update_time) >= 1000
        );
    }
    assert_eq!(games.status("timed").await.unwrap().game.unwrap().outcome, None);
}

#[test]
fn the_client_imports_files_once_and_exports_them_again() {
    let server = Server::start(&[]);
    let text = "[White \"Jos\u{e9}\"]\r\n\r\n1. e4 1-0\r\n\r\n1. e4 e4 0-1\r\n\r\n1. d4 *\r\n\r\n1. d4 *\r\n";
    let file = file_of(text.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    let client = |words: &[&str]| run(&[&["--server", &server.address], words].concat(), "");
    for summary in
        ["4 games: 2 imported, 1 already there, 1 refused", "4 games: 0 imported, 3 already there, 1 refused"]
    {
        let ran = client(&["import", path(&file), "--label", "archive=club"]);
        assert!(
            ran.status == 1 && ran.out.contains(":5:7: Black's move 1") && ran.out.contains(summary),
            "{}{}",
            ran.out,
            ran.err
        );
    }
    client(&["start"]);
    assert_eq!(client(&["export"]).out.matches("[Event ").count(), 3);
    let over = client(&["export", "--label", "archive=club", "--state", "over", "--ended-after", "2020-01-01"]).out;
    assert!(
        over.matches("[Event ").count() == 1 && over.contains("[White \"Jos\u{e9}\"]") && over.contains("1. e4 1-0"),
        "{over}"
    );
    assert_eq!([client(&["import", "-"]).status, client(&["import", "missing.pgn"]).status], [2, 2]);
}

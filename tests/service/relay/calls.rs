//! What `Relay` takes and refuses, and what else a relayed game allows.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{Games, assert_fault, new_game, next_of, rest_of};
use crate::support::clocks::{Act, change, millis};
use crate::support::eventually;
use crate::support::feed::{from_start, labels, outlines};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    a_watch_closes_only_after_the_latest_outcome,
    a_relay_that_changes_labels_passes_label_filters,
    a_game_past_its_limit_can_only_be_ended,
    a_line_that_is_often_rewritten_is_read_from_its_last_copy
);

async fn relayed(games: &Games, pgn: &str) -> Game {
    games.relay("g", pgn, "").await.expect(pgn).game.unwrap()
}

fn ending(game: &Game) -> Option<(GameResult, Ending)> {
    game.outcome.map(|outcome| (outcome.result(), outcome.ending()))
}

#[tokio::test]
async fn only_the_pgn_ends_a_game_and_nonsense_is_cut_off() {
    let server = Server::start(&[]);
    let games = server.games();
    let mate = "1. f3 e5 2. g4 Qh4#";
    assert_eq!(ending(&relayed(&games, &format!("{mate} *")).await), None);
    let mated = relayed(&games, &format!("{mate} 0-1")).await;
    assert_eq!(ending(&mated), Some((GameResult::BlackWins, Ending::Checkmate)));

    let drawn = Some((GameResult::Draw, Ending::Recorded));
    for (pgn, ply, outcome, token) in [
        ("[Result \"1/2-1/2\"]\n\n1. f3 {[%clk 0:01:00]} e5 2. Ke4 {[%clk 0:00:59]} Ke5 *", 2, drawn, "Ke4"),
        ("[Result \"*\"]\n\n1. f3 e5 2. g4 hello 1-0", 3, None, "hello"),
        ("\n\n1. f3 -- 2. g4 1/2-1/2", 1, drawn, "--"),
        ("[Round \"1\"]\n\n1. e5", 0, None, "e5"),
    ] {
        let reply = games.relay("g", pgn, "").await.expect(pgn);
        let game = reply.game.unwrap();
        let error = reply.error.unwrap();
        assert_eq!((game.ply, ending(&game), game.last_move.and_then(|last| last.clock)), (ply, outcome, None));
        assert_eq!((error.line, error.ply, &*error.token, error.rejection.is_some()), (3, ply + 1, token, true));
        assert!(games.relay("g", pgn, "").await.is_ok_and(|again| !again.changed && again.error.is_some()));
    }
    eventually(async || server.lines("game relayed").len() == 5).await;
    let taken_back: Vec<_> = server.lines("game relayed").iter().map(|line| line["taken_back"].clone()).collect();
    assert_eq!(taken_back, [0, 4, 2, 2, 1]);
}

#[tokio::test]
async fn any_other_fault_is_refused_and_changes_nothing() {
    let server = Server::start(&[]);
    let games = server.games();
    let game = relayed(&games, "1. e4 *").await;
    for (pgn, said) in [
        ("", "no game"),
        ("Not found", "unknown token"),
        ("502 Bad Gateway", "no tag and no legal move"),
        ("<html><body>502 Bad Gateway</body></html>", "no tag and no legal move"),
        ("[type=\"text\"] a:hover", "no tag and no legal move"),
        ("1. e5 1-0", "no tag and no legal move"),
        ("*", "no tag and no legal move"),
        ("1. e4 * 1. d4 *", "a second game"),
        ("1. e4 Ke3 *\n\n[Event \"x\"]\n1. d4 *", "a second game"),
        ("1. e4 {cut", "not closed"),
        ("1. e4 (1. d4 *", "not closed"),
        ("[White \"cut\n1. e4 *", "not closed"),
        ("[FEN \"8/8\"]\n*", "FEN"),
    ] {
        let refused = games.relay("g", pgn, "").await;
        assert!(refused.as_ref().is_err_and(|status| status.message().contains(said)), "{pgn}: {refused:?}");
        assert_fault(refused, Code::InvalidArgument, "INVALID_HISTORY");
    }
    assert_fault(games.relay("", "*", "").await, Code::InvalidArgument, "INVALID_FIELD");
    assert_fault(games.relay("g", "*", "a/b=c").await, Code::InvalidArgument, "INVALID_FIELD");
    assert_eq!(games.timeline("g").await, [game]);
}

#[tokio::test]
async fn a_relayed_game_takes_no_other_change_but_deletion() {
    let server = Server::start(&[]);
    let games = server.games();
    let import = |id| StartRequest { pgn: "1. e4 e5 *".into(), ..new_game(id) };
    games.start(import("imported")).await.unwrap();
    assert_fault(games.relay("imported", "1. e4 e5 *", "").await, Code::AlreadyExists, "GAME_EXISTS");
    for pgn in ["1. e4 e5 *", "1. e4 e5 1-0"] {
        let game = relayed(&games, pgn).await;
        assert_fault(games.start(import("g")).await, Code::AlreadyExists, "GAME_EXISTS");
        for other in ["[Variant \"Atomic\"] *", "[FEN \"4k3/8/8/8/8/8/8/R3K3 w - - 0 1\"] *"] {
            assert_fault(games.relay("g", other, "").await, Code::AlreadyExists, "GAME_EXISTS");
        }
        for act in [
            Act::Move("Nf3"),
            Act::Offer(Color::White, OfferKind::Draw),
            Act::Answer(Color::White, OfferKind::Draw, true),
            Act::TakeBack(1),
            Act::Pause,
            Act::Berserk(Color::White),
            Act::End(EndReason::Stop, Color::Unspecified),
        ] {
            assert_fault(games.act("g", 1, act).await, Code::FailedPrecondition, "RELAYED");
        }
        assert_fault(games.set_labels("g", "a=b", "").await, Code::FailedPrecondition, "RELAYED");
        assert_eq!(games.status("g").await.unwrap().game, Some(game));
    }
    games.delete("g").await.unwrap();
    assert_eq!(relayed(&games, "[Variant \"Atomic\"] *").await.revision, 1);
}

#[tokio::test]
async fn a_relayed_game_is_never_abandoned() {
    let server = Server::start(&["--abandon-after", "1ms"]);
    let games = server.games();
    let game = relayed(&games, "1. e4 *").await;
    // The second of these is stopped by a sweep that began after the first had been.
    for id in ["idle", "later"] {
        games.start(new_game(id)).await.unwrap();
        assert_eq!(games.to_the_end(id).await.len(), 2);
    }
    assert_eq!(games.timeline("g").await, [game]);
}

async fn a_watch_closes_only_after_the_latest_outcome(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    for pgn in ["1. e4 1-0", "1. e4 0-1", "1. e4 *"] {
        relayed(&games, pgn).await;
    }
    let mut watch = games.watch("g", 0, false).await.unwrap();
    for revision in 1..=3 {
        assert_eq!(next_of(&mut watch).await.unwrap().unwrap().revision, revision);
    }
    let drawn = relayed(&games, "[White \"Home\"] 1. e4 {[%clk 0:02:59.5]} 1/2-1/2").await;
    assert_eq!((millis(drawn.last_move.as_ref().unwrap().clock), change(&drawn).plies), (179_500, 1));
    assert_eq!(rest_of(watch).await.unwrap(), std::slice::from_ref(&drawn));
    assert_eq!(games.to_the_end("g").await.len(), 4);
    assert_eq!(rest_of(games.watch("g", 4, false).await.unwrap()).await.unwrap(), []);

    let ended_then = ListGamesRequest { ended_after: drawn.update_time, ..Default::default() };
    assert_eq!(games.list_all(ended_then).await, ["g"]);
}

async fn a_relay_that_changes_labels_passes_label_filters(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    for pgn in [
        "[White \"Home\"] *",
        "[White \"Home\"] 1. e4 *",
        "[White \"Away\"] 1. e4 *",
        "[White \"Away\"] [Termination \"x\"] 1. e4 *",
        "[White \"Guest\"] 1. e4 1-0",
        "[White \"Guest\"] 1. e4 0-1",
    ] {
        relayed(&games, pgn).await;
    }
    let of_home = WatchGamesRequest { labels: labels("White=Home"), ..from_start() };
    assert_eq!(outlines(&games.events(of_home).await.unwrap()), ["CHANGED g 3", "ENDED g 5"]);
    for (name, found) in [("Home", 0), ("Away", 0), ("Guest", 1)] {
        let request = ListGamesRequest { labels: labels(&format!("White={name}")), ..Default::default() };
        assert_eq!(games.list_all(request).await.len(), found, "{name}");
    }
}

async fn a_game_past_its_limit_can_only_be_ended(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    relayed(&games, "1. e4 *").await;
    relayed(&games, "1. e4 e5 *").await;
    store.execute("UPDATE chess_revisions SET revision = 4999 WHERE revision = 2");
    assert_eq!(relayed(&games, "1. e4 e5 2. Nf3 *").await.revision, 5000);
    let assert_too_long = async |pgn| {
        assert_fault(games.relay("g", pgn, "").await, Code::FailedPrecondition, "GAME_TOO_LONG");
    };
    assert_too_long("1. e4 e5 2. Nf3 Nc6 *").await;
    assert!(!games.relay("g", "1. e4 e5 2. Nf3 *", "").await.unwrap().changed);
    assert_eq!(relayed(&games, "1. e4 e5 2. Nf3 Nc6 1-0").await.revision, 5001);
    assert!(!games.relay("g", "1. e4 e5 2. Nf3 Nc6 1-0", "").await.unwrap().changed);
    assert_too_long("1. e4 e5 2. Nf3 Nc6 0-1").await;
    assert_too_long("1. e4 e5 2. Nf3 Nc6 *").await;
}

async fn a_line_that_is_often_rewritten_is_read_from_its_last_copy(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let shuffle = "Nf3 Nf6 Ng1 Ng8 ".repeat(100);
    for second in 0..6 {
        let game = relayed(&games, &format!("1. e4 e5 {{[%clk 0:00:0{second}]}} {shuffle} *")).await;
        assert_eq!(change(&game).plies, if second == 0 { 0 } else { 401 });
    }
    // What came before the last copy is not needed for the moves.
    store.execute("UPDATE chess_revisions SET moves = 'damaged' WHERE revision < 4");
    let moves = games.status("g").await.unwrap().moves;
    assert_eq!((moves.len(), &*moves[0].san, millis(moves[1].clock)), (402, "e4", 5000));
}

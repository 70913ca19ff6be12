//! A stored game's life, on both stores.

use chess_rules::proto::*;
use prost::Message;
use tonic::Code;

use crate::support::calls::{Games, assert_fault, end_of, move_in, new_game, words};
use crate::support::eventually;
use crate::support::store::Store;

crate::on_both_stores!(
    a_game_is_played_and_survives_a_restart,
    every_ending_is_recorded_and_final,
    a_refused_move_says_why_and_changes_nothing,
    start_checks_its_request,
    end_checks_its_player,
    a_game_stops_growing_at_its_limit,
    ended_games_expire,
    play_may_reach_what_input_may_not,
);

const SHUFFLE: &str = "Nf3 Nf6 Ng1 Ng8 ";

async fn a_game_is_played_and_survives_a_restart(store: Store) {
    let mut server = store.serve(&[]);
    let game = server.games().play_out(StartRequest { history: words("e4 d5"), ..new_game("") }, "exd5 Nf6").await;
    assert_eq!((game.game_id.len(), game.revision, game.ply, game.legal_moves.len()), (36, 3, 4, 30));
    let change = game.last_change.clone().unwrap();
    assert_eq!((change.kind(), change.player(), change.trace_id.len()), (ChangeKind::Move, Color::Black, 32));
    server.stop();

    let server = store.serve(&[]);
    let status = server.games().status(&game.game_id).await.unwrap();
    assert_eq!(status.moves.iter().map(|played| played.san.as_str()).collect::<Vec<_>>(), ["e4", "d5", "exd5", "Nf6"]);
    // White's pawn on d5 shares a file with the one on d2.
    assert_eq!(
        (status.white_score.unwrap().points, status.black_score.unwrap().points, status.leader()),
        (37.0, 37.0, Color::Unspecified)
    );
    assert_eq!(status.game, Some(game));
}

/// One game for each way to end, in all three rulesets. Each is named for its ending.
pub async fn play_every_ending(games: &Games) -> Vec<(Game, GameResult)> {
    use {Color::*, EndReason::*, GameResult::*, Ruleset::*};
    let twice = SHUFFLE.repeat(2);
    let four_times = SHUFFLE.repeat(4);
    let mut played = Vec::new();
    for (id, ruleset, fen, moves, end, result) in [
        ("CHECKMATE", Standard, "", "f3 e5 g4 Qh4", None, BlackWins),
        ("STALEMATE", Standard, "7k/8/5K2/8/8/8/8/6Q1 w", "Qg6", None, Draw),
        ("INSUFFICIENT_MATERIAL", Standard, "4k3/8/8/8/8/8/4r3/4K3 w", "Kxe2", None, Draw),
        ("FIVEFOLD_REPETITION", Standard, "", &four_times, None, Draw),
        ("SEVENTY_FIVE_MOVES", Standard, "4k3/8/8/8/8/8/8/R3K3 w - - 149 90", "Ra2", None, Draw),
        ("KING_CAPTURED", KingCapture, "", "e4 f6 Qh5 a6 Qxe8", None, WhiteWins),
        ("THREEFOLD_REPETITION", Standard, "", &twice, Some((DrawClaim, White)), Draw),
        ("FIFTY_MOVES", Standard, "4k3/8/8/8/8/8/8/R3K3 w - - 99 90", "Ra2", Some((DrawClaim, Black)), Draw),
        ("RESIGNATION", Chess960, "1r2k1r1/8/8/8/8/8/8/1R2K2R w KQq -", "O-O-O", Some((Resignation, White)), BlackWins),
        ("RESIGNATION.to-a-lone-king", Standard, "4k3/8/8/8/8/8/8/R3K3 w", "", Some((Resignation, White)), Draw),
        ("AGREEMENT", Standard, "", "e4 a6 e5 d5 exd6 a5 dxc7 a4 cxb8=N", Some((Agreement, Color::Unspecified)), Draw),
        ("TIMEOUT", KingCapture, "4k3/8/8/8/8/8/8/R3K3 w", "", Some((Timeout, White)), BlackWins),
        ("POINTS", KingCapture, "", "e4 d5 exd5 Qxd5", Some((Stop, Color::Unspecified)), Draw),
        ("STOPPED", Standard, "", "e4", Some((Stop, Color::Unspecified)), NoResult),
    ] {
        let labels = [("Event".to_owned(), "Café 'open' ♞".to_owned())].into();
        let mut game = games
            .play_out(StartRequest { ruleset: ruleset.into(), fen: fen.into(), labels, ..new_game(id) }, moves)
            .await;
        if let Some((reason, player)) = end {
            game = games.end(end_of(id, reason, player)).await.expect(id).game.unwrap();
        }
        played.push((game, result));
    }
    played
}

async fn every_ending_is_recorded_and_final(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    for (game, result) in play_every_ending(&games).await {
        let id = &game.game_id;
        let outcome = game.outcome.expect(&game.game_id);
        assert_eq!(
            (outcome.ending().as_str_name(), outcome.result()),
            (format!("ENDING_{}", id.split('.').next().unwrap()).as_str(), result)
        );
        assert!(game.legal_moves.is_empty() && game.claimable_draws.is_empty());
        assert_fault(games.play(move_in(id, "a2a3", 0)).await, Code::FailedPrecondition, "GAME_OVER");
        assert_fault(
            games.end(end_of(id, EndReason::Resignation, Color::Black)).await,
            Code::FailedPrecondition,
            "GAME_OVER",
        );
        let stopped = games.end(end_of(id, EndReason::Stop, Color::Unspecified)).await.unwrap();
        assert_eq!((stopped.replayed, stopped.game.as_ref()), (true, Some(&game)));
    }

    games.play_out(StartRequest { history: words("Nf3 Nf6 Ng1 Ng8 Nf3 Nf6"), ..new_game("claim") }, "").await;
    for (text, revision, ending) in [("Ng1", 2, None), ("Ng8", 3, Some(Ending::ThreefoldRepetition))] {
        let game =
            games.play(MoveRequest { claim_draw: true, ..move_in("claim", text, 0) }).await.unwrap().game.unwrap();
        assert_eq!((game.revision, game.outcome.map(|outcome| outcome.ending())), (revision, ending));
    }
}

async fn a_refused_move_says_why_and_changes_nothing(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let game = games.play_out(new_game("g"), "").await;
    let refused = games.play(move_in("g", "a1a5", 0)).await;
    let details = tonic_types::pb::Status::decode(refused.as_ref().unwrap_err().details()).unwrap().details;
    let rejection: Rejection = details[1].to_msg().unwrap();
    assert_eq!((rejection.reason(), rejection.squares), (RejectionReason::PathBlocked, words("a2")));
    assert_fault(refused, Code::FailedPrecondition, "PATH_BLOCKED");
    for (request, code, reason) in [
        (MoveRequest { player: Color::Black.into(), ..move_in("g", "e4", 0) }, Code::FailedPrecondition, "WRONG_TURN"),
        (move_in("unknown", "hello", 0), Code::InvalidArgument, "MALFORMED"),
        (move_in("unknown", "a2a9", 0), Code::InvalidArgument, "OFF_BOARD"),
        (move_in("unknown", "e5", 7), Code::NotFound, "GAME_NOT_FOUND"),
        (move_in("g", "e5", 7), Code::Aborted, "REVISION_MISMATCH"),
        (move_in("g", "e4", -1), Code::InvalidArgument, "INVALID_FIELD"),
        (move_in("", "e4", 0), Code::InvalidArgument, "INVALID_FIELD"),
    ] {
        assert_fault(games.play(request).await, code, reason);
    }
    assert_eq!(games.status("g").await.unwrap().game, Some(game));
}

async fn start_checks_its_request(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let labelled =
        |key: &str, value: &str| StartRequest { labels: [(key.into(), value.into())].into(), ..new_game("g") };
    let numbered =
        |number| StartRequest { ruleset: Ruleset::Chess960.into(), chess960_number: Some(number), ..new_game("g") };
    for (request, reason) in [
        (new_game("a b"), "INVALID_FIELD"),
        (new_game(&"x".repeat(129)), "INVALID_FIELD"),
        (StartRequest { history: words("e4 e4"), ..new_game("g") }, "INVALID_HISTORY"),
        (StartRequest { history: vec![String::new(); 20_001], ..new_game("g") }, "LIMIT_EXCEEDED"),
        (numbered(960), "INVALID_FIELD"),
        (numbered(-1), "INVALID_FIELD"),
        (StartRequest { ruleset: 0, ..numbered(0) }, "INVALID_FIELD"),
        (StartRequest { fen: "4k3/8/8/8/8/8/8/4K3 w".into(), ..numbered(0) }, "INVALID_FIELD"),
        (labelled("a b", ""), "INVALID_FIELD"),
        (labelled("a", "two\nlines"), "INVALID_FIELD"),
        (labelled(&"k".repeat(65), ""), "LIMIT_EXCEEDED"),
        (labelled("a", &"v".repeat(257)), "LIMIT_EXCEEDED"),
        (
            StartRequest { labels: (0..33).map(|key| (key.to_string(), String::new())).collect(), ..new_game("g") },
            "LIMIT_EXCEEDED",
        ),
    ] {
        assert_fault(games.start(request).await, Code::InvalidArgument, reason);
    }
    assert!(games.list_all(ListGamesRequest::default()).await.is_empty());

    assert!(games.play_out(numbered(0), "").await.initial_fen.starts_with("bbqnnrkr"));
    let mated = games.play_out(StartRequest { history: words("f3 e5 g4 Qh4"), ..new_game("mated") }, "").await;
    assert_eq!((mated.revision, mated.ply, mated.outcome.unwrap().ending()), (1, 4, Ending::Checkmate));
    assert_eq!(games.status("mated").await.unwrap().leader(), Color::Black);
}

async fn end_checks_its_player(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("g"), "").await;
    for (reason, player, code, name) in [
        (EndReason::Unspecified, Color::White, Code::InvalidArgument, "INVALID_FIELD"),
        (EndReason::Resignation, Color::Unspecified, Code::InvalidArgument, "INVALID_FIELD"),
        (EndReason::Timeout, Color::Black, Code::FailedPrecondition, "WRONG_TURN"),
        (EndReason::DrawClaim, Color::Black, Code::FailedPrecondition, "WRONG_TURN"),
        (EndReason::DrawClaim, Color::White, Code::FailedPrecondition, "NO_DRAW_TO_CLAIM"),
    ] {
        assert_fault(games.end(end_of("g", reason, player)).await, code, name);
    }
    assert_eq!(games.timeline("g").await.len(), 1);
}

async fn a_game_stops_growing_at_its_limit(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let mut history = words(&SHUFFLE.repeat(5000));
    let last = history.pop().unwrap();
    games.play_out(StartRequest { ruleset: Ruleset::KingCapture.into(), history, ..new_game("long") }, &last).await;
    assert_fault(games.play(move_in("long", "e4", 0)).await, Code::FailedPrecondition, "GAME_TOO_LONG");
    assert_eq!(games.moves("long").await.len(), 20_000);
    assert!(games.end(end_of("long", EndReason::Stop, Color::Unspecified)).await.is_ok());
}

async fn play_may_reach_what_input_may_not(store: Store) {
    let server = store.serve(&[]);
    for (fen, moves) in [
        ("", "Nc3 Nc6 Rb1 Rb8 Ne4 Ne5 Nc5 Nc4 Nb3 Nb6 Na1 Na8 e4 e5"),
        ("rbnqknbr/pppppppp/8/8/8/1N6/PPPPPPPP/RBnQKNBR w KQkq -", "Nxc1 e5 e4"),
        ("4k3/8/8/8/8/8/P7/4K3 b - - 0 1000000", "Kd8 a3 Kc8 a4"),
    ] {
        let game = server.games().play_out(StartRequest { fen: fen.into(), ..new_game("") }, moves).await;
        assert_eq!(server.games().timeline(&game.game_id).await.pop(), Some(game));
    }
}

async fn ended_games_expire(store: Store) {
    let server = store.serve(&["--retain", "1s"]);
    let games = server.games();
    games.play_out(new_game("active"), "e4").await;
    games.play_out(new_game("mated"), "f3 e5 g4 Qh4").await;
    games.play_out(StartRequest { history: words("f3 e5 g4 Qh4"), ..new_game("imported") }, "").await;
    eventually(async || games.list_all(ListGamesRequest::default()).await == ["active"]).await;
}

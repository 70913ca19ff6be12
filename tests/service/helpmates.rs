//! `FindHelpmate`, and the endings that hang on whether a side can still mate.

use chess_rules::proto::*;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tonic::Code;

use crate::client::run;
use crate::support::calls::*;
use crate::support::clocks::{Act, timed, white_has};
use crate::support::positions::UNDECIDED;
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{PATIENCE, eventually, free_port};

const WALL: &str = "2b1k3/8/8/1p1p1p1p/1P1P1P1P/8/8/2B1K3 w";
/// h4 closes the wall.
const ALMOST: &str = "4k3/8/8/1p1p1p1p/1P1P1P2/7P/8/4K3 w";

fn question(fen: &str, winner: Color, effort: i32) -> FindHelpmateRequest {
    FindHelpmateRequest { fen: fen.to_owned(), winner: winner.into(), effort, ..Default::default() }
}

fn from(fen: &str, start: StartRequest) -> StartRequest {
    StartRequest { fen: fen.to_owned(), ..start }
}

fn ending(game: &Game) -> Option<(GameResult, Ending)> {
    game.outcome.map(|outcome| (outcome.result(), outcome.ending()))
}

#[tokio::test]
async fn a_verdict_comes_with_its_proof() {
    let server = Server::start(&[]);
    let ask = async |request| server.rules().find_helpmate(request).await.map(tonic::Response::into_inner);
    for (ruleset, fen, history) in [
        (Ruleset::Standard, "", "e4 e5"),
        (Ruleset::Standard, "", &"Nf3 Nf6 Ng1 Ng8 ".repeat(500)),
        (Ruleset::Standard, "4k3/p7/8/8/8/8/8/2B1K3 w", ""),
        (Ruleset::Chess960, "k7/8/8/8/8/4p1p1/3pP1P1/5KRB w G", ""),
    ] {
        let winner = if ruleset == Ruleset::Chess960 { Color::Black } else { Color::White };
        let request =
            FindHelpmateRequest { ruleset: ruleset.into(), history: words(history), ..question(fen, winner, 0) };
        let found = ask(request.clone()).await.unwrap();
        assert_eq!((found.verdict(), &found), (HelpmateVerdict::Possible, &ask(request.clone()).await.unwrap()));
        let history = [request.history, found.moves].concat();
        let end = AnalyzePositionRequest { ruleset: request.ruleset, fen: request.fen, history, ..Default::default() };
        let end = server.rules().analyze_position(end).await.unwrap().into_inner();
        assert_eq!(end.outcome.unwrap().ending(), Ending::Checkmate);
        assert_ne!(end.board.unwrap().turn(), winner);
    }
    for (request, verdict) in [
        (question(WALL, Color::Black, 1), HelpmateVerdict::Impossible),
        (question("R6k/8/6K1/8/8/8/8/8 b", Color::White, 0), HelpmateVerdict::Possible),
        (question(UNDECIDED, Color::White, 300), HelpmateVerdict::Unknown),
    ] {
        assert_eq!(ask(request).await.unwrap(), FindHelpmateResponse { verdict: verdict.into(), moves: Vec::new() });
    }
    for (request, reason) in [
        (question("", Color::Unspecified, 0), "INVALID_FIELD"),
        (question("", Color::White, -1), "INVALID_FIELD"),
        (question("", Color::White, 20_001), "LIMIT_EXCEEDED"),
        (question("8/8", Color::White, 0), "INVALID_FEN"),
        (FindHelpmateRequest { history: words("e5"), ..question("", Color::White, 0) }, "INVALID_HISTORY"),
        (
            FindHelpmateRequest { ruleset: Ruleset::KingCapture.into(), ..question("", Color::White, 0) },
            "INVALID_FIELD",
        ),
    ] {
        assert_fault(ask(request).await, Code::InvalidArgument, reason);
    }
}

/// Left to run, these searches would take hours, so a search that waited for them would time out.
#[tokio::test(flavor = "multi_thread")]
async fn deep_searches_let_others_by_and_stop_with_their_callers() {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--threads", "1", "--metrics-listen", &metrics]);
    let ask = |request| {
        let mut rules = server.rules();
        async move { timeout(PATIENCE, rules.find_helpmate(request)).await.unwrap().unwrap().into_inner().verdict() }
    };
    let deep: JoinSet<_> = (0..200).map(|_| ask(question(UNDECIDED, Color::White, 20_000))).collect();
    eventually(async || metric(&metrics, "chess_connections") == 200.0).await;
    assert_eq!(ask(question("", Color::White, 20_000)).await, HelpmateVerdict::Possible);
    let batch = BatchValidateMovesRequest { requests: vec![validation("", "e4"); 1000] };
    timeout(PATIENCE, server.rules().batch_validate_moves(batch)).await.unwrap().unwrap();
    drop(deep);
    assert_eq!(ask(question(UNDECIDED, Color::White, 201)).await, HelpmateVerdict::Unknown);
}

#[tokio::test]
async fn nobody_loses_a_game_that_the_opponent_could_not_win() {
    let server = Server::start(&[]);
    let games = server.games();
    for (fen, result) in [(WALL, GameResult::Draw), (ALMOST, GameResult::BlackWins)] {
        for (reason, ending_is) in
            [(EndReason::Resignation, Ending::Resignation), (EndReason::Timeout, Ending::Timeout)]
        {
            let id = games.play_out(from(fen, new_game("")), "").await.game_id;
            games.end(end_of(&id, reason, Color::White)).await.unwrap();
            assert_eq!(ending(&games.timeline(&id).await[1]), Some((result, ending_is)));
        }
        let id = games.play_out(from(fen, timed("", white_has(50))), "").await.game_id;
        assert_eq!(ending(games.to_the_end(&id).await.last().unwrap()), Some((result, Ending::Timeout)));
    }
    let id = games.play_out(from(WALL, new_game("")), "").await.game_id;
    games.end(end_of(&id, EndReason::Forfeit, Color::White)).await.unwrap();
    assert_eq!(ending(&games.timeline(&id).await[1]), Some((GameResult::BlackWins, Ending::Forfeit)));
}

async fn dead_games_end_only_if_asked(store: Store) {
    let dead = Some((GameResult::Draw, Ending::DeadPosition));
    let asking = |id: &str, fen: &str| StartRequest { end_when_dead: true, ..from(fen, new_game(id)) };
    let mut server = store.serve(&[]);
    let games = server.games();
    assert_eq!(games.play_out(from(ALMOST, new_game("relay")), "h4 Kd8").await.outcome, None);
    assert_eq!(games.play_out(asking("g", ALMOST), "Kd1 Kd8").await.outcome, None);
    assert_fault(games.start(from(ALMOST, new_game("g"))).await, Code::AlreadyExists, "GAME_EXISTS");
    assert!(games.start(asking("g", ALMOST)).await.unwrap().replayed);
    server.stop();

    let server = store.serve(&[]);
    let games = server.games();
    let game = games.play(move_in("g", "h4", 3)).await.unwrap().game.unwrap();
    assert_eq!((ending(&game), game.end_when_dead, game.legal_moves.len()), (dead, true, 0));
    assert_eq!(games.timeline("g").await.last(), Some(&game));
    assert_fault(games.act("g", 4, Act::TakeBack(1)).await, Code::FailedPrecondition, "GAME_OVER");
    assert!(games.export("g").await.unwrap().contains("h4 1/2-1/2"));
    assert_eq!(ending(&games.play_out(asking("", WALL), "").await), dead);
    let bare = games.play_out(asking("", "7k/6Q1/8/8/8/8/8/K7 b"), "").await;
    assert_eq!(ending(&bare), dead);
    let stalemate = games.play_out(asking("", "7k/8/6K1/5Q2/8/8/8/8 w"), "Qf7").await;
    assert_eq!(ending(&stalemate), Some((GameResult::Draw, Ending::Stalemate)));
    let king_capture = StartRequest { ruleset: Ruleset::KingCapture.into(), ..asking("", "") };
    assert_fault(games.start(king_capture).await, Code::InvalidArgument, "INVALID_FIELD");
}

#[tokio::test]
async fn dead_games_end_only_if_asked_in_sqlite() {
    dead_games_end_only_if_asked(Store::sqlite()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn dead_games_end_only_if_asked_in_postgres() {
    dead_games_end_only_if_asked(Store::postgres()).await;
}

#[test]
fn the_client_asks_for_either_side_or_both() {
    for (arguments, status, starts) in [
        (vec!["--after", "e4 e5"], 0, vec!["possible: White", "possible: Black"]),
        (vec!["--fen", WALL], 1, vec!["impossible: White", "impossible: Black"]),
        (vec!["--fen", "r3k3/8/8/8/8/8/8/2B1K3 w", "--winner", "black"], 0, vec!["possible: Black"]),
        (vec!["--fen", UNDECIDED, "--winner", "white", "--effort", "1"], 1, vec!["unknown"]),
        (vec!["--effort", "30000"], 2, vec![]),
    ] {
        let ran = run(&[&["--local", "can-mate"], &arguments[..]].concat(), "");
        assert_eq!((ran.status, ran.out.lines().count()), (status, starts.len()), "{}{}", ran.out, ran.err);
        assert!(ran.out.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{}", ran.out);
    }
    assert!(run(&["--local", "start", "--end-when-dead", "--fen", WALL], "").out.contains("Draw: dead position."));
}

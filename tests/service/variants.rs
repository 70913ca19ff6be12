//! The variants, over the wire and in the store.

use chess_rules::engine;
use chess_rules::notation::{fen, parse_fen, parse_move, uci};
use chess_rules::proto::*;
use tonic::Code;

use crate::client::run;
use crate::support::calls::*;
use crate::support::clocks::{Act, timed, white_has};
use crate::support::positions::{RULESETS, random_game, seeded};
use crate::support::server::Server;
use crate::support::store::Store;

fn game_of(ruleset: Ruleset, fen: &str, start: StartRequest) -> StartRequest {
    StartRequest { ruleset: ruleset.into(), fen: fen.to_owned(), ..start }
}

fn drop_of(piece: PieceType, target: &str) -> Move {
    Move { drop: piece.into(), target: target.to_owned(), ..Default::default() }
}

#[tokio::test]
async fn replies_show_drops_pockets_blasts_and_checks() {
    let server = Server::start(&[]);
    let judge = async |ruleset: Ruleset, fen: &str, played: Move| {
        let request = ValidateMoveRequest { ruleset: ruleset.into(), r#move: Some(played), ..validation(fen, "") };
        server.rules().validate_move(request).await.map(tonic::Response::into_inner)
    };
    let house = "4k3/8/8/8/8/8/8/Q~3K3[PPNq] w";
    let played = judge(Ruleset::Crazyhouse, house, drop_of(PieceType::Pawn, "d7")).await.unwrap().played.unwrap();
    assert_eq!((&*played.uci, &*played.san, &*played.source, &*played.target), ("P@d7", "P@d7+", "", "d7"));
    assert_eq!((played.drop, played.check, played.piece()), (true, true, PieceType::Pawn));
    for (ruleset, fen, target, reason) in [
        (Ruleset::Crazyhouse, house, "d8", RejectionReason::PawnDropRank),
        (Ruleset::Crazyhouse, house, "d9", RejectionReason::OffBoard),
        (Ruleset::Standard, "", "e4", RejectionReason::Malformed),
    ] {
        assert_eq!(
            judge(ruleset, fen, drop_of(PieceType::Pawn, target)).await.unwrap().rejection.unwrap().reason(),
            reason
        );
    }
    let with_source = Move { source: "e2".into(), ..drop_of(PieceType::Pawn, "e4") };
    for wrong in [with_source, drop_of(PieceType::Pawn, ""), Move { drop: 9, ..drop_of(PieceType::Pawn, "e4") }] {
        assert_fault(judge(Ruleset::Crazyhouse, house, wrong).await, Code::InvalidArgument, "INVALID_FIELD");
    }

    let blast = judge(Ruleset::Atomic, "8/2k1r1p1/8/3pP3/8/8/8/K7 w - d6", text_move("exd6").unwrap()).await.unwrap();
    let played = blast.played.unwrap();
    assert_eq!((played.exploded, &*played.san, played.check), (words("d5 d6 c7 e7"), "exd6#", false));
    assert_eq!(blast.outcome.unwrap().ending(), Ending::KingExploded);

    let board = async |ruleset: Ruleset, fen: &str| {
        let request = AnalyzePositionRequest { ruleset: ruleset.into(), fen: fen.to_owned(), ..Default::default() };
        server.rules().analyze_position(request).await.unwrap().into_inner().board.unwrap()
    };
    let pockets = board(Ruleset::Crazyhouse, house).await;
    assert!(pockets.white_pocket().eq([PieceType::Pawn, PieceType::Pawn, PieceType::Knight]));
    assert!(pockets.black_pocket().eq([PieceType::Queen]));
    assert!(pockets.pieces.iter().map(|piece| piece.promoted).eq([true, false, false]));
    let checks = board(Ruleset::ThreeCheck, "4k3/8/8/8/8/8/8/Q3K3 w - - 1+2").await;
    assert_eq!((checks.white_checks, checks.black_checks), (2, 1));
}

/// Each ply is stored and read back, and must then be what the library makes of the same moves.
async fn random_games_are_kept_and_exported(store: Store) {
    let server = store.serve(&[]);
    let mut rng = seeded(1);
    let games = server.games();
    for (number, ruleset) in (1..).zip(RULESETS).skip(3) {
        let (initial, moves) = random_game(ruleset, 180, &mut rng);
        let mut game = games.play_out(StartRequest { ruleset: number, ..timed("", white_has(600_000)) }, "").await;
        let mut model = engine::Game::new(initial);
        let mut replies = vec![game.clone()];
        for played in moves {
            game =
                games.play(move_in(&game.game_id, &uci(ruleset, played), game.revision)).await.unwrap().game.unwrap();
            replies.push(game.clone());
            model.play(played);
            assert_eq!(
                (&game.board.as_ref().unwrap().fen, game.outcome.is_some()),
                (&fen(model.position()), model.outcome().is_some())
            );
            if game.outcome.is_some() {
                break;
            }
        }
        assert_eq!(games.timeline(&game.game_id).await, replies);
        let pgn = games.export(&game.game_id).await.unwrap();
        let imported = games.play_out(StartRequest { pgn, ..new_game("") }, "").await;
        assert_eq!((imported.ruleset, imported.board, imported.outcome), (number, game.board, game.outcome));
    }
}

/// A knight is traded, and then the kings walk for longer than any repetition window before all is as it was.
async fn repetition_looks_past_captures_however_long_ago(store: Store) {
    let start = "7k/1b6/8/8/8/8/8/K7[Nn] w";
    // White's king goes round five squares and Black's round four, each time with the bishop somewhere else.
    let (white, black) = (["Kb1", "Kc1", "Kc2", "Kb2", "Ka1"], ["Kg8", "Kg7", "Kh7", "Kh8"]);
    let walk: String = (0..20).map(|step| format!("{} {} ", white[step % 5], black[step % 4])).collect();
    let tours = ["a8", "d5", "f3", "g2"].map(|square| format!("Kb2 Kg8 Kb1 B{square} Ka1 Kh8 {walk}")).concat();
    let lap = format!("N@d4 N@c6 Nxc6 Bxc6 {tours}Kb2 Kg8 Kb1 Bb7 Ka1 Kh8 ");
    let plies = words(&lap).len() as i32;
    assert!(plies > 160);
    let mut server = store.serve(&[]);
    let imported = StartRequest { history: words(&lap), ..game_of(Ruleset::Crazyhouse, start, new_game("g")) };
    let game = server.games().play_out(imported, &lap).await;
    assert!(game.claimable_draws().eq([Ending::ThreefoldRepetition]), "{game:?}");
    server.stop();

    let server = store.serve(&[]);
    let games = server.games();
    let game =
        games.acts(&game, &[Act::Offer(Color::White, OfferKind::Draw), Act::Move("Kb1"), Act::TakeBack(1)]).await;
    assert!(games.status("g").await.unwrap().game.unwrap().claimable_draws().eq([Ending::ThreefoldRepetition]));
    let earlier = games.acts(&game, &[Act::TakeBack(plies)]).await;
    assert_eq!((earlier.ply, earlier.claimable_draws.len()), (plies, 0));
    let mut game = earlier;
    let mut model = engine::Game::new(parse_fen(engine::Ruleset::Crazyhouse, start).unwrap());
    for (ply, played) in (1..).zip(words(&lap.repeat(4))) {
        model.play(parse_move(model.position(), &played).unwrap());
        if ply > plies && game.outcome.is_none() {
            game = games.play(move_in("g", &played, game.revision)).await.expect(&played).game.unwrap();
            assert_eq!(
                (game.claimable_draws.len(), game.outcome.is_some()),
                (model.claimable_draws().len(), model.outcome().is_some())
            );
        }
    }
    assert_eq!(game.outcome.unwrap().ending(), Ending::FivefoldRepetition);
}

#[tokio::test]
async fn stored_variants_in_sqlite() {
    random_games_are_kept_and_exported(Store::sqlite()).await;
    repetition_looks_past_captures_however_long_ago(Store::sqlite()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn stored_variants_in_postgres() {
    random_games_are_kept_and_exported(Store::postgres()).await;
    repetition_looks_past_captures_however_long_ago(Store::postgres()).await;
}

#[tokio::test]
async fn a_flag_is_judged_by_the_variants_own_material() {
    let server = Server::start(&[]);
    let games = server.games();
    for (ruleset, fen, result) in [
        (Ruleset::KingOfTheHill, "4k3/8/8/8/8/8/8/Q3K3 w", GameResult::BlackWins),
        (Ruleset::ThreeCheck, "4k3/8/8/8/8/8/8/Q3K3 w", GameResult::Draw),
        (Ruleset::ThreeCheck, "n3k3/8/8/8/8/8/8/4K3 w", GameResult::BlackWins),
        (Ruleset::Crazyhouse, "4k3/8/8/8/8/8/8/Q3K3 w", GameResult::BlackWins),
        (Ruleset::Atomic, "4k3/8/8/8/8/8/8/Q3K3 w", GameResult::Draw),
        (Ruleset::Antichess, "n7/8/8/8/8/8/8/1N6 w", GameResult::Draw),
        (Ruleset::Antichess, "n7/8/8/8/8/8/8/N7 w", GameResult::BlackWins),
    ] {
        let id = games.play_out(game_of(ruleset, fen, timed("", white_has(20))), "").await.game_id;
        let outcome = games.to_the_end(&id).await.last().unwrap().outcome.unwrap();
        assert_eq!((outcome.result(), outcome.ending()), (result, Ending::Timeout), "{ruleset:?} {fen}");
    }
}

#[tokio::test]
async fn a_stored_drop_is_replayed_and_elsewhere_is_no_move() {
    let server = Server::start(&[]);
    let games = server.games();
    games.play_out(game_of(Ruleset::Crazyhouse, "", new_game("house")), "e4 d5 exd5 Qxd5").await;
    let dropped = MoveRequest { r#move: Some(drop_of(PieceType::Pawn, "e4")), ..move_in("house", "", 5) };
    assert!(!games.play(dropped).await.unwrap().replayed);
    assert!(games.play(move_in("house", "@e4", 5)).await.unwrap().replayed);
    assert_fault(games.play(move_in("house", "Q@e5", 6)).await, Code::FailedPrecondition, "NOT_IN_POCKET");
    games.play_out(new_game("over"), "f3 e5 g4 Qh4").await;
    assert_fault(games.play(move_in("over", "P@g3", 1)).await, Code::InvalidArgument, "MALFORMED");
}

#[test]
fn the_console_plays_each_variant() {
    for (ruleset, moves, said) in [
        ("crazyhouse", "e4,d5,exd5,Qxd5,P@e4", "Pockets: White nothing; Black 1 pawn."),
        ("atomic", "Nf3,a6,Ng5,a5,Nxf7", "White wins: king exploded."),
        ("antichess", "e4,d5,a3", "MUST_CAPTURE: Captures are compulsory, and White can capture from e4."),
        ("horde", "a5", "Black to move."),
        ("three-check", "e4,d5,Bb5", "Checks given: White 1, Black 0."),
        ("king-of-the-hill", "e3,a6,Ke2,a5,Kd3,a4,Kd4", "White wins: king on the hill."),
        ("racing-kings", "Nc3", "GIVES_CHECK"),
    ] {
        let ran =
            run(&["--local", "play", "--ruleset", ruleset], format!("start\nmove {}\n", moves.replace(',', "\nmove ")));
        assert!(ran.out.contains(&format!("Ruleset: {ruleset}.")) && ran.out.contains(said), "{}{}", ran.out, ran.err);
    }
}

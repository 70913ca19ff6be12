//! The variants: beside shakmaty, and in what it does not know.

use std::collections::BTreeSet;

use chess_rules::engine::{Color, Ending, Game, GameResult, Position, Reason, Role, Ruleset, Ruleset::*};
use chess_rules::notation::pgn::{Reader, write_game};
use chess_rules::notation::{fen, parse_fen, parse_move, san, uci};
use shakmaty::fen::Fen;
use shakmaty::san::SanPlus;
use shakmaty::variant::{Variant, VariantPosition};
use shakmaty::{CastlingMode, EnPassantMode, KnownOutcome, Position as _, PositionError};

use crate::blockades::can_be_won;
use crate::positions::{placement, random_game, seeded, strewn_position};
use crate::shakmaty_variants::VARIANTS;

fn theirs(variant: Variant, text: &str) -> Option<VariantPosition> {
    let read = VariantPosition::from_setup(variant, text.parse::<Fen>().unwrap().into_setup(), CastlingMode::Standard);
    read.or_else(PositionError::ignore_too_much_material).ok()
}

fn has_bishops_to_shut_in_a_king(position: &Position) -> bool {
    let board = position.board();
    let kings_and_bishops = |side| board.pieces(side, Role::King) | board.pieces(side, Role::Bishop);
    board.occupied() == kings_and_bishops(Color::White) | kings_and_bishops(Color::Black)
        && Color::BOTH.into_iter().any(|side| board.pieces(side, Role::Bishop).len() > 1)
}

/// Every move with its notations and where it leads, the checkers, the winner, and who cannot win.
fn assert_alike(ours: &Position, theirs: &VariantPosition) {
    let ruleset = ours.ruleset();
    let text = fen(ours);
    let describe_ours = |legal| {
        let mut after = *ours;
        after.play(legal);
        assert_eq!(parse_move(ours, &san(ours, legal)), Ok(legal), "{text}");
        (uci(ruleset, legal), san(ours, legal).replace("P@", "@"), fen(&after))
    };
    let describe_theirs = |legal: shakmaty::Move| {
        let mut after = theirs.clone();
        let san = SanPlus::from_move_and_play_unchecked(&mut after, legal).to_string();
        (
            legal.to_uci(CastlingMode::Standard).to_string(),
            san,
            Fen::from_position(&after, EnPassantMode::Legal).to_string(),
        )
    };
    let moves: BTreeSet<_> = ours.legal_moves().into_iter().map(describe_ours).collect();
    let expected: BTreeSet<_> = theirs.legal_moves().into_iter().map(describe_theirs).collect();
    assert_eq!(moves.symmetric_difference(&expected).collect::<Vec<_>>(), [] as [&(_, _, _); 0], "{ruleset:?} {text}");
    assert_eq!(ours.checkers().len(), theirs.checkers().count(), "{ruleset:?} {text}");

    let on_board = Game::new(*ours).outcome().filter(|outcome| outcome.ending != Ending::SeventyFiveMoves);
    let expected = theirs.outcome().known().map(|outcome| match outcome {
        KnownOutcome::Decisive { winner } => GameResult::Win(winner.fold_wb(Color::White, Color::Black)),
        KnownOutcome::Draw => GameResult::Draw,
    });
    let cannot_win = shakmaty::Color::ALL.map(|color| theirs.has_insufficient_material(color));
    let is_unwinnable = Color::BOTH.map(|color| ours.is_unwinnable_for(color));
    if ruleset == Atomic && has_bishops_to_shut_in_a_king(ours) {
        // shakmaty misses that mate. `atomic_bishops_that_can_shut_in_their_own_king_play_on` covers it.
    } else if expected.is_none() && is_unwinnable != cannot_win {
        // shakmaty knows no blocked positions, so each one that we add is checked by playing it out.
        for ((color, ours_says), theirs_says) in Color::BOTH.into_iter().zip(is_unwinnable).zip(cannot_win) {
            assert!(ours_says == theirs_says || ours_says && !can_be_won(ours, color), "{ruleset:?} {text}");
        }
    } else {
        assert_eq!(on_board.map(|outcome| outcome.result), expected, "{ruleset:?} {text}");
    }
}

#[test]
fn random_games_equal_shakmaty_ply_by_ply() {
    let mut rng = seeded(1);
    for (ruleset, variant) in VARIANTS {
        for _ in 0..60 {
            let (mut ours, moves) = random_game(ruleset, 200, &mut rng);
            let mut theirs = VariantPosition::new(variant);
            for played in moves {
                let text = uci(ruleset, played);
                theirs.play_unchecked(text.parse::<shakmaty::uci::UciMove>().unwrap().to_move(&theirs).unwrap());
                ours.play(played);
                assert_alike(&ours, &theirs);
                assert_eq!(fen(&parse_fen(ruleset, &fen(&ours)).unwrap()), fen(&ours));
            }
        }
    }
}

#[test]
fn strewn_positions_equal_shakmaty() {
    let mut rng = seeded(1);
    for (ruleset, variant) in VARIANTS {
        let strewn = std::iter::repeat_with(|| strewn_position(ruleset, &mut rng)).take(4000);
        let both = strewn.filter_map(|ours| Some((ours, theirs(variant, &fen(&ours))?)));
        // With a side bare of pieces out of turn, python-chess plays on, and so do we.
        let both = both.filter(|(_, theirs)| ruleset != Antichess || theirs.them().any());
        let compared = both.inspect(|(ours, theirs)| assert_alike(ours, theirs)).count();
        assert!(compared > 3000, "{ruleset:?}: {compared}");
    }
}

/// Every choice of up to `most` of these, in any number. `L` and `D` are bishops on light and on dark squares.
fn armies(kinds: &str, most: usize) -> Vec<String> {
    let Some(first) = kinds.get(..1) else { return vec![String::new()] };
    let with = |count| armies(&kinds[1..], most - count).into_iter().map(move |rest| first.repeat(count) + &rest);
    (0..=most).flat_map(with).collect()
}

#[test]
fn what_a_small_horde_can_do_equals_shakmaty() {
    let mut compared = 0;
    for (white, black) in
        armies("PNRQLD", 4).iter().flat_map(|white| armies("pnrqld", 5).into_iter().map(move |black| (white, black)))
    {
        let mut rows = [['1'; 8]; 8];
        rows[0][0] = 'k';
        for (letter, first_row) in
            white.chars().map(|letter| (letter, 5)).chain(black.chars().map(|letter| (letter, 1)))
        {
            let fits = |(row, file): &(usize, usize)| !letter.eq_ignore_ascii_case(&['D', 'L'][(row + file) % 2]);
            let mut squares = (first_row..first_row + 2).flat_map(|row| (0..8).map(move |file| (row, file)));
            let (row, file) = squares.find(|square| fits(square) && rows[square.0][square.1] == '1').unwrap();
            rows[row][file] = match letter {
                'L' | 'D' => 'B',
                'l' | 'd' => 'b',
                other => other,
            };
        }
        let text = placement(&rows) + " b";
        let Some(theirs) = theirs(Variant::Horde, &text).filter(|_| !white.is_empty()) else { continue };
        let expected = theirs.has_insufficient_material(shakmaty::Color::White);
        assert_eq!(
            parse_fen(Horde, &text).unwrap().cannot_mate(Color::White),
            expected,
            "{white} against {black}: {text}"
        );
        compared += 1;
    }
    assert!(compared > 90_000, "{compared}");
}

#[test]
fn each_refusal_has_its_reason_and_squares() {
    use Reason::*;
    let checked = "4k3/8/8/8/8/8/8/r3K2R[Pn] w K";
    for (ruleset, text, played, reason, squares) in [
        (Standard, "4k3/8/8/8/8/8/8/4K3 w", "N@f3", Malformed, ""),
        (Standard, "4k3/8/8/8/8/8/8/4K3 w", "N@i9", Malformed, ""),
        (Standard, "R6k/8/6K1/8/8/8/8/8 b", "N@g8", Malformed, ""),
        (Crazyhouse, "R6k/8/6K1/8/8/8/8/8[] b", "N@g8", GameOver, ""),
        (Crazyhouse, checked, "P@i9", OffBoard, ""),
        (Crazyhouse, checked, "P@e4=Q", Malformed, ""),
        (Crazyhouse, checked, "N@a1", NotInPocket, ""),
        (Crazyhouse, checked, "K@c1", NotInPocket, ""),
        (Crazyhouse, checked, "@a1", DropOnPiece, "a1"),
        (Crazyhouse, checked, "p@c1", PawnDropRank, ""),
        (Crazyhouse, checked, "P@c2", KingInCheck, "a1"),
        (Antichess, "8/8/8/3pP3/8/1n6/8/KR6 w - d6", "Kb2", MustCapture, "b1 e5"),
        (Antichess, "8/8/8/3pP3/8/1n6/8/KR6 w - d6", "Rb5", PathBlocked, "b3"),
        (Antichess, "1r6/P7/8/8/8/8/8/8 w", "a8", MustCapture, "a7"),
        (Antichess, "1r6/P7/8/8/8/8/8/8 w", "axb8", PromotionRequired, ""),
        (Antichess, "7r/8/8/8/8/8/8/K1K5 w", "Kb2", Ambiguous, "a1 c1"),
        (Antichess, "k7/8/8/8/8/8/8/4K2R w K", "O-O", WrongShape, ""),
        (Atomic, "4k3/8/8/8/8/8/R2n4/4K3 w", "Kxd2", KingCannotCapture, ""),
        (Atomic, "4k3/8/8/8/8/8/R2n4/4K3 w", "Rxd2", OwnKingExplodes, "e1"),
        (Atomic, "8/8/8/8/8/3k4/R2n4/4K3 w", "Rxd2", OwnKingExplodes, "e1"),
        // The blast takes away the knight that shields the king.
        (Atomic, "1k2r3/8/8/8/R2pN3/8/8/4K3 w", "Rxd4", KingInCheck, "e8"),
        // One rook is blocked, and the other got further.
        (Atomic, "4k3/8/8/8/8/8/RP1n3R/4K3 w", "Rxd2", OwnKingExplodes, "e1"),
        (Horde, "4k3/8/8/8/8/1p6/8/P6R b", "O-O", NoCastlingRight, ""),
        (RacingKings, "8/8/8/8/8/8/k6K/1r4Q1 w", "Qa7", GivesCheck, "a7"),
        (RacingKings, "8/8/8/8/8/8/k1N3RK/8 w", "Nb4", GivesCheck, "g2 b4"),
        (RacingKings, "8/8/8/8/8/8/k1K5/8 w", "Kb3", KingInCheck, "a2"),
        (RacingKings, "7r/8/8/8/8/7R/k7/7K w", "Ra3", GivesCheck, "a3"),
        (KingOfTheHill, "7k/8/8/8/4K3/8/8/8 b", "Kh7", GameOver, ""),
        (ThreeCheck, "7k/8/8/8/8/8/8/K6R b - - 0+3", "Kg8", GameOver, ""),
    ] {
        let refusal = parse_move(&parse_fen(ruleset, text).unwrap(), played).expect_err(played);
        let named: Vec<_> = refusal.squares.map(|square| square.name()).collect();
        assert_eq!((refusal.reason, named.join(" ").as_str()), (reason, squares), "{played} in {text}: {refusal}");
        assert!(named.iter().all(|square| refusal.to_string().contains(square)), "{refusal}");
    }
}

fn after(ruleset: Ruleset, text: &str, moves: &str) -> Game {
    let mut game =
        Game::new(if text.is_empty() { Position::initial(ruleset) } else { parse_fen(ruleset, text).unwrap() });
    for played in moves.split_whitespace() {
        game.play(parse_move(game.position(), played).expect(played));
    }
    game
}

#[test]
fn each_ending_has_its_name() {
    let [white, black] = Color::BOTH.map(GameResult::Win);
    let draw = GameResult::Draw;
    for (ruleset, text, moves, result, ending) in [
        (Atomic, "", "Nf3 a6 Ng5 a5 Nxf7", white, Ending::KingExploded),
        (Atomic, "7k/5K2/6B1/8/8/8/8/8 w", "", draw, Ending::InsufficientMaterial),
        (Antichess, "8/8/8/8/8/1p6/P7/8 w", "axb3", black, Ending::AllPiecesLost),
        (Antichess, "8/8/8/p7/8/P7/8/8 w", "a4", black, Ending::Stalemate),
        (Horde, "k7/P7/8/8/8/8/8/8 b", "Kxa7", black, Ending::AllPiecesLost),
        (Horde, "8/p7/P7/8/8/8/8/k7 b", "Kb1", draw, Ending::Stalemate),
        (ThreeCheck, "6k1/5ppp/8/8/8/8/8/KR6 w - - 0 1 +2+0", "Rb8", white, Ending::ThreeChecks),
        (ThreeCheck, "6k1/5ppp/8/8/8/8/8/KR6 w - - 0 1 +1+0", "Rb8", white, Ending::Checkmate),
        (KingOfTheHill, "7k/8/8/8/8/4K3/8/8 w", "Kd4", white, Ending::KingOnHill),
        (RacingKings, "8/k5K1/8/8/8/8/8/8 w", "Kg8 Ka8", draw, Ending::RaceFinished),
        (RacingKings, "8/k5K1/8/8/8/8/8/8 w", "Kg8 Ka6", white, Ending::RaceFinished),
        (Crazyhouse, "k7/2K5/1B6/8/8/8/8/8[] b", "", draw, Ending::InsufficientMaterial),
    ] {
        let outcome = after(ruleset, text, moves).outcome().expect(text);
        assert_eq!((outcome.result, outcome.ending), (result, ending), "{text} {moves}");
    }
}

#[test]
fn atomic_bishops_that_can_shut_in_their_own_king_play_on() {
    for (text, mate, winner) in
        [("6bk/7b/8/8/8/8/8/K3B3 w", "Bc3", Color::White), ("k3b3/8/8/8/8/8/7B/6BK b", "Bc6", Color::Black)]
    {
        let game = after(Atomic, text, "");
        assert_eq!(game.outcome(), None, "{text}");
        assert_eq!([winner, !winner].map(|side| game.position().is_unwinnable_for(side)), [false, true], "{text}");
        let outcome = after(Atomic, text, mate).outcome().unwrap();
        assert_eq!((outcome.result, outcome.ending), (GameResult::Win(winner), Ending::Checkmate));
    }
    let one_bishop_each = after(Atomic, "7k/7b/8/8/8/8/8/K3B3 w", "").outcome().unwrap();
    assert_eq!(one_bishop_each.ending, Ending::InsufficientMaterial);
}

#[test]
fn repetition_knows_pockets_and_checks() {
    let trade = "N@d4 N@c6 Nxc6 Bxc6 Kb1 Bb7 Ka1 Kg8 Kb1 Kh8 Ka2 Kg8 Ka1 Kh8 ";
    let start = "7k/1b6/8/8/8/8/8/K7[Nn] w";
    assert_eq!(after(Crazyhouse, start, &trade.repeat(2)).claimable_draws(), [Ending::ThreefoldRepetition]);
    assert_eq!(after(Crazyhouse, start, &trade.repeat(4)).outcome().unwrap().ending, Ending::FivefoldRepetition);
    let idle = after(Crazyhouse, "7k/1b6/8/8/8/8/8/K7[Nn] w - - 200 200", "N@d4");
    assert_eq!((idle.outcome(), idle.claimable_draws(), idle.position().halfmove_clock()), (None, &[][..], 201));
    let checks = "Rh1 Kg8 Rb1 Kh8 ".repeat(2);
    assert_eq!(after(Standard, "7k/8/8/8/8/8/8/KR6 w", &checks).claimable_draws(), [Ending::ThreefoldRepetition]);
    assert_eq!(after(ThreeCheck, "7k/8/8/8/8/8/8/KR6 w", &checks).claimable_draws(), []);
}

#[test]
fn both_dialects_of_fen_are_read() {
    let crowded = "kq~q~q~q~q~q~q~/q~q~q~q~q~q~q~q~/b~b~b~b~b~b~b~b~/n~n~n~n~n~n~n~n~/N~N~N~N~N~N~N~N~/B~B~B~B~B~B~B~B~/\
                   Q~Q~Q~Q~Q~Q~Q~Q~/KQ~Q~Q~Q~Q~Q~Q~[] w - - 1000000 1000000";
    for (ruleset, text, written) in [
        (Crazyhouse, "4k3/1Q~6/8/8/8/8/8/4K3/qNP b - - 3 9", "4k3/1Q~6/8/8/8/8/8/4K3[PNq] b - - 3 9"),
        (Crazyhouse, "4k3/8/8/8/8/8/8/4K3/ b - - 0 1", "4k3/8/8/8/8/8/8/4K3[] b - - 0 1"),
        (Crazyhouse, "4k3/8/8/8/8/8/8/4K3/\u{a0}b – –", "4k3/8/8/8/8/8/8/4K3[] b - - 0 1"),
        (Crazyhouse, " 4k3 / 8/8/8/8/8/8/ 4K2R~ [-] b", "4k3/8/8/8/8/8/8/4K2R~[] b - - 0 1"),
        (Crazyhouse, "4k3/8/8/8/8/8/8/4K3", "4k3/8/8/8/8/8/8/4K3[] w - - 0 1"),
        (Crazyhouse, crowded, crowded),
        (ThreeCheck, "4k3/8/8/8/8/8/8/4K2R w K - 5 9 +2+0", "4k3/8/8/8/8/8/8/4K2R w K - 1+3 5 9"),
        (ThreeCheck, "4k3/8/8/8/8/8/8/4K2R w K - 1+3", "4k3/8/8/8/8/8/8/4K2R w K - 1+3 0 1"),
        (ThreeCheck, "4k3/8/8/8/8/8/8/4K2R w K", "4k3/8/8/8/8/8/8/4K2R w K - 3+3 0 1"),
        (Antichess, "r3k3/8/8/8/8/8/8/4K2R w Kq", "r3k3/8/8/8/8/8/8/4K2R w - - 0 1"),
        (Atomic, "8/8/8/8/8/8/r3K3/8 b", "8/8/8/8/8/8/r3K3/8 b - - 0 1"),
    ] {
        assert_eq!(fen(&parse_fen(ruleset, text).expect(text)), written);
    }
}

#[test]
fn a_senseless_position_is_refused_by_name() {
    let kings = "4k3/8/8/8/8/8/8/4K3";
    for (ruleset, text, cause) in [
        (Standard, format!("{kings}[P] w"), "only CRAZYHOUSE"),
        (Atomic, "4k3/8/8/8/8/8/8/4K2R~ w".into(), "only CRAZYHOUSE"),
        (Crazyhouse, format!("{kings} w - - 3+3 0 1"), "only THREE_CHECK"),
        (Crazyhouse, format!("{kings}[K] w"), "'K'"),
        (Crazyhouse, format!("{kings}[P w"), "not closed"),
        (Crazyhouse, format!("{kings}[{}] w", "P".repeat(300)), "more than 64"),
        (Crazyhouse, "4k~3/8/8/8/8/8/8/4K3 w".into(), "marked with ~"),
        (Crazyhouse, "4~k3/8/8/8/8/8/8/4K3 w".into(), "follows no piece"),
        (ThreeCheck, format!("{kings} w - - 4+3 0 1"), "from 0 to 3"),
        (Atomic, "8/8/8/8/8/8/8/4K3 w".into(), "Black has no king"),
        (Atomic, "4k3/8/8/8/8/8/8/K3R3 w".into(), "in check"),
        (Atomic, "nrkbbqrn/pppppppp/8/8/8/8/PPPPPPPP/NRKBBQRN w KQkq".into(), "write - for them"),
        (Crazyhouse, "4k3/8/8/8/8/8/8/1R2K3 w B".into(), "write - for them"),
        (Antichess, "8/8/8/8/8/8/8/8 w".into(), "empty"),
        (Antichess, "P7/8/8/8/8/8/8/k7 w".into(), "a pawn stands on a8"),
        (Horde, kings.into(), "White has a king"),
        (Horde, "8/8/8/8/8/8/8/P7 w".into(), "Black has no king"),
        (Horde, "k7/8/8/8/8/8/8/P6p w".into(), "a pawn stands on h1"),
        (RacingKings, "8/8/8/8/8/P7/8/k6K w".into(), "pawn"),
        (RacingKings, "8/8/8/8/8/8/8/k1r4K w".into(), "in check"),
        (RacingKings, "8/8/8/8/8/8/5QQ1/k6K w".into(), "more of a piece"),
        (RacingKings, "k6K/8/8/8/8/8/8/8 b".into(), "both kings"),
    ] {
        let error = parse_fen(ruleset, &text).expect_err(&text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn pgn_names_each_variant_as_lichess_does() {
    let names = ["Crazyhouse", "Atomic", "Antichess", "Horde", "Three-check", "King of the Hill", "Racing Kings"];
    for ((ruleset, _), name) in VARIANTS.into_iter().zip(names) {
        let (initial, moves) = random_game(ruleset, 150, &mut seeded(1));
        let pgn = write_game([], &initial, &moves, None);
        assert!(pgn.contains(&format!("[Variant \"{name}\"]")) && !pgn.contains("FEN"), "{pgn}");
        for spelling in [name.to_owned(), name.to_lowercase().replace([' ', '-'], "")] {
            let mut reader = Reader::new();
            reader.push(pgn.replace(name, &spelling).as_bytes());
            reader.finish();
            let report = reader.next_game().unwrap();
            assert_eq!((report.ruleset, report.error, &report.moves), (ruleset, None, &moves));
        }
    }
}

//! Blocked positions in the variants: they are draws, and none that can still be won is.

use std::collections::HashSet;

use chess_rules::engine::{Color, Ending, Game, GameResult, Position, Ruleset, Ruleset::*};
use chess_rules::notation::{fen, parse_fen, parse_move};
use rand::RngExt;
use rand::rngs::StdRng;

use crate::positions::{placement, seeded};

fn has_won(position: &Position, color: Color) -> bool {
    position.count_legal_moves() == 0
        && Game::new(*position).outcome().is_some_and(|outcome| outcome.result == GameResult::Win(color))
}

fn successors(position: &Position) -> impl Iterator<Item = Position> {
    position.legal_moves().into_iter().map(|legal| {
        let mut after = *position;
        after.play(legal);
        after
    })
}

/// Plays out every position that can be reached.
pub fn can_be_won(start: &Position, color: Color) -> bool {
    let mut seen = HashSet::from([start.key()]);
    let mut unvisited = vec![*start];
    while let Some(position) = unvisited.pop() {
        if has_won(&position, color) {
            return true;
        }
        unvisited.extend(successors(&position).filter(|next| seen.insert(next.key())));
    }
    false
}

#[test]
fn a_move_that_blocks_the_position_draws_the_game() {
    for (ruleset, text, moves) in [
        (Atomic, "8/8/6p1/3K4/6P1/2k5/8/8 w", "g5"),
        (Antichess, "8/6p1/4B1P1/4p3/4P3/8/2p5/8 b", "c1=B"),
        (Horde, "8/p7/pk6/P7/8/P7/8/8 b", "Kb7 a4"),
    ] {
        let mut game = Game::new(parse_fen(ruleset, text).unwrap());
        assert_eq!(game.outcome(), None, "{text}");
        for played in moves.split(' ') {
            game.play(parse_move(game.position(), played).unwrap());
        }
        let outcome = game.outcome().expect(text);
        assert_eq!((outcome.result, outcome.ending), (GameResult::Draw, Ending::InsufficientMaterial), "{text}");
        assert!(Color::BOTH.into_iter().all(|color| !can_be_won(game.position(), color)), "{text}");
    }
}

#[test]
fn a_forced_stalemate_in_horde_ends_the_game_only_if_black_has_just_its_king_to_move() {
    let fortress = Game::new(parse_fen(Horde, "8/p7/pk6/P7/P7/8/8/8 b").unwrap());
    assert_eq!(fortress.outcome().map(|outcome| outcome.result), Some(GameResult::Draw));
    let with_free_pawn = Game::new(parse_fen(Horde, "7k/7p/p7/P7/P7/8/8/8 b").unwrap());
    assert_eq!((with_free_pawn.outcome(), with_free_pawn.timeout(Color::Black).result), (None, GameResult::Draw));
}

#[test]
fn a_position_that_only_looks_blocked_is_not_drawn() {
    for (ruleset, text, winner) in [
        // Bd2 is mate.
        (Atomic, "8/1p6/1P6/kP6/p7/P7/8/2B4K w", Color::White),
        // En passant opens the position.
        (Atomic, "8/8/2p5/2Pp4/3P4/8/8/k6K w - d6", Color::White),
        // The bishop is shut in, so White is about to be stalemated.
        (Antichess, "2b5/8/8/8/8/1p6/1P6/B7 b", Color::White),
        // The king can take the last pawn.
        (Horde, "8/p7/Pk6/8/8/8/8/8 b", Color::Black),
    ] {
        let position = parse_fen(ruleset, text).unwrap();
        assert!(can_be_won(&position, winner) && !position.is_unwinnable_for(winner), "{text}");
        assert_eq!(Game::new(position).outcome(), None, "{text}");
    }
}

/// Columns of pawns that block each other, with a few pieces strewn round them.
fn nearly_blocked(ruleset: Ruleset, rng: &mut StdRng) -> Option<Position> {
    let mut rows = [['1'; 8]; 8];
    for _ in 0..rng.random_range(1..4) {
        let file = rng.random_range(0..8);
        let front = rng.random_range(1..6);
        rows[front][file] = 'p';
        rows[front + 1][file] = 'P';
        if front < 5 && rng.random_bool(0.3) {
            rows[front + 2][file] = 'P';
        }
    }
    let pieces = match ruleset {
        Atomic => ["Kk", "KkB", "Kkb", "KkBB", "KkBb"],
        Antichess => ["Bb", "BBb", "Bbb", "B", "BbK"],
        _ => ["k", "k", "kb", "kp", "kP"],
    };
    for piece in pieces[rng.random_range(0..pieces.len())].chars() {
        rows[rng.random_range(0..8)][rng.random_range(0..8)] = piece;
    }
    parse_fen(ruleset, &format!("{} {}", placement(&rows), if rng.random_bool(0.5) { 'w' } else { 'b' })).ok()
}

/// This is a proof by induction, tried on samples: a side that cannot win has not won, and still cannot win after any
/// move.
#[test]
fn a_side_that_is_blocked_stays_so_and_never_wins() {
    let mut rng = seeded(1);
    for ruleset in [Atomic, Antichess, Horde] {
        let mut blocked = 0;
        for position in std::iter::repeat_with(|| nearly_blocked(ruleset, &mut rng)).flatten().take(40_000) {
            for color in Color::BOTH.into_iter().filter(|color| position.cannot_mate(*color)) {
                blocked += 1;
                assert!(!has_won(&position, color), "{color} in {}", fen(&position));
                for next in successors(&position) {
                    let is_over = next.count_legal_moves() == 0;
                    let holds = if is_over { !has_won(&next, color) } else { next.cannot_mate(color) };
                    assert!(holds || !can_be_won(&next, color), "{color} in {}", fen(&position));
                }
            }
        }
        assert!(blocked > 2000, "{ruleset:?}: {blocked}");
    }
}

/// Mates are too rare for samples to meet, so this tries every square for the king and for the bishop.
#[test]
fn no_atomic_mate_is_taken_for_a_blockade() {
    let mut rng = seeded(1);
    let mut mates = 0;
    for _ in 0..150 {
        // Black's pawns stand on light squares, where White's bishop cannot take them.
        let mut pawns = [['1'; 8]; 8];
        for (file, first_light_row) in [2, 1, 2, 1].into_iter().enumerate() {
            let front = first_light_row + 2 * rng.random_range(0..2);
            let column = if rng.random_bool(0.5) { "pPP" } else { "pP" };
            (front..).zip(column.chars()).for_each(|(row, pawn)| pawns[row][file] = pawn);
        }
        pawns[7][7] = 'K';
        let empty = || (0..64).filter(|square| pawns[square / 8][square % 8] == '1');
        for king in empty().filter(|square| square % 8 < 4) {
            for bishop in empty().filter(|square| *square != king && (square / 8 + square % 8) % 2 == 1) {
                let mut rows = pawns;
                rows[king / 8][king % 8] = 'k';
                rows[bishop / 8][bishop % 8] = 'B';
                let Ok(position) = parse_fen(Atomic, &(placement(&rows) + " w")) else { continue };
                if successors(&position).any(|next| has_won(&next, Color::White)) {
                    mates += 1;
                    assert!(!position.cannot_mate(Color::White), "{}", fen(&position));
                }
            }
        }
    }
    assert!(mates > 100, "{mates}");
}

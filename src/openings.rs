//! The names of openings: Lichess's list, which the `esca` crate carries.
//!
//! ```
//! use chess_rules::engine::{Position, Ruleset};
//! use chess_rules::notation::parse_move;
//! use chess_rules::openings::Opening;
//!
//! let initial = Position::initial(Ruleset::Standard);
//! let opening = Opening::of_line(&initial, [parse_move(&initial, "c4")?]).unwrap();
//! assert_eq!((opening.eco, opening.name), ("A10", "English Opening"));
//! # Ok::<(), chess_rules::engine::Rejection>(())
//! ```

use std::sync::LazyLock;

use crate::engine::{Bitboard, Board, Color, Move, Position, Role, Ruleset, Square};
use crate::notation::fen;

/// Every named position is within these bounds, so the rest of a game needs no look-up.
const FEWEST_UNITS: usize = 20;
const FEWEST_AT_HOME: usize = 6;
const MOST_PAWN_STEPS: u32 = 19;

/// An opening's code and its English name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Opening {
    /// From `A00` to `E99`.
    pub eco: &'static str,
    /// Such as `Sicilian Defense: Najdorf Variation`.
    pub name: &'static str,
}

impl Opening {
    /// The name of this very position, by whatever moves it was reached. Only standard chess has names.
    pub fn of(position: &Position) -> Option<Self> {
        let theirs = may_be_named(position).then(|| esca::Position::from_fen(&fen(position)).ok())??;
        esca::openings::lookup(&theirs).map(|named| Self { eco: named.eco, name: named.name })
    }

    /// The name of the last position that has one, when `moves` are played from `initial`.
    pub fn of_line(initial: &Position, moves: impl IntoIterator<Item = Move>) -> Option<Self> {
        let later = moves.into_iter().scan(*initial, |position, played| {
            position.play(played);
            Some(*position)
        });
        let early = std::iter::once(*initial).chain(later).take_while(is_early);
        early.collect::<Vec<_>>().iter().rev().find_map(Self::of)
    }

    /// Reads the list, which the first look-up would otherwise wait for.
    #[cfg(feature = "server")]
    pub(crate) fn load() {
        esca::openings::count();
    }
}

/// Whether the position is within the bounds of the list. Once this is false, it stays false for the rest of the game.
fn is_early(position: &Position) -> bool {
    position.ruleset() == Ruleset::Standard && position.board().occupied().len() >= FEWEST_UNITS
}

fn may_be_named(position: &Position) -> bool {
    static INITIAL: LazyLock<Board> = LazyLock::new(|| *Position::initial(Ruleset::Standard).board());
    let board = position.board();
    let mut at_home = Bitboard::EMPTY;
    let mut pawn_steps = 0;
    for color in Color::BOTH {
        Role::ALL.into_iter().for_each(|role| at_home |= board.pieces(color, role) & INITIAL.pieces(color, role));
        let steps = |pawn: Square| u32::from(pawn.rank().abs_diff(color.rank(1)));
        pawn_steps += board.pieces(color, Role::Pawn).map(steps).sum::<u32>();
    }
    is_early(position) && at_home.len() >= FEWEST_AT_HOME && pawn_steps <= MOST_PAWN_STEPS
}

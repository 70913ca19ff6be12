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

use crate::engine::{Color, Move, Position, Role, Ruleset};
use crate::notation::fen;

/// Bounds that every named position is well within. They spare the rest of a game the look-up.
const FEWEST_UNITS: usize = 20;
const FEWEST_AT_HOME: usize = 6;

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
        early.filter(may_be_named).collect::<Vec<_>>().iter().rev().find_map(Self::of)
    }

    /// Reads the list, which the first look-up would otherwise wait for.
    #[cfg(feature = "server")]
    pub(crate) fn load() {
        esca::openings::count();
    }
}

/// Once this is false, it stays so.
fn is_early(position: &Position) -> bool {
    position.ruleset() == Ruleset::Standard && position.board().occupied().len() >= FEWEST_UNITS
}

fn may_be_named(position: &Position) -> bool {
    let (board, initial) = (position.board(), Position::initial(Ruleset::Standard));
    let at_home = |color| Role::ALL.map(|role| (board.pieces(color, role) & initial.board().pieces(color, role)).len());
    is_early(position) && Color::BOTH.map(at_home).as_flattened().iter().sum::<usize>() >= FEWEST_AT_HOME
}

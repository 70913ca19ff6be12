//! What the pieces on the board are worth, and what they can still achieve.

use std::cmp::Ordering;

use super::{Bitboard, Board, Color, Position, Role};

const VALUES: [(Role, f64); 4] = [(Role::Queen, 9.0), (Role::Rook, 5.0), (Role::Bishop, 3.0), (Role::Knight, 2.5)];

impl Board {
    /// One side's points: queen 9, rook 5, bishop 3, knight 2.5, and a pawn 1, or 0.5 if it shares
    /// its file with another of its side.
    ///
    /// ```
    /// use chess_rules::engine::{Color, Position, Ruleset};
    ///
    /// assert_eq!(Position::initial(Ruleset::Standard).board().score(Color::White), 38.0);
    /// ```
    pub fn score(&self, color: Color) -> f64 {
        let pieces = VALUES.map(|(role, value)| self.pieces(color, role).len() as f64 * value);
        let pawns = (0..8).map(|file| match (self.pieces(color, Role::Pawn) & Bitboard::file(file)).len() {
            1 => 1.0,
            doubled => doubled as f64 * 0.5,
        });
        pieces.into_iter().chain(pawns).sum()
    }

    /// The side with more points.
    pub fn leader(&self) -> Option<Color> {
        match self.score(Color::White).total_cmp(&self.score(Color::Black)) {
            Ordering::Greater => Some(Color::White),
            Ordering::Less => Some(Color::Black),
            Ordering::Equal => None,
        }
    }
}

impl Position {
    /// Whether `color` lacks the material to win, however the opponent helps. Each variant has its own test,
    /// which in Atomic, Antichess and Horde also knows blocked positions.
    #[inline]
    pub fn cannot_mate(&self, color: Color) -> bool {
        if self.ruleset.is_fide() { self.lacks_mating_material(color) } else { (self.rules().cannot_win)(self, color) }
    }

    #[inline]
    pub(super) fn lacks_mating_material(&self, color: Color) -> bool {
        let board = &self.board;
        let ours = board.side(color) & !board.all(Role::King);
        let knights = board.all(Role::Knight);
        let bishops = board.all(Role::Bishop);
        let pawns = board.all(Role::Pawn);
        if (ours & !(knights | bishops)).is_any() {
            false
        } else if (ours & knights).is_any() {
            let their_blockers = board.side(!color) & !(board.all(Role::King) | board.all(Role::Queen));
            !ours.has_several() && their_blockers.is_empty()
        } else {
            let one_shade = (bishops & Bitboard::DARK).is_empty() || (bishops & !Bitboard::DARK).is_empty();
            ours.is_empty() || one_shade && (pawns | knights).is_empty()
        }
    }
}

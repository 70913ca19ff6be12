//! Everything that a ruleset can change. Each variant fills this in only where it differs from standard chess.

use std::ops::ControlFlow;

use super::setup::{SetupError, UncheckedPosition};
use super::sink::Sink;
use super::{Bitboard, Board, Color, Move, Outcome, Position, Rejection, Role};

pub(crate) struct Rules {
    /// Whether a side that has a king must keep it out of check.
    pub(super) has_check: bool,
    pub(super) has_castling: bool,
    pub(super) has_en_passant: bool,
    /// Whether a pawn may also take two steps from its first rank.
    pub(super) has_long_first_rank: bool,
    pub(crate) has_pockets: bool,
    pub(crate) counts_checks: bool,
    pub(super) has_fifty_moves: bool,
    /// Whether a game that is stopped is decided on points.
    pub(crate) is_scored: bool,
    /// Whether a stalemate in which neither side has the material to win is called insufficient material.
    pub(super) has_material_before_stalemate: bool,
    pub(crate) repetition: Repetition,
    /// What a pawn can become; with none, it stays a pawn.
    pub(crate) promotions: &'static [Role],

    pub(super) initial: fn() -> Board,
    /// Refuses a set-up that makes no sense in this ruleset. The caller checks, for every ruleset, that the side that
    /// is not to move is not in check.
    pub(super) check_setup: fn(&UncheckedPosition) -> Result<(), SetupError>,
    /// The squares on which this side's king is safe from any check.
    pub(super) sanctuary: fn(&Position, Color) -> Bitboard,
    /// The legal moves of a position that has no `ending`.
    pub(super) generate: fn(&Position, &mut dyn Sink) -> ControlFlow<()>,
    /// Refuses a move that has the right shape and a free path, and does not castle. It must agree with `generate`.
    pub(super) permit: fn(&Position, Move) -> Result<(), Rejection>,
    pub(super) play: fn(&mut Position, Move),
    /// The squares that a move empties by an explosion.
    pub(super) blast: fn(&Position, Move) -> Bitboard,
    /// The variant's own ending, if the position has reached it. It comes before checkmate, and leaves no move legal.
    pub(super) ending: fn(&Position) -> Option<Outcome>,
    pub(super) stalemate: fn(&Position) -> Outcome,
    /// Whether this side cannot win, however the opponent helps: it lacks the material, or the position is blocked.
    pub(super) cannot_win: fn(&Position, Color) -> bool,
}

/// How far back a position may have stood before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repetition {
    Ignored,
    SinceCaptureOrPawnMove,
    SinceStart,
}

impl Rules {
    /// The ranks that the side's pawns pass over when they take two steps.
    #[inline(always)]
    pub(super) fn passing_ranks(&self, color: Color) -> Bitboard {
        let first = if self.has_long_first_rank { Bitboard::rank(color.rank(1)) } else { Bitboard::EMPTY };
        Bitboard::rank(color.rank(2)) | first
    }

    #[inline(always)]
    pub(super) fn promotion_squares(&self) -> Bitboard {
        if self.promotions.is_empty() { Bitboard::EMPTY } else { Bitboard::BACK_RANKS }
    }
}

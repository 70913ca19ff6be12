//! Checks and pins, and what they forbid.

use super::rules::Rules;
use super::{Bitboard, Color, Move, Position, Reason, Rejection, Role, Square, attacks};

impl Position {
    /// The king that must be kept out of check, if there is one.
    #[inline(always)]
    pub(super) fn royal_king(&self, rules: &Rules, color: Color) -> Option<Square> {
        self.board.king(color).filter(|_| rules.has_check)
    }

    /// The king that must be kept out of check, unless it stands where no check can reach it.
    #[inline(always)]
    pub(super) fn exposed_king(&self, color: Color) -> Option<Square> {
        if self.ruleset.is_fide() {
            return self.board.king(color);
        }
        self.royal_king(self.rules(), color).filter(|king| !(self.rules().sanctuary)(self, color).contains(*king))
    }

    /// The pieces that give check.
    ///
    /// ```
    /// use chess_rules::engine::{Ruleset, Square};
    /// use chess_rules::notation::parse_fen;
    ///
    /// let position = parse_fen(Ruleset::Standard, "4k3/8/8/1B6/8/8/8/4K3 b")?;
    /// assert_eq!(position.checkers().first(), Square::from_name("b5"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn checkers(&self) -> Bitboard {
        self.exposed_king(self.turn)
            .map_or(Bitboard::EMPTY, |king| self.board.attackers_through(king, !self.turn, self.board.occupied()))
    }

    /// The pieces of `color` that are pinned to their king.
    pub fn pinned(&self, color: Color) -> Bitboard {
        self.exposed_king(color).map_or(Bitboard::EMPTY, |king| self.threats(color, king).pinned)
    }

    /// Refuses a move, other than castling, that leaves the mover's king attacked.
    #[inline(always)]
    pub(super) fn keep_king_safe(&self, played: Move) -> Result<(), Rejection> {
        let Some(king) = self.board.king(self.turn) else { return Ok(()) };
        let king = if played.role == Role::King { played.to } else { king };
        let survivors = !Bitboard::of(played.capture_square());
        let occupied = (self.board.occupied() ^ played.from) & survivors | played.to;
        Rejection::if_any(Reason::KingInCheck, self.board.attackers_through(king, !self.turn, occupied) & survivors)
    }

    #[inline(always)]
    pub(super) fn en_passant_captures(&self, rules: &Rules) -> impl Iterator<Item = Move> {
        let target = self.passed_square.unwrap_or(Square::from_index(0));
        let sources = self.passed_square.map_or(Bitboard::EMPTY, |target| attacks::pawn(!self.turn, target));
        (sources & self.board.pieces(self.turn, Role::Pawn))
            .map(move |source| Move::en_passant(source, target))
            .filter(|capture| (rules.permit)(self, *capture).is_ok())
    }

    /// The square where a pawn can legally capture en passant, if any.
    #[inline]
    pub fn en_passant_square(&self) -> Option<Square> {
        self.passed_square
            .filter(|_| self.en_passant_captures(self.rules()).next().is_some() && self.variant_ending().is_none())
    }
}

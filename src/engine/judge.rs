//! Judges one move directly, in the order of [`Reason`], without generating the others.

use super::{Bitboard, Move, Position, Reason, Rejection, Role, Square, attacks};

/// What the caller says a pawn becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Promotion {
    #[default]
    None,
    /// Ignored unless the move promotes, because boards commonly always send a queen.
    IfNeeded(Role),
    /// Written in the move's text, so the move must promote.
    Named(Role),
}

impl Position {
    /// Judges the move from `source` to `target`. `promotion` is ignored unless a pawn promotes.
    pub fn judge(&self, source: Square, target: Square, promotion: Option<Role>) -> Result<Move, Rejection> {
        let promotion = promotion.map_or(Promotion::None, Promotion::IfNeeded);
        self.unless_over(self.judge_squares(source, target, promotion))
    }

    /// Puts `GameOver` in place of a verdict given after the end.
    #[inline(always)]
    pub(crate) fn unless_over(&self, verdict: Result<Move, Rejection>) -> Result<Move, Rejection> {
        // A legal move proves that it is neither mate nor stalemate.
        let over = if verdict.is_ok() { self.side_without_king().is_some() } else { !self.has_legal_move() };
        if over { Err(Rejection::new(Reason::GameOver)) } else { verdict }
    }

    pub(crate) fn judge_squares(
        &self,
        source: Square,
        target: Square,
        promotion: Promotion,
    ) -> Result<Move, Rejection> {
        let refuse = |reason, role| {
            Err(Rejection { role, source: Some(source), ..Rejection::at(reason, source).with_turn(self.turn) })
        };
        if source == target {
            return refuse(Reason::SameSquare, None);
        }
        let Some(role) = self.board.role_at(source) else { return refuse(Reason::EmptySource, None) };
        if !self.board.side(self.turn).contains(source) {
            return refuse(Reason::WrongTurn, Some(role));
        }
        if role == Role::King
            && let Some(wing) = self.castling_meant(source, target)
        {
            return self.promote(self.judge_castling(wing)?, promotion);
        }
        self.judge_piece(role, source, target, promotion)
    }

    /// Judges a move, other than castling, of the mover's `role` on `source`.
    #[inline(always)]
    pub(crate) fn judge_piece(
        &self,
        role: Role,
        source: Square,
        target: Square,
        promotion: Promotion,
    ) -> Result<Move, Rejection> {
        self.travel(role, source, target)
            .and_then(|candidate| match self.attackers_after(candidate) {
                Bitboard::EMPTY => self.promote(candidate, promotion),
                attackers => Err(Rejection::at(Reason::KingInCheck, attackers)),
            })
            .map_err(|rejection| Rejection {
                role: Some(role),
                source: Some(source),
                target: Some(target),
                ..rejection.with_turn(self.turn)
            })
    }

    /// The squares from which a pawn of the side to move advances to `target` on an empty board.
    #[inline]
    pub(crate) fn advance_sources(&self, target: Square) -> Bitboard {
        let back = -self.turn.forward();
        let one_back = (Bitboard::of(target) & !Bitboard::rank(self.turn.rank(0))).shift(back);
        one_back | (one_back & Bitboard::rank(self.turn.rank(2))).shift(back)
    }

    /// Whether the piece can get there, king safety aside.
    #[inline(always)]
    fn travel(&self, role: Role, source: Square, target: Square) -> Result<Move, Rejection> {
        if self.board.side(self.turn).contains(target) {
            return Err(Rejection::at(Reason::OwnPieceOnTarget, target));
        }
        let advances = role == Role::Pawn && self.advance_sources(target).contains(source);
        if !advances && !attacks::reach(self.turn, role, source).contains(target) {
            return Err(Rejection::new(Reason::WrongShape));
        }
        let path = attacks::between(source, target) | if advances { target.into() } else { Bitboard::EMPTY };
        let blockers = path & self.board.occupied();
        if let Some(nearest) = if source < target { blockers.first() } else { Bitboard::last(blockers) } {
            return Err(Rejection::at(Reason::PathBlocked, nearest));
        }
        let captured = self.board.role_at(target);
        if role != Role::Pawn || advances || captured.is_some() {
            Ok(Move::plain(role, source, target, captured))
        } else if self.passed_square == Some(target) {
            Ok(Move::en_passant(source, target))
        } else {
            Err(Rejection::at(Reason::NothingToCapture, target))
        }
    }

    /// The squares where a pawn promotes.
    #[inline]
    pub(super) fn promotion_squares(&self) -> Bitboard {
        if self.ruleset.is_orthodox() { Bitboard::BACK_RANKS } else { Bitboard::EMPTY }
    }

    #[inline]
    fn promote(&self, candidate: Move, promotion: Promotion) -> Result<Move, Rejection> {
        let promotes = candidate.role == Role::Pawn && self.promotion_squares().contains(candidate.to);
        match (promotes, promotion) {
            (false, Promotion::None | Promotion::IfNeeded(_)) => Ok(candidate),
            (true, Promotion::None) => Err(Rejection::new(Reason::PromotionRequired)),
            (true, Promotion::IfNeeded(role) | Promotion::Named(role)) if Role::PROMOTIONS.contains(&role) => {
                Ok(Move { promotion: Some(role), ..candidate })
            }
            _ => Err(Rejection::new(Reason::BadPromotion)),
        }
    }
}

//! Judges one move directly, in the order of [`Reason`], without generating the others.

use super::rules::Rules;
use super::{Bitboard, Exposure, Move, Position, Reason, Rejection, Role, Square, attacks};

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
    ///
    /// ```
    /// use chess_rules::engine::{Reason, Role, Ruleset, Square};
    /// use chess_rules::notation::parse_fen;
    ///
    /// let position = parse_fen(Ruleset::Standard, "7k/4P3/8/8/8/8/8/K7 w")?;
    /// let [e7, e8] = ["e7", "e8"].map(|name| Square::from_name(name).unwrap());
    /// assert_eq!(position.judge(e7, e8, None).unwrap_err().reason, Reason::PromotionRequired);
    /// assert_eq!(position.judge(e7, e8, Some(Role::Queen))?.promotion(), Some(Role::Queen));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn judge(&self, source: Square, target: Square, promotion: Option<Role>) -> Result<Move, Rejection> {
        let promotion = promotion.map_or(Promotion::None, Promotion::IfNeeded);
        self.unless_over(self.judge_squares(source, target, promotion))
    }

    /// Judges the drop of a piece from the mover's pocket. Outside Crazyhouse it is [`Reason::Malformed`].
    pub fn judge_drop(&self, role: Role, target: Square) -> Result<Move, Rejection> {
        if !self.rules().has_pockets {
            return Err(Rejection::new(Reason::Malformed));
        }
        let drop = Move::drop(role, target);
        self.unless_over((self.rules().permit)(self, drop).map(|()| drop).map_err(|rejection| Rejection {
            role: Some(role),
            target: Some(target),
            ..rejection.with_turn(self.turn)
        }))
    }

    /// Judges a move that another position may have made.
    pub(super) fn judge_again(&self, played: Move) -> Result<(), Rejection> {
        let judged = if played.is_drop() {
            self.judge_drop(played.role, played.to)
        } else if let Some(castling) = played.castling() {
            self.unless_over(self.judge_castling(castling.wing))
        } else {
            self.judge(played.from, played.to, played.promotion)
        }?;
        if judged == played {
            return Ok(());
        }
        // The squares make a legal move here too, but with another piece or another victim.
        let mismatch = Rejection::new(Reason::NoMatchingPiece).with_turn(self.turn);
        Err(Rejection { role: Some(played.role), target: Some(played.target(self.ruleset)), ..mismatch })
    }

    /// Replaces the verdict with `GameOver` if the game has already ended on the board.
    #[inline(always)]
    pub(crate) fn unless_over(&self, verdict: Result<Move, Rejection>) -> Result<Move, Rejection> {
        // A legal move proves that it is neither mate nor stalemate.
        let over = if verdict.is_ok() { self.variant_ending().is_some() } else { !self.has_legal_move() };
        match verdict {
            _ if over => Err(Rejection::new(Reason::GameOver)),
            Err(refusal) if refusal.reason == Reason::KingInCheck => {
                Err(Rejection { exposure: self.exposure_by(refusal), ..refusal })
            }
            _ => verdict,
        }
    }

    #[cold]
    fn exposure_by(&self, refusal: Rejection) -> Option<Exposure> {
        if refusal.role.is_none_or(|role| role == Role::King) {
            None
        } else if (refusal.squares & self.checkers()).is_any() {
            Some(Exposure::IgnoredCheck)
        } else {
            refusal.source.filter(|source| self.pinned(self.turn).contains(*source)).map(|_| Exposure::Pin)
        }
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
            return self.promote(self.rules(), self.judge_castling(wing)?, promotion);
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
        if self.ruleset.is_fide() {
            self.judge_by(&Rules::STANDARD, role, source, target, promotion)
        } else {
            self.judge_in_variant(role, source, target, promotion)
        }
    }

    #[inline(never)]
    fn judge_in_variant(
        &self,
        role: Role,
        source: Square,
        target: Square,
        promotion: Promotion,
    ) -> Result<Move, Rejection> {
        self.judge_by(self.rules(), role, source, target, promotion)
    }

    #[inline(always)]
    pub(crate) fn judge_by(
        &self,
        rules: &Rules,
        role: Role,
        source: Square,
        target: Square,
        promotion: Promotion,
    ) -> Result<Move, Rejection> {
        self.travel(rules, role, source, target)
            .and_then(|candidate| {
                (rules.permit)(self, candidate).and_then(|()| self.promote(rules, candidate, promotion))
            })
            .map_err(|rejection| Rejection {
                role: Some(role),
                source: Some(source),
                target: Some(target),
                ..rejection.with_turn(self.turn)
            })
    }

    /// The squares from which a pawn of the side to move advances to `target` on an empty board.
    #[inline(always)]
    pub(crate) fn advance_sources(&self, rules: &Rules, target: Square) -> Bitboard {
        let back = -self.turn.forward();
        let one_back = (Bitboard::of(target) & !Bitboard::rank(self.turn.rank(0))).shift(back);
        one_back | (one_back & rules.passing_ranks(self.turn)).shift(back)
    }

    /// Whether the piece can get there, king safety aside.
    #[inline(always)]
    fn travel(&self, rules: &Rules, role: Role, source: Square, target: Square) -> Result<Move, Rejection> {
        if self.board.side(self.turn).contains(target) {
            return Err(Rejection::at(Reason::OwnPieceOnTarget, target));
        }
        let advances = role == Role::Pawn && self.advance_sources(rules, target).contains(source);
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

    #[inline(always)]
    fn promote(&self, rules: &Rules, candidate: Move, promotion: Promotion) -> Result<Move, Rejection> {
        let promotes = candidate.role == Role::Pawn && rules.promotion_squares().contains(candidate.to);
        let refuse = |reason| Err(Rejection { ruleset: Some(self.ruleset), ..Rejection::new(reason) });
        match (promotes, promotion) {
            (false, Promotion::None | Promotion::IfNeeded(_)) => Ok(candidate),
            (true, Promotion::None) => refuse(Reason::PromotionRequired),
            (true, Promotion::IfNeeded(role) | Promotion::Named(role)) if rules.promotions.contains(&role) => {
                Ok(Move { promotion: Some(role), ..candidate })
            }
            _ => refuse(Reason::BadPromotion),
        }
    }
}

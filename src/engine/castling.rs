use super::{Bitboard, Castling, Color, Move, Position, Reason, Rejection, Role, Square, Wing, attacks};

impl Position {
    pub(crate) const fn has_castling_rights(&self) -> bool {
        self.castling_rooks.is_any()
    }

    /// The rook that `color` still has the right to castle with on `wing`.
    #[inline]
    pub fn castling_rook(&self, color: Color, wing: Wing) -> Option<Square> {
        let king = self.board.king(color)?;
        (self.castling_rooks & self.board.side(color) & wing.beside(king)).first()
    }

    /// The rook furthest from the king on `wing` of the back rank: the one that X-FEN's `K` or `Q` means.
    #[inline]
    pub(crate) fn outer_rook(&self, color: Color, wing: Wing) -> Option<Square> {
        let king = self.board.king(color).filter(|king| king.rank() == color.rank(0))?;
        let rooks = self.board.pieces(color, Role::Rook) & wing.beside(king);
        match wing {
            Wing::King => Bitboard::last(rooks),
            Wing::Queen => rooks.first(),
        }
    }

    /// The wing that a king's move from `source` to `target` asks to castle on, if it does.
    pub(super) fn castling_meant(&self, source: Square, target: Square) -> Option<Wing> {
        let onto_rook = (self.castling_rooks & self.board.side(self.turn)).contains(target);
        let two_steps = self.ruleset.castles_by_two_steps()
            && source == Square::at(4, self.turn.rank(0))
            && source.index().abs_diff(target.index()) == 2;
        (onto_rook || two_steps).then(|| Wing::of(source, target))
    }

    pub(crate) fn judge_castling(&self, wing: Wing) -> Result<Move, Rejection> {
        let verdict = match self.board.king(self.turn).zip(self.castling_rook(self.turn, wing)) {
            Some((king, rook)) => self.castle(king, rook, (self.rules().sanctuary)(self, self.turn)),
            None if self.rules().has_castling => Err(Rejection::new(Reason::NoCastlingRight)),
            None => Err(Rejection::new(Reason::WrongShape)),
        };
        verdict.map_err(|rejection| rejection.with_turn(self.turn))
    }

    #[inline]
    pub(super) fn castling_blockers(&self, king: Square, rook: Square) -> Bitboard {
        Castling::new(Wing::of(king, rook), rook).path(king) & self.board.occupied()
    }

    /// Judges castling with this king and rook. Attacks on the squares of `sanctuary` do not count.
    pub(super) fn castle(&self, king: Square, rook: Square, sanctuary: Bitboard) -> Result<Move, Rejection> {
        let blockers = self.castling_blockers(king, rook);
        if let Some(nearest) = blockers.min_by_key(|blocker| blocker.file().abs_diff(king.file())) {
            return Err(Rejection::at(Reason::PathBlocked, nearest));
        }
        let castling = Castling::new(Wing::of(king, rook), rook);
        let occupied = self.board.occupied();
        let attackers = ((castling.king_path(king) | king) & !sanctuary).fold(Bitboard::EMPTY, |found, square| {
            // The king has left its square, so it blocks no attack on the squares that it crosses. On its target it is
            // shielded again, because the rook then stands on that side of it.
            let occupied = if square == castling.king_target { occupied } else { occupied ^ king };
            found | self.board.attackers_through(square, !self.turn, occupied)
        });
        if attackers.is_any() {
            return Err(Rejection::at(Reason::CastlingThroughCheck, attackers));
        }
        // In Chess960 the rook itself may have been the king's shield.
        let uncovered = attacks::rook(castling.king_target, occupied ^ king ^ rook | castling.rook_target)
            & self.board.straight_sliders()
            & self.board.side(!self.turn);
        if uncovered.is_any() && !sanctuary.contains(castling.king_target) {
            return Err(Rejection::at(Reason::KingInCheck, uncovered));
        }
        Ok(Move::castle(king, rook))
    }
}

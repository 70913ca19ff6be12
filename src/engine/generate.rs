//! Generates legal moves a set at a time, so that counting them or finding one needs no list.

use std::ops::ControlFlow;

use super::position::Threats;
use super::{Bitboard, Move, Position, Role, Square, attacks};

/// Receives the legal moves, and may stop the search.
trait Sink {
    /// One piece's moves.
    fn piece(&mut self, role: Role, source: Square, targets: Bitboard) -> ControlFlow<()>;
    /// Pawn moves that all cover `distance` in square order.
    fn pawns(&mut self, distance: i8, targets: Bitboard) -> ControlFlow<()>;
    /// Castling or en passant.
    fn special(&mut self, special: Move) -> ControlFlow<()>;
}

impl Position {
    /// Every legal move. None after a king is captured; a draw by rule leaves them legal.
    pub fn legal_moves(&self) -> Vec<Move> {
        let mut moves = Vec::with_capacity(64);
        self.for_each_legal_move(|legal| moves.push(legal));
        moves
    }

    /// Calls `visit` with every legal move, without allocating.
    pub fn for_each_legal_move(&self, mut visit: impl FnMut(Move)) {
        self.any_legal_move(|legal| {
            visit(legal);
            false
        });
    }

    /// Stops at the first legal move that `is_wanted`.
    #[inline(always)]
    pub(super) fn any_legal_move(&self, mut is_wanted: impl FnMut(Move) -> bool) -> bool {
        let visit = |legal| if is_wanted(legal) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        self.generate(&mut Each { position: self, visit }).is_break()
    }

    /// How many legal moves there are.
    pub fn count_legal_moves(&self) -> usize {
        let mut count = Count { moves: 0, promotion_squares: self.promotion_squares() };
        let _ = self.generate(&mut count);
        count.moves
    }

    pub(crate) fn has_legal_move(&self) -> bool {
        self.generate(&mut First).is_break()
    }

    pub(super) fn is_checkmate(&self) -> bool {
        self.checkers().is_any() && !self.has_legal_move()
    }

    #[inline(always)]
    fn generate(&self, sink: &mut impl Sink) -> ControlFlow<()> {
        if self.side_without_king().is_some() {
            return ControlFlow::Continue(());
        }
        let royal = self.royal_king(self.turn);
        let Threats { checkers, pinned } = royal.map_or_else(Threats::default, |king| self.threats(self.turn, king));
        let (board, ours) = (&self.board, self.board.side(self.turn));
        // Without a royal king nothing is pinned or gives check, so any square will do.
        let king = royal.unwrap_or(Square::from_index(0));

        if !checkers.has_several() {
            let allowed = checkers.first().map_or(!ours, |checker| attacks::between(king, checker) | checker);
            self.generate_pawns(sink, king, pinned, allowed)?;
            for source in ours & board.all(Role::Knight) & !pinned {
                sink.piece(Role::Knight, source, attacks::knight(source) & allowed)?;
            }
            self.generate_sliders(sink, king, pinned, allowed)?;
        }
        // Also in double check: in a composed position one such capture can answer both.
        if let Some(target) = self.passed_square {
            self.en_passant_captures(target).try_for_each(|capture| sink.special(capture))?;
        }
        match royal {
            Some(king) => self.generate_royal(sink, king),
            None => board
                .pieces(self.turn, Role::King)
                .try_for_each(|source| sink.piece(Role::King, source, attacks::king(source) & !ours)),
        }
    }

    #[inline(always)]
    fn generate_pawns(
        &self,
        sink: &mut impl Sink,
        king: Square,
        pinned: Bitboard,
        allowed: Bitboard,
    ) -> ControlFlow<()> {
        let (turn, forward, empty) = (self.turn, self.turn.forward(), !self.board.occupied());
        let pawns = self.board.pieces(turn, Role::Pawn) & !Bitboard::rank(turn.rank(7));
        let free_along = |line: Bitboard| pawns & (!pinned | line);

        let one_step = free_along(Bitboard::file(king.file())).shift(forward) & empty;
        let two_steps = (one_step & Bitboard::rank(turn.rank(2))).shift(forward) & empty;
        sink.pawns(forward, one_step & allowed)?;
        sink.pawns(2 * forward, two_steps & allowed)?;

        let victims = self.board.side(!turn) & allowed;
        let (rising, falling) = (attacks::rising(king), attacks::falling(king));
        let westward = free_along(turn.pick(falling, rising)) & !Bitboard::file(0);
        let eastward = free_along(turn.pick(rising, falling)) & !Bitboard::file(7);
        sink.pawns(forward - 1, westward.shift(forward - 1) & victims)?;
        sink.pawns(forward + 1, eastward.shift(forward + 1) & victims)
    }

    #[inline(always)]
    fn generate_sliders(
        &self,
        sink: &mut impl Sink,
        king: Square,
        pinned: Bitboard,
        allowed: Bitboard,
    ) -> ControlFlow<()> {
        let (board, ours, occupied) = (&self.board, self.board.side(self.turn), self.board.occupied());
        let queen_or = |role, source| if board.all(Role::Queen).contains(source) { Role::Queen } else { role };
        // A pinned slider stays on the king's lines of its own kind, and it can reach only one of them.
        let (diagonal, straight) = (attacks::diagonal(king), attacks::straight(king));
        let within = |lines, source| if pinned.contains(source) { allowed & lines } else { allowed };
        for source in ours & board.diagonal_sliders() & (!pinned | diagonal) {
            sink.piece(
                queen_or(Role::Bishop, source),
                source,
                attacks::bishop(source, occupied) & within(diagonal, source),
            )?;
        }
        for source in ours & board.straight_sliders() & (!pinned | straight) {
            sink.piece(
                queen_or(Role::Rook, source),
                source,
                attacks::rook(source, occupied) & within(straight, source),
            )?;
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn generate_royal(&self, sink: &mut impl Sink, king: Square) -> ControlFlow<()> {
        let (ours, without_king) = (self.board.side(self.turn), self.board.occupied() ^ king);
        let safe = (attacks::king(king) & !ours)
            .filter(|target| self.board.attackers_through(*target, !self.turn, without_king).is_empty());
        sink.piece(Role::King, king, safe.collect())?;
        for rook in self.castling_rooks & ours {
            if self.castling_blockers(king, rook).is_empty()
                && let Ok(castling) = self.castle(king, rook)
            {
                sink.special(castling)?;
            }
        }
        ControlFlow::Continue(())
    }
}

struct Each<'a, F> {
    position: &'a Position,
    visit: F,
}

impl<F: FnMut(Move) -> ControlFlow<()>> Sink for Each<'_, F> {
    #[inline]
    fn piece(&mut self, role: Role, source: Square, targets: Bitboard) -> ControlFlow<()> {
        for target in targets {
            (self.visit)(Move::plain(role, source, target, self.position.board.role_at(target)))?;
        }
        ControlFlow::Continue(())
    }

    #[inline]
    fn pawns(&mut self, distance: i8, targets: Bitboard) -> ControlFlow<()> {
        for target in targets {
            let plain = Move::plain(Role::Pawn, target.offset(-distance), target, self.position.board.role_at(target));
            if self.position.promotion_squares().contains(target) {
                for role in Role::PROMOTIONS {
                    (self.visit)(Move { promotion: Some(role), ..plain })?;
                }
            } else {
                (self.visit)(plain)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn special(&mut self, special: Move) -> ControlFlow<()> {
        (self.visit)(special)
    }
}

struct Count {
    moves: usize,
    promotion_squares: Bitboard,
}

impl Sink for Count {
    #[inline(always)]
    fn piece(&mut self, _: Role, _: Square, targets: Bitboard) -> ControlFlow<()> {
        self.moves += targets.len();
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn pawns(&mut self, _: i8, targets: Bitboard) -> ControlFlow<()> {
        self.moves += targets.len();
        let promoting = targets & self.promotion_squares;
        if promoting.is_any() {
            self.moves += promoting.len() * (Role::PROMOTIONS.len() - 1);
        }
        ControlFlow::Continue(())
    }

    fn special(&mut self, _: Move) -> ControlFlow<()> {
        self.moves += 1;
        ControlFlow::Continue(())
    }
}

/// Stops at the first move.
struct First;

impl First {
    fn stop_at(targets: Bitboard) -> ControlFlow<()> {
        if targets.is_any() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Sink for First {
    fn piece(&mut self, _: Role, _: Square, targets: Bitboard) -> ControlFlow<()> {
        Self::stop_at(targets)
    }

    fn pawns(&mut self, _: i8, targets: Bitboard) -> ControlFlow<()> {
        Self::stop_at(targets)
    }

    fn special(&mut self, _: Move) -> ControlFlow<()> {
        ControlFlow::Break(())
    }
}

//! Where the generator puts moves. They come a set at a time, so that counting them or finding one needs no list.

use std::ops::ControlFlow;

use super::{Bitboard, Board, Move, Role, Square};

/// Receives the legal moves, and may stop the search.
pub(super) trait Sink {
    /// One piece's moves.
    fn piece(&mut self, role: Role, source: Square, targets: Bitboard) -> ControlFlow<()>;
    /// Pawn moves that all cover `distance` in square order.
    fn pawns(&mut self, distance: i8, targets: Bitboard) -> ControlFlow<()>;
    /// Castling or en passant.
    fn special(&mut self, special: Move) -> ControlFlow<()>;

    fn drops(&mut self, role: Role, mut targets: Bitboard) -> ControlFlow<()> {
        targets.try_for_each(|target| self.special(Move::drop(role, target)))
    }
}

pub(super) struct Each<'a, F> {
    pub(super) board: &'a Board,
    pub(super) promotions: &'static [Role],
    pub(super) visit: F,
}

impl<F: FnMut(Move) -> ControlFlow<()>> Sink for Each<'_, F> {
    #[inline]
    fn piece(&mut self, role: Role, source: Square, targets: Bitboard) -> ControlFlow<()> {
        for target in targets {
            (self.visit)(Move::plain(role, source, target, self.board.role_at(target)))?;
        }
        ControlFlow::Continue(())
    }

    #[inline]
    fn pawns(&mut self, distance: i8, targets: Bitboard) -> ControlFlow<()> {
        for target in targets {
            let plain = Move::plain(Role::Pawn, target.offset(-distance), target, self.board.role_at(target));
            if Bitboard::BACK_RANKS.contains(target) && !self.promotions.is_empty() {
                for role in self.promotions {
                    (self.visit)(Move { promotion: Some(*role), ..plain })?;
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

/// Counts moves. It adds the sets of targets square by square, as two-bit numbers. Without a CPU instruction that
/// counts bits, this is several times as quick as counting each set.
pub(super) struct MoveCounter {
    ones: Bitboard,
    twos: Bitboard,
    rest: usize,
    /// How many more moves than one a pawn's step to the last rank stands for.
    more_promotions: usize,
}

impl MoveCounter {
    #[inline(always)]
    pub(super) const fn new(promotions: &[Role]) -> Self {
        Self {
            ones: Bitboard::EMPTY,
            twos: Bitboard::EMPTY,
            rest: 0,
            more_promotions: promotions.len().saturating_sub(1),
        }
    }

    #[inline(always)]
    pub(super) const fn total(&self) -> usize {
        self.ones.len() + 2 * self.twos.len() + self.rest
    }

    #[inline(always)]
    fn add(&mut self, targets: Bitboard) -> ControlFlow<()> {
        let carry = self.ones & targets;
        let mut fours = self.twos & carry;
        self.ones ^= targets;
        self.twos ^= carry;
        // There is seldom more than one carry. A loop keeps the compiler from counting the bits of an empty set.
        while fours.next().is_some() {
            self.rest += 4;
        }
        ControlFlow::Continue(())
    }
}

impl Sink for MoveCounter {
    #[inline(always)]
    fn piece(&mut self, _: Role, _: Square, targets: Bitboard) -> ControlFlow<()> {
        self.add(targets)
    }

    #[inline(always)]
    fn pawns(&mut self, _: i8, targets: Bitboard) -> ControlFlow<()> {
        let promoting = targets & Bitboard::BACK_RANKS;
        if promoting.is_any() {
            self.rest += promoting.len() * self.more_promotions;
        }
        self.add(targets)
    }

    fn special(&mut self, _: Move) -> ControlFlow<()> {
        self.rest += 1;
        ControlFlow::Continue(())
    }

    fn drops(&mut self, _: Role, targets: Bitboard) -> ControlFlow<()> {
        self.rest += targets.len();
        ControlFlow::Continue(())
    }
}

/// Stops at the first move.
pub(super) struct First;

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

/// Filters moves: it passes on only those targets of each unit that `keep` returns.
pub(super) struct Sieve<'a, F> {
    pub(super) sink: &'a mut dyn Sink,
    pub(super) keep: F,
}

impl<F: Fn(Role, Square, Bitboard) -> Bitboard> Sink for Sieve<'_, F> {
    #[inline]
    fn piece(&mut self, role: Role, source: Square, targets: Bitboard) -> ControlFlow<()> {
        if targets.is_empty() {
            ControlFlow::Continue(())
        } else {
            self.sink.piece(role, source, (self.keep)(role, source, targets))
        }
    }

    #[inline]
    fn pawns(&mut self, distance: i8, targets: Bitboard) -> ControlFlow<()> {
        let is_kept = |target: &Square| (self.keep)(Role::Pawn, target.offset(-distance), (*target).into()).is_any();
        if targets.is_empty() {
            ControlFlow::Continue(())
        } else {
            self.sink.pawns(distance, targets.filter(is_kept).collect())
        }
    }

    /// The generator has already judged each of these moves, so they need no filter.
    fn special(&mut self, special: Move) -> ControlFlow<()> {
        self.sink.special(special)
    }
}

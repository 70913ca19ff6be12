use super::{Bitboard, Board, Color, Move, Role, Ruleset, Square, attacks};

/// A playable position under one ruleset. It knows no history: [`Game`](super::Game) does.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub(super) board: Board,
    /// The rooks that may still castle.
    pub(super) castling_rooks: Bitboard,
    pub(super) halfmove_clock: u32,
    pub(super) move_number: u32,
    /// The square that a pawn has just passed, even if capturing there would expose the king: that
    /// capture is refused for the king's sake, not for want of a victim.
    pub(super) passed_square: Option<Square>,
    pub(super) turn: Color,
    pub(super) ruleset: Ruleset,
}

impl Position {
    /// The rules in force.
    pub const fn ruleset(&self) -> Ruleset {
        self.ruleset
    }

    /// The pieces.
    pub const fn board(&self) -> &Board {
        &self.board
    }

    /// The side to move.
    pub const fn turn(&self) -> Color {
        self.turn
    }

    /// The plies since the last capture or pawn move.
    pub const fn halfmove_clock(&self) -> u32 {
        self.halfmove_clock
    }

    /// The number of the move to be played, from 1.
    pub const fn move_number(&self) -> u32 {
        self.move_number
    }

    /// The king that must be kept out of check, if the ruleset has check.
    #[inline]
    pub(super) fn royal_king(&self, color: Color) -> Option<Square> {
        self.board.king(color).filter(|_| self.ruleset.is_orthodox())
    }

    /// The pieces that give check.
    #[inline]
    pub fn checkers(&self) -> Bitboard {
        self.royal_king(self.turn)
            .map_or(Bitboard::EMPTY, |king| self.board.attackers_through(king, !self.turn, self.board.occupied()))
    }

    /// The pieces of `color` that are pinned to their king.
    pub fn pinned(&self, color: Color) -> Bitboard {
        self.royal_king(color).map_or(Bitboard::EMPTY, |king| self.threats(color, king).pinned)
    }

    #[inline(always)]
    pub(super) fn threats(&self, color: Color, king: Square) -> Threats {
        let (board, enemies) = (&self.board, self.board.side(!color));
        let leapers =
            attacks::knight(king) & board.all(Role::Knight) | attacks::pawn(color, king) & board.all(Role::Pawn);
        let sliders =
            attacks::diagonal(king) & board.diagonal_sliders() | attacks::straight(king) & board.straight_sliders();
        let mut threats = Threats { checkers: leapers & enemies, pinned: Bitboard::EMPTY };
        for slider in sliders & enemies {
            let blockers = attacks::between(king, slider) & board.occupied();
            if blockers.is_empty() {
                threats.checkers |= slider;
            } else if !blockers.has_several() {
                threats.pinned |= blockers & !enemies;
            }
        }
        threats
    }

    /// The pieces that would attack the mover's king after a move other than castling.
    #[inline(always)]
    pub(super) fn attackers_after(&self, played: Move) -> Bitboard {
        let Some(king) = self.royal_king(self.turn) else { return Bitboard::EMPTY };
        let king = if played.role == Role::King { played.to } else { king };
        let survivors = !Bitboard::of(played.capture_square());
        let occupied = (self.board.occupied() ^ played.from) & survivors | played.to;
        self.board.attackers_through(king, !self.turn, occupied) & survivors
    }

    #[inline]
    pub(super) fn en_passant_captures(&self, target: Square) -> impl Iterator<Item = Move> {
        (attacks::pawn(!self.turn, target) & self.board.pieces(self.turn, Role::Pawn))
            .map(move |source| Move::en_passant(source, target))
            .filter(|capture| self.attackers_after(*capture).is_empty())
    }

    /// The square where a pawn can legally capture en passant, if any.
    pub fn en_passant_square(&self) -> Option<Square> {
        self.passed_square.filter(|target| self.en_passant_captures(*target).next().is_some())
    }

    /// Whether the two count as the same position under the repetition rules.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.board == other.board
            && self.turn == other.turn
            && self.castling_rooks == other.castling_rooks
            && self.en_passant_square() == other.en_passant_square()
    }

    /// Plays a move that this position has judged or generated.
    #[inline(always)]
    pub fn play(&mut self, played: Move) {
        let (mover, Move { role, from, to, .. }) = (self.turn, played);
        self.pass();
        if let Some(castling) = played.castling() {
            self.board.toggle(mover, Role::King, Bitboard::of(from) ^ castling.king_target);
            self.board.toggle(mover, Role::Rook, Bitboard::of(to) ^ castling.rook_target);
        } else {
            if let Some(victim) = played.captured {
                self.board.toggle(!mover, victim, played.capture_square().into());
                self.halfmove_clock = 0;
            }
            self.board.toggle(mover, role, Bitboard::of(from) | to);
        }
        self.castling_rooks &= !(Bitboard::of(from) | to);
        if role == Role::King {
            self.castling_rooks &= !Bitboard::rank(mover.rank(0));
        } else if role == Role::Pawn {
            self.halfmove_clock = 0;
            if let Some(promoted) = played.promotion {
                self.board.roles[Role::Pawn as usize] ^= to;
                self.board.roles[promoted as usize] ^= to;
            } else if from.index() ^ to.index() == 16 && self.ruleset.is_orthodox() {
                self.passed_square = Some(from.offset(mover.forward()));
            }
        }
    }

    /// The position after a move that this one has judged or generated.
    #[inline(always)]
    pub(crate) fn after(&self, played: Move) -> Self {
        let mut after = *self;
        after.play(played);
        after
    }

    /// Hands the turn over. Alone, it is a null move, which the caller must not play in check.
    #[inline]
    pub(crate) fn pass(&mut self) {
        self.passed_square = None;
        self.halfmove_clock = self.halfmove_clock.saturating_add(1);
        self.move_number = self.move_number.saturating_add(self.turn.pick(0, 1));
        self.turn = !self.turn;
    }
}

/// What bears on one king.
#[derive(Default)]
pub(super) struct Threats {
    pub(super) checkers: Bitboard,
    pub(super) pinned: Bitboard,
}

//! Plays a move.

use super::rules::Rules;
use super::{Bitboard, Move, Position, Rejection, Role};

impl Position {
    /// Plays `played` if it is one of this position's legal moves. Otherwise it says why not, and changes nothing.
    ///
    /// A move knows what it captures, so one that was made for another position must capture the same kind of piece here.
    ///
    /// ```
    /// use chess_rules::engine::{Position, Reason, Ruleset};
    /// use chess_rules::notation::parse_move;
    ///
    /// let mut position = Position::initial(Ruleset::Standard);
    /// let e4 = parse_move(&position, "e4")?;
    /// position.try_play(e4)?;
    /// assert_eq!(position.try_play(e4).unwrap_err().reason, Reason::EmptySource);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_play(&mut self, played: Move) -> Result<(), Rejection> {
        self.judge_again(played)?;
        self.play(played);
        Ok(())
    }

    /// Plays a move that this position has judged or generated. The move is not checked: one from another position can
    /// leave a board that makes no sense. For those, use [`try_play`](Self::try_play).
    ///
    /// ```
    /// use chess_rules::engine::{Color, Position, Ruleset};
    /// use chess_rules::notation::parse_move;
    ///
    /// let mut position = Position::initial(Ruleset::Standard);
    /// position.play(parse_move(&position, "Nf3")?);
    /// assert_eq!(position.turn(), Color::Black);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn play(&mut self, played: Move) {
        if self.ruleset.is_fide() {
            self.play_usual(&Rules::STANDARD, played)
        } else {
            *self = self.after_variant(played)
        }
    }

    /// Plays a move in a variant. It takes the position by value, so that the standard path can keep it in registers.
    #[inline(never)]
    fn after_variant(mut self, played: Move) -> Self {
        (self.rules().play)(&mut self, played);
        self
    }

    /// The position after a move that this one has judged or generated.
    #[inline(always)]
    pub(crate) fn after(&self, played: Move) -> Self {
        let mut after = *self;
        after.play(played);
        after
    }

    /// In Atomic, every square that a move of this position empties by its explosion, the target too.
    pub fn exploded(&self, played: Move) -> Bitboard {
        (self.rules().blast)(self, played)
    }

    /// What a move does in standard chess.
    #[inline(always)]
    pub(super) fn play_usual(&mut self, rules: &Rules, played: Move) {
        let mover = self.turn;
        let Move { role, from, to, .. } = played;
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
            } else if from.index() ^ to.index() == 16 && rules.has_en_passant {
                self.passed_square = Some(from.offset(mover.forward()));
            }
        }
    }

    /// Gives the turn to the other side. By itself this is a null move, which the caller must not play in check.
    #[inline]
    pub(crate) fn pass(&mut self) {
        self.passed_square = None;
        self.halfmove_clock = self.halfmove_clock.saturating_add(1);
        self.move_number = self.move_number.saturating_add(self.turn.pick(0, 1));
        self.turn = !self.turn;
    }
}

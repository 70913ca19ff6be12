//! Checks move numbers, which show when a move is missing or doubled.
//!
//! A number is compared with White's number before it and never with the FEN, because real files misnumber whole games.

use super::source::{NeedMore, Source};
use crate::engine::{Color, Position};

/// How much space and how many points may follow a number's digits.
const POINTS_BYTES: usize = 16;

/// A move's number as it is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct MoveNumber {
    pub(super) value: u32,
    /// Whether an ellipsis follows it, as in `8...`, `8. ...` or `8…`.
    pub(super) is_for_black: bool,
}

impl MoveNumber {
    /// Reads the number whose `digits` end at the offset `end`.
    #[inline]
    pub(super) fn read(digits: &[u8], source: &Source, end: usize) -> Result<Self, NeedMore> {
        let add_digit = |value: u32, digit: &u8| value.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
        let next = source.skip(end, POINTS_BYTES, |byte| matches!(byte, b'.' | b' ' | b'\t' | b'\n'))?;
        let points = source.slice(end, next).bytes().filter(|byte| *byte == b'.').count();
        let is_for_black = points > 1 || source.slice(next, source.text.len()).starts_with('…');
        Ok(Self { value: digits.iter().fold(0, add_digit), is_for_black })
    }
}

/// What is wrong with a number.
pub(super) enum Misnumbering {
    /// It is written for the side that is not to move.
    OtherSide,
    /// It is not this number, which is due.
    Jump(u32),
    /// White's number stands again before Black's move, with no ellipsis. PGN allows that, but a move that was written
    /// twice looks the same.
    Repeat,
}

/// How one line of play has been numbered so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Numbering {
    last: Option<WhitesNumber>,
    has_had_repeat: bool,
    /// The line is a variation that has had no number yet.
    is_new_variation: bool,
}

#[derive(Clone, Copy)]
struct WhitesNumber {
    written: u32,
    /// The number that the position had for that move.
    on_board: u32,
}

impl Numbering {
    /// The numbering of a variation of this line. Its first number must be for the right side, but may jump, since
    /// annotators misnumber whole variations too.
    pub(super) const fn for_variation(self) -> Self {
        Self { is_new_variation: true, ..self }
    }

    #[inline(always)]
    fn due(&self, position: &Position) -> Option<u32> {
        // A variation may start before the last number, so the difference can be below zero.
        self.last.map(|last| last.written.wrapping_add(position.move_number().wrapping_sub(last.on_board)))
    }

    #[inline(always)]
    fn count_from(&mut self, number: MoveNumber, position: &Position) {
        self.last = Some(WhitesNumber { written: number.value, on_board: position.move_number() });
    }

    /// Takes in the number before the move to be played in `position`, if it is just what is due.
    #[inline(always)]
    pub(super) fn take_if_due(&mut self, number: MoveNumber, position: &Position) -> bool {
        let is_blacks_turn = position.turn() == Color::Black;
        let is_due = number.is_for_black == is_blacks_turn && self.due(position) == Some(number.value);
        if is_due && !is_blacks_turn {
            self.count_from(number, position);
        }
        is_due
    }

    /// Takes in any number. After a wrong one it counts afresh, so that one slip is reported once.
    #[inline]
    pub(super) fn take(&mut self, number: MoveNumber, position: &Position) -> Option<Misnumbering> {
        let may_jump = std::mem::take(&mut self.is_new_variation);
        if self.take_if_due(number, position) {
            return None;
        }
        let is_blacks_turn = position.turn() == Color::Black;
        let Some(due) = self.due(position) else {
            if !is_blacks_turn && !number.is_for_black {
                self.count_from(number, position);
            }
            return None;
        };
        if number.is_for_black == is_blacks_turn {
            self.count_from(number, position);
            return (!may_jump).then_some(Misnumbering::Jump(due));
        }
        if is_blacks_turn && number.value == due && self.last.is_some_and(|last| last.written == due) {
            // A writer who has done it before does it by habit.
            let is_habit = std::mem::replace(&mut self.has_had_repeat, true);
            return (!is_habit).then_some(Misnumbering::Repeat);
        }
        self.last = None;
        Some(Misnumbering::OtherSide)
    }
}

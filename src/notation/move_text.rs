//! A single move as a caller gives it: by its squares, or as text with whatever people type round a move.

use super::move_reader::{MALFORMED, MAX_BYTES, WrittenMove};
#[cfg(feature = "server")]
use super::move_reader::{OFF_BOARD, split_square};
use crate::engine::{Color, Move, Position, Reason, Rejection};
#[cfg(feature = "server")]
use crate::engine::{Promotion, Role, Square};
use crate::text::is_blank;

/// Markdown's emphasis and code marks, and quotation marks.
const EMPHASIS: &str = "*_`\"'“”‘’„«»";
/// What may follow a move at the end of a sentence or a clause.
const PUNCTUATION: &str = ".,;!?…";

/// A caller's move, before a position has judged it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MoveText {
    written: WrittenMove,
    /// An ellipsis before the move, as in `8... O-O`, says that it is Black's.
    is_for_black: bool,
}

impl From<WrittenMove> for MoveText {
    #[inline(always)]
    fn from(written: WrittenMove) -> Self {
        Self { written, is_for_black: false }
    }
}

impl MoveText {
    #[inline(always)]
    pub(crate) fn parse(text: &str) -> Result<Self, Rejection> {
        match WrittenMove::parse(text) {
            Ok(written) => Ok(written.into()),
            Err(rejection) => Self::parse_decorated(text, rejection),
        }
    }

    /// Tries again without the move's number, emphasis and punctuation. `rejection` is why the whole text is no move.
    #[cold]
    fn parse_decorated(text: &str, rejection: Rejection) -> Result<Self, Rejection> {
        if rejection.reason != Reason::Malformed || text.len() > MAX_BYTES {
            return Err(rejection);
        }
        let is_wrapping = |letter| is_blank(letter) || EMPHASIS.contains(letter);
        let (points, rest) = split_number(text.trim_start_matches(is_wrapping));
        let bare = rest
            .trim_start_matches(is_wrapping)
            .trim_end_matches(|letter| is_wrapping(letter) || PUNCTUATION.contains(letter));
        // After a number, `e4 e5` is a move and its reply, and not a source and a target.
        if points > 0 && bare.split(is_blank).filter(|word| WrittenMove::parse(word).is_ok()).count() > 1 {
            return Err(MALFORMED);
        }
        Ok(Self { written: WrittenMove::parse(bare)?, is_for_black: points > 1 })
    }

    #[inline]
    pub(crate) fn resolve(self, position: &Position) -> Result<Move, Rejection> {
        if self.is_for_black && position.turn() == Color::White {
            return position.unless_over(Err(Rejection::new(Reason::WrongTurn).with_turn(Color::White)));
        }
        self.written.resolve(position)
    }
}

#[cfg(feature = "server")]
impl MoveText {
    /// A move given as two square names.
    pub(crate) fn from_squares(source: &str, target: &str) -> Result<Self, Rejection> {
        let square = |name| read_square(name)?.ok_or(OFF_BOARD);
        match (square(source), square(target)) {
            (Ok(source), Ok(target)) => {
                Ok(WrittenMove::Coordinates { source, target, promotion: Promotion::None }.into())
            }
            (Err(MALFORMED), _) | (_, Err(MALFORMED)) => Err(MALFORMED),
            _ => Err(OFF_BOARD),
        }
    }

    pub(crate) fn from_drop(role: Role, target: &str) -> Result<Self, Rejection> {
        Ok(WrittenMove::Drop(role, read_square(target)?).into())
    }

    /// The piece that the move drops, if it is a drop.
    pub(crate) const fn dropped_role(self) -> Option<Role> {
        if let WrittenMove::Drop(role, _) = self.written { Some(role) } else { None }
    }

    /// Sets the piece to promote to, if the move turns out to promote. Returns false if the text names another piece.
    pub(crate) fn offer_promotion(&mut self, role: Role) -> bool {
        let (WrittenMove::Coordinates { promotion, .. } | WrittenMove::San { promotion, .. }) = &mut self.written
        else {
            return true;
        };
        if let Promotion::Named(named) = *promotion {
            return named == role;
        }
        *promotion = Promotion::IfNeeded(role);
        true
    }
}

/// Splits off a leading `8.`, `8...`, `8. …` or `...`. It gives the number of points in that, and the rest of the text.
fn split_number(text: &str) -> (usize, &str) {
    let after_digits = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let rest = after_digits.trim_start_matches(|letter| is_blank(letter) || matches!(letter, '.' | '…'));
    let between = after_digits.strip_suffix(rest).unwrap_or_default();
    match between.matches('.').count() + 3 * between.matches('…').count() {
        0 => (0, text),
        points => (points, rest),
    }
}

/// Reads a square's name. It gives `None` for a square off the board.
#[cfg(feature = "server")]
fn read_square(name: &str) -> Result<Option<Square>, Rejection> {
    match split_square(name.trim_matches(is_blank).as_bytes()) {
        Some(([], square)) if name.len() <= MAX_BYTES => Ok(square),
        _ => Err(MALFORMED),
    }
}

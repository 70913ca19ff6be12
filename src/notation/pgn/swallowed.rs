//! Notices a game's last moves inside a comment that was not meant to hold them. Earlier moves that vanish so make the
//! numbers jump, but no number follows the last ones.

use super::comment::Overrun;
use super::source::Location;
use super::symbol::{Symbol, judge};
use crate::engine::Position;

/// A comment that may hold the moves that were to come next.
#[derive(Clone, Copy)]
pub(super) struct SwallowedMoves {
    pub(super) at: Location,
    /// The number of moves before it.
    pub(super) plies: usize,
    overrun: Overrun,
    /// Whether it could as well be a remark that names a move or a result.
    may_be_remark: bool,
}

impl SwallowedMoves {
    /// Looks in a comment that ends `at` that place for a move that can be played in `position`.
    pub(super) fn find(
        comment: &str,
        overrun: Overrun,
        position: &Position,
        plies: usize,
        at: Location,
    ) -> Option<Self> {
        let is_move = |word: &str| judge(Symbol::read(word), position).is_ok();
        let may_be_remark = match overrun {
            Overrun::InnerBrace if words(comment.rsplit_once('{')?.0).any(is_move) => false,
            Overrun::InnerBrace => return None,
            Overrun::Semicolon if is_move(words(comment).next()?) => false,
            Overrun::Semicolon => {
                let ends_in_result = matches!(Symbol::read(words(comment).next_back()?), Symbol::Result(_));
                (ends_in_result || words(comment).any(is_move)).then_some(true)?
            }
        };
        Some(Self { at, plies, overrun, may_be_remark })
    }

    /// The warning for a game that has ended after so many `plies`, if it deserves one.
    pub(super) fn warning(self, plies: usize, is_closed: bool) -> Option<&'static str> {
        if plies != self.plies || self.may_be_remark && is_closed {
            return None;
        }
        Some(match self.overrun {
            Overrun::Semicolon => "a \";\" makes the rest of this line a comment, and the game seems to go on in it",
            Overrun::InnerBrace => "the comment that ends here holds a move and another \"{\"; a \"}\" may be missing",
        })
    }
}

/// The words of a comment, without move numbers.
fn words(comment: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = comment.split(|letter: char| letter.is_whitespace() || ";,.…{".contains(letter));
    words.filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit()))
}

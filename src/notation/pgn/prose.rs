//! Tells titles and signatures from text that might be chess. Only the former may be skipped without a word.

use crate::engine::Square;
use crate::notation::move_reader::WrittenMove;

/// The longest move in any language, such as `Dh4xe1`.
const MOVE_LETTERS: usize = 7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    #[default]
    Words,
    /// One word reads as a move, as in "my e4 games", or starts with a bracket, as a tag does.
    Doubtful,
    /// A numbered move, two moves in a row, a FEN, or the end of a tag.
    Chess,
}

/// The text since the last game, as far as it has been read.
#[derive(Clone, Copy, Default)]
pub(super) struct Prose {
    pub(super) likeness: Likeness,
    is_after_move_or_number: bool,
}

impl Prose {
    pub(super) const fn after(a_move: bool, a_number: bool) -> Self {
        let likeness = if a_move { Likeness::Doubtful } else { Likeness::Words };
        Self { likeness, is_after_move_or_number: a_move || a_number }
    }

    pub(super) fn add(&mut self, word: &str) {
        let (number, rest) =
            word.split_at(word.len() - word.trim_start_matches(|digit: char| digit.is_ascii_digit()).len());
        let is_numbered = !number.is_empty() && rest.starts_with('.');
        let bare = if is_numbered { rest } else { word }.trim_matches(|letter: char| !letter.is_alphanumeric());
        let is_move = might_be_move(bare);
        let is_chess = is_move && (is_numbered || self.is_after_move_or_number)
            || word.matches('/').count() >= 7
            || word.ends_with("\"]");
        let likeness = if is_chess {
            Likeness::Chess
        } else if is_move || word.starts_with('[') {
            Likeness::Doubtful
        } else {
            Likeness::Words
        };
        self.likeness = self.likeness.max(likeness);
        self.is_after_move_or_number = is_move || is_numbered && bare.is_empty();
    }
}

/// Whether the word could be a move, with the piece's letter in any language.
fn might_be_move(word: &str) -> bool {
    let last_two = word.get(word.len().saturating_sub(2)..).unwrap_or_default();
    word.chars().count() <= MOVE_LETTERS && Square::from_name(last_two).is_some() || WrittenMove::parse(word).is_ok()
}

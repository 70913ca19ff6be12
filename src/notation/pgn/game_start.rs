//! Where a game begins, also when only its tags part it from a game with no moves.

use super::lexer::Lexer;
use super::source::Location;
use super::tags::{ROSTER, Tags};

/// Where a game begins in its file.
#[derive(Clone, Copy)]
pub(super) struct GameStart {
    pub(super) location: Location,
    /// The number of bytes of text before it.
    pub(super) offset: u64,
}

impl GameStart {
    pub(super) fn here(lexer: &Lexer) -> Self {
        Self::at(lexer.location(), lexer)
    }

    pub(super) fn at(location: Location, lexer: &Lexer) -> Self {
        Self { location, offset: lexer.source.consumed() - lexer.text().len() as u64 }
    }
}

/// A tag at which another game may begin.
#[derive(Clone, Copy)]
pub(super) struct Boundary {
    /// The number of tags before it.
    pub(super) place: usize,
    pub(super) start: GameStart,
}

/// Tells a tag that one game has twice from the tags of the next game.
#[derive(Default)]
pub(super) struct TagBoundaries {
    /// The first tag after the last blank line among the tags.
    last_block: Option<Boundary>,
    repeat: Option<Repeat>,
}

/// The game's first tag once more. Only the tags after it can show whether it begins a game.
#[derive(Clone, Copy)]
struct Repeat {
    boundary: Boundary,
    /// It has the same value and no blank line before it, so a program may have written the same tags twice.
    is_copy: bool,
}

impl TagBoundaries {
    /// Looks at the current token, a tag that follows `tags`. If it shows that another game has begun, says where.
    pub(super) fn next_game(&mut self, tags: &Tags, name: &str, value: &str, lexer: &Lexer) -> Option<Boundary> {
        let here = || Boundary { place: tags.len(), start: GameStart::here(lexer) };
        let is_after_blank_line = lexer.breaks_before > 1;
        if is_after_blank_line && tags.len() > 0 {
            self.last_block = Some(here());
        }
        let earlier = tags.position(name)?;
        let has_same_value = tags.get(name) == Some(value);
        let last_block = self.last_block.filter(|block| earlier < block.place);
        if earlier > 0 {
            let repeat = self.repeat.filter(|repeat| earlier < repeat.boundary.place);
            return match repeat {
                Some(Repeat { boundary, is_copy }) => (!is_copy || !has_same_value).then_some(boundary),
                None => last_block.filter(|_| ROSTER.contains(&name)),
            };
        }
        let repeat_place = self.repeat.map_or(0, |repeat| repeat.boundary.place);
        if let Some(block) = last_block.filter(|block| block.place > repeat_place && !is_after_blank_line) {
            return Some(block);
        }
        let may_be_same_game = has_same_value || name == "Event" && !is_after_blank_line;
        if !may_be_same_game {
            return Some(here());
        }
        self.repeat = Some(Repeat { boundary: here(), is_copy: has_same_value && !is_after_blank_line });
        None
    }
}

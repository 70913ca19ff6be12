//! Lets a second reader start further on in a file, on a guess that a game begins there.
//!
//! The guess is checked when the first reader gets that far, so the reports are those of one reader alone.
//!
//! On two cores this makes `StreamPgn` 1.4 times as fast.

use memchr::memmem;

use super::Reader;

const LIKELY_START: &str = "\n\n[Event \"";

/// Where the second reader began, in bytes of the whole text.
#[derive(Clone, Copy)]
pub(crate) struct Fork(u64);

impl Reader {
    /// A reader for about the second half of what has been pushed and not read. Its games are numbered from 1.
    pub(crate) fn fork(&self) -> Option<(Fork, Self)> {
        let source = &self.lexer.source;
        let middle = source.cursor.midpoint(source.text.len());
        let start = middle + memmem::find(source.text.as_bytes().get(middle..)?, LIKELY_START.as_bytes())?;
        let mut second = Self { games: 1, ..Self::new() };
        second.lexer.source = source.rest_from(start);
        second.lexer.annotations = self.lexer.annotations;
        Some((Fork(second.lexer.source.consumed()), second))
    }

    /// Asked after a game: `Some(true)` if nothing but space lies before the fork, and `Some(false)` if it has been passed.
    pub(crate) fn has_reached(&self, Fork(start): Fork) -> Option<bool> {
        let source = &self.lexer.source;
        let Some(gap) = start.checked_sub(source.consumed()) else { return Some(false) };
        let is_between_games = self.builder.is_none() && self.skipped.is_none() && self.lexer.is_outside_text();
        let gap = source.slice(source.cursor, source.cursor + gap as usize);
        (is_between_games && gap.bytes().all(|byte| matches!(byte, b' ' | b'\n'))).then_some(true)
    }

    /// Goes on from where `second` has got to. Gives what to add to the numbers of its games.
    pub(crate) fn join(&mut self, mut second: Self) -> u64 {
        let shift = self.games.saturating_sub(1);
        second.games += shift;
        second.lexer.source.decoder = std::mem::take(&mut self.lexer.source.decoder);
        *self = second;
        shift
    }
}

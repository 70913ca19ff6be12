//! What a game's comments give to a reader that wants only the main line and its clocks.

use std::time::Duration;

use super::clock::{self, ShortUnit, WrittenClock};

#[derive(Default)]
pub(super) struct MainLineNotes {
    /// By ply. It ends at the last move that has a clock.
    clocks: Vec<Option<WrittenClock>>,
    /// Whether the game has a variation, or a comment with more in it than a move's clock.
    pub(super) is_annotated: bool,
}

impl MainLineNotes {
    /// Takes in a comment that follows `plies` moves of the main line. As in a tree, a move's first clock counts.
    pub(super) fn add_comment(&mut self, comment: &str, plies: usize) {
        if plies == 0 {
            self.is_annotated |= !comment.trim().is_empty();
            return;
        }
        self.is_annotated |= !clock::has_only_clocks(comment);
        if self.clocks.len() < plies
            && let Some(clock) = clock::values(comment).find_map(WrittenClock::read)
        {
            self.clocks.resize(plies - 1, None);
            self.clocks.push(Some(clock));
        }
    }

    /// One for each of the game's `plies` moves.
    pub(super) fn into_clocks(mut self, plies: usize, unit: ShortUnit) -> Vec<Option<Duration>> {
        self.clocks.resize(plies, None);
        self.clocks.into_iter().map(|clock| clock.map(|written| written.time(unit))).collect()
    }
}

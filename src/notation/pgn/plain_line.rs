//! Stands in for a game's tree for as long as the game has had nothing but moves and their clocks, as most never do.

use std::time::Duration;

use super::clock;
use super::tree_builder::TreeBuilder;
use crate::engine::{Move, Position};

#[derive(Default)]
pub(super) struct PlainLine {
    /// By ply. It ends at the last move that has a clock.
    clocks: Vec<Option<Duration>>,
    /// How many moves had been played at the last move number.
    plies_at_number: Option<usize>,
}

impl PlainLine {
    pub(super) const fn add_number(&mut self, plies: usize) {
        self.plies_at_number = Some(plies);
    }

    /// Takes in a comment that follows `plies` moves, if it is the last one's only clock and says nothing else.
    pub(super) fn add_comment(&mut self, comment: &str, plies: usize) -> bool {
        let is_after_move = self.clocks.len() < plies && self.plies_at_number != Some(plies);
        let time = clock::lone_command(comment.as_bytes()).filter(|_| is_after_move);
        time.inspect(|time| self.add_clock(*time, plies)).is_some()
    }

    /// `ply` counts from 1, and no move from there on has a clock yet.
    #[inline]
    pub(super) fn add_clock(&mut self, time: Duration, ply: usize) {
        self.clocks.resize(ply - 1, None);
        self.clocks.push(Some(time));
    }

    #[cfg(feature = "server")]
    pub(super) fn held_bytes(&self) -> usize {
        size_of_val(&self.clocks[..])
    }

    pub(super) const fn has_clocks(&self) -> bool {
        !self.clocks.is_empty()
    }

    /// One for each of the game's `plies` moves.
    pub(super) fn into_clocks(mut self, plies: usize) -> Vec<Option<Duration>> {
        self.clocks.resize(plies, None);
        self.clocks
    }

    /// The tree that would have been built so far, had there been one from the start.
    #[cold]
    pub(super) fn into_tree(self, mut position: Position, moves: &[Move]) -> TreeBuilder {
        let mut tree = TreeBuilder::new(position, "", &[]);
        let mut command = String::new();
        for (ply, &played) in moves.iter().enumerate() {
            position.play(played);
            tree.add_move(Some(played), position);
            if let Some(&Some(time)) = self.clocks.get(ply) {
                command.clear();
                clock::append_command(&mut command, time);
                tree.add_comment(&command);
            }
        }
        if self.plies_at_number == Some(moves.len()) {
            tree.add_number();
        }
        tree
    }
}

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

#[cfg(all(test, feature = "server"))]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use crate::notation::pgn::{Reader, Report, annotations_of};

    const MOVES: &str =
        "e4 e5 Nf3 Nc6 Bc4 Bc5 c3 Nf6 d4 exd4 cxd4 Bb4+ Nc3 Nxe4 O-O Bxc3 d5 Bf6 Re1 Ne7 Rxe4 d6 Bg5 Bxg5";
    const CLOCKS: [&str; 4] = ["{ [%clk 0:03:00] }", "{[%clk 1:02:59.9]}", "{ [%clk 0:00:07] }\n", ""];
    const ODDITIES: [&str; 18] = [
        "{ [%clk 0:01:00] }",
        "{[%clk 0:02:59.0]}",
        "{[%clk 0:02:59.25]}",
        "{[%clk 0:75:00]}",
        "{[%clk 1:29]}",
        "{[%clk\n0:01:29]}",
        "{ [%eval 0.2] [%clk 0:01:00] }",
        "{}",
        "{Good.}",
        "; [%clk 0:01:00]\n",
        "$1",
        "!?",
        "( a3 )",
        "()",
        "12.",
        "12...",
        "Ke9",
        "0-0\n\n",
    ];

    fn game(rng: &mut StdRng) -> String {
        let mut words = vec!["[Event \"?\"]\n\n".to_owned()];
        let clocks = &CLOCKS[rng.random_range(0..CLOCKS.len())..];
        for (ply, san) in MOVES.split(' ').take(rng.random_range(0..25)).enumerate() {
            let dots = if ply % 2 == 0 { "." } else { "..." };
            words.extend(rng.random_bool(0.8).then(|| format!("{}{dots}", ply / 2 + 1)));
            words.push(san.to_owned());
            words.extend(clocks.choose(rng).filter(|clock| !clock.is_empty()).map(ToString::to_string));
        }
        words.push("*".to_owned());
        for _ in 0..rng.random_range(0..3) {
            words.insert(rng.random_range(0..=words.len()), ODDITIES.choose(rng).unwrap().to_string());
        }
        words.join(" ")
    }

    /// The report with its tree turned into what is stored of it.
    fn stored(mut game: Report) -> String {
        let tree = game.tree.take().filter(|_| game.error.is_none());
        if let Some(tree) = &tree {
            game.clocks = tree.nodes().iter().filter(|node| node.is_main_line()).map(|node| node.clock()).collect();
        } else if game.error.is_some() {
            game.clocks.clear();
        }
        format!("{game:?} {:?}", tree.and_then(|tree| annotations_of(&tree, &game.clocks)))
    }

    #[test]
    fn a_game_is_stored_alike_whether_its_tree_is_built_at_once_or_only_when_needed() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut without_tree = 0;
        for _ in 0..5000 {
            let text = game(&mut rng);
            let [eager, lazy] =
                [Reader::new().with_trees(), Reader::new().with_trees_if_annotated()].map(|mut reader| {
                    reader.push(text.as_bytes());
                    reader.finish();
                    std::iter::from_fn(|| reader.next_game()).collect::<Vec<_>>()
                });
            without_tree += lazy.iter().filter(|game| game.tree.is_none()).count();
            let [eager, lazy] = [eager, lazy].map(|games| games.into_iter().map(stored).collect::<Vec<_>>());
            assert_eq!(lazy, eager, "{text}");
        }
        assert!((1500..3500).contains(&without_tree), "{without_tree}");
    }
}

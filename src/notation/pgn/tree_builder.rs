//! Puts the moves, comments and NAGs that are read in their places in a [`Tree`].

use std::mem::take;

use super::clock::ShortUnit;
use super::lexer::MAX_GAME_BYTES;
use super::tree::{Node, Tree, append};
use crate::engine::{Move, Position};

/// The fewest bytes that a node takes in a reply, which has its FEN.
const NODE_BYTES: usize = 45;

pub(super) struct TreeBuilder {
    tree: Tree,
    line: OpenLine,
    outer_lines: Vec<OpenLine>,
    bytes: usize,
}

/// The main line, or an open variation.
#[derive(Default)]
struct OpenLine {
    /// The number of its last node or, while it has none, of the node that it starts from.
    last: usize,
    has_move: bool,
    /// After an illegal move, nothing more in it is kept.
    is_broken: bool,
    /// The comment and the NAGs that wait for the line's next move.
    comment_before: String,
    nags: Vec<u8>,
    /// The comments since a move number. They belong to the next move only if the number is then repeated.
    after_number: Option<String>,
}

impl TreeBuilder {
    /// Starts a tree. `comment` came before the first move, and `numbers` are the offsets in it at which a move number
    /// stood.
    pub(super) fn new(initial: Position, mut comment: &str, numbers: &[usize]) -> Self {
        let mut tree = Tree::new(initial);
        // This keeps a variation that comes before the first move from being taken for the main line.
        tree.has_moves = true;
        let mut builder = Self { bytes: 0, tree, line: OpenLine::default(), outer_lines: Vec::new() };
        let mut passed = 0;
        for &place in numbers {
            let (before, after) = comment.split_at_checked(place - passed).unwrap_or_default();
            builder.add_comment(before);
            builder.add_number();
            comment = after;
            passed = place;
        }
        builder.add_comment(comment);
        builder
    }

    #[cfg(feature = "server")]
    pub(super) fn held_bytes(&self) -> usize {
        self.bytes + self.tree.nodes.capacity() * size_of::<Node>()
    }

    pub(super) const fn is_too_large(&self) -> bool {
        self.bytes > MAX_GAME_BYTES
    }

    /// Adds a move to the open line. `None` is a null move.
    pub(super) fn add_move(&mut self, played: Option<Move>, after: Position) {
        self.settle_number();
        if self.line.is_broken || self.is_too_large() {
            return;
        }
        let is_first = self.outer_lines.is_empty() && !self.line.has_move;
        self.tree.has_moves &= !is_first;
        let node = self.tree.push(self.line.last, played, after);
        node.comment_before = take(&mut self.line.comment_before);
        node.nags = take(&mut self.line.nags);
        self.line.last = self.tree.nodes.len();
        self.line.has_move = true;
        self.bytes += NODE_BYTES;
        if is_first {
            // The main line's first move must come before any variation that was read ahead of it.
            self.tree.nodes.rotate_right(1);
            self.tree.nodes.iter_mut().filter(|node| node.parent > 0).for_each(|node| node.parent += 1);
            self.line.last = 1;
        }
    }

    pub(super) fn add_number(&mut self) {
        if let Some(between) = self.line.after_number.replace(String::new()) {
            append(&mut self.line.comment_before, &between);
        }
    }

    fn settle_number(&mut self) {
        if let Some(comment) = self.line.after_number.take().filter(|comment| !comment.is_empty()) {
            self.place_comment(&comment);
        }
    }

    pub(super) fn add_comment(&mut self, comment: &str) {
        if !self.line.is_broken && !self.is_too_large() {
            self.bytes += comment.len();
            self.place_comment(comment);
        }
    }

    fn place_comment(&mut self, comment: &str) {
        let OpenLine { last, has_move, comment_before, after_number, .. } = &mut self.line;
        let place = match (after_number, self.tree.node_mut(*last)) {
            (Some(after_number), _) => after_number,
            (None, Some(node)) if *has_move => &mut node.comment,
            _ if self.outer_lines.is_empty() => &mut self.tree.comment,
            _ => comment_before,
        };
        append(place, comment);
    }

    pub(super) fn add_nag(&mut self, nag: u8) {
        let nags = match self.tree.node_mut(self.line.last) {
            Some(Node { nags, .. }) if self.line.has_move => nags,
            _ => &mut self.line.nags,
        };
        if !self.line.is_broken && !nags.contains(&nag) {
            nags.push(nag);
        }
    }

    pub(super) const fn break_line(&mut self) {
        self.line.is_broken = true;
    }

    pub(super) fn open_variation(&mut self) {
        self.settle_number();
        let replaced = self.tree.node(self.line.last).filter(|_| self.line.has_move);
        let last = replaced.map_or(self.line.last, Node::parent);
        let variation = OpenLine { last, is_broken: self.line.is_broken, ..OpenLine::default() };
        self.outer_lines.push(std::mem::replace(&mut self.line, variation));
    }

    pub(super) fn close_variation(&mut self) {
        self.settle_number();
        let Some(outer) = self.outer_lines.pop() else { return };
        // The annotations of a variation that has no move belong to the move that it would replace.
        let OpenLine { comment_before, nags, .. } = std::mem::replace(&mut self.line, outer);
        self.place_comment(&comment_before);
        nags.into_iter().for_each(|nag| self.add_nag(nag));
    }

    pub(super) fn finish(mut self, clock_unit: ShortUnit) -> Tree {
        while !self.outer_lines.is_empty() {
            self.close_variation();
        }
        self.settle_number();
        let unplaced = take(&mut self.line.comment_before);
        self.place_comment(&unplaced);
        // With no main line, a variation would be taken for it.
        if !self.line.has_move {
            self.tree.nodes = Vec::new();
            self.tree.has_moves = false;
        }
        self.tree.nodes.iter_mut().for_each(|node| node.clock_unit = clock_unit);
        self.tree
    }

    /// Takes back the last move, which turned out to be the game's result. Its comment is kept.
    pub(super) fn take_back(&mut self) {
        if let Some(node) = self.tree.pop() {
            self.line.last = node.parent;
            self.line.has_move = node.parent > 0;
            self.place_comment(&node.comment);
        }
    }
}

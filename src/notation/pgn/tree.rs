//! A game with its variations and annotations.

use std::time::Duration;

use super::clock::{self, ShortUnit, WrittenClock};
use super::symbol::{Symbol, judge};
use crate::engine::{Move, Position, Rejection};
use crate::notation::{MAX_PLIES, san, uci};

pub(super) const MAX_DEPTH: usize = 256;

/// The moves of a game and of its variations, in one list. They are numbered from 1, and 0 is the starting position.
/// A node comes after its parent, and a parent's first child continues its line.
///
/// ```
/// use chess_rules::engine::{Position, Ruleset};
/// use chess_rules::notation::pgn::{Tree, write_tree};
///
/// let mut tree = Tree::new(Position::initial(Ruleset::Standard));
/// tree.add(0, "e4")?.nags.push(1);
/// tree.add(0, "d2d4")?.comment = "Also good.".to_owned();
/// tree.add(1, "e5")?;
/// assert!(write_tree([], &tree, None)?.ends_with("1. e4 $1 ( 1. d4 { Also good. } ) 1... e5 *\n\n"));
/// # Ok::<(), chess_rules::notation::pgn::TreeError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tree {
    /// The comment before the first move.
    pub comment: String,
    initial: Position,
    pub(super) nodes: Vec<Node>,
    pub(super) has_moves: bool,
}

/// One move in a [`Tree`].
#[derive(Clone, Debug)]
pub struct Node {
    /// The comment before the move, which is usual only at the start of a variation.
    pub comment_before: String,
    /// The comment after the move, with any commands such as `[%clk]`.
    pub comment: String,
    /// Its numeric annotation glyphs: 1 for `!`, 2 for `?`, and so on.
    pub nags: Vec<u8>,
    pub(super) parent: usize,
    played: Option<Move>,
    position: Position,
    /// The number of variations that it is inside.
    pub(super) depth: u16,
    /// The ply, from 1, for a node of the main line. It is 0 in a variation.
    ply: u16,
    has_child: bool,
    pub(super) clock_unit: ShortUnit,
}

/// Why a move cannot be added to a [`Tree`], or a tag cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TreeError {
    /// No node has this number yet.
    #[error("its parent, {0}, is neither 0 nor an earlier node")]
    Parent(usize),
    /// The move is illegal.
    #[error(transparent)]
    Refused(Rejection),
    /// A null move is in the main line, or is played in check.
    #[error("a null move is allowed only in a variation, and not in check")]
    NullMove,
    /// No tag can have this name.
    #[error("{} is no name for a tag", crate::text::quoted(.0))]
    TagName(String),
    /// The game passes this limit, so the reader would refuse what is written.
    #[error("it passes the limit of {0} {1}")]
    Limit(usize, &'static str),
}

impl Node {
    /// The number of the node before it, or 0.
    pub const fn parent(&self) -> usize {
        self.parent
    }

    /// The move, or `None` for a null move.
    pub const fn played(&self) -> Option<Move> {
        self.played
    }

    /// The position after it.
    pub const fn position(&self) -> &Position {
        &self.position
    }

    /// Whether it is a move of the game itself.
    pub const fn is_main_line(&self) -> bool {
        self.depth == 0
    }

    /// The move in UCI, or `0000` for a null move.
    pub fn uci(&self) -> String {
        self.played.map_or_else(|| "0000".to_owned(), |played| uci(self.position.ruleset(), played))
    }

    /// The time in its comment's `[%clk]`. One like `1:29` is minutes and seconds, unless the game was read with a
    /// `TimeControl` that shows it to be hours and minutes.
    pub fn clock(&self) -> Option<Duration> {
        clock::values(&self.comment).find_map(WrittenClock::read).map(|written| written.time(self.clock_unit))
    }

    /// Adds a `[%clk]` to its comment, unless that has one.
    pub fn add_clock(&mut self, time: Duration) {
        if self.clock().is_none() {
            let mut command = String::new();
            clock::append_command(&mut command, time);
            append(&mut self.comment, &command);
        }
    }
}

/// Joins comments with a space.
pub(super) fn append(comments: &mut String, comment: &str) {
    let comment = comment.trim();
    if comments.is_empty() {
        *comments = comment.to_owned();
    } else if !comment.is_empty() {
        comments.extend([" ", comment]);
    }
}

impl Tree {
    /// A game with no moves yet.
    pub const fn new(initial: Position) -> Self {
        Self { comment: String::new(), initial, nodes: Vec::new(), has_moves: false }
    }

    /// Where it starts.
    pub const fn initial(&self) -> &Position {
        &self.initial
    }

    /// All nodes. Node number 1 is at index 0.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// All nodes, so that their comments and NAGs can be changed.
    pub fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.nodes
    }

    /// The moves of the game itself.
    pub fn main_line(&self) -> impl Iterator<Item = Move> {
        self.nodes.iter().filter(|node| node.is_main_line()).filter_map(Node::played)
    }

    /// The position in which one of its nodes is played.
    pub fn position_before(&self, node: &Node) -> &Position {
        self.node(node.parent).map_or(&self.initial, Node::position)
    }

    /// The SAN of one of its nodes; `--` for a null move.
    pub fn san(&self, node: &Node) -> String {
        node.played.map_or_else(|| "--".to_owned(), |played| san(self.position_before(node), played))
    }

    pub(super) fn node(&self, number: usize) -> Option<&Node> {
        self.nodes.get(number.checked_sub(1)?)
    }

    pub(super) fn node_mut(&mut self, number: usize) -> Option<&mut Node> {
        self.nodes.get_mut(number.checked_sub(1)?)
    }

    /// Adds a move in any spelling after the node `parent`: as a variation, if that has a child already.
    pub fn add(&mut self, parent: usize, text: &str) -> Result<&mut Node, TreeError> {
        if parent > self.nodes.len() {
            return Err(TreeError::Parent(parent));
        }
        let mut position = self.node(parent).map_or(self.initial, |parent| parent.position);
        let (depth, ply) = self.place_after(parent);
        let symbol = Symbol::read(text);
        let played = match symbol {
            Symbol::NullMove if depth == 0 || position.checkers().is_any() => return Err(TreeError::NullMove),
            Symbol::NullMove => None,
            _ => Some(judge(symbol, &position).map_err(TreeError::Refused)?),
        };
        if usize::from(depth) > MAX_DEPTH {
            return Err(TreeError::Limit(MAX_DEPTH, "nested variations"));
        } else if usize::from(ply) > MAX_PLIES {
            return Err(TreeError::Limit(MAX_PLIES, "plies"));
        }
        match played {
            Some(played) => position.play(played),
            None => position.pass(),
        }
        Ok(self.push(parent, played, position))
    }

    /// The depth and the ply of the next child of `parent`.
    fn place_after(&self, parent: usize) -> (u16, u16) {
        let (depth, ply, has_child) =
            self.node(parent).map_or((0, 0, self.has_moves), |node| (node.depth, node.ply, node.has_child));
        let depth = depth.saturating_add(has_child.into());
        (depth, if depth == 0 { ply.saturating_add(1) } else { 0 })
    }

    /// Removes the last node, which must be an only child.
    pub(super) fn pop(&mut self) -> Option<Node> {
        let node = self.nodes.pop()?;
        self.node_mut(node.parent).into_iter().for_each(|parent| parent.has_child = false);
        Some(node)
    }

    pub(super) fn push(&mut self, parent: usize, played: Option<Move>, position: Position) -> &mut Node {
        let (depth, ply) = self.place_after(parent);
        match self.node_mut(parent) {
            Some(parent) => parent.has_child = true,
            None => self.has_moves = true,
        }
        self.nodes.push_mut(Node {
            comment_before: String::new(),
            comment: String::new(),
            nags: Vec::new(),
            parent,
            played,
            position,
            depth,
            ply,
            has_child: false,
            clock_unit: ShortUnit::default(),
        })
    }
}

//! Visits every position that can be reached, the most promising first. It ends with a mate, or with a proof.

use super::guide::Guide;
use super::proof::rules_out_mate;
use super::verdict::Helpmate;
use super::visited::{MOST_POSITIONS, Packed, Visited};
use crate::engine::{Color, Move, Position, Role};

const PRIORITIES: usize = 512;
/// No position has more moves, so one more expansion always fits.
const MOST_MOVES: usize = 1_024;
/// Meeting this many known positions costs about as much as rating one new position.
const KNOWN_PER_NEW: u64 = 6;
const NONE: u32 = u32::MAX;

pub(super) struct Explorer {
    root: Position,
    winner: Color,
    guide: Guide,
    visited: Visited,
    /// The first and the last node that wait with each priority.
    queues: Vec<(u32, u32)>,
    /// No node is queued with a lower priority than this.
    lowest: usize,
    moves: Vec<Move>,
}

impl Explorer {
    pub(super) fn new(root: &Position, winner: Color, guide: Guide) -> Self {
        Self::within(Visited::new(), root, winner, guide)
    }

    /// Restarts the search in the same memory. An allocator is slow to give memory back, so a new table could pass the
    /// limit.
    pub(super) fn again(mut self, guide: Guide) -> Self {
        self.visited.clear();
        Self::within(self.visited, &self.root, self.winner, guide)
    }

    fn within(visited: Visited, root: &Position, winner: Color, guide: Guide) -> Self {
        let queues = vec![(NONE, NONE); PRIORITIES];
        let mut explorer = Self { root: *root, winner, guide, visited, queues, lowest: 0, moves: Vec::new() };
        explorer.visited.insert(Packed::of(root), 0);
        explorer.enqueue(0, 0);
        explorer
    }

    pub(super) const fn is_full(&self) -> bool {
        self.visited.len() + MOST_MOVES > MOST_POSITIONS
    }

    /// Looks at the moves of one position. The verdict is never `Unknown`.
    pub(super) fn step(&mut self, work: &mut u64) -> Option<Helpmate> {
        let Some(number) = self.dequeue() else { return Some(Helpmate::Impossible) };
        let position = self.position(number);
        let mut moves = std::mem::take(&mut self.moves);
        moves.clear();
        position.for_each_legal_move(|legal| moves.push(legal));
        if moves.is_empty() || self.may_be_newly_dead(number, &position) && rules_out_mate(&position, self.winner, work)
        {
            moves.clear();
        }
        *work += 1 + moves.len() as u64 / KNOWN_PER_NEW;
        for played in &moves {
            let child = position.after(*played);
            if position.turn == self.winner && child.is_checkmate() {
                return Some(Helpmate::Possible([self.line_to(number), vec![*played]].concat()));
            }
            if !child.cannot_mate(self.winner)
                && let Some(added) = self.visited.insert(Packed::of(&child), number)
            {
                *work += 1;
                let priority = self.guide.priority(&child, *played);
                self.enqueue(added, priority.min(PRIORITIES - 1));
            }
        }
        self.moves = moves;
        None
    }

    /// The position that is next in turn, and the moves that lead there.
    pub(super) fn front(&self) -> Option<(Position, Vec<Move>)> {
        let (number, _) = self.queues[self.lowest..].iter().find(|(first, _)| *first != NONE)?;
        Some((self.position(*number), self.line_to(*number)))
    }

    fn position(&self, number: u32) -> Position {
        self.visited.node(number).position.unpack(&self.root)
    }

    /// A move that can be undone leaves every unit's region as it was, so the proof would give the same answer.
    fn may_be_newly_dead(&self, number: u32, position: &Position) -> bool {
        let parent = self.position(self.visited.node(number).parent);
        number == 0
            || parent.board.all(Role::Pawn) != position.board.all(Role::Pawn)
            || parent.board.side(position.turn) != position.board.side(position.turn)
            || parent.castling_rooks != position.castling_rooks
            || parent.passed_square.is_some()
            || parent.checkers().is_any()
    }

    fn enqueue(&mut self, number: u32, priority: usize) {
        self.visited.node_mut(number).next = NONE;
        let (first, last) = &mut self.queues[priority];
        if *first == NONE {
            *first = number;
        } else {
            self.visited.node_mut(*last).next = number;
        }
        *last = number;
        self.lowest = self.lowest.min(priority);
    }

    fn dequeue(&mut self) -> Option<u32> {
        self.lowest += self.queues[self.lowest..].iter().position(|(first, _)| *first != NONE)?;
        let first = &mut self.queues[self.lowest].0;
        Some(std::mem::replace(first, self.visited.node(*first).next))
    }

    fn line_to(&self, mut number: u32) -> Vec<Move> {
        let mut line = Vec::new();
        while number != 0 {
            let node = self.visited.node(number);
            let parent = self.position(node.parent);
            line.extend(
                parent.legal_moves().into_iter().find(|played| Packed::of(&parent.after(*played)) == node.position),
            );
            number = node.parent;
        }
        line.reverse();
        line
    }
}

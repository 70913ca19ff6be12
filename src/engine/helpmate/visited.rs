//! The positions that a search has reached, each kept whole: a collision of hashes would be a false proof.

use crate::engine::{Bitboard, Color, Position};

/// The most positions that one search keeps. With their index they take 46 MiB.
pub(super) const MOST_POSITIONS: usize = 1_000_000;
const MOST_SLOTS: usize = (2 * MOST_POSITIONS).next_power_of_two();
/// Positions are stored in blocks of this many, so that growing never holds two copies of them.
const BLOCK: usize = 1 << 11;

/// Four bits a square: a colour, and three for the role, counted from 1. Role 7 is a rook that may castle or a pawn
/// that may be taken en passant; its rank tells which. A black piece of role 0 is Black's king, with Black to move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Packed([Bitboard; 4]);

impl Packed {
    #[inline]
    pub(super) fn of(position: &Position) -> Self {
        let [pawns, knights, bishops, rooks, queens, kings] = position.board.roles;
        let passed = position.en_passant_square().map(|square| square.offset(-position.turn.forward()));
        let marked = position.castling_rooks | passed.map_or(Bitboard::EMPTY, Bitboard::of);
        let black = position.board.side(Color::Black);
        let kings = position.turn.pick(kings, kings & !black);
        let [ones, twos, fours] = [pawns | bishops | queens, knights | bishops | kings, rooks | queens | kings];
        Self([ones | marked, twos | marked, fours | marked, black])
    }

    /// Restores the position. It takes the ruleset and the counters from `like`.
    pub(super) fn unpack(self, like: &Position) -> Position {
        let Self([ones, twos, fours, black]) = self;
        let marked = ones & twos & fours;
        let moving_king = black & !(ones | twos | fours);
        let castling_rooks = marked & Bitboard::BACK_RANKS;
        let passer = marked & !Bitboard::BACK_RANKS;
        let turn = if moving_king.is_any() { Color::Black } else { Color::White };
        let mut position = Position { castling_rooks, turn, ..*like };
        position.passed_square = passer.first().map(|pawn| pawn.offset(turn.forward()));
        position.board.colors = [(ones | twos | fours) & !black, black];
        position.board.roles = [
            ones & !twos & !fours | passer,
            !ones & twos & !fours,
            ones & twos & !fours,
            !ones & !twos & fours | castling_rooks,
            ones & !twos & fours,
            !ones & twos & fours | moving_king,
        ];
        position
    }

    #[inline]
    fn hash(self) -> u64 {
        mix(self.0)
    }
}

#[inline]
pub(super) fn mix(sets: impl IntoIterator<Item = Bitboard>) -> u64 {
    sets.into_iter().fold(0, |hash, set| {
        let product = u128::from(hash ^ set.0 ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    })
}

#[derive(Clone, Copy)]
pub(super) struct VisitedNode {
    pub(super) position: Packed,
    /// The node that it was first reached from. The first node is its own.
    pub(super) parent: u32,
    /// The node after it in the queue.
    pub(super) next: u32,
}

pub(super) struct Visited {
    blocks: Vec<Vec<VisitedNode>>,
    len: usize,
    /// Open addressing. A slot is 0, or a node's number plus one under ten bits of its hash.
    slots: Vec<u32>,
}

const NUMBER_BITS: u32 = (1 << 22) - 1;

impl Visited {
    pub(super) fn new() -> Self {
        Self { blocks: Vec::new(), len: 0, slots: vec![0; 256] }
    }

    pub(super) fn clear(&mut self) {
        self.blocks.iter_mut().for_each(Vec::clear);
        self.slots.fill(0);
        self.len = 0;
    }

    pub(super) const fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn node(&self, number: u32) -> &VisitedNode {
        &self.blocks[number as usize / BLOCK][number as usize % BLOCK]
    }

    #[inline]
    pub(super) fn node_mut(&mut self, number: u32) -> &mut VisitedNode {
        &mut self.blocks[number as usize / BLOCK][number as usize % BLOCK]
    }

    /// Adds a position and returns its node's number, or `None` if it has been visited before.
    #[inline]
    pub(super) fn insert(&mut self, position: Packed, parent: u32) -> Option<u32> {
        let (slot, tag) = self.vacancy(position)?;
        let number = self.len as u32;
        self.slots[slot] = tag | (number + 1);
        if self.len == self.blocks.len() * BLOCK {
            self.blocks.push(Vec::with_capacity(BLOCK));
        }
        self.blocks.get_mut(self.len / BLOCK)?.push(VisitedNode { position, parent, next: 0 });
        self.len += 1;
        if self.len * 2 > self.slots.len() && self.len < MOST_POSITIONS {
            self.widen();
        }
        Some(number)
    }

    #[inline]
    fn vacancy(&self, position: Packed) -> Option<(usize, u32)> {
        let hash = position.hash();
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        let tag = (hash >> 32) as u32 & !NUMBER_BITS;
        loop {
            match self.slots[slot] {
                0 => return Some((slot, tag)),
                held if held & !NUMBER_BITS == tag && self.node((held & NUMBER_BITS) - 1).position == position => {
                    return None;
                }
                _ => slot = (slot + 1) & mask,
            }
        }
    }

    fn widen(&mut self) {
        self.slots = vec![0; (self.slots.len() * 4).min(MOST_SLOTS)];
        for number in 0..self.len as u32 {
            if let Some((slot, tag)) = self.vacancy(self.node(number).position) {
                self.slots[slot] = tag | (number + 1);
            }
        }
    }
}

//! Which position to look at next: one that is near a mate, or unlike those seen so far.
//!
//! A search that only went towards the mate would circle for ever in front of a pawn wall. Preferring new kinds of
//! position makes a king take the long way round. The weights were fitted to the work that known helpmates take. They
//! change the order of the search, and never its verdict.

use super::aim::Aim;
use super::steps::{ahead, and_ahead, distance, step, to_edges};
use super::visited::mix;
use crate::engine::{Bitboard, Board, Color, Move, Position, Role, Square, attacks};

const FEWEST_COUNTS: usize = 1 << 13;
const MOST_COUNTS: usize = 1 << 22;

pub(super) struct Guide {
    winner: Color,
    salt: u64,
    aim: Option<Aim>,
    /// How often each thing has been seen, by its hash.
    counts: Vec<u8>,
    rated: usize,
}

/// How often the parts of a position have been seen, each as a logarithm. A structure is the pawns and the number of units.
struct Staleness {
    structure: i32,
    /// The moved piece on its square.
    anywhere: i32,
    in_structure: i32,
    /// The moved piece on its square, together with a king on its square.
    with_king: i32,
}

impl Guide {
    /// Each `salt` gives another order.
    pub(super) fn new(winner: Color, salt: u64, aim: Option<Aim>) -> Self {
        Self { winner, salt, aim, counts: vec![0; FEWEST_COUNTS], rated: 0 }
    }

    /// The priority of the position that `played` has led to. A lower number is looked at sooner.
    pub(super) fn priority(&mut self, position: &Position, played: Move) -> usize {
        let board = &position.board;
        let seen = self.note(position, played);
        let cost = match &self.aim {
            Some(aim) => {
                let defenders = (board.side(!self.winner) & !board.all(Role::Pawn)).len() as i32;
                16 * aim.distance(board) + 5 * defenders + seen.structure + 3 * seen.in_structure + 5 * seen.with_king
                    - 3 * seen.anywhere
            }
            None => {
                let staleness = 3 * seen.structure + 2 * seen.anywhere + 5 * seen.in_structure + 8 * seen.with_king;
                staleness + self.slack_in_net(board) + self.want_of_force(board)
            }
        };
        cost.max(0) as usize / 2
    }

    fn note(&mut self, position: &Position, played: Move) -> Staleness {
        self.rated += 1;
        if self.rated * 8 > self.counts.len() && self.counts.len() < MOST_COUNTS {
            self.counts.extend_from_within(..);
        }
        let board = &position.board;
        let pawns = position.board.all(Role::Pawn);
        let units = (board.side(Color::White).len() * 64 + board.side(Color::Black).len()) as u64;
        let structure = mix([pawns, pawns & board.side(Color::White), Bitboard(units | self.salt << 16)]);
        let placed = |color: Color, role: Role, square: Square| {
            (1 + square.index() + 64 * (role as usize + 6 * color as usize)) as u64
        };
        let moved = placed(!position.turn, played.role, played.to);
        let kings = Color::BOTH.into_iter().filter_map(|color| Some(placed(color, Role::King, board.king(color)?)));
        let pairs = kings.filter(|king| *king != moved).map(|king| moved.min(king) << 10 | moved.max(king));
        Staleness {
            with_king: pairs.map(|pair| self.count(structure ^ pair)).min().unwrap_or(0),
            structure: self.count(structure),
            anywhere: self.count(moved | self.salt << 16),
            in_structure: self.count(structure ^ moved),
        }
    }

    fn count(&mut self, thing: u64) -> i32 {
        let slot = (thing.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & (self.counts.len() - 1);
        let seen = self.counts[slot];
        self.counts[slot] = seen.saturating_add(1);
        8 - seen.leading_zeros() as i32
    }

    /// How far the losing king is from being shut in.
    fn slack_in_net(&self, board: &Board) -> i32 {
        let winner = self.winner;
        let (Some(king), Some(own_king)) = (board.king(!winner), board.king(winner)) else { return 0 };
        let mut attacked = step(winner, Role::Pawn, board.pieces(winner, Role::Pawn)) | attacks::king(own_king);
        let mut nearest_piece = 7;
        for role in Role::PROMOTIONS {
            for square in board.pieces(winner, role) {
                attacked |= attacks::of(winner, role, square, board.occupied() ^ king);
                nearest_piece = nearest_piece.min(distance(square, king));
            }
        }
        let flights = (attacks::king(king) & !board.side(!winner) & !attacked).len() as i32;
        let (to_edge, along_edge) = to_edges(king);
        4 * flights + 16 * distance(king, own_king) + 7 * to_edge + 4 * along_edge + nearest_piece
    }

    /// How far the winner is from having a queen on an open board.
    fn want_of_force(&self, board: &Board) -> i32 {
        let winner = self.winner;
        let (ours, theirs) = (board.pieces(winner, Role::Pawn), board.pieces(!winner, Role::Pawn));
        let to_promote = |pawn: Square| {
            let path = and_ahead(winner, pawn.into()) ^ pawn;
            3 * (path.len() + (path & board.occupied()).len()) + 16 * (path & (ours | theirs)).len()
        };
        let to_queen = match [Role::Queen, Role::Rook].map(|role| board.pieces(winner, role).is_any()) {
            [true, _] => 0,
            [false, true] => 5,
            [false, false] => 17 + ours.map(to_promote).min().unwrap_or(58),
        };
        (to_queen + 2 * (ahead(winner, ours) & theirs).len() + 4 * theirs.len()) as i32
    }
}

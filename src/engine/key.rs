//! A position's Polyglot key.

use super::{Color, Position, Role, Wing};

include!(concat!(env!("OUT_DIR"), "/polyglot.rs"));

/// What variants add. Keys are stored by callers, so these numbers and `extra` must never change.
const POCKET: u64 = 1;
const PROMOTED: u64 = 2;
const CHECKS: u64 = 3;

/// SplitMix64's output for this state.
const fn extra(kind: u64, place: usize, count: usize) -> u64 {
    let state = (kind << 32 | (place as u64) << 16 | count as u64).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

impl Position {
    /// The Polyglot key of its FEN, as opening books have it. Pockets, promoted marks and checks are mixed in.
    ///
    /// ```
    /// # use chess_rules::engine::{Position, Ruleset};
    /// assert_eq!(Position::initial(Ruleset::Standard).key(), 0x463b_9618_1691_fc9c);
    /// ```
    pub fn key(&self) -> u64 {
        let mut key = self.turn.pick(WHITE_TO_MOVE, 0);
        key ^= self.en_passant_square().map_or(0, |square| EN_PASSANT[usize::from(square.file())]);
        for color in Color::BOTH {
            let side = color as usize;
            for role in Role::ALL {
                let numbers = &PIECES[side][role as usize];
                key = self.board.pieces(color, role).fold(key, |key, square| key ^ numbers[square.index()]);
                if let held @ 1.. = self.in_pocket(color, role) {
                    key ^= extra(POCKET, side * Role::ALL.len() + role as usize, held);
                }
            }
            for (wing, number) in [Wing::King, Wing::Queen].into_iter().zip(CASTLING[side]) {
                key ^= self.castling_rook(color, wing).map_or(0, |_| number);
            }
            if let given @ 1.. = self.checks_given(color) {
                key ^= extra(CHECKS, side, given.into());
            }
        }
        self.promoted.fold(key, |key, square| key ^ extra(PROMOTED, square.index(), 0))
    }
}

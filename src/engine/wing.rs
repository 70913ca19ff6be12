//! Where king and rook go when they castle. Whether they may is in `castling.rs`.

use super::{Bitboard, Square, attacks};

/// The side of the king that its rook stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wing {
    /// Towards the h-file: `O-O`.
    King,
    /// Towards the a-file: `O-O-O`.
    Queen,
}

impl Wing {
    pub(super) fn of(king: Square, rook: Square) -> Self {
        if rook > king { Self::King } else { Self::Queen }
    }

    /// The squares of the king's rank on this side of it.
    pub(super) fn beside(self, king: Square) -> Bitboard {
        let below = Bitboard(Bitboard::of(king).0 - 1);
        Bitboard::rank(king.rank())
            & match self {
                Self::King => !(below | king),
                Self::Queen => below,
            }
    }
}

/// Where king and rook go when castling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Castling {
    /// Which way the king castles.
    pub wing: Wing,
    /// Where the king lands.
    pub king_target: Square,
    /// Where the rook stood.
    pub rook_source: Square,
    /// Where the rook lands.
    pub rook_target: Square,
}

impl Castling {
    pub(super) fn new(wing: Wing, rook_source: Square) -> Self {
        let (king_file, rook_file) = match wing {
            Wing::King => (6, 5),
            Wing::Queen => (2, 3),
        };
        let rank = rook_source.rank();
        Self { wing, king_target: Square::at(king_file, rank), rook_source, rook_target: Square::at(rook_file, rank) }
    }

    #[inline]
    pub(super) fn king_path(self, king: Square) -> Bitboard {
        attacks::between(king, self.king_target) | self.king_target
    }

    /// The squares that must be empty.
    #[inline]
    pub(super) fn path(self, king: Square) -> Bitboard {
        let rook_path = attacks::between(self.rook_source, self.rook_target) | self.rook_target;
        (self.king_path(king) | rook_path) & !(Bitboard::of(king) | self.rook_source)
    }
}

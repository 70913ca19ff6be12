//! Safe squares, and the king and stone.

use super::{Bitboard, Board, Color, Square};

impl Board {
    /// The empty squares that no piece attacks, or no piece of `attacker`. Every piece blocks.
    pub fn safe_squares(&self, attacker: Option<Color>) -> Bitboard {
        let attacking = attacker.map_or(Bitboard::FULL, |color| self.side(color));
        (!self.occupied()).filter(|square| (self.attackers(*square) & attacking).is_empty()).collect()
    }
}

/// A king's step in the stone puzzle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    files: i8,
    ranks: i8,
}

impl Step {
    const NAMED: [(&str, i8, i8); 8] = [
        ("R", 1, 0),
        ("L", -1, 0),
        ("B", 0, -1),
        ("T", 0, 1),
        ("RT", 1, 1),
        ("LT", -1, 1),
        ("RB", 1, -1),
        ("LB", -1, -1),
    ];

    /// The step called `R`, `L`, `B` (down), `T` (up), `RT`, `LT`, `RB` or `LB`, in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        let named = Self::NAMED.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        named.map(|&(_, files, ranks)| Self { files, ranks })
    }
}

/// A king that pushes a stone ahead of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KingAndStone {
    king: Square,
    stone: Square,
}

impl KingAndStone {
    /// The two on their squares, which must differ.
    pub fn new(king: Square, stone: Square) -> Option<Self> {
        (king != stone).then_some(Self { king, stone })
    }

    /// Where the king stands.
    pub const fn king(self) -> Square {
        self.king
    }

    /// Where the stone lies.
    pub const fn stone(self) -> Square {
        self.stone
    }

    /// The two after `step`, or `None` if either would leave the board.
    #[must_use]
    pub fn after(self, step: Step) -> Option<Self> {
        let king = self.king.step(step.files, step.ranks)?;
        let stone = if king == self.stone { self.stone.step(step.files, step.ranks)? } else { self.stone };
        Some(Self { king, stone })
    }
}

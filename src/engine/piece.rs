use std::fmt;
use std::ops::Not;

/// A side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Color {
    /// The side that moves first.
    White,
    /// The side that moves second.
    Black,
}

impl Color {
    /// White, then Black.
    pub const BOTH: [Self; 2] = [Self::White, Self::Black];

    pub(crate) const fn pick<T: Copy>(self, white: T, black: T) -> T {
        match self {
            Self::White => white,
            Self::Black => black,
        }
    }

    /// The board's rank that is `rank` ranks ahead of this side's back rank.
    pub(crate) const fn rank(self, rank: u8) -> u8 {
        self.pick(rank, 7 - rank)
    }

    /// A pawn's step, as a distance in square order.
    pub(crate) const fn forward(self) -> i8 {
        self.pick(8, -8)
    }
}

impl Not for Color {
    type Output = Self;

    fn not(self) -> Self {
        self.pick(Self::Black, Self::White)
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.pick("White", "Black"))
    }
}

/// A kind of piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Role {
    Pawn,
    Knight,
    Bishop,
    Rook,
    Queen,
    King,
}

impl Role {
    pub(crate) const ALL: [Self; 6] = [Self::Pawn, Self::Knight, Self::Bishop, Self::Rook, Self::Queen, Self::King];
    pub(crate) const PROMOTIONS: [Self; 4] = [Self::Queen, Self::Rook, Self::Bishop, Self::Knight];

    /// The English initial, as a capital.
    pub(crate) const fn letter(self) -> u8 {
        b"PNBRQK"[self as usize] & 0x7f
    }

    #[inline]
    pub(crate) const fn from_letter(letter: u8) -> Option<Self> {
        // A table, because a jump on the letter would be mispredicted.
        const BY_LETTER: [Option<Role>; 256] = {
            let mut table = [None; 256];
            let mut index = 0;
            while index < Role::ALL.len() {
                let role = Role::ALL[index];
                table[role.letter() as usize] = Some(role);
                table[role.letter().to_ascii_lowercase() as usize] = Some(role);
                index += 1;
            }
            table
        };
        BY_LETTER[letter as usize]
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["pawn", "knight", "bishop", "rook", "queen", "king"][*self as usize])
    }
}

/// A piece of one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    /// Whose it is.
    pub color: Color,
    /// What it is.
    pub role: Role,
}

//! Which squares a piece attacks, from tables built at compile time.
//!
//! Sliders use kindergarten bitboards: one multiplication gathers the six inner squares of a line
//! into a table index. The two tables take 8 KiB and need no special instruction.

use super::{Bitboard, Color, Role, Square};

type Direction = (i8, i8);

const KNIGHT_STEPS: &[Direction] = &[(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)];
const KING_STEPS: &[Direction] = &[(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)];
const STOP_AT_ONCE: u64 = u64::MAX;

/// The squares from `start` along each direction, up to and including the first blocker.
const fn walk(start: usize, directions: &[Direction], blockers: u64) -> u64 {
    let mut squares = 0;
    let mut turn = 0;
    while turn < directions.len() {
        let (files, ranks) = directions[turn];
        let mut square = Square::from_index(start as u8);
        while let Some(next) = square.step(files, ranks) {
            squares |= 1 << next.index();
            if Bitboard(blockers).contains(next) {
                break;
            }
            square = next;
        }
        turn += 1;
    }
    squares
}

const fn table(directions: &[Direction], blockers: u64) -> [Bitboard; 64] {
    let mut table = [Bitboard::EMPTY; 64];
    let mut square = 0;
    while square < 64 {
        table[square] = Bitboard(walk(square, directions, blockers));
        square += 1;
    }
    table
}

static KNIGHT: [Bitboard; 64] = table(KNIGHT_STEPS, STOP_AT_ONCE);
static KING: [Bitboard; 64] = table(KING_STEPS, STOP_AT_ONCE);
static PAWN: [[Bitboard; 64]; 2] = [table(&[(-1, 1), (1, 1)], STOP_AT_ONCE), table(&[(-1, -1), (1, -1)], STOP_AT_ONCE)];
static RISING: [Bitboard; 64] = table(&[(1, 1), (-1, -1)], 0);
static FALLING: [Bitboard; 64] = table(&[(1, -1), (-1, 1)], 0);
static STRAIGHT: [Bitboard; 64] = table(&[(1, 0), (-1, 0), (0, 1), (0, -1)], 0);

/// The attacks on an empty board, by colour and role. It is a table because a branch on the role would be mispredicted.
static REACH: [[[Bitboard; 64]; 6]; 2] = {
    const fn with_pawn(pawn: [Bitboard; 64]) -> [[Bitboard; 64]; 6] {
        [pawn, KNIGHT, table(&[(1, 1), (-1, -1), (1, -1), (-1, 1)], 0), STRAIGHT, table(KING_STEPS, 0), KING]
    }
    [with_pawn(PAWN[0]), with_pawn(PAWN[1])]
};

/// The index for a line that has at most one square on each file.
const fn across_index(line: u64) -> usize {
    (line.wrapping_mul(Bitboard::file(1).0) >> 58) as usize
}

/// The index for the a-file.
const fn upright_index(a_file: u64) -> usize {
    (a_file.wrapping_mul(0x0080_4020_1008_0400) >> 58) as usize
}

/// The files that a slider on a given file reaches, by [`across_index`].
static ACROSS: [[Bitboard; 64]; 8] = {
    let mut table = [[Bitboard::EMPTY; 64]; 8];
    let mut entry = 0;
    while entry < 8 * 64 {
        let file = entry / 64;
        let blockers = (entry as u64 % 64) << 1;
        let reached = walk(file, &[(1, 0), (-1, 0)], blockers);
        table[file][across_index(blockers)] = Bitboard(reached * Bitboard::file(0).0);
        entry += 1;
    }
    table
};

/// The squares of the a-file that a slider on a given rank reaches, by [`upright_index`].
static UPRIGHT: [[Bitboard; 64]; 8] = {
    const INNER: u64 = Bitboard::file(0).0 & !Bitboard::BACK_RANKS.0;
    let mut table = [[Bitboard::EMPTY; 64]; 8];
    let mut blockers: u64 = 0;
    let mut entry = 0;
    while entry < 8 * 64 {
        let rank = entry / 64;
        table[rank][upright_index(blockers)] = Bitboard(walk(rank * 8, &[(0, 1), (0, -1)], blockers));
        // Steps through the 64 subsets of INNER, and then round again.
        blockers = blockers.wrapping_sub(INNER) & INNER;
        entry += 1;
    }
    table
};

static BETWEEN: [[Bitboard; 64]; 64] = {
    let mut table = [[Bitboard::EMPTY; 64]; 64];
    let mut ray = 0;
    while ray < 64 * 8 {
        let start = ray / 8;
        let (files, ranks) = KING_STEPS[ray % 8];
        let mut square = Square::from_index(start as u8);
        let mut passed = 0;
        while let Some(next) = square.step(files, ranks) {
            table[start][next.index()] = Bitboard(passed);
            passed |= 1 << next.index();
            square = next;
        }
        ray += 1;
    }
    table
};

#[inline]
fn across(square: Square, line: Bitboard, occupied: Bitboard) -> Bitboard {
    line & ACROSS[usize::from(square.file())][across_index((line & occupied).0)]
}

#[inline(always)]
pub(super) fn bishop(square: Square, occupied: Bitboard) -> Bitboard {
    across(square, rising(square), occupied) | across(square, falling(square), occupied)
}

#[inline(always)]
pub(super) fn rook(square: Square, occupied: Bitboard) -> Bitboard {
    let a_file = occupied.0 >> square.file() & Bitboard::file(0).0;
    let upright = UPRIGHT[usize::from(square.rank())][upright_index(a_file)];
    across(square, Bitboard::rank(square.rank()), occupied) | Bitboard(upright.0 << square.file())
}

#[inline]
pub(super) fn knight(square: Square) -> Bitboard {
    KNIGHT[square.index()]
}

#[inline]
pub(super) fn king(square: Square) -> Bitboard {
    KING[square.index()]
}

#[inline]
pub(super) fn pawn(color: Color, square: Square) -> Bitboard {
    PAWN[color as usize][square.index()]
}

/// The squares that a piece attacks, if the `occupied` squares block it.
#[inline(always)]
pub(super) fn of(color: Color, role: Role, square: Square, occupied: Bitboard) -> Bitboard {
    match role {
        Role::Bishop => bishop(square, occupied),
        Role::Rook => rook(square, occupied),
        Role::Queen => bishop(square, occupied) | rook(square, occupied),
        Role::Pawn | Role::Knight | Role::King => reach(color, role, square),
    }
}

/// The diagonal through `square` that runs like a1–h8.
#[inline]
pub(super) fn rising(square: Square) -> Bitboard {
    RISING[square.index()]
}

/// The diagonal through `square` that runs like a8–h1.
#[inline]
pub(super) fn falling(square: Square) -> Bitboard {
    FALLING[square.index()]
}

#[inline]
pub(super) fn diagonal(square: Square) -> Bitboard {
    rising(square) | falling(square)
}

#[inline]
pub(super) fn straight(square: Square) -> Bitboard {
    STRAIGHT[square.index()]
}

/// The squares strictly between two that share a line; otherwise none.
#[inline]
pub(crate) fn between(one: Square, other: Square) -> Bitboard {
    BETWEEN[one.index()][other.index()]
}

/// The squares that a piece attacks on an empty board.
#[inline(always)]
pub(crate) fn reach(color: Color, role: Role, square: Square) -> Bitboard {
    REACH[color as usize][role as usize][square.index()]
}

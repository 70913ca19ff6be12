//! The board's geometry, a set of squares at a time.

use crate::engine::{Bitboard, Color, Role, Square, attacks};

pub(super) const CORNERS: Bitboard = Bitboard(0x8100_0000_0000_0081);

const fn sideways(squares: u64) -> u64 {
    (squares & !Bitboard::file(0).0) >> 1 | (squares & !Bitboard::file(7).0) << 1
}

const fn upright(squares: u64) -> u64 {
    squares << 8 | squares >> 8
}

#[inline]
pub(super) const fn ahead(color: Color, squares: Bitboard) -> Bitboard {
    Bitboard(color.pick(squares.0 << 8, squares.0 >> 8))
}

/// What pieces on `squares` attack however crowded the board is: for a slider, only the next square.
#[inline]
pub(super) const fn step(color: Color, role: Role, squares: Bitboard) -> Bitboard {
    let beside = sideways(squares.0);
    let squares = squares.0;
    match role {
        Role::Pawn => ahead(color, Bitboard(beside)),
        Role::Knight => {
            let two_files = (squares & 0xfcfc_fcfc_fcfc_fcfc) >> 2 | (squares & 0x3f3f_3f3f_3f3f_3f3f) << 2;
            Bitboard(beside << 16 | beside >> 16 | upright(two_files))
        }
        Role::Bishop => Bitboard(upright(beside)),
        Role::Rook => Bitboard(beside | upright(squares)),
        Role::Queen | Role::King => Bitboard(beside | upright(beside | squares)),
    }
}

/// The squares, and all those that pawns on them would pass on an empty board.
#[inline]
pub(super) const fn and_ahead(color: Color, squares: Bitboard) -> Bitboard {
    let mut filled = color.pick(squares.0, squares.0.swap_bytes());
    filled |= filled << 8;
    filled |= filled << 16;
    filled |= filled << 32;
    Bitboard(color.pick(filled, filled.swap_bytes()))
}

/// `squares`, and all that repeating `spread` reaches from them.
#[inline]
pub(super) fn flood(mut squares: Bitboard, spread: impl Fn(Bitboard) -> Bitboard) -> Bitboard {
    loop {
        let grown = squares | spread(squares);
        if grown == squares {
            return squares;
        }
        squares = grown;
    }
}

/// The square and its neighbours.
#[inline]
pub(super) fn around(square: Square) -> Bitboard {
    attacks::king(square) | square
}

/// In a king's steps.
#[inline]
pub(super) fn distance(one: Square, other: Square) -> i32 {
    i32::from(one.file().abs_diff(other.file()).max(one.rank().abs_diff(other.rank())))
}

/// The steps to the nearest edge, and to the nearest one across it.
#[inline]
pub(super) fn to_edges(square: Square) -> (i32, i32) {
    let [files, ranks] = [square.file(), square.rank()].map(|line| i32::from(line.min(7 - line)));
    (files.min(ranks), files.max(ranks))
}

//! Positions of Atomic and Antichess in which nothing can ever be captured, and no pawn can ever move.

use crate::engine::{Bitboard, Board, Color, Position, Role, attacks};

/// Whether only bishops and `bystanders` can move, now and after any series of moves, and none of them can capture.
///
/// `bystanders` are units that neither capture nor can be captured. Every other unit must be a bishop or a pawn.
pub(super) fn is_blockade(position: &Position, bystanders: Bitboard) -> bool {
    let board = &position.board;
    let units = board.all(Role::Pawn) | board.all(Role::Bishop);
    let is_stuck = |color: Color| {
        let own_pawns = board.pieces(color, Role::Pawn);
        let enemies = board.side(!color) & units;
        let are_pawns_blocked = (own_pawns.shift(color.forward()) & !board.all(Role::Pawn)).is_empty();
        // A pawn attacks squares of its own shade, so an enemy pawn on the other shade can never take a bishop either.
        are_pawns_blocked && ((pawn_attacks(board, color) | bishop_shades(board, color)) & enemies).is_empty()
    };
    units | bystanders == board.occupied()
        && Color::BOTH.into_iter().all(is_stuck)
        && position.en_passant_square().is_none()
}

/// Every square of each shade on which `color` has a bishop.
pub(super) fn bishop_shades(board: &Board, color: Color) -> Bitboard {
    let bishops = board.pieces(color, Role::Bishop);
    let held = [Bitboard::DARK, !Bitboard::DARK].into_iter().filter(|shade| (bishops & *shade).is_any());
    held.fold(Bitboard::EMPTY, |shades, shade| shades | shade)
}

/// The squares that the pawns of `color` attack.
pub(super) fn pawn_attacks(board: &Board, color: Color) -> Bitboard {
    board.pieces(color, Role::Pawn).fold(Bitboard::EMPTY, |attacked, pawn| attacked | attacks::pawn(color, pawn))
}

//! The cheap start of the fixed check. It follows forced lines to their end, and picks out the positions that are
//! closed enough to be worth a search.

use super::steps::{ahead, and_ahead};
use crate::engine::{Color, Position, Role};

/// A line counts as alive once it has lasted for this many plies in which the mover had a choice.
const FREE_PLIES: u32 = 4;
const MOST_WALKED: u32 = 400;
/// A walk that needs more positions to find a line alive has met many dead ends.
const EASY_WALK: u32 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Glance {
    Unwinnable,
    /// Nothing suggests that the position is unwinnable. This is not a proof that it can be won.
    Alive,
    Doubtful,
}

pub(crate) fn glance(position: &Position, winner: Color) -> Glance {
    if !position.ruleset.is_fide() {
        return if position.cannot_mate(winner) { Glance::Unwinnable } else { Glance::Alive };
    }
    let mut walked = 0;
    if !has_future(position, winner, FREE_PLIES, &mut walked) {
        Glance::Unwinnable
    } else if walked > EASY_WALK || is_closed(position, winner) {
        Glance::Doubtful
    } else {
        Glance::Alive
    }
}

/// Whether `winner` may still mate. It is false only if every line of play ends, and none of them in that mate.
fn has_future(position: &Position, winner: Color, free_plies: u32, walked: &mut u32) -> bool {
    *walked += 1;
    if position.cannot_mate(winner) {
        // A composed position can be mate with too little material.
        return position.turn != winner && position.is_checkmate();
    } else if free_plies == 0 || *walked > MOST_WALKED {
        return true;
    }
    let moves = position.count_legal_moves();
    let is_in_check = position.checkers().is_any();
    if moves == 0 {
        return is_in_check && position.turn != winner;
    }
    let free_plies = free_plies - u32::from(moves > 1 && !is_in_check);
    position.any_legal_move(|played| has_future(&position.after(played), winner, free_plies, walked))
}

/// Whether the position is closed: none of the winner's pawns is free to run, and enough of them are blocked by a pawn.
/// Knights, rooks and queens usually break through, so each of them raises the number that is needed.
fn is_closed(position: &Position, winner: Color) -> bool {
    let board = &position.board;
    let pawns = board.all(Role::Pawn);
    let ours = board.pieces(winner, Role::Pawn);
    let free = ours & !ahead(!winner, board.occupied()) & !and_ahead(!winner, ahead(!winner, pawns));
    let rams = (ahead(winner, ours) & pawns).len();
    let breakers = (board.all(Role::Knight) | board.straight_sliders()).len();
    free.is_empty() && rams > 0 && 4 * rams >= ours.len() + 2 * breakers
}

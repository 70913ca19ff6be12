//! The cheap start of the fixed check. It follows forced lines to their end, and picks out the positions that are
//! closed enough to be worth a search.

use super::steps::{ahead, and_ahead};
use crate::engine::{Color, Position, Role};

/// A line that lasts for so many plies in which the mover had a choice counts as alive.
const FREE_PLIES: u32 = 4;
const MOST_WALKED: u32 = 400;
/// A walk that needs more positions to find a line alive has met many dead ends.
const EASY_WALK: u32 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Glance {
    Unwinnable,
    /// Not a proof: there is only no sign of the opposite.
    Alive,
    Doubtful,
}

pub(crate) fn glance(position: &Position, winner: Color) -> Glance {
    if !position.ruleset.is_fide() {
        return if position.cannot_mate(winner) { Glance::Unwinnable } else { Glance::Alive };
    }
    let mut walked = 0;
    match has_future(position, winner, FREE_PLIES, &mut walked) {
        false => Glance::Unwinnable,
        true if walked > EASY_WALK || is_closed(position, winner) => Glance::Doubtful,
        true => Glance::Alive,
    }
}

/// False only if every line ends, and none in the winner's mate.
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

/// Whether none of the winner's pawns is free to run, and enough of them stand against a pawn. Knights, rooks and
/// queens seldom leave a wall standing, so each one asks for more.
fn is_closed(position: &Position, winner: Color) -> bool {
    let board = &position.board;
    let pawns = board.all(Role::Pawn);
    let ours = board.pieces(winner, Role::Pawn);
    let free = ours & !ahead(!winner, board.occupied()) & !and_ahead(!winner, ahead(!winner, pawns));
    let rams = (ahead(winner, ours) & pawns).len();
    let breakers = (board.all(Role::Knight) | board.straight_sliders()).len();
    free.is_empty() && rams > 0 && 4 * rams >= ours.len() + 2 * breakers
}

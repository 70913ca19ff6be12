//! King of the Hill: a king that reaches one of the four central squares wins.

use crate::engine::rules::Rules;
use crate::engine::{Bitboard, Ending, Outcome, Position, Role};

const HILL: Bitboard = Bitboard(0x0000_0018_1800_0000);

pub(super) const RULES: Rules = Rules { ending, cannot_win: |_, _| false, ..Rules::STANDARD };

fn ending(position: &Position) -> Option<Outcome> {
    let king = position.board.piece_at((position.board.all(Role::King) & HILL).first()?)?;
    Some(Outcome::win(king.color, Ending::KingOnHill))
}

//! King capture: the pieces move as usual, and there are no other rules.

use crate::engine::rules::{Repetition, Rules};
use crate::engine::{Color, Ending, Outcome, Position, Role};

pub(super) const RULES: Rules = Rules {
    has_check: false,
    has_castling: false,
    has_en_passant: false,
    has_fifty_moves: false,
    is_scored: true,
    repetition: Repetition::Ignored,
    promotions: &[],
    check_setup: |setup| Color::BOTH.into_iter().try_for_each(|color| setup.check_kings(color, 0..=1)),
    permit: |_, _| Ok(()),
    ending,
    cannot_win: |_, _| false,
    ..Rules::STANDARD
};

/// With both kings missing, play goes on.
fn ending(position: &Position) -> Option<Outcome> {
    let kings = position.board.all(Role::King);
    let survivor = position.board.piece_at(kings.first().filter(|_| !kings.has_several())?)?;
    Some(Outcome::win(survivor.color, Ending::KingCaptured))
}

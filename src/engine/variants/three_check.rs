//! Three-check: the third check wins. A double check counts once.

use crate::engine::rules::Rules;
use crate::engine::{Color, Ending, Move, Outcome, Position};

pub(crate) const CHECKS_TO_WIN: u8 = 3;

pub(super) const RULES: Rules = Rules {
    counts_checks: true,
    play,
    ending,
    cannot_win: |position, color| !position.board.side(color).has_several(),
    ..Rules::STANDARD
};

fn play(position: &mut Position, played: Move) {
    position.play_usual(&RULES, played);
    let gave_check = position.checkers().is_any();
    let given = &mut position.checks[!position.turn as usize];
    *given = given.saturating_add(gave_check.into());
}

fn ending(position: &Position) -> Option<Outcome> {
    match position.checks.map(|given| given >= CHECKS_TO_WIN) {
        [false, false] => None,
        [true, false] => Some(Outcome::win(Color::White, Ending::ThreeChecks)),
        [false, true] => Some(Outcome::win(Color::Black, Ending::ThreeChecks)),
        // No game gets here, but a FEN can give both sides three checks.
        [true, true] => Some(Outcome::draw(Ending::ThreeChecks)),
    }
}

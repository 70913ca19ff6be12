//! One file for each ruleset, which says how it differs from `standard.rs`.

mod antichess;
mod atomic;
mod blockade;
mod crazyhouse;
mod horde;
mod king_capture;
mod king_of_the_hill;
mod racing_kings;
mod standard;
mod three_check;

pub(crate) use three_check::CHECKS_TO_WIN;

use super::rules::Rules;
use super::{Outcome, Position, Ruleset};

impl Ruleset {
    #[inline(always)]
    pub(crate) const fn rules(self) -> &'static Rules {
        match self {
            Self::Standard | Self::Chess960 => &Rules::STANDARD,
            Self::KingCapture => &king_capture::RULES,
            Self::Crazyhouse => &crazyhouse::RULES,
            Self::Atomic => &atomic::RULES,
            Self::Antichess => &antichess::RULES,
            Self::Horde => &horde::RULES,
            Self::ThreeCheck => &three_check::RULES,
            Self::KingOfTheHill => &king_of_the_hill::RULES,
            Self::RacingKings => &racing_kings::RULES,
        }
    }

    /// Whether castling is written as the king's two steps, not as the king onto its rook.
    #[inline]
    pub(crate) const fn castles_by_two_steps(self) -> bool {
        self.rules().has_castling && !matches!(self, Self::Chess960)
    }
}

impl Position {
    #[inline(always)]
    pub(crate) const fn rules(&self) -> &'static Rules {
        self.ruleset.rules()
    }

    #[inline(always)]
    pub(super) fn variant_ending(&self) -> Option<Outcome> {
        if self.ruleset.is_fide() { None } else { (self.rules().ending)(self) }
    }
}

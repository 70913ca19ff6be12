//! Our rulesets as shakmaty names them.

use chess_rules::engine::Ruleset;
use shakmaty::variant::Variant;

pub const VARIANTS: [(Ruleset, Variant); 7] = [
    (Ruleset::Crazyhouse, Variant::Crazyhouse),
    (Ruleset::Atomic, Variant::Atomic),
    (Ruleset::Antichess, Variant::Antichess),
    (Ruleset::Horde, Variant::Horde),
    (Ruleset::ThreeCheck, Variant::ThreeCheck),
    (Ruleset::KingOfTheHill, Variant::KingOfTheHill),
    (Ruleset::RacingKings, Variant::RacingKings),
];

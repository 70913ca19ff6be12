//! Validation and perft in each variant, beside shakmaty's own type for it.

use std::hint::black_box;

use chess_rules::engine::Ruleset;
use chess_rules::notation::fen;
use shakmaty::{CastlingMode, FromSetup, variant};

use crate::positions::{perft, played_positions};
use crate::{Race, validation};

const DEPTH: u32 = 3;

fn races_of<P: FromSetup + shakmaty::Position + Clone + 'static>(ruleset: Ruleset) -> [Race; 2] {
    // From whole games, so that pockets are full and captures are forced as often as in play.
    let ours: Vec<_> = played_positions(ruleset, 1).step_by(17).take(60).map(|(position, _)| position).collect();
    let read =
        |position| fen(position).parse::<shakmaty::fen::Fen>().unwrap().into_position(CastlingMode::Standard).unwrap();
    let theirs: Vec<P> = ours.iter().map(read).collect();
    let count = move || ours.iter().map(|position| perft(black_box(position), DEPTH)).sum();
    let count_theirs = move || theirs.iter().map(|position| shakmaty::perft(black_box(position), DEPTH)).sum();
    let perft = Race {
        name: format!("perft {ruleset:?}"),
        items: count(),
        contenders: vec![("chess-rules", Box::new(count)), ("shakmaty", Box::new(count_theirs))],
    };
    [validation::race_in::<P>(ruleset), perft]
}

pub fn races() -> impl Iterator<Item = Race> {
    [
        races_of::<variant::Crazyhouse>(Ruleset::Crazyhouse),
        races_of::<variant::Atomic>(Ruleset::Atomic),
        races_of::<variant::Antichess>(Ruleset::Antichess),
        races_of::<variant::Horde>(Ruleset::Horde),
        races_of::<variant::ThreeCheck>(Ruleset::ThreeCheck),
        races_of::<variant::KingOfTheHill>(Ruleset::KingOfTheHill),
        races_of::<variant::RacingKings>(Ruleset::RacingKings),
    ]
    .into_iter()
    .flatten()
}

//! The engine and the notations, as a library.

mod blockades;
mod broken_pgn;
mod clock;
mod helpmates;
mod judging;
mod keys;
mod mailbox;
mod perft;
mod pgn;
#[path = "../support/positions.rs"]
mod positions;
mod reading;
mod round_trips;
mod shakmaty_peer;
#[path = "../support/shakmaty_variants.rs"]
mod shakmaty_variants;
mod trees;
mod variants;

use proptest::test_runner::{Config, RngSeed};

fn seeded_cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

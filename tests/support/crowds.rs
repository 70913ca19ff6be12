//! Games that cost the server far more than most.

use chess_rules::proto::{Ruleset, StartRequest};

use super::calls::{new_game, words};

/// A flag or a resignation here takes the longest search that the referee makes.
pub const CLOSED: &str = "7b/1k5B/7b/8/1p1p1p1p/1PpP1P1P/2P3K1/N7 b";
/// The same with the wings exchanged, and with the colours exchanged.
pub const OTHERS_CLOSED: [&str; 2] =
    ["b7/B5k1/b7/8/p1p1p1p1/P1P1PpP1/1K3P2/7N b", "n7/2p3k1/1pPp1p1p/1P1P1P1P/8/7B/1K5b/7B w"];

/// A game of about so many plies that stands as after 1. e4 e5. Past 151 plies, each move reads all of them.
pub fn long_crazyhouse(id: &str, plies: usize) -> StartRequest {
    let history = words(&("Nf3 Nf6 Ng1 Ng8 ".repeat(plies / 4) + "e4 e5"));
    StartRequest { ruleset: Ruleset::Crazyhouse.into(), history, ..new_game(id) }
}

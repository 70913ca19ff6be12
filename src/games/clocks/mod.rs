//! Keeps running clocks fair: when a move arrived, when a flag falls, and what time is given back. Start at `flags.rs`.

pub(super) mod arrivals;
pub(super) mod credit;
pub(super) mod deadlines;
pub(super) mod flags;
pub(super) mod hold_ups;
pub(super) mod known_turns;
pub(super) mod pulse;

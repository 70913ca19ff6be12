//! The work that a server does on its games in the background. Every server does it, and the first commit stands.

mod abandoning;
mod expiry;
mod identifying;
mod label_lists;
mod low_water;
mod packing;
mod runner;

pub(crate) use expiry::SparingLabel;
pub(super) use low_water::{LowWater, Scan};
pub(super) use runner::{Sweep, pause_for};

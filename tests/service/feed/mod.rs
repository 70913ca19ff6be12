//! The feed of every game's changes.
//!
//! Its guarantees are written once, in `model`. A `workload` records the `history` of what writers and readers saw, and
//! `faults`, `losses` and `tampering` check such histories against the model.

mod cursors;
mod events;
mod faults;
mod filters;
mod history;
mod losses;
mod model;
mod operating;
mod protocols;
mod tampering;
mod workload;

use crate::support::store::Store;

fn newest_batch(store: &Store) -> i64 {
    store.integer("SELECT number FROM chess_feed")
}

//! The moves that this server has received and not yet stored. No flag may fall ahead of one that came in time.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// The fields are in this order so that a game's moves sort together, the earliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HeldMove {
    /// The hash of the game's id. Two games with one hash could only hold back each other's flag for a moment.
    game: u64,
    arrived: Instant,
    /// Tells apart moves that arrive in the same instant.
    number: u64,
}

pub(super) struct HeldMoves {
    hasher: RandomState,
    /// No move arrived before this.
    origin: Instant,
    /// The moves, and the last number that was given to one.
    entries: Mutex<(BTreeSet<HeldMove>, u64)>,
}

/// When a change reached this server. A move counts as held until this is dropped.
pub(crate) struct Arrival {
    pub(super) instant: Instant,
    held: Option<(Arc<HeldMoves>, HeldMove)>,
}

impl HeldMoves {
    pub(super) fn new() -> Self {
        Self { hasher: RandomState::new(), origin: Instant::now(), entries: Mutex::default() }
    }

    fn entries(&self) -> MutexGuard<'_, (BTreeSet<HeldMove>, u64)> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn hold(self: &Arc<Self>, id: &str) -> Arrival {
        let game = self.hasher.hash_one(id);
        let (entries, count) = &mut *self.entries();
        *count += 1;
        let entry = HeldMove { game, arrived: Instant::now(), number: *count };
        entries.insert(entry);
        Arrival { instant: entry.arrived, held: Some((self.clone(), entry)) }
    }

    pub(super) fn earliest(&self, id: &str) -> Option<Instant> {
        let game = self.hasher.hash_one(id);
        let first_possible = HeldMove { game, arrived: self.origin, number: 0 };
        self.entries().0.range(first_possible..).next().filter(|held| held.game == game).map(|held| held.arrived)
    }
}

impl Arrival {
    /// The arrival of a change other than a move, which holds back no flag.
    pub(crate) fn now() -> Self {
        Self { instant: Instant::now(), held: None }
    }

    pub(super) fn release(&mut self) {
        if let Some((moves, entry)) = self.held.take() {
            moves.entries().0.remove(&entry);
        }
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.release();
    }
}

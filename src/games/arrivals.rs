//! The moves that this server has received and not yet stored. No flag may fall ahead of one that came in time.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// The hash of a game's id, when the move arrived, and a number to tell it from others.
type Entry = (u64, Instant, u64);

/// Two games with one hash could only hold back each other's flag for a moment.
pub(super) struct HeldMoves {
    hasher: RandomState,
    /// Before any entry's instant.
    origin: Instant,
    entries: Mutex<(BTreeSet<Entry>, u64)>,
}

/// When a change reached this server. A move counts as held until this is dropped.
pub(crate) struct Arrival {
    pub(super) instant: Instant,
    held: Option<(Arc<HeldMoves>, Entry)>,
}

impl HeldMoves {
    pub(super) fn new() -> Self {
        Self { hasher: RandomState::new(), origin: Instant::now(), entries: Mutex::default() }
    }

    fn entries(&self) -> MutexGuard<'_, (BTreeSet<Entry>, u64)> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn hold(self: &Arc<Self>, id: &str) -> Arrival {
        let game = self.hasher.hash_one(id);
        let (entries, count) = &mut *self.entries();
        *count += 1;
        let entry = (game, Instant::now(), *count);
        entries.insert(entry);
        Arrival { instant: entry.1, held: Some((self.clone(), entry)) }
    }

    pub(super) fn earliest(&self, id: &str) -> Option<Instant> {
        let game = self.hasher.hash_one(id);
        self.entries().0.range((game, self.origin, 0)..).next().filter(|entry| entry.0 == game).map(|entry| entry.1)
    }
}

impl Arrival {
    /// Of a change that is no move.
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

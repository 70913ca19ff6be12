//! The games that this server has changed last, so that their next move need not read the store.
//!
//! An entry may be stale. It is only ever used to make a revision, and the store takes that only if it follows the very
//! revision that it was made from.

use std::collections::HashMap;
use std::mem::{replace, take};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::games::{Key, Snapshot};

/// There are two generations. When the young one is full, the old one is dropped.
const GENERATION_BYTES: usize = 16 << 20;
/// For a game's texts and its place in the table.
const OVERHEAD_BYTES: usize = 512;

type RecentGame = Box<(Key, Snapshot)>;

#[derive(Default)]
pub(in crate::games) struct RecentGames(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<String, RecentGame>,
    young_bytes: usize,
    old: HashMap<String, RecentGame>,
}

fn bytes_of(game: &Snapshot) -> usize {
    OVERHEAD_BYTES + game.held_bytes() + game.header.row.held_bytes()
}

impl RecentGames {
    fn generations(&self) -> MutexGuard<'_, Generations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::games) fn take(&self, id: &str) -> Option<RecentGame> {
        let games = &mut *self.generations();
        let Some(entry) = games.young.remove(id) else { return games.old.remove(id) };
        games.young_bytes -= bytes_of(&entry.1);
        Some(entry)
    }

    pub(in crate::games) fn keep(&self, key: Key, game: &Snapshot) {
        // A partial window is read from the store for each move, and a relayed game takes no move.
        if game.outcome.is_some() || game.window.is_partial() || game.is_relayed() {
            return drop(self.take(&game.header.row.id));
        }
        let id = game.header.row.id.clone();
        let entry = Box::new((key, game.clone()));
        let mut guard = self.generations();
        let games = &mut *guard;
        games.young_bytes += bytes_of(game);
        games.old.remove(&id);
        games.young_bytes -= games.young.insert(id, entry).map_or(0, |earlier| bytes_of(&earlier.1));
        if games.young_bytes > GENERATION_BYTES {
            games.young_bytes = 0;
            let oldest = replace(&mut games.old, take(&mut games.young));
            // Freeing them takes milliseconds.
            drop(guard);
            drop(oldest);
        }
    }
}

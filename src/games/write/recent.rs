//! The games that this server has changed last, so that their next move need not read the store. That makes `Move`
//! 1.25× as fast in SQLite, and 2.2× in PostgreSQL.
//!
//! An entry may be stale. It is only ever used to make a revision, and the store takes that only if it follows the very
//! revision that it was made from.

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::games::{Key, Snapshot};

const MOST_BYTES: u64 = 32 << 20;
/// About as many as fit. The cache uses it to size its tables.
const USUAL_GAMES: usize = 15_000;
/// For a game's texts and its place in the table.
const OVERHEAD_BYTES: usize = 512;

type RecentGame = Box<(Key, Snapshot)>;

pub(in crate::games) struct RecentGames(Cache<String, RecentGame, HeldBytes>);

#[derive(Clone)]
struct HeldBytes;

impl Weighter<String, RecentGame> for HeldBytes {
    fn weight(&self, _id: &String, recent: &RecentGame) -> u64 {
        let (_, game) = &**recent;
        (OVERHEAD_BYTES + game.held_bytes() + game.header.row.held_bytes()) as u64
    }
}

impl Default for RecentGames {
    fn default() -> Self {
        Self(Cache::with_weighter(USUAL_GAMES, MOST_BYTES, HeldBytes))
    }
}

impl RecentGames {
    pub(super) fn take(&self, id: &str) -> Option<RecentGame> {
        self.0.remove(id).map(|(_, recent)| recent)
    }

    pub(super) fn keep(&self, key: Key, game: &Snapshot) {
        let id = &game.header.row.id;
        // A partial window is read from the store for each move, and a relayed game takes no move.
        if game.outcome.is_some() || game.window.is_partial() || game.is_relayed() {
            self.0.remove(id);
        } else {
            self.0.insert(id.clone(), Box::new((key, game.clone())));
        }
    }
}

//! The moves that this server has received and not yet stored. No flag may fall ahead of one that came in time.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::games::{Error, Result};
use crate::limits::Waiting;

/// A move that the store has failed stays held for this long, so that its retry counts from the first arrival.
const RETRY_TIME: Duration = Duration::from_secs(3);

/// The fields are in this order so that a game's moves sort together, the earliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HeldMove {
    /// The hash of the game's id. Two games with one hash could only hold back each other's flag for a moment.
    game: u64,
    arrived: Instant,
    /// Tells apart moves that arrive in the same instant.
    number: u64,
    /// The hash of the request, which its retries share. `None` if it cannot be retried safely.
    attempt: Option<u64>,
}

pub(in crate::games) struct HeldMoves {
    hasher: RandomState,
    /// No move arrived before this.
    origin: Instant,
    /// The moves, and the last number that was given to one.
    entries: Mutex<(BTreeSet<HeldMove>, u64)>,
}

/// When a change reached this server. A move counts as held until this is dropped.
pub(crate) struct Arrival {
    pub(in crate::games) instant: Instant,
    held: Option<(Arc<HeldMoves>, HeldMove)>,
    waiting: Waiting,
}

impl HeldMoves {
    pub(in crate::games) fn new() -> Self {
        Self { hasher: RandomState::new(), origin: Instant::now(), entries: Mutex::default() }
    }

    pub(in crate::games) fn hold(self: &Arc<Self>, id: &str, attempt: Option<impl Hash>, waiting: Waiting) -> Arrival {
        let game = self.hasher.hash_one(id);
        let attempt = attempt.map(|attempt| self.hasher.hash_one(attempt));
        let (entries, count) = &mut *self.entries.lock();
        *count += 1;
        // The player has moved once, however often the request is sent.
        let first_try = attempt.and_then(|_| self.of_game(entries, game).find(|held| held.attempt == attempt));
        let arrived = first_try.map_or_else(Instant::now, |held| held.arrived);
        let entry = HeldMove { game, arrived, number: *count, attempt };
        entries.insert(entry);
        Arrival { instant: arrived, held: Some((self.clone(), entry)), waiting }
    }

    pub(in crate::games) fn earliest(&self, id: &str) -> Option<Instant> {
        self.of_game(&self.entries.lock().0, self.hasher.hash_one(id)).next().map(|held| held.arrived)
    }

    /// The game's earliest moves. A flood of them must not make each new one slower.
    fn of_game<'a>(&self, entries: &'a BTreeSet<HeldMove>, game: u64) -> impl Iterator<Item = &'a HeldMove> + use<'a> {
        let first_possible = HeldMove { game, arrived: self.origin, number: 0, attempt: None };
        entries.range(first_possible..).take_while(move |held| held.game == game).take(16)
    }
}

impl Arrival {
    /// The arrival of a change other than a move, which holds back no flag.
    pub(crate) fn now(waiting: Waiting) -> Self {
        Self { instant: Instant::now(), held: None, waiting }
    }

    /// Fails once the caller has given up. It is asked between reading a game and writing to it, so a change that is
    /// given up can only be stored on top of what was there while its caller still waited.
    pub(in crate::games) fn check_is_awaited(&self) -> Result<()> {
        if self.waiting.is_given_up() { Err(Error::GivenUp) } else { Ok(()) }
    }

    pub(in crate::games) fn hold_for_retry(self) {
        if self.held.as_ref().is_some_and(|(_, entry)| entry.attempt.is_some()) {
            tokio::spawn(async move {
                tokio::time::sleep(RETRY_TIME).await;
                drop(self);
            });
        }
    }

    pub(in crate::games) fn release(&mut self) {
        if let Some((moves, entry)) = self.held.take() {
            moves.entries.lock().0.remove(&entry);
        }
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.release();
    }
}

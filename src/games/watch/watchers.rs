//! The games that are being watched: for each, hints of new revisions, and the reads that its watchers share.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::page::{Found, Place, Reader, raise_hint};
use crate::games::{Error, Key, Result};
use crate::limits::CrowdFuture;
use crate::telemetry::{Limit, METRICS};

/// The hint of a game that has only just come to be watched. It is no revision, so the store is asked at once.
const NO_HINT: i32 = -1;
/// A game keeps one read that nobody is using for every so many watchers, so that memory stays in step with watchers.
/// That is how those who join a crowd one after another share the game's history.
const WATCHERS_A_KEPT_READ: usize = 32;
const MOST_KEPT_READS: usize = 32;

pub(super) type SharedRead = Arc<CrowdFuture<Found>>;

pub(in crate::games) struct Watchers {
    games: Mutex<HashMap<Key, Arc<WatchedGame>>>,
    permits: Arc<Semaphore>,
}

struct WatchedGame {
    /// The revision that the game is thought to be at. Any change of it wakes the reads that are waiting.
    hints: watch::Sender<i32>,
    reads: Mutex<Reads>,
    /// It changes only while [`Watchers::games`] is locked.
    watchers: AtomicUsize,
}

#[derive(Default)]
struct Reads {
    /// By the place that the read goes on from, and its delay.
    in_use: HashMap<(Place, Duration), Weak<CrowdFuture<Found>>>,
    /// The latest, the oldest first.
    kept: VecDeque<SharedRead>,
}

/// A place among `--max-watchers`, for a watch or a feed. It counts as an open watcher until it is dropped.
pub(in crate::games) struct WatcherPermit {
    _permit: OwnedSemaphorePermit,
}

impl Drop for WatcherPermit {
    fn drop(&mut self) {
        METRICS.watchers.dec();
    }
}

pub(super) struct Subscription {
    watchers: Arc<Watchers>,
    key: Key,
    game: Arc<WatchedGame>,
    _permit: WatcherPermit,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watchers {
    pub(in crate::games) fn new(most: usize) -> Self {
        Self { games: Mutex::default(), permits: Arc::new(Semaphore::new(most)) }
    }

    pub(in crate::games) fn acquire_permit(&self) -> Result<WatcherPermit> {
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| Error::Overloaded(Limit::Watchers))?;
        METRICS.watchers.inc();
        Ok(WatcherPermit { _permit: permit })
    }

    pub(super) fn subscribe(self: &Arc<Self>, key: Key, permit: WatcherPermit) -> Subscription {
        let unwatched = || {
            Arc::new(WatchedGame {
                hints: watch::Sender::new(NO_HINT),
                reads: Mutex::default(),
                watchers: AtomicUsize::new(0),
            })
        };
        let games = &mut *locked(&self.games);
        let game = games.entry(key).or_insert_with(unwatched).clone();
        game.watchers.fetch_add(1, Relaxed);
        Subscription { watchers: self.clone(), key, game, _permit: permit }
    }

    pub(in crate::games) fn hint(&self, key: Key, revision: i32) {
        if let Some(game) = locked(&self.games).get(&key) {
            raise_hint(&game.hints, revision);
        }
    }

    /// Unlike a hint, what the store says counts even if it is lower: the database may have gone back in time.
    pub(in crate::games) fn found(&self, key: Key, revision: i32) {
        if let Some(game) = locked(&self.games).get(&key) {
            game.hints.send_if_modified(|hinted| std::mem::replace(hinted, revision) != revision);
        }
    }

    pub(in crate::games) fn watched_keys(&self) -> Vec<Key> {
        locked(&self.games).keys().copied().collect()
    }
}

impl Subscription {
    /// The read of the page after `place` that other watchers have, or else a new one.
    pub(super) fn join_read(&self, reader: &Reader, place: &Place) -> SharedRead {
        let reads = &mut *locked(&self.game.reads);
        let shared = reads.in_use.get(&(place.clone(), reader.delay));
        let has_failed = |read: &SharedRead| read.peek().is_some_and(|found| found.page.is_err());
        let shared = shared.and_then(Weak::upgrade).filter(|read| !has_failed(read));
        shared.unwrap_or_else(|| self.add_read(reads, reader, place))
    }

    /// A read that is new, whatever others have.
    pub(super) fn begin_read(&self, reader: &Reader, place: &Place) -> SharedRead {
        self.add_read(&mut locked(&self.game.reads), reader, place)
    }

    fn add_read(&self, reads: &mut Reads, reader: &Reader, place: &Place) -> SharedRead {
        let read = Arc::new(CrowdFuture::new(reader.clone().next_page(place.clone(), self.game.hints.clone())));
        reads.in_use.retain(|_, read| read.strong_count() > 0);
        reads.in_use.insert((place.clone(), reader.delay), Arc::downgrade(&read));

        let most_kept = MOST_KEPT_READS.min(self.game.watchers.load(Relaxed) / WATCHERS_A_KEPT_READ);
        reads.kept.push_back(read.clone());
        reads.kept.drain(..reads.kept.len().saturating_sub(most_kept));
        read
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let games = &mut *locked(&self.watchers.games);
        if self.game.watchers.fetch_sub(1, Relaxed) == 1 {
            games.remove(&self.key);
        }
    }
}

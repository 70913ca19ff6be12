//! The games that are being watched: for each, hints of new revisions, and the reads that its watchers share.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::page::{Audience, Page, Place, Reader, raise_hint};
use crate::games::sharing::{Found, SharedRead, SharedReads};
use crate::games::{Key, Result};
use crate::limits::{FairQueue, PageBudget, QueueLimits};
use crate::store::DELETED;

/// The hint of a game that has only just come to be watched. It is no revision, so the store is asked at once.
const NO_HINT: i32 = -1;
/// A game keeps one read that nobody is using for every so many watchers, so that memory stays in step with watchers.
/// That is how those who join a crowd one after another share the game's history.
const WATCHERS_A_KEPT_READ: usize = 32;
const MOST_KEPT_READS: usize = 32;
const BYTES_OF_ALL_PAGES: usize = 64 << 20;
/// Anyone may be a spectator, so one game's get few reads at a time.
const SPECTATORS_READS: QueueLimits = QueueLimits { running: 64, share: 2, capacity: usize::MAX };
const PARTICIPANTS_READS: QueueLimits = QueueLimits { running: 512, share: 32, capacity: usize::MAX };

pub(in crate::games) struct Watchers {
    games: Mutex<HashMap<Key, Arc<WatchedGame>>>,
    pub(super) page_budget: Arc<PageBudget>,
    spectators_reads: Arc<FairQueue>,
    participants_reads: Arc<FairQueue>,
}

struct WatchedGame {
    /// The revision that the game is thought to be at. Any change of it wakes the reads that are waiting.
    hints: watch::Sender<i32>,
    /// By the place that a read goes on from, and by whom it is for, if it has to queue for them.
    reads: SharedReads<(Place, Option<Audience>), Page>,
    /// It changes only while [`Watchers::games`] is locked.
    watchers: AtomicUsize,
}

/// Can wait for a game to be deleted, while its watch is not being polled.
#[derive(Clone)]
pub(crate) struct Deletion(watch::Receiver<i32>);

impl Deletion {
    pub(crate) async fn wait(mut self) {
        if self.0.wait_for(|hint| *hint == DELETED).await.is_err() {
            // The watch has ended well, and only its last message is still to be read.
            std::future::pending().await
        }
    }
}

pub(super) struct Subscription {
    watchers: Arc<Watchers>,
    key: Key,
    game: Arc<WatchedGame>,
}

impl Watchers {
    pub(in crate::games) fn new() -> Self {
        Self {
            games: Mutex::default(),
            page_budget: PageBudget::new(BYTES_OF_ALL_PAGES),
            spectators_reads: FairQueue::new(SPECTATORS_READS, None),
            participants_reads: FairQueue::new(PARTICIPANTS_READS, None),
        }
    }

    pub(super) fn queue_for(&self, audience: Audience) -> Arc<FairQueue> {
        match audience {
            Audience::Participants => self.participants_reads.clone(),
            Audience::Spectators { .. } => self.spectators_reads.clone(),
        }
    }

    pub(super) fn subscribe(self: &Arc<Self>, key: Key) -> Subscription {
        let unwatched = || {
            Arc::new(WatchedGame {
                hints: watch::Sender::new(NO_HINT),
                reads: SharedReads::new(|_, _| true),
                watchers: AtomicUsize::new(0),
            })
        };
        let games = &mut *self.games.lock();
        let game = games.entry(key).or_insert_with(unwatched).clone();
        game.watchers.fetch_add(1, Relaxed);
        Subscription { watchers: self.clone(), key, game }
    }

    pub(in crate::games) fn hint(&self, key: Key, revision: i32) {
        if let Some(game) = self.games.lock().get(&key) {
            raise_hint(&game.hints, revision);
        }
    }

    /// Unlike a hint, what the store says counts even if it is lower: the database may have gone back in time.
    pub(in crate::games) fn found(&self, key: Key, revision: i32) {
        if let Some(game) = self.games.lock().get(&key) {
            game.hints.send_if_modified(|hinted| std::mem::replace(hinted, revision) != revision);
        }
    }

    pub(in crate::games) fn watched_keys(&self) -> Vec<Key> {
        self.games.lock().keys().copied().collect()
    }
}

impl Subscription {
    pub(super) fn deletion(&self) -> Deletion {
        Deletion(self.game.hints.subscribe())
    }

    /// Waits for the page after `place`, which other watchers may be reading already.
    pub(super) async fn page_after(
        &self,
        reader: &Reader,
        place: &Place,
        may_use: impl FnOnce(&Found<Page>) -> bool,
    ) -> Result<(Arc<Page>, SharedRead<Page>)> {
        let most_kept = MOST_KEPT_READS.min(self.game.watchers.load(Relaxed) / WATCHERS_A_KEPT_READ);
        let read = || reader.clone().next_page(place.clone(), self.game.hints.clone());
        self.game.reads.page_after((place.clone(), reader.queues_for(place)), most_kept, may_use, read).await
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let games = &mut *self.watchers.games.lock();
        if self.game.watchers.fetch_sub(1, Relaxed) == 1 {
            games.remove(&self.key);
        }
    }
}

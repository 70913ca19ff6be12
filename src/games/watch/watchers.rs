//! Wakes the watchers of a game. It carries no revisions, only hints to go and read them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::{Error, Key, Result};
use crate::telemetry::{Limit, METRICS};

pub(super) struct Watchers {
    /// For each watched game, the revision that it is thought to be at. Any change of that wakes its watchers.
    hinted: Mutex<HashMap<Key, watch::Sender<i32>>>,
    permits: Arc<Semaphore>,
}

/// A place among `--max-watchers`, for a watch or a feed. It counts as an open watcher until it is dropped.
pub(super) struct WatcherPermit {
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
    /// `None` only while dropping.
    hints: Option<watch::Receiver<i32>>,
    _permit: WatcherPermit,
}

impl Watchers {
    pub(super) fn new(most: usize) -> Self {
        Self { hinted: Mutex::default(), permits: Arc::new(Semaphore::new(most)) }
    }

    fn hinted(&self) -> MutexGuard<'_, HashMap<Key, watch::Sender<i32>>> {
        self.hinted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn acquire_permit(&self) -> Result<WatcherPermit> {
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| Error::Overloaded(Limit::Watchers))?;
        METRICS.watchers.inc();
        Ok(WatcherPermit { _permit: permit })
    }

    pub(super) fn subscribe(self: &Arc<Self>, key: Key, revision: i32, permit: WatcherPermit) -> Subscription {
        let hints = self.hinted().entry(key).or_insert_with(|| watch::Sender::new(revision)).subscribe();
        Subscription { watchers: self.clone(), key, hints: Some(hints), _permit: permit }
    }

    pub(super) fn hint(&self, key: Key, revision: i32) {
        self.replace_if(key, revision, |hinted| hinted < revision);
    }

    /// Unlike a hint, what the store says counts even if it is lower: the database may have gone back in time.
    pub(super) fn found(&self, key: Key, revision: i32) {
        self.replace_if(key, revision, |_| true);
    }

    fn replace_if(&self, key: Key, revision: i32, condition: impl FnOnce(i32) -> bool) {
        if let Some(hints) = self.hinted().get(&key) {
            hints.send_if_modified(|hinted| condition(*hinted) && std::mem::replace(hinted, revision) != revision);
        }
    }

    pub(super) fn watched_keys(&self) -> Vec<Key> {
        self.hinted().keys().copied().collect()
    }
}

impl Subscription {
    /// Waits until the game may be at another revision than `sent`, the last that the watcher has.
    pub(super) async fn wait(&mut self, sent: i32) {
        self.watchers.hint(self.key, sent);
        if let Some(hints) = &mut self.hints {
            let _ = hints.changed().await;
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut hinted = self.watchers.hinted();
        self.hints = None;
        if hinted.get(&self.key).is_some_and(watch::Sender::is_closed) {
            hinted.remove(&self.key);
        }
    }
}

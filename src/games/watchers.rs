//! Wakes the watchers of a game. It carries no revisions, only hints to go and read them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::{Error, Key, Result};
use crate::telemetry::{Limit, METRICS};

pub(super) struct Watchers {
    /// For each watched game, the highest revision hinted at.
    hinted: Mutex<HashMap<Key, watch::Sender<i32>>>,
    places: Arc<Semaphore>,
}

pub(super) struct Subscription {
    watchers: Arc<Watchers>,
    key: Key,
    /// `None` only while dropping.
    hints: Option<watch::Receiver<i32>>,
    _place: OwnedSemaphorePermit,
}

impl Watchers {
    pub(super) fn new(most: usize) -> Self {
        Self { hinted: Mutex::default(), places: Arc::new(Semaphore::new(most)) }
    }

    fn hinted(&self) -> MutexGuard<'_, HashMap<Key, watch::Sender<i32>>> {
        self.hinted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take_place(&self) -> Result<OwnedSemaphorePermit> {
        self.places.clone().try_acquire_owned().map_err(|_| Error::Overloaded(Limit::Watchers))
    }

    pub(super) fn subscribe(self: &Arc<Self>, key: Key, place: OwnedSemaphorePermit) -> Subscription {
        let hints = self.hinted().entry(key).or_insert_with(|| watch::Sender::new(0)).subscribe();
        METRICS.watchers.inc();
        Subscription { watchers: self.clone(), key, hints: Some(hints), _place: place }
    }

    pub(super) fn hint(&self, key: Key, revision: i32) {
        self.replace_if(key, revision, |hinted| hinted < revision);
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
    /// Waits for a hint above `revision`, and gives it.
    pub(super) async fn hint_above(&mut self, revision: i32) -> i32 {
        let Some(hints) = &mut self.hints else { return revision };
        hints.wait_for(|hinted| *hinted > revision).await.map_or(revision, |hinted| *hinted)
    }

    /// Takes back a hint that the store has proved wrong.
    pub(super) fn correct(&self, wrong: i32, revision: i32) {
        self.watchers.replace_if(self.key, revision, |hinted| hinted == wrong);
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        METRICS.watchers.dec();
        let mut hinted = self.watchers.hinted();
        self.hints = None;
        if hinted.get(&self.key).is_some_and(watch::Sender::is_closed) {
            hinted.remove(&self.key);
        }
    }
}

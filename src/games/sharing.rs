//! Readers who are at the same place share one read, and the JSON of what it finds. The watch and the feed both use this.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Result, Snapshot};
use crate::limits::CrowdFuture;

/// A revision on its way to any number of readers.
pub(crate) struct SharedRevision {
    pub(crate) game: Snapshot,
    pub(crate) for_backends: SharedJson,
    pub(crate) for_holders: SharedJson,
    pub(crate) for_delayed: SharedJson,
}

/// `rpc` fills each in for the first reader who asks for it.
#[derive(Default)]
pub(crate) struct SharedJson {
    pub(crate) full: OnceLock<Bytes>,
    pub(crate) brief: OnceLock<Bytes>,
}

impl SharedRevision {
    pub(super) fn new(game: Snapshot) -> Arc<Self> {
        Arc::new(Self {
            game,
            for_backends: SharedJson::default(),
            for_holders: SharedJson::default(),
            for_delayed: SharedJson::default(),
        })
    }
}

/// What a read has come to.
pub(super) struct Found<Page> {
    /// When the store was asked. A call that came later may have seen changes that the page has not.
    pub(super) began: Instant,
    pub(super) page: Result<Arc<Page>>,
}

impl<Page> Clone for Found<Page> {
    fn clone(&self) -> Self {
        Self { began: self.began, page: self.page.clone() }
    }
}

/// Others can find a read for as long as someone holds this.
pub(super) type SharedRead<Page> = Arc<CrowdFuture<Found<Page>>>;

pub(super) struct SharedReads<Place, Page> {
    reads: Mutex<Reads<Place, Page>>,
    /// Whether a page that was read at this time may be given to one more reader.
    is_reusable: fn(&Page, Instant) -> bool,
}

struct Reads<Place, Page> {
    in_use: HashMap<Place, Weak<CrowdFuture<Found<Page>>>>,
    /// The latest, the oldest first. That is how readers who come one after another share a read.
    kept: VecDeque<SharedRead<Page>>,
}

impl<Place: Clone + Eq + Hash, Page: Send + Sync + 'static> SharedReads<Place, Page> {
    pub(super) fn new(is_reusable: fn(&Page, Instant) -> bool) -> Self {
        Self { reads: Mutex::new(Reads { in_use: HashMap::new(), kept: VecDeque::new() }), is_reusable }
    }

    /// Waits for the page after `place`. It begins a `read` only if no other reader has one whose result it `may_use`.
    pub(super) async fn page_after<F: Future<Output = Found<Page>> + Send + 'static>(
        &self,
        place: Place,
        most_kept: usize,
        may_use: impl FnOnce(&Found<Page>) -> bool,
        read: impl Fn() -> F,
    ) -> Result<(Arc<Page>, SharedRead<Page>)> {
        let mut shared = {
            let reads = &mut *self.reads.lock();
            let others = reads.in_use.get(&place).and_then(Weak::upgrade).filter(|read| self.may_join(read));
            others.unwrap_or_else(|| self.add(reads, place.clone(), most_kept, read()))
        };
        let mut found = shared.wait().await;
        if !may_use(&found) {
            shared = self.add(&mut self.reads.lock(), place, most_kept, read());
            found = shared.wait().await;
        }
        Ok((found.page?, shared))
    }

    fn may_join(&self, read: &SharedRead<Page>) -> bool {
        read.peek().is_none_or(|found| found.page.as_ref().is_ok_and(|page| (self.is_reusable)(page, found.began)))
    }

    fn add(
        &self,
        reads: &mut Reads<Place, Page>,
        place: Place,
        most_kept: usize,
        read: impl Future<Output = Found<Page>> + Send + 'static,
    ) -> SharedRead<Page> {
        let read = Arc::new(CrowdFuture::new(read));
        reads.kept.retain(|kept| self.may_join(kept));
        reads.kept.push_back(read.clone());
        reads.kept.drain(..reads.kept.len().saturating_sub(most_kept));
        reads.in_use.retain(|_, read| read.strong_count() > 0);
        reads.in_use.insert(place, Arc::downgrade(&read));
        read
    }
}

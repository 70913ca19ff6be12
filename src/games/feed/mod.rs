//! The feed of every game's changes. `store/feed.rs` says how events get their order.
//!
//! A reader goes through the feed a page at a time, always from the store, so a slow one only falls behind.

mod cursor;
mod filter;
mod head;
mod page;
mod reader;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, watch};

pub(crate) use cursor::{Cursor, CursorError};
pub(crate) use filter::FeedFilter;
use head::KnownHead;
use page::FeedPage;
pub(crate) use reader::{FeedItem, FeedReader, FeedStart};

use crate::games::sharing::SharedReads;
use crate::limits::{Caller, FairQueue, PageBudget, QueueLimits, ThreadPool};
use crate::store::Store;

/// Few readers that are catching up read at once, so that other calls' reads do not wait behind them all.
const CATCHING_UP: QueueLimits = QueueLimits { running: 2, share: 2, capacity: usize::MAX };
const SHARED_READS_AT_ONCE: usize = 4;
/// A page holds its games' labels as they were when it was read, so it is not shared for long. An empty one is not kept.
const PAGE_LIFE: Duration = Duration::from_secs(1);
const BYTES_OF_ALL_PAGES: usize = 32 << 20;

pub(crate) struct Feed {
    store: Arc<Store>,
    pool: ThreadPool,
    /// It tells of every read of the head.
    head: watch::Sender<KnownHead>,
    /// It tells only when the end has moved, so that idle readers sleep. Each open reader has a receiver of this.
    end: watch::Sender<Cursor>,
    /// Asks for the head to be read again at once.
    head_is_wanted: Notify,
    /// Readers at the head all want the same page at the same time.
    shared_pages: SharedReads<Cursor, FeedPage>,
    /// Work on shared pages is charged to this caller, since it is done for all readers.
    all_readers: Caller,
    shared_reads: Semaphore,
    catching_up: Arc<FairQueue>,
    page_budget: Arc<PageBudget>,
}

impl Feed {
    pub(super) fn new(store: Arc<Store>, pool: ThreadPool) -> Self {
        Self {
            store,
            pool,
            head: watch::Sender::new(KnownHead::unread()),
            end: watch::Sender::new(KnownHead::unread().end),
            head_is_wanted: Notify::new(),
            shared_pages: SharedReads::new(|page, began| page.batches_used > 0 && began.elapsed() < PAGE_LIFE),
            all_readers: Caller::anonymous(),
            shared_reads: Semaphore::new(SHARED_READS_AT_ONCE),
            catching_up: FairQueue::new(CATCHING_UP, None),
            page_budget: PageBudget::new(BYTES_OF_ALL_PAGES),
        }
    }

    fn open_readers(&self) -> usize {
        self.end.receiver_count()
    }
}

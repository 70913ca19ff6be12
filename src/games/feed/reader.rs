//! One open feed.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::head::KnownHead;
use super::page::{FeedEvent, FeedPage, MOST_PAGE_BYTES};
use super::{Cursor, Feed, FeedFilter};
use crate::games::model::snapshot::moment;
use crate::games::sharing::Found;
use crate::games::{Error, Result};
use crate::limits::Caller;
use crate::telemetry::METRICS;

const BOOKMARK_AFTER: Duration = Duration::from_secs(5);
/// A reader that is at most this many batches behind shares its pages, and one that is further behind reads its own.
const NEAR_THE_HEAD: i64 = 16;
const MOST_BATCHES: usize = 256;
const MOST_KEPT_PAGES: usize = 32;

/// Where a feed begins.
pub(crate) enum FeedStart {
    Now,
    Oldest,
    After(Cursor),
}

pub(crate) enum FeedItem<'a> {
    Event(&'a FeedEvent),
    Bookmark(Cursor),
}

pub(crate) struct FeedReader {
    feed: Arc<Feed>,
    filter: Arc<FeedFilter>,
    caller: Caller,
    opened: Instant,
    ends: watch::Receiver<Cursor>,
    page: Arc<FeedPage>,
    /// How many of the page's events have been sent or filtered out.
    passed: usize,
    /// Pages are read in tasks of their own, which go on while a slow caller keeps this reader from being polled.
    next_page: Option<AbortOnDropHandle<Result<Arc<FeedPage>>>>,
    /// With `until_current`, the reader closes once it has reached this.
    last: Option<Cursor>,
    /// `None` until the first bookmark.
    last_sent: Option<Instant>,
    is_closed: bool,
}

impl FeedReader {
    /// A cursor that the feed cannot go on from is refused here, before any message.
    pub(in crate::games) async fn open(
        feed: Arc<Feed>,
        start: FeedStart,
        until_current: bool,
        filter: FeedFilter,
        caller: Caller,
    ) -> Result<Self> {
        let opened = Instant::now();
        let ends = feed.end.subscribe();
        feed.head_is_wanted.notify_one();
        let end = if until_current { feed.current_end().await? } else { feed.read_head().await?.end };
        let start = match start {
            FeedStart::Now => end,
            FeedStart::Oldest => feed.oldest_batch().await?.as_ref().map_or(end, Cursor::before),
            FeedStart::After(cursor) => feed.batches_after(cursor, 1).await.map(|_| cursor)?,
        };
        let mut reader = Self {
            feed,
            filter: Arc::new(filter),
            caller,
            opened,
            ends,
            page: Arc::new(FeedPage::empty(start)),
            passed: 0,
            next_page: None,
            last: until_current.then_some(end),
            last_sent: None,
            is_closed: false,
        };
        if start.next_batch() < end.next_batch() {
            reader.next_page = Some(reader.begin_reading());
        }
        Ok(reader)
    }

    /// Returns `None` after the last bookmark of a feed that was opened with `until_current`.
    pub(crate) async fn next(&mut self) -> Result<Option<FeedItem<'_>>> {
        let Some(last_sent) = self.last_sent else { return Ok(Some(self.bookmark())) };
        loop {
            let unsent = &self.page.events[self.passed..];
            if let Some(skipped) = unsent.iter().position(|event| event.passes(&self.filter)) {
                self.passed += skipped + 1;
                self.last_sent = Some(Instant::now());
                return Ok(self.page.events.get(self.passed - 1).map(FeedItem::Event));
            }
            self.passed = self.page.events.len();
            if self.has_reached_last() {
                let was_closed = std::mem::replace(&mut self.is_closed, true);
                return Ok((!was_closed).then(|| self.bookmark()));
            }
            tokio::select! {
                biased;
                () = sleep_until(last_sent + BOOKMARK_AFTER) => return Ok(Some(self.bookmark())),
                turned = self.turn_page() => turned?,
            }
        }
    }

    fn bookmark(&mut self) -> FeedItem<'static> {
        self.last_sent = Some(Instant::now());
        FeedItem::Bookmark(self.page.end)
    }

    fn has_reached_last(&self) -> bool {
        self.last.is_some_and(|last| self.page.end.next_batch() >= last.next_batch())
    }

    /// Waits for the next page, and goes on to it. If this is cancelled, nothing is lost.
    async fn turn_page(&mut self) -> Result<()> {
        let reading = match &mut self.next_page {
            Some(reading) => reading,
            None => {
                self.until_there_is_more().await;
                let reading = self.begin_reading();
                self.next_page.insert(reading)
            }
        };
        let page = reading.await;
        self.next_page = None;
        self.page = page.map_err(Error::from)??;
        self.passed = 0;
        // A reader that stops keeps both pages, so it gets a second only while there is plenty of room.
        let has_room = self.feed.page_budget.share() >= MOST_PAGE_BYTES / 4;
        if has_room && self.is_far_behind() && !self.has_reached_last() {
            // The store reads the page after this one while this one is being sent.
            self.next_page = Some(self.begin_reading());
        }
        if let Some(published) = self.page.published {
            METRICS
                .feed_reader_lag_seconds
                .observe(moment(self.feed.store.unstepped_now().await? - published).as_secs_f64());
        }
        Ok(())
    }

    /// Waits until the feed's end is not where this reader is. It may also be behind it, after a restore or a failover.
    async fn until_there_is_more(&mut self) {
        let FeedPage { end, read, batches_used, .. } = *self.page;
        if !end.is_between_batches() {
            return;
        }
        // A head that was read before the page may lack the page's own batches. So it is believed only if it is ahead,
        // and the page was not empty. Otherwise the next read of the head settles it.
        let is_believed = |head: &KnownHead| {
            let is_ahead = head.end.next_batch() > end.next_batch() && batches_used > 0;
            head.asked > read || is_ahead
        };
        while self.ends.wait_for(|known| *known != end).await.is_ok() {
            if self.feed.head.subscribe().wait_for(is_believed).await.is_ok_and(|head| head.end != end) {
                return;
            }
        }
    }

    fn is_far_behind(&self) -> bool {
        self.ends.borrow().next_batch() - self.page.end.next_batch() > NEAR_THE_HEAD
    }

    fn begin_reading(&self) -> AbortOnDropHandle<Result<Arc<FeedPage>>> {
        let feed = self.feed.clone();
        let after = self.page.end;
        if !self.is_far_behind() {
            let opened = self.opened.into_std();
            return AbortOnDropHandle::new(tokio::spawn(async move {
                // A page from before this reader's call could show it labels that were changed since.
                let may_use = |found: &Found<_>| found.began >= opened;
                let read = || feed.clone().read_shared_page(after);
                let (page, _) = feed.shared_pages.page_after(after, MOST_KEPT_PAGES, may_use, read).await?;
                Ok(page)
            }));
        }
        // How many batches fill a page depends on the filter and on the load, so it is judged by the last page.
        let batches = (2 * self.page.batches_used).clamp(2, MOST_BATCHES);
        let filter = self.filter.clone();
        let caller = self.caller.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            let _permit = feed.catching_up.acquire(&caller).await;
            feed.read_page(after, &filter, batches, &caller).await.map(Arc::new)
        }))
    }
}

impl Feed {
    /// Readers with any filters share this page, so it has every event.
    async fn read_shared_page(self: Arc<Self>, after: Cursor) -> Found<FeedPage> {
        let _permit = self.shared_reads.acquire().await;
        let began = Instant::now().into_std();
        let page = self.read_page(after, &FeedFilter::default(), NEAR_THE_HEAD as usize, &self.all_readers).await;
        Found { began, page: page.map(Arc::new) }
    }
}

//! What this server knows of the feed's end.

use tokio::time::{Instant, timeout};

use super::{Cursor, Feed};
use crate::store::{self, TIMEOUT};
use crate::telemetry::METRICS;

#[derive(Clone, Copy)]
pub(super) struct KnownHead {
    pub(super) end: Cursor,
    /// When the store was asked. It may have moved on since, or have gone back.
    pub(super) asked: Instant,
    /// The ids of the oldest and the newest note that were waiting to be published.
    pub(super) waiting_notes: Option<(i64, i64)>,
}

impl KnownHead {
    pub(super) fn unread() -> Self {
        Self { end: Cursor::after_batch(0, 0), asked: Instant::now(), waiting_notes: None }
    }
}

impl Feed {
    /// Asks the store, and wakes the readers if the end has moved.
    pub(super) async fn read_head(&self) -> store::Result<KnownHead> {
        METRICS.feed_reads.inc();
        let asked = Instant::now();
        let found = self.store.feed_head().await?;
        let head =
            KnownHead { end: Cursor::after_batch(found.number, found.mark), asked, waiting_notes: found.waiting_notes };
        self.head.send_if_modified(|known| {
            // Of two reads that overlap, the one that began later counts.
            let is_later = asked >= known.asked;
            if is_later {
                *known = head;
                self.end.send_if_modified(|end| std::mem::replace(end, head.end) != head.end);
            }
            is_later
        });
        Ok(head)
    }

    /// Returns an end of the feed that is after every change that has been acknowledged by now.
    pub(super) async fn current_end(&self) -> store::Result<Cursor> {
        let mut heads = self.head.subscribe();
        let first = self.read_head().await?;
        let Some((_, newest_note)) = first.waiting_notes else { return Ok(first.end) };
        self.store.ask_to_publish();
        let has_them_all = |head: &KnownHead| {
            head.asked > first.asked && head.waiting_notes.is_none_or(|(oldest, _)| oldest > newest_note)
        };
        match timeout(TIMEOUT, heads.wait_for(has_them_all)).await {
            Ok(Ok(head)) => Ok(head.end),
            _ => Err(self.store.why_slow()),
        }
    }
}

//! Readers at the head of the feed all want the same page at the same time, so they share one read of it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::Cursor;
use super::page::FeedPage;
use crate::games::Result;

const MOST_PAGES: usize = 32;
/// A page holds its games' labels as they were when it was read, so it is not used for long.
const PAGE_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct SharedPages(Mutex<VecDeque<Arc<Slot>>>);

struct Slot {
    after: Cursor,
    /// No read for it began before this.
    made: Instant,
    page: OnceCell<Arc<FeedPage>>,
}

impl SharedPages {
    fn slots(&self) -> MutexGuard<'_, VecDeque<Arc<Slot>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The page after the cursor. `read` is awaited only if no other reader has read that page, or is reading it.
    ///
    /// A page that was begun before `opened` is not used, since it could show a call labels that were changed before it.
    pub(super) async fn get_or_read(
        &self,
        after: Cursor,
        opened: Instant,
        read: impl Future<Output = Result<FeedPage>>,
    ) -> Result<Arc<FeedPage>> {
        let slot = self.slot(after, opened);
        let page = slot.page.get_or_try_init(async || read.await.map(Arc::new)).await?.clone();
        if page.end == after {
            // The feed had nothing yet. Whoever asks next must ask the store.
            self.slots().retain(|other| !Arc::ptr_eq(other, &slot));
        }
        Ok(page)
    }

    fn slot(&self, after: Cursor, opened: Instant) -> Arc<Slot> {
        let mut slots = self.slots();
        let now = Instant::now();
        slots.retain(|slot| now - slot.made < PAGE_LIFE);
        if let Some(slot) = slots.iter().rfind(|slot| slot.after == after && slot.made >= opened) {
            return slot.clone();
        }
        if slots.len() == MOST_PAGES {
            slots.pop_front();
        }
        let slot = Arc::new(Slot { after, made: now, page: OnceCell::new() });
        slots.push_back(slot.clone());
        slot
    }
}

//! Follows one game by reading its revisions from the store, so a slow reader holds one page at most and loses nothing.
//!
//! Watchers who are at the same place wait for the same read, and share its JSON.

mod page;
mod watchers;

use std::sync::Arc;
use std::time::Instant;

use super::delay::time_to_show;
use super::sharing::{Found, SharedRead, SharedRevision};
use super::{GameKeeper, Result};
use crate::limits::Caller;
pub(crate) use page::Audience;
use page::{Page, Place, Reader, SentRevision, mismatch};
pub(super) use watchers::Watchers;
use watchers::{Deletion, Subscription};

pub(crate) struct Watch {
    reader: Reader,
    subscription: Subscription,
    opening: Opening,
    /// After the last revision sent.
    place: Place,
    /// The revision to close after, once that is known.
    last: Option<i32>,
    /// The page being sent. Holding its read lets other watchers find it.
    page: Option<(Arc<Page>, SharedRead<Page>)>,
}

/// The game as a watch's own call found it.
struct Opening {
    began: Instant,
    /// The last revision that could be shown.
    current: i32,
    found: page::Head,
}

impl GameKeeper {
    /// Opens a watch. Also returns the revision that is current for it.
    pub(crate) async fn watch(
        &self,
        id: &str,
        after: i32,
        until_current: bool,
        audience: Audience,
        caller: &Caller,
    ) -> Result<(Watch, i32)> {
        let began = Instant::now();
        let (key, latest) = self.latest_with_key(id).await?;
        let reader = Reader {
            store: self.store.clone(),
            key,
            audience,
            caller: caller.clone(),
            queue: self.watchers.queue_for(audience),
            page_budget: self.watchers.page_budget.clone(),
        };
        let current = reader.current(latest.revision).await?;
        if after > current {
            return Err(mismatch(current));
        }
        let is_behind = after < current;
        let fingerprint = (after == latest.revision).then(|| Arc::new(latest.stored.clone()));
        let is_over = if after == latest.revision {
            latest.outcome.is_some()
        } else {
            !is_behind && reader.has_outcome(after).await?
        };
        let watch = Watch {
            reader,
            subscription: self.watchers.subscribe(key),
            place: Place { after, fingerprint, is_behind },
            last: (until_current || is_over).then_some(current),
            opening: Opening { began, current, found: page::Head::of(&latest) },
            page: None,
        };
        Ok((watch, current))
    }
}

impl Watch {
    pub(crate) fn deletion(&self) -> Deletion {
        self.subscription.deletion()
    }

    /// The next revision, or `None` after the last. It comes with the time now, less the delay.
    pub(crate) async fn next(&mut self) -> Result<Option<(Arc<SharedRevision>, i64)>> {
        while self.last != Some(self.place.after) {
            let unsent = self.page.as_ref().and_then(|(page, _)| page.after(self.place.after));
            let Some(SentRevision { shared: revision, is_final, fingerprint }) = unsent.cloned() else {
                self.turn_page().await?;
                continue;
            };
            let after = revision.game.revision;
            self.place = Place { after, fingerprint: Some(fingerprint), is_behind: after < self.opening.current };
            if is_final {
                self.last = Some(after);
            }
            let now = time_to_show(&self.reader.store, &revision.game, self.reader.delay()).await?;
            return Ok(Some((revision, now)));
        }
        Ok(None)
    }

    async fn turn_page(&mut self) -> Result<()> {
        self.page = None;
        let may_use = |found: &_| self.may_use(found);
        self.page = Some(self.subscription.page_after(&self.reader, &self.place, may_use).await?);
        Ok(())
    }

    /// A read from before this watch's call may have erased labels in it, or history that a restore has taken away. It is
    /// good only if the call found the game just as the read did.
    fn may_use(&self, found: &Found<Page>) -> bool {
        let is_unchanged = |page: &Arc<Page>| self.reader.delay().is_zero() && page.head == self.opening.found;
        found.began >= self.opening.began || found.page.as_ref().is_ok_and(is_unchanged)
    }
}

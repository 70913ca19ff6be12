//! Follows one game by reading its revisions from the store, so a slow reader holds one page at most and loses nothing.
//!
//! Watchers who are at the same place wait for the same read, and send the same bytes.

mod page;
mod watchers;

use std::sync::Arc;
use std::time::Instant;

use super::{Error, Games, Refusal, Result};
use crate::limits::Caller;
pub(crate) use page::{Audience, SentRevision};
use page::{Page, Place, ReadError, Reader};
pub(super) use watchers::Watchers;
use watchers::{Deletion, SharedRead, Subscription};

pub(crate) struct Watch {
    reader: Reader,
    subscription: Subscription,
    opening: Opening,
    /// After the last revision sent.
    place: Place,
    /// The revision to close after, once that is known.
    last: Option<i32>,
    /// The page being sent. Holding its read lets other watchers find it.
    page: Option<(Arc<Page>, SharedRead)>,
}

/// The game as a watch's own call found it.
struct Opening {
    began: Instant,
    /// The last revision that could be shown.
    current: i32,
    found: page::Head,
}

impl Games {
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

fn mismatch(revision: i32) -> Error {
    Error::Refused { revision, why: Refusal::RevisionMismatch }
}

impl Watch {
    pub(crate) fn deletion(&self) -> Deletion {
        self.subscription.deletion()
    }

    /// The next revision, or `None` after the last. It comes with the time now, less the delay.
    pub(crate) async fn next(&mut self) -> Result<Option<(Arc<SentRevision>, i64)>> {
        while self.last != Some(self.place.after) {
            let unsent = self.page.as_ref().and_then(|(page, _)| page.after(self.place.after));
            let Some(revision) = unsent.cloned() else {
                self.turn_page().await?;
                continue;
            };
            let after = revision.game.revision;
            let fingerprint = Some(revision.fingerprint.clone());
            self.place = Place { after, fingerprint, is_behind: after < self.opening.current };
            if revision.is_final {
                self.last = Some(after);
            }
            let now = self.reader.time_to_show_with(&revision.game).await?;
            return Ok(Some((revision, now)));
        }
        Ok(None)
    }

    async fn turn_page(&mut self) -> Result<()> {
        self.page = None;
        let mut read = self.subscription.join_read(&self.reader, &self.place);
        let mut found = read.wait().await;
        if !self.may_use(&found) {
            read = self.subscription.begin_read(&self.reader, &self.place);
            found = read.wait().await;
        }
        let page = found.page.map_err(|error| match error {
            ReadError::Deleted => Error::NotFound,
            ReadError::Rewound { current } => mismatch(current),
            ReadError::Store(cause) => cause.into(),
        })?;
        self.page = Some((page, read));
        Ok(())
    }

    /// A read from before this watch's call may have erased labels in it, or history that a restore has taken away. It is
    /// good only if the call found the game just as the read did.
    fn may_use(&self, found: &page::Found) -> bool {
        let is_unchanged = |page: &Arc<Page>| self.reader.delay().is_zero() && page.head == self.opening.found;
        found.began >= self.opening.began || found.page.as_ref().is_ok_and(is_unchanged)
    }
}

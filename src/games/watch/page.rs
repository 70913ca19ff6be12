//! Reads the next few revisions of a watched game, waiting until there are any that may be shown.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::games::delay::{last_shown, shown_until, unstepped_time};
use crate::games::model::snapshot::moment;
use crate::games::model::stored::header::Header;
use crate::games::sharing::{Found, SharedRevision};
use crate::games::{Error, Key, Refusal, Snapshot};
use crate::limits::{Caller, FairQueue, PageBudget, PageRoom};
use crate::store::{Fingerprint, RevisionRow, Store, StoreError};

const REVISIONS_A_PAGE: i32 = 16;
/// Roughly the memory of a revision with no labels, once it has been encoded in both formats.
const REVISION_BYTES: usize = 8 << 10;

/// Whom a watch is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Audience {
    /// The players, and whoever has a token.
    Participants,
    /// They are shown each revision once it is `delay` old.
    Spectators { delay: Duration },
}

/// How far a watcher has got.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) after: i32,
    /// Tells revision `after` from another of the same number, if the watcher has seen it.
    pub(super) fingerprint: Option<Arc<Fingerprint>>,
    /// Whether the watcher's call found a later revision, so that there is nothing to wait for.
    pub(super) is_behind: bool,
}

/// A game's header, and which revision was its latest.
pub(super) struct Head {
    header: Arc<Header>,
    revision: i32,
    fingerprint: Fingerprint,
}

/// One or more revisions in a row.
pub(super) struct Page {
    pub(super) head: Head,
    revisions: Vec<SentRevision>,
    _room: PageRoom,
}

#[derive(Clone)]
pub(super) struct SentRevision {
    pub(super) shared: Arc<SharedRevision>,
    /// Whether it has an outcome, and no later revision can be shown yet. A watch closes after it.
    pub(super) is_final: bool,
    pub(super) fingerprint: Arc<Fingerprint>,
}

/// What one look at the store has found.
enum Look {
    Page(Page),
    Nothing,
    /// The next revision may be shown after this long.
    TooYoung(Duration),
}

/// One game, as it is shown to one watcher.
#[derive(Clone)]
pub(super) struct Reader {
    pub(super) store: Arc<Store>,
    pub(super) key: Key,
    pub(super) audience: Audience,
    pub(super) caller: Caller,
    pub(super) queue: Arc<FairQueue>,
    pub(super) page_budget: Arc<PageBudget>,
}

impl Reader {
    pub(super) const fn delay(&self) -> Duration {
        match self.audience {
            Audience::Participants => Duration::ZERO,
            Audience::Spectators { delay } => delay,
        }
    }

    /// Whose queue the read after `place` waits in. One at the game's head waits in none: all watchers share it, and
    /// players must not wait for spectators who are catching up.
    pub(super) fn queues_for(&self, place: &Place) -> Option<Audience> {
        (place.is_behind || !self.delay().is_zero()).then_some(self.audience)
    }

    /// The last revision that is old enough to be shown, or 0 if none is. `latest` is the game's latest.
    pub(super) async fn current(&self, latest: i32) -> Result<i32, StoreError> {
        last_shown(&self.store, self.key, latest, self.delay()).await
    }

    pub(super) async fn has_outcome(&self, revision: i32) -> Result<bool, StoreError> {
        let row = self.store.revisions(self.key, revision - 1, 1).await?.pop();
        Ok(row.is_some_and(|row| row.number == revision && !row.result.is_empty()))
    }

    /// Waits for the page after `place`. `hints` has the revision that the game is thought to be at.
    pub(super) async fn next_page(self, place: Place, hints: watch::Sender<i32>) -> Found<Page> {
        let mut hinted = hints.subscribe();
        if *hinted.borrow_and_update() == place.after && !place.is_behind {
            let _ = hinted.changed().await;
        }
        loop {
            let permit = if self.queues_for(&place).is_some() { self.queue.acquire(&self.caller).await } else { None };
            let began = Instant::now();
            // Boxed, so that the many reads that are only waiting take no memory for this.
            let wait = match Box::pin(self.look(&place, &hints)).await {
                Ok(Look::Page(page)) => return Found { began, page: Ok(Arc::new(page)) },
                Err(error) => return Found { began, page: Err(error) },
                Ok(Look::Nothing) => None,
                Ok(Look::TooYoung(wait)) => Some(wait),
            };
            drop(permit);
            tokio::select! {
                _ = hinted.changed() => {}
                Some(()) = OptionFuture::from(wait.map(sleep)) => {}
            }
        }
    }

    async fn look(&self, place: &Place, hints: &watch::Sender<i32>) -> Result<Look, Error> {
        // The header is read each time, because its labels can change, in a finished game with no revision.
        let (header, latest) = self.store.latest_by_key(self.key).await?.ok_or(Error::NotFound)?.rows?;
        let header = Header::read(header).map_err(|_| StoreError::Damaged)?;
        let head = Head { header, revision: latest.number, fingerprint: latest.fingerprint() };
        raise_hint(hints, head.revision);

        // The labels are held in the header, and in each revision's encodings.
        let revision_bytes = REVISION_BYTES + 3 * head.header.row.held_bytes();
        let wanted = head.revision.saturating_sub(place.after).clamp(1, REVISIONS_A_PAGE) as usize;
        let room = self.page_budget.take(revision_bytes, wanted * revision_bytes);
        let count = room.bytes() / revision_bytes;

        // The last revision sent is read again, to see that the game still comes from it. One more is read than a page
        // holds, to see whether the page's last is the last that can be shown.
        let rows = if head.revision <= place.after {
            vec![latest]
        } else {
            self.store.revisions(self.key, place.after - 1, count as i32 + 2).await?
        };
        let mut rows = rows.into_iter().filter(|row| row.number <= head.revision).peekable();
        let follows = place.after == 0 || rows.next().is_some_and(|row| place.is_at(&row));
        if !follows || place.is_behind && rows.peek().is_none() {
            let (_, latest) = self.store.latest_numbers(&[self.key]).await?.pop().ok_or(Error::NotFound)?;
            // The game no longer comes from the watcher's last revision: a restore, or a failover that lost changes.
            return Err(mismatch(self.current(latest).await?));
        }

        let Some(next_time) = rows.peek().map(unstepped_time) else { return Ok(Look::Nothing) };
        let shown_until = shown_until(&self.store, self.delay()).await?;
        if next_time > shown_until {
            return Ok(Look::TooYoung(moment(next_time.saturating_sub(shown_until))));
        }
        let shown = rows.take_while(|row| unstepped_time(row) <= shown_until).collect();
        Ok(Look::Page(Page::of(head, shown, count, room)?))
    }
}

pub(super) fn mismatch(revision: i32) -> Error {
    Error::Refused { revision, why: Refusal::RevisionMismatch }
}

pub(super) fn raise_hint(hints: &watch::Sender<i32>, revision: i32) {
    hints.send_if_modified(|hinted| *hinted < revision && std::mem::replace(hinted, revision) != revision);
}

impl Place {
    fn is_at(&self, row: &RevisionRow) -> bool {
        row.number == self.after && self.fingerprint.as_deref().is_none_or(|sent| *sent == row.fingerprint())
    }
}

/// It leaves the fingerprint out. That is long, and only a restore makes it differ for one revision.
impl Hash for Place {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.after.hash(state);
    }
}

impl Head {
    pub(super) fn of(latest: &Snapshot) -> Self {
        Self { header: latest.header.clone(), revision: latest.revision, fingerprint: latest.stored.clone() }
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Self) -> bool {
        self.revision == other.revision
            && self.fingerprint == other.fingerprint
            && self.header.row.labels == other.header.row.labels
            && self.header.row.setup == other.header.row.setup
    }
}

impl Page {
    /// Takes the first `count` of `shown`. It stops short of a damaged revision, so that those before it are still sent.
    fn of(head: Head, shown: Vec<RevisionRow>, count: usize, room: PageRoom) -> Result<Self, StoreError> {
        let last_shown = shown.last().map(|row| row.number);
        let readable = shown.into_iter().map_while(|row| Snapshot::read(head.header.clone(), row).ok());
        let to_send = |game: Snapshot| SentRevision {
            is_final: game.outcome.is_some() && Some(game.revision) == last_shown,
            fingerprint: Arc::new(game.stored.clone()),
            shared: SharedRevision::new(game),
        };
        let revisions: Vec<_> = readable.take(count).map(to_send).collect();
        if revisions.is_empty() { Err(StoreError::Damaged) } else { Ok(Self { head, revisions, _room: room }) }
    }

    pub(super) fn after(&self, sent: i32) -> Option<&SentRevision> {
        self.revisions.iter().find(|revision| revision.shared.game.revision > sent)
    }
}

//! Hands a change to the store, and logs and counts it when it is committed: even if its caller was told by then
//! that the store is unavailable.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tracing::Span;

use super::report::{report, report_without_revision};
use crate::games::model::stored::header::Header;
use crate::games::{Applied, Arrival, Author, ChangeKind, Error, GameKeeper, Key, Labels, Named, Result, Snapshot};
use crate::store::{self, Append, GameRow, NewHeader, Relabelling, Store, StoreError, TIMEOUT};
use crate::telemetry;

/// When the store could not say whether it made a change, it is asked again this often, and this many times.
const DOUBT_INTERVAL: Duration = Duration::from_secs(1);
const DOUBT_TRIES: usize = 120;
/// Bounds how many such changes are being asked after at once.
static DOUBTS: Semaphore = Semaphore::const_new(4096);

/// What is stored together with a revision, and is not in its snapshot.
#[derive(Default)]
pub(in crate::games) struct Extras {
    /// The moves that it adds.
    pub(in crate::games) moves: String,
    /// Set if the snapshot's header is new or has changed, and must be stored too.
    pub(in crate::games) kept_tags: Option<Labels>,
    /// Of a new game, in their stored form.
    pub(in crate::games) annotations: Option<Vec<u8>>,
    /// The revision before it had an outcome.
    pub(in crate::games) was_over: bool,
}

/// A revision that gives back an outage. It is the server's own doing, so it has a trace of its own.
struct Credit {
    revision: Snapshot,
    span: Span,
}

impl Credit {
    fn new(mut revision: Snapshot) -> Box<Self> {
        let (span, trace_id) = telemetry::own_span("credit", &revision.header.row.id);
        revision.change.author = Author { began: Some(Instant::now()), ..Author::server(trace_id) };
        Box::new(Self { revision, span })
    }

    fn report(&self) {
        self.span.record("revision", self.revision.revision).record("change", self.revision.change.kind.name());
        report(&self.revision, false);
    }
}

/// For a call that finds nothing to change. An earlier call that was given up may still be on its way to the store, from
/// any server, and must not then undo what this one has acknowledged.
#[derive(Default)]
pub(in crate::games) struct Fence {
    is_raised: bool,
}

impl Fence {
    /// Bars every such write, unless this call has done so before. Returns whether it has now, in which case one may have
    /// been stored first, and the call must be judged again.
    pub(in crate::games) async fn raise(&mut self, games: &GameKeeper, key: Key) -> Result<bool> {
        if std::mem::replace(&mut self.is_raised, true) {
            return Ok(false);
        }
        let store = games.store.clone();
        games.wait_for(async move { store.raise_fence(key).await }).await?;
        Ok(true)
    }
}

impl GameKeeper {
    /// Stores a caller's change: `game` as a new game, or with `key` as that game's next revision. `None` if another
    /// came first.
    pub(in crate::games) async fn commit(
        &self,
        key: Option<Key>,
        game: Snapshot,
        extras: Extras,
        arrival: &Arrival,
    ) -> Result<Option<Snapshot>> {
        arrival.check_is_awaited()?;
        let Some((key, game)) = self.store_revision(key, game, extras).await? else { return Ok(None) };
        self.settle_turn(key, &game).await;
        Ok(Some(game))
    }

    /// Stores the revision that `change` makes of `game`, in the server's own name. `None` if another came first.
    pub(in crate::games) async fn commit_own(
        &self,
        span_name: &'static str,
        key: Key,
        game: &Snapshot,
        change: impl FnOnce(&mut Snapshot, &Author),
    ) -> Result<Option<Snapshot>> {
        let (span, trace_id) = telemetry::own_span(span_name, &game.header.row.id);
        let mut next = game.clone();
        change(&mut next, &Author { began: Some(Instant::now()), ..Author::server(trace_id) });
        let Some((_, stored)) = self.store_revision(Some(key), next, Extras::default()).await? else { return Ok(None) };
        span.record("revision", stored.revision).record("change", stored.change.kind.name());
        span.record("ending", stored.outcome.map(|outcome| outcome.ending.name()));
        Ok(Some(stored))
    }

    async fn store_revision(
        &self,
        key: Option<Key>,
        mut game: Snapshot,
        extras: Extras,
    ) -> Result<Option<(Key, Snapshot)>> {
        let Extras { moves, kept_tags, annotations, was_over } = extras;
        let store = self.store.clone();
        let committing = async move {
            let mut credit = game.credit.take().map(|credit| Credit::new(*credit));
            for revision in credit.iter_mut().map(|credit| &mut credit.revision).chain([&mut game]) {
                revision.change.skew = store.skew_of(revision.change.time);
            }
            let follows = std::mem::take(&mut game.stored);
            let next = game.prepare_to_store(moves);
            let stored = match key {
                None => {
                    let mut creation = store.creation(&game.header.row, &kept_tags.unwrap_or_default(), next, None);
                    creation.annotations = annotations;
                    store.create(creation).await
                }
                Some(key) => {
                    let credit = credit.as_ref().map(|credit| credit.revision.row());
                    let labels = kept_tags.map(|kept_tags| new_header(&game.header, kept_tags));
                    let fence = heeds_fence(&game).then_some(game.fence);
                    store.append(Append { key, follows, fence, credit, next, labels, was_over }).await
                }
            };
            let report_all = move |game: &Snapshot| {
                credit.iter().for_each(|credit| credit.report());
                report(game, was_over);
            };
            if let Err(StoreError::Unsure(_)) = stored {
                let game = Arc::new(game);
                let reported = game.clone();
                settle_doubt(move || is_stored(store.clone(), game.clone()), move || report_all(&reported));
                return stored.map(|_| None);
            }
            Ok(stored?.inspect(|_| report_all(&game)).map(|key| (key, game)))
        };
        let committed = self.wait_for(committing).await?;
        Ok(committed.inspect(|(key, game)| self.recent.keep(*key, game)))
    }

    /// Stores the labels of a finished `game`, which had the header `before`. `None` if another change came first.
    pub(in crate::games) async fn commit_labels(
        &self,
        key: Key,
        before: &Header,
        game: Snapshot,
        kept_tags: Labels,
        author: &Author,
        arrival: &Arrival,
    ) -> Result<Option<Snapshot>> {
        arrival.check_is_awaited()?;
        let store = self.store.clone();
        let header = game.header.clone();
        let revision = game.revision;
        let new = new_header(&header, kept_tags);
        let relabelling = Relabelling { key, revision, follows: before.row.setup.clone(), fence: game.fence, new };
        let author = author.clone();
        let committing = async move {
            let stored = store.relabel(relabelling).await;
            let game_id = header.row.id.clone();
            let report = move || report_without_revision("labels changed", &game_id, revision, &author);
            match stored {
                Ok(true) => report(),
                Err(StoreError::Unsure(_)) => settle_doubt(move || has_header(store.clone(), header.clone()), report),
                _ => {}
            }
            stored
        };
        Ok(self.wait_for(committing).await?.then_some(game))
    }

    /// The answer to a call whose change an earlier call has made.
    pub(in crate::games) async fn replay(&self, game: Snapshot) -> Result<Applied> {
        self.store.confirm().await?;
        Ok(Applied { game: self.with_time_owed(game).await?, replayed: true })
    }

    /// Deletes a game. Returns the revision that it was last seen at, or 0 if it was damaged.
    pub(crate) async fn delete(&self, id: &str, author: Author, arrival: &Arrival) -> Result<i32> {
        self.recent.take(id);
        if let Some(found) = self.store.latest(id).await? {
            arrival.check_is_awaited()?;
            let store = self.store.clone();
            let key = found.key;
            let game_id = found.id;
            let revision = found.rows.map_or(0, |(_, last)| last.number);
            let deleting = async move {
                let deleted = store.delete(&game_id).await;
                let report = move || report_without_revision("game deleted", &game_id, revision, &author);
                match deleted {
                    Ok(true) => report(),
                    Err(StoreError::Unsure(_)) => settle_doubt(move || is_gone(store.clone(), key), report),
                    _ => {}
                }
                deleted
            };
            if self.wait_for(deleting).await? {
                return Ok(revision);
            }
        }
        // A caller who retries takes NOT_FOUND to mean that the game has been deleted, so that must be durable.
        self.store.confirm().await?;
        Err(Error::NotFound)
    }

    /// Waits for a write until the time-out. One that takes longer goes on in a task of its own, so that it is still logged.
    pub(super) async fn wait_for<T: Send + 'static>(
        &self,
        write: impl Future<Output = store::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let mut write = Box::pin(write);
        let Ok(written) = timeout(TIMEOUT, &mut write).await else {
            tokio::spawn(write);
            return Err(self.store.why_slow().into());
        };
        Ok(written?)
    }
}

/// No call that finds nothing to change is undone by a move or an ending, so those need not look. But a holder's ending may be
/// a claim of desertion, which a check-in bars.
fn heeds_fence(next: &Snapshot) -> bool {
    match next.change.kind {
        ChangeKind::Move => false,
        ChangeKind::End => next.change.author.seat.is_some(),
        _ => true,
    }
}

fn new_header(header: &Header, kept_tags: Labels) -> NewHeader {
    let GameRow { labels, setup, ruleset, initial_fen, .. } = header.row.clone();
    NewHeader { labels, setup, kept_tags, ruleset, initial_fen }
}

/// For a write that may or may not have been committed: keeps asking `was_made`, and calls `report` if it was.
/// `was_made` returns `None` while it cannot tell.
pub(super) fn settle_doubt<F: Future<Output = Option<bool>> + Send>(
    was_made: impl Fn() -> F + Send + 'static,
    report: impl FnOnce() + Send + 'static,
) {
    let Ok(permit) = DOUBTS.try_acquire() else { return };
    tokio::spawn(async move {
        let _permit = permit;
        for _ in 0..DOUBT_TRIES {
            match was_made().await {
                Some(true) => return report(),
                Some(false) => return,
                None => sleep(DOUBT_INTERVAL).await,
            }
        }
    });
}

pub(super) async fn is_stored(store: Arc<Store>, game: Arc<Snapshot>) -> Option<bool> {
    let key = store.latest(&game.header.row.id).await.ok()??.key;
    let row = store.revisions(key, game.revision - 1, 1).await.ok()?.pop()?;
    // It has no trace id if it has been packed with `--forget-traces`.
    let has_same_trace = row.trace_id.is_empty() || row.trace_id == game.change.author.trace_id;
    Some(row.fingerprint() == game.stored && has_same_trace)
}

async fn has_header(store: Arc<Store>, header: Arc<Header>) -> Option<bool> {
    let (stored, _) = store.latest(&header.row.id).await.ok()??.rows.ok()?;
    (stored.setup == header.row.setup).then(|| stored.labels == header.row.labels)
}

async fn is_gone(store: Arc<Store>, key: Key) -> Option<bool> {
    store.latest_numbers(&[key]).await.ok()?.is_empty().then_some(true)
}

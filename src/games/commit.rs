//! Hands a change to the store, and logs and counts it when it is committed: even if its caller was told by then
//! that the store is unavailable.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::report::report;
use super::{Applied, Author, Error, Games, Key, Result, Snapshot};
use crate::store::{self, NewRevision, Store, StoreError, TIMEOUT};

/// When the store could not say whether it made a change, it is asked again this often, and this many times.
const DOUBT_INTERVAL: Duration = Duration::from_secs(1);
const DOUBT_TRIES: usize = 120;
static DOUBTS: Semaphore = Semaphore::const_new(4096);

impl Games {
    /// Stores `game` as a new game, or with `key` as that game's next revision. `None` if another came first.
    pub(super) async fn commit(&self, key: Option<Key>, game: Snapshot, moves: String) -> Result<Option<Snapshot>> {
        let store = self.store.clone();
        let committing = async move {
            let new = NewRevision { row: game.row(), moves, due: game.due() };
            let stored = match key {
                None => store.create(game.header.row.clone(), new).await,
                Some(key) => store.append(key, game.made_from, new).await,
            };
            if let Err(StoreError::Unsure(_)) = stored {
                let game = Arc::new(game);
                let reported = game.clone();
                settle_doubt(move || is_stored(store.clone(), game.clone()), move || report(&reported));
                return stored.map(|_| None);
            }
            Ok(stored?.inspect(|_| report(&game)).map(|key| (key, game)))
        };
        let committed = self.wait_for(committing).await?;
        Ok(committed.inspect(|(key, game)| self.recent.keep(*key, game)).map(|(_, game)| game))
    }

    /// The answer to a call whose change an earlier call has made.
    pub(super) async fn replay(&self, game: Snapshot) -> Result<Applied> {
        self.store.confirm().await?;
        Ok(Applied { game, replayed: true })
    }

    /// Gives the revision that the game was last seen at, or 0 if it was damaged.
    pub(crate) async fn delete(&self, id: &str, author: Author) -> Result<i32> {
        self.recent.take(id);
        if let Some(found) = self.store.latest(id).await? {
            let store = self.store.clone();
            let key = found.key;
            let game_id = found.id;
            let revision = found.rows.map_or(0, |(_, last)| last.number);
            let deleting = async move {
                let deleted = store.delete(&game_id).await;
                let Author { method, caller, trace_id } = author;
                let report = move || tracing::info!(method, game_id, revision, caller, trace_id, "game deleted");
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
        // To a caller who retries, this says that the game has been deleted.
        self.store.confirm().await?;
        Err(Error::NotFound)
    }

    /// A write that outlasts the time-out goes on by itself.
    async fn wait_for<T: Send + 'static>(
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

/// Calls `report` if `was_made` comes to say yes. That gives `None` while it cannot tell.
fn settle_doubt<F: Future<Output = Option<bool>> + Send>(
    was_made: impl Fn() -> F + Send + 'static,
    report: impl FnOnce() + Send + 'static,
) {
    let Ok(place) = DOUBTS.try_acquire() else { return };
    tokio::spawn(async move {
        let _place = place;
        for _ in 0..DOUBT_TRIES {
            match was_made().await {
                Some(true) => return report(),
                Some(false) => return,
                None => sleep(DOUBT_INTERVAL).await,
            }
        }
    });
}

async fn is_stored(store: Arc<Store>, game: Arc<Snapshot>) -> Option<bool> {
    let key = store.latest(&game.header.row.id).await.ok()??.key;
    let row = store.revisions(key, game.revision - 1, 1).await.ok()?.pop()?;
    Some(row.time == game.change.time && row.trace_id == game.change.author.trace_id)
}

async fn is_gone(store: Arc<Store>, key: Key) -> Option<bool> {
    store.latest_numbers(&[key]).await.ok()?.is_empty().then_some(true)
}

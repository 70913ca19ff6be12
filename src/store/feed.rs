//! The feed's rows.
//!
//! Changes commit in no particular order, so they cannot number their own events: a reader would pass a number whose
//! change commits later. Instead each change leaves a *note*, in its own transaction. Any server then *publishes* the
//! notes that have committed: under a lock, it moves them into one *batch*, which gets the next number.

use super::database::Write;
use super::rows::Row;
use super::{GameRow, Key, Result, Store, StoreError, queries};

/// Bounds a batch, should notes pile up while they cannot be published. A note holds the changes of one commit.
pub(super) const NOTES_PER_BATCH: i64 = 256;

/// The feed's end, and what is waiting to be added to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FeedHead {
    /// The newest batch's, even once that has been dropped. It is 0 before the first.
    pub(crate) number: i64,
    pub(crate) mark: i64,
    /// The ids of the oldest and the newest note that wait.
    pub(crate) waiting_notes: Option<(i64, i64)>,
}

pub(crate) struct Batch {
    pub(crate) number: i64,
    /// A random number. It tells this batch from one that takes its number after a restore, or in another store.
    pub(crate) mark: i64,
    /// The mark of the batch before, so that a cursor at the end of that one can be checked even once it is dropped.
    pub(crate) previous_mark: i64,
    /// When it was published, in the unstepped time.
    pub(crate) time: i64,
    /// For [`StoredEvent::read`](super::StoredEvent::read).
    pub(crate) events: Vec<u8>,
}

impl Store {
    /// Waits until a note may be waiting: one of this server's, or one that [`Self::ask_to_publish`] was called for.
    pub(crate) async fn until_notes_wait(&self) {
        self.notes_wait.notified().await;
    }

    pub(crate) fn ask_to_publish(&self) {
        self.notes_wait.notify_one();
    }

    /// Moves the oldest committed notes into a new batch. It writes nothing if there are none.
    pub(crate) async fn publish(&self) -> Result<()> {
        self.fail_if_in_trouble()?;
        let published = self.write(Write::Publish { mark: rand::random(), time: self.unstepped_now().await? }).await;
        // This may be the first to meet a lock. A change that times out behind it should still be told the cause.
        published.map(drop).inspect_err(|error| self.note_trouble(error))
    }

    pub(crate) async fn raise_note_floor(&self) -> Result<()> {
        self.database.raise_note_floor().await
    }

    /// Drops the oldest batches, up to `most` of them, as far as the last that was published before `time`.
    pub(crate) async fn drop_batches(&self, time: i64, most: usize) -> Result<()> {
        self.write(Write::DropBatches { published_before: time, most: most as i64 }).await.map(drop)
    }

    pub(crate) async fn feed_head(&self) -> Result<FeedHead> {
        let decode = |row: &mut Row| {
            let mut head = FeedHead { number: row.integer()?, mark: row.integer()?, waiting_notes: None };
            let oldest = row.integer()?;
            let newest = row.integer()?;
            head.waiting_notes = (oldest > 0).then_some((oldest, newest));
            Ok(head)
        };
        self.read(&queries::FEED_HEAD, Vec::new(), decode).await?.pop().ok_or(StoreError::Damaged)
    }

    /// The first `most` batches that have at least this number.
    pub(crate) async fn batches(&self, from_number: i64, most: usize) -> Result<Vec<Batch>> {
        let decode = |row: &mut Row| {
            Ok(Batch {
                number: row.integer()?,
                mark: row.integer()?,
                previous_mark: row.integer()?,
                time: row.integer()?,
                events: row.bytes()?,
            })
        };
        self.read(&queries::BATCHES, vec![from_number.into(), (most as i64).into()], decode).await
    }

    /// Those of the games that exist, each with its id. A damaged one has an error in place of its row.
    pub(crate) async fn games_by_key(&self, keys: &[Key]) -> Result<Vec<(Key, String, Result<GameRow>)>> {
        let decode = |row: &mut Row| {
            let key = row.integer()?;
            let id = row.text().unwrap_or_default();
            Ok((key, id.clone(), row.game_after_id(id)))
        };
        self.read(&queries::GAMES_BY_KEYS, vec![keys.into()], decode).await
    }
}

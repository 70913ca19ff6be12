//! Keeps games as rows, in SQLite or PostgreSQL. It knows nothing of what is legal.
//!
//! A revision is written only if the one before it is there and it is not, so the database decides
//! every race, whatever a server remembers.

mod address;
mod archive;
mod archive_rows;
pub(crate) mod compression;
mod copy;
mod database;
mod endpoint;
mod error;
mod events;
mod feed;
mod filters;
mod imports;
mod label_blocks;
mod order;
mod postgres;
mod queries;
mod refusals;
mod revision_row;
mod revisions;
mod rows;
mod searches;
mod sqlite;
mod steady_clock;
mod timekeeping;
mod value;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

pub(crate) use address::StoreAddress;
use archive_rows::BlockLists;
pub(crate) use archive_rows::{Ended, OldGame, Packing, UnpackedGame};
pub(crate) use copy::{CopyError, Progress, copy};
use database::{Changed, Database, Write};
pub(crate) use error::StoreError;
pub(crate) use events::{EventKind, RevisionEvent, StoredEvent};
pub(crate) use feed::{Batch, FeedHead};
pub(crate) use filters::{Filter, Sieve};
pub(crate) use order::{Order, Place};
pub(crate) use postgres::Pooling;
use queries::Query;
pub(crate) use refusals::FoundRefusals;
pub(crate) use revisions::UnreadGame;
use rows::Row;
pub(crate) use rows::{
    AddedMoves, Append, Creation, Due, Fingerprint, FoundGame, GameRow, Identity, Labels, NewHeader, NewRefusals,
    NewRevision, Postponement, Presence, Relabelling, Segment,
};
use steady_clock::SteadyClock;
pub(crate) use timekeeping::PulseRow;
pub(crate) use value::Key;
use value::Value;

use crate::packed::WholeRevision;
use crate::telemetry::{self, METRICS};
pub(crate) use revision_row::RevisionRow;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(5);
/// How long a write waits for a lock. It is less than the time-out, so that the error can name the lock.
const LOCK_WAIT: Duration = Duration::from_secs(4);
/// How long start-up waits to learn whether the database is usable. `RulesService` needs none.
const FIRST_CONTACT: Duration = Duration::from_secs(1);
/// How long a probe may take. One that is stuck must not hold up the next check, which may find the cause.
const PROBE_TIME: Duration = Duration::from_secs(2);
/// The most writes that may wait for the database. The server admits fewer calls than this, but a call that gives up
/// leaves its write in the queue, and those would pile up while the database is stuck.
const LONGEST_QUEUE: usize = 1 << 17;
/// The revision in the hint that a game is deleted.
pub(crate) const DELETED: i32 = i32::MAX;

/// It is called when a game may have reached a revision. Hints can be lost, late or wrong.
pub(crate) type HintSink = Arc<dyn Fn(Key, i32) + Send + Sync>;

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// Where the store is, how to reach it, and what it keeps.
pub(crate) struct StoreSettings {
    pub(crate) address: StoreAddress,
    pub(crate) postgres_connections: usize,
    pub(crate) postgres_pooling: Pooling,
    /// Whether a game loses its trace ids when it is packed.
    pub(crate) forgets_traces: bool,
}

pub(crate) struct Store {
    database: Box<dyn Database>,
    clock: SteadyClock,
    hints: HintSink,
    forgets_traces: bool,
    /// Notified when a change has left a note for the feed.
    notes_wait: Notify,
    write_has_failed: AtomicBool,
    /// What has been found wrong since the last check that passed.
    trouble: Mutex<Option<StoreError>>,
}

impl Store {
    /// Opens and migrates the store. One that is only down or full is no error: it is tried again with each call.
    pub(crate) async fn open(settings: StoreSettings, hints: HintSink) -> Result<Self> {
        let StoreSettings { address, postgres_connections, postgres_pooling, forgets_traces } = settings;
        let database: Box<dyn Database> = match address {
            StoreAddress::Memory => Box::new(sqlite::Sqlite::in_memory()?),
            StoreAddress::File(path) => Box::new(sqlite::Sqlite::open(&path).await?),
            StoreAddress::Postgres(url) => {
                Box::new(postgres::Postgres::open(&url, postgres_connections, postgres_pooling, hints.clone()).await?)
            }
        };
        let clock = SteadyClock::new(Instant::now());
        Ok(Self {
            database,
            clock,
            hints,
            forgets_traces,
            notes_wait: Notify::new(),
            write_has_failed: AtomicBool::new(false),
            trouble: Mutex::new(None),
        })
    }

    /// Whether a change could be written now.
    pub(crate) async fn check(&self) -> Result<()> {
        let checked = self.database.check().await;
        checked.inspect_err(|error| self.note_trouble(error))?;
        *self.trouble.lock() = None;
        // Only a real write shows that a full disk has room again, and an idle server should not make one.
        if self.write_has_failed.load(Ordering::Relaxed) {
            timeout(PROBE_TIME, self.write(Write::Probe)).await.map_err(|_| StoreError::timed_out())??;
        }
        Ok(())
    }

    /// The error for a change that is taking longer than [`TIMEOUT`].
    pub(crate) fn why_slow(&self) -> StoreError {
        self.trouble.lock().clone().unwrap_or_else(StoreError::timed_out)
    }

    /// The server's own writes are not tried while the store is known to be in trouble, so that callers' changes need not
    /// wait behind them.
    fn fail_if_in_trouble(&self) -> Result<()> {
        self.trouble.lock().clone().map_or(Ok(()), Err)
    }

    /// A mere time-out does not replace a cause that is known.
    fn note_trouble(&self, error: &StoreError) {
        let mut trouble = self.trouble.lock();
        if trouble.is_none() || *error != StoreError::timed_out() {
            *trouble = Some(error.clone());
        }
    }

    /// Makes sure that everything which can be read is durable. Call it before a replay: the earlier call may have failed
    /// because its change, though already visible, had not reached the disk or the standby.
    pub(crate) async fn confirm(&self) -> Result<()> {
        timeout(TIMEOUT, self.database.confirm()).await.map_err(|_| self.why_slow())?
    }

    pub(crate) fn misses_hints(&self) -> bool {
        self.database.misses_hints()
    }

    pub(crate) fn has_one_writer(&self) -> bool {
        self.database.has_one_writer()
    }

    pub(crate) async fn close(&self) {
        self.database.close().await;
    }

    async fn write(&self, write: Write) -> Result<Vec<Changed>> {
        let hint = write.hint();
        let is_probe = matches!(write, Write::Probe);
        let leaves_note = write.leaves_note();
        // A move may wait for a beat, so a lock that holds it up can show in either.
        let timer = (leaves_note || matches!(write, Write::Beat(_))).then(|| METRICS.commit_seconds.start_timer());
        let span = telemetry::store_span("write");
        let changed = self.database.write(write).await;
        drop((timer, span));
        match &changed {
            // None of these says whether there is room on the disk.
            Err(StoreError::Locked | StoreError::Rejected(_)) => {}
            Ok(changed) if changed.is_empty() && !is_probe => {}
            _ => self.write_has_failed.store(changed.is_err(), Ordering::Relaxed),
        }
        if leaves_note && changed.as_ref().is_ok_and(|changed| !changed.is_empty()) {
            self.ask_to_publish();
        }
        for (&Changed { key, .. }, revision) in changed.iter().flatten().zip(hint.into_iter().cycle()) {
            (self.hints)(key, revision);
            self.database.announce(key, revision);
        }
        changed
    }

    async fn read<T>(
        &self,
        query: &'static Query,
        values: Vec<Value>,
        decode: fn(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.rows(query, values).await?.iter_mut().map(decode).collect()
    }

    async fn rows(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Row>> {
        let _span = telemetry::store_span("read");
        Ok(self.database.read(query, values).await?.into_iter().map(Row::new).collect())
    }

    /// Makes a game ready to be stored with its first revision. A game that is over already is stored packed.
    pub(crate) fn creation(
        &self,
        game: &GameRow,
        kept_tags: &Labels,
        first: NewRevision,
        identity: Option<Identity>,
    ) -> Creation {
        let whole = || WholeRevision { row: first.row.clone().into(), moves: first.moves.clone() };
        Creation {
            id: game.id.clone(),
            game: game.values(),
            kept_tags: rows::kept_tags_json(kept_tags),
            indexed_labels: if identity.is_some() { Labels::new() } else { game.labels.clone() },
            segment: if first.row.ends_game() { self.segment_of(&mut [whole()]) } else { None },
            first,
            annotations: None,
            identity,
        }
    }

    /// Stores a game, and gives its key. `None` if its id is taken.
    pub(crate) async fn create(&self, new: Creation) -> Result<Option<Key>> {
        let is_packed = new.segment.is_some();
        let created = self.write(Write::Create(Box::new(new))).await?.pop();
        if is_packed && created.is_some() {
            METRICS.games_packed.inc();
        }
        Ok(created.map(|game| game.key))
    }

    /// Stores a game's next revision, and gives its key. `None` if the game has moved on or is gone, or if the database
    /// has gone back in time and lost the revision that this one was made from.
    pub(crate) async fn append(&self, append: Append) -> Result<Option<Key>> {
        Ok(self.write(Write::Append(Box::new(append))).await?.pop().map(|game| game.key))
    }

    /// Changes a finished game's labels. False if they have changed since they were read, or if the game is gone.
    pub(crate) async fn relabel(&self, relabelling: Relabelling) -> Result<bool> {
        Ok(!self.write(Write::Relabel(Box::new(relabelling))).await?.is_empty())
    }

    /// Waits for the game's writes that are being committed. Any other that was judged before this, and that names the
    /// fence, will fail.
    pub(crate) async fn raise_fence(&self, key: Key) -> Result<()> {
        self.write(Write::RaiseFence(key)).await.map(drop)
    }

    /// Stores a check-in and raises the fence, unless the game is over or has a later one.
    pub(crate) async fn check_in(&self, key: Key, presence: Presence) -> Result<()> {
        self.write(Write::CheckIn(key, presence)).await.map(drop)
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<bool> {
        Ok(!self.write(Write::Delete(id.to_owned())).await?.is_empty())
    }

    /// The kept tags of a game that has some. `None` if the game is gone, or no longer has this `setup`.
    pub(crate) async fn kept_tags(&self, key: Key, setup: &str) -> Result<Option<Labels>> {
        Ok(self.read(&queries::KEPT_TAGS, vec![key.into(), setup.into()], Row::labels).await?.pop())
    }

    /// The number of active games, and the bytes that the store takes.
    pub(crate) async fn size(&self) -> Result<(i64, i64)> {
        let rows = self.read(&queries::SIZE, Vec::new(), |row| Ok((row.integer()?, row.integer()?))).await;
        rows?.pop().ok_or(StoreError::Damaged)
    }
}

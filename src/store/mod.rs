//! Keeps games as rows, in SQLite or PostgreSQL. It knows nothing of what is legal.
//!
//! A revision is written only if the one before it is there and it is not, so the database decides
//! every race and a server keeps no game state.

mod address;
mod database;
mod postgres;
mod queries;
mod rows;
mod sqlite;
mod value;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) use address::StoreAddress;
use database::{Database, Write};
use queries::Query;
use rows::Row;
pub(crate) use rows::{GameRow, Labels, RevisionRow};
pub(crate) use value::Key;
use value::Value;

const TIMEOUT: Duration = Duration::from_secs(5);
/// The server admits fewer calls than this. It bounds what calls that gave up leave behind a stuck database.
const LONGEST_QUEUE: usize = 1 << 17;
/// The revision in the hint that a game is deleted.
pub(crate) const DELETED: i32 = i32::MAX;

/// Told that a game may have reached a revision. Hints can be lost, late or wrong.
pub(crate) type HintSink = Arc<dyn Fn(Key, i32) + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// Trying again may help.
    #[error("{0}")]
    Unavailable(String),
    /// It takes an operator: the database is not ours, is too new, or turns us away.
    #[error("{0}")]
    Refused(String),
}

impl StoreError {
    fn timed_out() -> Self {
        Self::Unavailable(format!("it did not answer within {} s", TIMEOUT.as_secs()))
    }

    fn newer_format(found: i64, known: usize) -> Self {
        Self::Refused(format!(
            "it has format {found}, and this server knows formats up to {known}; run a newer chess-server"
        ))
    }
}

type Result<T> = std::result::Result<T, StoreError>;

/// One condition on a list of games. Each has an index.
#[derive(Clone, Debug)]
pub(crate) enum Filter {
    All,
    Active,
    Over,
    Label(String, String),
}

pub(crate) struct Store {
    database: Box<dyn Database>,
    hints: HintSink,
    write_has_failed: AtomicBool,
}

impl Store {
    /// Opens and migrates the store. A PostgreSQL that is only down is no error: it is tried again with each call.
    pub(crate) async fn open(address: StoreAddress, connections: usize, hints: HintSink) -> Result<Self> {
        let database: Box<dyn Database> = match address {
            StoreAddress::Memory => Box::new(sqlite::Sqlite::in_memory()?),
            StoreAddress::File(path) => Box::new(sqlite::Sqlite::open(&path)?),
            StoreAddress::Postgres(url) => Box::new(postgres::Postgres::open(&url, connections, hints.clone()).await?),
        };
        Ok(Self { database, hints, write_has_failed: AtomicBool::new(false) })
    }

    /// Whether a change could be written now.
    pub(crate) async fn check(&self) -> Result<()> {
        // Only a real write shows that a full disk has room again, and an idle server should not make one.
        if self.write_has_failed.load(Ordering::Relaxed) {
            self.write(Write::Probe).await?;
        }
        self.database.check().await
    }

    pub(crate) async fn close(&self) {
        self.database.close().await;
    }

    async fn write(&self, write: Write) -> Result<Vec<Key>> {
        let hint = write.hint();
        let changed = self.database.write(write).await;
        self.write_has_failed.store(changed.is_err(), Ordering::Relaxed);
        for (&key, revision) in changed.iter().flatten().zip(hint.into_iter().cycle()) {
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
        self.database.read(query, values).await?.into_iter().map(|values| decode(&mut Row::new(values))).collect()
    }

    /// Stores a game with its first revision and the moves that it imports. False if its id is taken.
    pub(crate) async fn create(&self, game: GameRow, first: RevisionRow, moves: String) -> Result<bool> {
        Ok(!self.write(Write::Create(Box::new((game, first, moves)))).await?.is_empty())
    }

    /// Stores the next revision and the move that it adds. False if the game has moved on or is gone.
    pub(crate) async fn append(&self, key: Key, next: RevisionRow, moves: String) -> Result<bool> {
        Ok(!self.write(Write::Append(key, Box::new((next, moves)))).await?.is_empty())
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<bool> {
        Ok(!self.write(Write::Delete(id.to_owned())).await?.is_empty())
    }

    /// Deletes up to `most` games that ended before `time`, and says how many.
    pub(crate) async fn expire(&self, time: i64, most: usize) -> Result<usize> {
        Ok(self.write(Write::Expire { ended_before: time, most: most as i64 }).await?.len())
    }

    pub(crate) async fn latest(&self, id: &str) -> Result<Option<(Key, GameRow, RevisionRow)>> {
        Ok(self.read(&queries::LATEST_BY_ID, vec![id.into()], Row::whole_game).await?.pop())
    }

    /// Those of the games that exist, highest key first.
    pub(crate) async fn latest_of(&self, keys: &[Key]) -> Result<Vec<(Key, GameRow, RevisionRow)>> {
        self.read(&queries::LATEST_BY_KEYS, vec![keys.into()], Row::whole_game).await
    }

    /// The latest revision of each of the games that exists.
    pub(crate) async fn latest_numbers(&self, keys: &[Key]) -> Result<Vec<(Key, i32)>> {
        self.read(&queries::LATEST_NUMBERS, vec![keys.into()], |row| Ok((row.integer()?, row.integer()?))).await
    }

    pub(crate) async fn revisions(&self, key: Key, after: i32, most: i32) -> Result<Vec<RevisionRow>> {
        self.read(&queries::REVISIONS, vec![key.into(), after.into(), after.saturating_add(most).into()], Row::revision)
            .await
    }

    /// The moves that each revision up to `last` added.
    pub(crate) async fn moves(&self, key: Key, last: i32) -> Result<Vec<String>> {
        self.read(&queries::MOVES, vec![key.into(), last.into()], Row::text).await
    }

    /// The highest keys under `below` that match.
    pub(crate) async fn scan(&self, filter: &Filter, below: Key, most: usize) -> Result<Vec<Key>> {
        let (query, mut values) = queries::for_filter(&queries::SCAN, filter);
        values.extend([below.into(), (most as i64).into()]);
        self.read(query, values, Row::integer).await
    }

    /// Those of `keys` that match, highest first.
    pub(crate) async fn keep(&self, filter: &Filter, keys: &[Key]) -> Result<Vec<Key>> {
        let (query, mut values) = queries::for_filter(&queries::KEEP, filter);
        values.push(keys.into());
        self.read(query, values, Row::integer).await
    }
}

//! An SQLite file at either end of a copy.

use std::path::Path;

use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::{format, statements};
use crate::store::endpoint::{Endpoint, Table};
use crate::store::value::Value;
use crate::store::{Key, LOCK_WAIT, Result, StoreError};

const LAST_KEY: &str = "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'chess_games'), 0)";

pub(in crate::store) struct SqliteFile(Connection);

impl SqliteFile {
    pub(in crate::store) fn to_read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(StoreError::Refused("there is no such file".to_owned()));
        }
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.busy_timeout(LOCK_WAIT)?;
        connection.execute_batch("BEGIN")?;
        Ok(Self(connection))
    }

    pub(in crate::store) fn to_write(path: &Path) -> Result<Self> {
        let connection = format::open_ours(path)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN IMMEDIATE")?;
        Ok(Self(connection))
    }
}

#[async_trait::async_trait(?Send)]
impl Endpoint for SqliteFile {
    async fn formats(&self) -> Result<(usize, usize)> {
        Ok((format::read_format(&self.0)?, format::MIGRATIONS.len()))
    }

    async fn migrate(&self) -> Result<()> {
        format::migrate_within(&self.0)
    }

    /// The transaction has had the lock from its start.
    async fn lock(&self) -> Result<()> {
        Ok(())
    }

    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        Ok(statements::read(&self.0, sql, values)?)
    }

    async fn insert(&self, table: &Table, rows: Vec<Vec<Value>>) -> Result<()> {
        let columns = table.columns();
        let parameters = vec!["?"; columns.len()].join(", ");
        let sql = format!("INSERT INTO {} ({}) VALUES ({parameters})", table.name, columns.join(", "));
        let mut statement = self.0.prepare_cached(&sql)?;
        Ok(rows.into_iter().try_for_each(|row| statement.execute(params_from_iter(row)).map(drop))?)
    }

    async fn last_key(&self) -> Result<Key> {
        self.integer(LAST_KEY).await
    }

    async fn finish(&self, last_key: Key) -> Result<()> {
        self.0.execute("DELETE FROM sqlite_sequence WHERE name = 'chess_games'", [])?;
        self.0.execute("INSERT INTO sqlite_sequence (name, seq) VALUES ('chess_games', ?)", [last_key])?;
        Ok(())
    }

    async fn commit(&self) -> Result<()> {
        Ok(self.0.execute_batch("COMMIT")?)
    }
}

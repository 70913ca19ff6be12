//! What a database must do to be copied from or to. All of it happens in one transaction on one connection.

mod tables;

pub(super) use tables::{SINGLE_ROWS, TABLES, Table};

use crate::store::value::{Key, Value};
use crate::store::{Result, StoreError};

#[async_trait::async_trait(?Send)]
pub(super) trait Endpoint {
    /// Its format, which is 0 if it has no tables, and the format that this server writes.
    async fn formats(&self) -> Result<(usize, usize)>;

    /// Makes or migrates the tables.
    async fn migrate(&self) -> Result<()>;

    /// Keeps every other writer out until the transaction ends.
    async fn lock(&self) -> Result<()>;

    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Vec<Value>>>;

    /// Each row has the values of [`Table::columns`].
    async fn insert(&self, table: &Table, rows: Vec<Vec<Value>>) -> Result<()>;

    /// The highest key that any game has had. The feed still names deleted games, so their keys must stay unused.
    async fn last_key(&self) -> Result<Key>;

    /// Completes what has been inserted, and makes new keys follow `last_key`.
    async fn finish(&self, last_key: Key) -> Result<()>;

    /// Commits. Later queries see the database as it is then.
    async fn commit(&self) -> Result<()>;

    /// Runs a query that gives one row of integers.
    async fn integers(&self, sql: &str) -> Result<Vec<i64>> {
        let row = self.query(sql, Vec::new()).await?.pop().ok_or(StoreError::Damaged)?;
        let integer = |value| if let Value::Integer(integer) = value { Ok(integer) } else { Err(StoreError::Damaged) };
        row.into_iter().map(integer).collect()
    }

    async fn integer(&self, sql: &str) -> Result<i64> {
        self.integers(sql).await?.pop().ok_or(StoreError::Damaged)
    }
}

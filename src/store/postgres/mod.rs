//! The shared store, for any number of servers.

mod format;
mod hints;
mod statements;
mod tls;
mod url;

use std::error::Error as _;
use std::time::{Duration, Instant};

use deadpool_postgres::{Manager, Object, Pool, PoolError};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;

use super::database::{Database, Value, Write};
use super::queries::Query;
use super::{HintSink, Key, Result, StoreError, TIMEOUT};
use crate::metrics::METRICS;
use crate::text::printable;

/// How long start-up waits to learn whether the database is usable. `RulesService` needs none.
const FIRST_CONTACT: Duration = Duration::from_secs(1);

pub(super) struct Postgres {
    pool: Pool,
    hints: hints::Hints,
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(cause) = error.as_db_error() else {
            let source = error.source().map(|source| format!(": {source}")).unwrap_or_default();
            return Self::Unavailable(printable(&format!("{error}{source}")));
        };
        // Wrong credentials, database or schema; missing rights, tables or columns.
        let needs_operator = ["28", "3D", "3F", "42"].iter().any(|class| cause.code().code().starts_with(class));
        let message = printable(cause.message());
        if needs_operator { Self::Refused(message) } else { Self::Unavailable(message) }
    }
}

impl Postgres {
    pub(super) async fn open(url: &str, connections: usize, sink: HintSink) -> Result<Self> {
        let (config, tls) = url::parse(url)?;
        let pool = Pool::builder(Manager::new(config.clone(), tls.clone()))
            .max_size(connections)
            .build()
            .map_err(|error| StoreError::Refused(error.to_string()))?;
        let store = Self { pool, hints: hints::Hints::start(config, tls, sink) };
        match timeout(FIRST_CONTACT, store.check()).await {
            Ok(Err(refused @ StoreError::Refused(_))) => Err(refused),
            _ => Ok(store),
        }
    }

    async fn query(&self, sql: &'static str, values: &[Value]) -> Result<Vec<Row>> {
        let deadline = tokio::time::Instant::now() + TIMEOUT;
        let client = tokio::time::timeout_at(deadline, self.pool.get()).await.map_err(|_| StoreError::timed_out())?;
        let mut lease = Lease(Some(client.map_err(|error| match error {
            PoolError::Backend(error) => error.into(),
            other => StoreError::Unavailable(other.to_string()),
        })?));
        let rows = tokio::time::timeout_at(deadline, lease.query(sql, values))
            .await
            .map_err(|_| StoreError::timed_out())??;
        lease.give_back();
        Ok(rows)
    }
}

/// A connection that goes back to the pool only after a success. One that failed or hung may be
/// read-only after a failover, or dead, or not yet readied.
struct Lease(Option<Object>);

impl Lease {
    async fn query(&mut self, sql: &'static str, values: &[Value]) -> Result<Vec<Row>> {
        let Some(client) = &mut self.0 else { return Err(StoreError::timed_out()) };
        if Object::metrics(client).recycle_count == 0 {
            format::prepare(client).await?;
        }
        let values: Vec<&(dyn ToSql + Sync)> = values.iter().map(|value| value as _).collect();
        match client.query(&client.prepare_cached(sql).await?, &values).await {
            // The game was deleted under an append, which therefore changed nothing.
            Err(error) if error.code() == Some(&SqlState::FOREIGN_KEY_VIOLATION) => Ok(Vec::new()),
            rows => Ok(rows?),
        }
    }

    fn give_back(mut self) {
        self.0 = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

#[async_trait::async_trait]
impl Database for Postgres {
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        self.query(query.postgres, &values).await?.iter().map(|row| Ok(statements::values(row)?)).collect()
    }

    async fn write(&self, write: Write) -> Result<Vec<Key>> {
        let (started, (sql, values)) = (Instant::now(), statements::for_write(write));
        let rows = self.query(sql, &values).await?;
        METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
        METRICS.commit_changes.observe(1.0);
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    async fn check(&self) -> Result<()> {
        let rows =
            self.query("SELECT version, current_setting('transaction_read_only') FROM chess_format", &[]).await?;
        let row = rows.first().ok_or_else(|| StoreError::Refused("the table chess_format is empty".to_owned()))?;
        format::known_format(row.try_get(0)?)?;
        if row.try_get::<_, &str>(1)? == "on" {
            // Any plain query passes on a standby. New connections look for the primary.
            self.pool.retain(|_, _| false);
            return Err(StoreError::Unavailable("it is read-only".to_owned()));
        }
        Ok(())
    }

    fn announce(&self, key: Key, revision: i32) {
        self.hints.announce(key, revision);
    }

    async fn close(&self) {
        self.pool.close();
    }
}

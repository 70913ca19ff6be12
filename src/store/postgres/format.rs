//! Finds our tables, and makes or migrates them.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::session::{NO_TIME_LIMITS, Session};
use crate::store::{LOCK_WAIT, Result, StoreError, TIMEOUT};
use crate::text::printable;

/// Step n takes a database to format n + 1. A released step never changes.
pub(super) const MIGRATIONS: [&str; 4] = [
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
];
/// "ChRu".
const MIGRATION_LOCK: i64 = 0x4368_5275;
/// While a migration waits for a table, the older servers wait behind it. This is long enough for autovacuum to yield.
const TABLE_LOCK_WAIT: &str = "SET LOCAL lock_timeout = '2s'";
/// A migration that could not get a table lets the older servers work for this long before it tries again.
const PAUSE_AFTER_LOCK: Duration = Duration::from_secs(10);

/// From the catalogue itself: `to_regclass` may answer from a cache older than a lock that we waited for.
const HAS_TABLES: &str =
    "SELECT EXISTS (SELECT FROM pg_class WHERE relname = 'chess_format' AND pg_table_is_visible(oid))";
const FIND_SCHEMA: &str = "
    SELECT quote_literal(quote_ident(name)), name::text, name = current_schema(), current_setting('server_encoding')
    FROM coalesce(
        (SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
         WHERE relname = 'chess_format' AND pg_table_is_visible(pg_class.oid)),
        current_schema()
    ) AS name WHERE name IS NOT NULL";

/// The first schema of the search path that has our tables, or else its first, as an SQL literal.
pub(super) async fn find_schema(session: &Session) -> Result<String> {
    let found = session.client.query_typed_opt(FIND_SCHEMA, &[]).await?;
    let found = found.ok_or_else(|| StoreError::Refused("its search_path names no schema that exists".to_owned()))?;
    let encoding: &str = found.try_get(3)?;
    if !matches!(encoding, "UTF8" | "SQL_ASCII") {
        return Err(StoreError::Refused(format!(
            "its encoding is {encoding}, which cannot hold every label; use UTF8"
        )));
    }
    if !found.try_get::<_, bool>(2)? {
        let schema = printable(found.try_get(1)?);
        tracing::warn!(schema, "using the games in a later schema of search_path; name one schema alone to keep apart");
    }
    Ok(found.try_get(0)?)
}

/// Makes sure that the tables have this server's format. One of a server's sessions at a time holds `migrating`.
pub(super) async fn prepare(session: &Session, migrating: &Mutex<()>) -> Result<()> {
    let client = &session.client;
    let look = async {
        client.batch_execute(session.begin()).await?;
        client.batch_execute("SET LOCAL lock_timeout = 0").await?;
        let format = read_format(client).await?;
        client.batch_execute("COMMIT").await?;
        Result::Ok(format)
    };
    if timeout(TIMEOUT, look).await.map_err(|_| StoreError::timed_out())?? == MIGRATIONS.len() {
        return Ok(());
    }

    let _turn = timeout(LOCK_WAIT, migrating.lock()).await.map_err(|_| StoreError::migrating())?;
    client.batch_execute(&format!("{}; {NO_TIME_LIMITS}; SET LOCAL lock_timeout = 0", session.begin())).await?;
    match migrate(client).await {
        Err(StoreError::Locked) => {
            tracing::warn!("the migration must wait for another program's lock on the tables, such as a backup's");
            client.batch_execute("ROLLBACK").await?;
            sleep(PAUSE_AFTER_LOCK).await;
            Err(StoreError::migrating())
        }
        Err(error) => Err(error),
        Ok(()) => Ok(client.batch_execute("COMMIT").await?),
    }
}

/// The format, which is 0 where we have no tables yet.
pub(super) async fn read_format(client: &Client) -> Result<usize> {
    if !client.query_typed_one(HAS_TABLES, &[]).await?.try_get(0)? {
        return Ok(0);
    }
    known_format(client.query_typed_one("SELECT version FROM chess_format", &[]).await?.try_get(0)?)
}

pub(super) fn known_format(format: i64) -> Result<usize> {
    let known = usize::try_from(format).ok().filter(|format| *format <= MIGRATIONS.len());
    known.ok_or_else(|| StoreError::newer_format(format, MIGRATIONS.len()))
}

/// Must run inside a transaction.
pub(super) async fn migrate(client: &Client) -> Result<()> {
    client.execute_typed("SELECT pg_advisory_xact_lock($1)", &[(&MIGRATION_LOCK, Type::INT8)]).await?;
    client.batch_execute(TABLE_LOCK_WAIT).await?;
    let format = read_format(client).await?;
    if format == MIGRATIONS.len() {
        return Ok(());
    } else if format > 0 {
        tracing::info!(from = format, to = MIGRATIONS.len(), "migrating the store");
    }
    for step in &MIGRATIONS[format..] {
        client.batch_execute(step).await.map_err(|error| match error.as_db_error() {
            Some(cause) if *cause.code() == SqlState::DUPLICATE_TABLE => StoreError::Refused(format!(
                "it has tables that are not ours ({}), and is left as it is",
                cause.message()
            )),
            _ => error.into(),
        })?;
    }
    client.execute_typed("UPDATE chess_format SET version = $1", &[(&(MIGRATIONS.len() as i64), Type::INT8)]).await?;
    Ok(())
}

//! Readies a new connection: its settings, and the database's format.

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, GenericClient};

use crate::store::{Result, StoreError};

/// Step n takes a database to format n + 1. A released step never changes.
const MIGRATIONS: [&str; 1] = [include_str!("format-1.sql")];
/// "ChRu".
const MIGRATION_LOCK: i64 = 0x4368_5275;

/// `synchronous_commit` is set even when it is right, so that reloading the database's settings
/// cannot turn it off. Every statement is meant to walk an index, whatever size the tables had when
/// it was planned.
const SESSION: &str = "
    SELECT set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false);
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '5s';
    SET idle_in_transaction_session_timeout = '10s';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET jit = off";

pub(super) async fn prepare(client: &mut Client) -> Result<()> {
    client.batch_execute(SESSION).await?;
    let encoding: String = client.query_one("SHOW server_encoding", &[]).await?.try_get(0)?;
    if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
        return Err(StoreError::Refused(format!(
            "its encoding is {encoding}, which cannot hold every label; use UTF8"
        )));
    }
    if read_format(client).await? < MIGRATIONS.len() {
        migrate(client).await?;
    }
    Ok(())
}

/// The format, which is 0 where we have no tables yet.
async fn read_format(client: &impl GenericClient) -> Result<usize> {
    // From the catalogue itself: `to_regclass` may answer from a cache older than the lock we waited for.
    let sql = "SELECT EXISTS (SELECT FROM pg_class WHERE relname = 'chess_format' AND pg_table_is_visible(oid))";
    if !client.query_one(sql, &[]).await?.try_get(0)? {
        return Ok(0);
    }
    known_format(client.query_one("SELECT version FROM chess_format", &[]).await?.try_get(0)?)
}

pub(super) fn known_format(format: i64) -> Result<usize> {
    let known = usize::try_from(format).ok().filter(|format| *format <= MIGRATIONS.len());
    known.ok_or_else(|| StoreError::newer_format(format, MIGRATIONS.len()))
}

async fn migrate(client: &mut Client) -> Result<()> {
    let transaction = client.transaction().await?;
    transaction.execute("SELECT pg_advisory_xact_lock($1)", &[&MIGRATION_LOCK]).await?;
    for step in &MIGRATIONS[read_format(&transaction).await?..] {
        transaction.batch_execute(step).await.map_err(|error| match error.as_db_error() {
            Some(cause) if *cause.code() == SqlState::DUPLICATE_TABLE => StoreError::Refused(format!(
                "it has tables that are not ours ({}), and is left as it is",
                cause.message()
            )),
            _ => error.into(),
        })?;
    }
    transaction.execute("UPDATE chess_format SET version = $1", &[&(MIGRATIONS.len() as i64)]).await?;
    Ok(transaction.commit().await?)
}

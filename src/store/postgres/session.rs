//! One connection, ready for our statements.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Error, Notification, Row, Statement};
use tokio_util::task::AbortOnDropHandle;

use super::libpq::Link;
use super::pooler::Pooling;
use crate::store::Result;

/// - `synchronous_commit` is set even when it is right, so that reloading the database's settings cannot turn it off.
/// - Warnings must come through, because only a warning says that a wait for the standby was cancelled.
/// - A statement gives up on a lock soon and is tried again, so that a lock cannot use up the connections.
/// - Every statement is meant to walk an index, whatever size the tables had when it was planned.
const SETTINGS: [(&str, &str); 11] = [
    ("synchronous_commit", "coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on')"),
    ("client_min_messages", "'warning'"),
    ("lock_timeout", "'50ms'"),
    ("statement_timeout", "'4s'"),
    ("idle_in_transaction_session_timeout", "'10s'"),
    ("plan_cache_mode", "'force_generic_plan'"),
    ("enable_seqscan", "'off'"),
    ("enable_bitmapscan", "'off'"),
    ("enable_hashjoin", "'off'"),
    ("enable_mergejoin", "'off'"),
    ("jit", "'off'"),
];

/// For a transaction that takes as long as it needs. `transaction_timeout` exists from PostgreSQL 17 on.
pub(super) const NO_TIME_LIMITS: &str = "SET LOCAL statement_timeout = 0;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL";

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

enum Tenancy {
    /// The session is ours, and keeps our settings and prepared statements.
    Own(HashMap<&'static str, Statement>),
    /// A pooler lends us a session for each transaction, which starts with this text and leaves nothing behind.
    Shared(String),
}

pub(super) struct Session {
    pub(super) client: Client,
    pub(super) host: usize,
    tenancy: Tenancy,
    /// A commit has gone through without the synchronous standby.
    was_unreplicated: Arc<AtomicBool>,
    driver: AbortOnDropHandle<()>,
}

impl Session {
    pub(super) async fn open(
        link: Link,
        pooling: Pooling,
        hear: impl Fn(Notification) + Send + 'static,
    ) -> Result<Self> {
        let Link { client, mut connection, host } = link;
        let was_unreplicated = Arc::new(AtomicBool::new(false));
        let warned = was_unreplicated.clone();
        let driver = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                match message {
                    // The warning is known by the routine that raised it, because its text may be translated.
                    AsyncMessage::Notice(notice) if notice.routine() == Some("SyncRepWaitForLSN") => {
                        warned.store(true, SeqCst)
                    }
                    AsyncMessage::Notification(notification) => hear(notification),
                    _ => {}
                }
            }
        }));
        let backend_pid = client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)?;
        let is_shared = pooling.shares_sessions(&client, backend_pid).await;
        let tenancy = if is_shared { Tenancy::Shared(String::new()) } else { Tenancy::Own(HashMap::new()) };
        Ok(Self { client, host, tenancy, was_unreplicated, driver })
    }

    /// Waits until the connection has closed.
    pub(super) async fn closed(&mut self) {
        let _ = (&mut self.driver).await;
    }

    pub(super) fn is_shared(&self) -> bool {
        matches!(self.tenancy, Tenancy::Shared(_))
    }

    /// Applies our settings. `search_path` is an SQL literal.
    pub(super) async fn configure(&mut self, search_path: &str) -> Result<()> {
        let is_local = self.is_shared();
        let settings = SETTINGS.into_iter().chain([("search_path", search_path)]);
        let settings = settings.map(|(name, value)| format!("set_config('{name}', {value}, {is_local})"));
        let settings = settings.collect::<Vec<_>>().join(", ");
        match &mut self.tenancy {
            Tenancy::Shared(begin) => *begin = format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {settings}"),
            Tenancy::Own(_) => {
                let sql = format!("SET default_transaction_isolation = 'read committed'; SELECT {settings}");
                self.client.batch_execute(&sql).await?;
            }
        }
        Ok(())
    }

    /// The text that starts a transaction with our settings.
    pub(super) fn begin(&self) -> &str {
        match &self.tenancy {
            Tenancy::Shared(begin) => begin,
            Tenancy::Own(_) => "BEGIN",
        }
    }

    /// One statement as a transaction of its own, in one round trip.
    pub(super) async fn query(
        &mut self,
        sql: &'static str,
        parameters: &[Parameter<'_>],
    ) -> std::result::Result<Vec<Row>, Error> {
        let client = &self.client;
        match &mut self.tenancy {
            Tenancy::Own(prepared) => {
                let statement = match prepared.get(sql) {
                    Some(statement) => statement.clone(),
                    None => {
                        let types: Vec<_> = parameters.iter().map(|(_, kind)| kind.clone()).collect();
                        let statement = client.prepare_typed(sql, &types).await?;
                        prepared.entry(sql).or_insert(statement).clone()
                    }
                };
                client.query(&statement, &parameters.iter().map(|(value, _)| *value).collect::<Vec<_>>()).await
            }
            Tenancy::Shared(begin) => {
                // Each is sent when it is first polled, so they leave together and in this order.
                let (begun, rows, committed) = tokio::join!(
                    biased;
                    client.batch_execute(begin),
                    client.query_typed(sql, parameters),
                    client.batch_execute("COMMIT")
                );
                begun.and(rows).and_then(|rows| committed.map(|()| rows))
            }
        }
    }

    /// Whether a commit since the last call was let through without the standby, which PostgreSQL calls a success.
    pub(super) fn take_unreplicated(&self) -> bool {
        self.was_unreplicated.swap(false, SeqCst)
    }
}

/// Whether a statement failed on its own rows: for a constraint, a trigger's exception, or data that is corrupt.
pub(super) fn is_rejection(error: &Error) -> bool {
    error.code().is_some_and(|code| ["23", "P0", "XX"].iter().any(|class| code.code().starts_with(class)))
}

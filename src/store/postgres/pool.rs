//! A bounded number of sessions, and one statement on one of them.
//!
//! A statement that has been sent runs to its end in a task of its own, whatever its caller does. Closing its
//! connection instead would not stop its backend, so callers that give up could open any number of them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::Row;
use tokio_postgres::error::{Severity, SqlState};
use tokio_util::sync::CancellationToken;

use super::format;
use super::libpq::Connector;
use super::pooler::Pooling;
use super::session::{Session, is_rejection};
use super::statements::Argument;
use crate::store::{Result, StoreError, TIMEOUT};

/// A commit has no time-out in the database. It is given up after this long, unless it waits for the standby.
const LONGEST_WRITE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(super) struct ConnectionPool {
    pub(super) connector: Connector,
    pub(super) pooling: Pooling,
    /// Whether commits are known to be waiting for a synchronous standby.
    pub(super) standby_is_away: AtomicBool,
    /// The schema with our tables, as an SQL literal. It is looked up once.
    schema: OnceLock<String>,
    migrating: tokio::sync::Mutex<()>,
    permits: Arc<Semaphore>,
    /// Half of the permits, so that writes which are stuck leave room for reads.
    write_permits: Arc<Semaphore>,
    sessions: Mutex<Sessions>,
    /// Its sockets are served here, away from busy connections and long work.
    runtime: Handle,
}

#[derive(Default)]
struct Sessions {
    idle: Vec<Session>,
    /// Cancelled when the host hangs, which ends every statement that was begun before.
    hung: CancellationToken,
}

impl ConnectionPool {
    pub(super) fn new(connector: Connector, pooling: Pooling, size: usize) -> Self {
        let size = size.max(2);
        Self {
            connector,
            pooling,
            standby_is_away: AtomicBool::new(false),
            schema: OnceLock::new(),
            migrating: tokio::sync::Mutex::new(()),
            permits: Arc::new(Semaphore::new(size)),
            write_permits: Arc::new(Semaphore::new(size / 2)),
            sessions: Mutex::default(),
            runtime: Handle::current(),
        }
    }

    /// New connections look for the primary again.
    pub(super) fn close_idle(&self) {
        self.sessions.lock().idle.clear();
    }

    /// A statement that has not been sent by `deadline` never is.
    pub(super) async fn query(
        self: &Arc<Self>,
        access: Access,
        sql: &'static str,
        arguments: Arc<[Argument]>,
        deadline: Instant,
    ) -> Result<Vec<Row>> {
        let permits =
            timeout_at(deadline, self.take_permits(access)).await.ok().flatten().ok_or_else(|| self.why_slow())?;
        let pool = self.clone();
        let task = self.runtime.spawn(async move {
            let _permits = permits;
            let session = pool.session().await?;
            if Instant::now() > deadline || access == Access::Write && pool.standby_is_away.load(Relaxed) {
                pool.sessions.lock().idle.push(session);
                return Err(pool.why_slow());
            }
            pool.run(session, access, sql, &arguments).await
        });
        task.await.map_err(|_| StoreError::Unsure("the server is stopping".to_owned()))?
    }

    pub(super) fn why_slow(&self) -> StoreError {
        if self.standby_is_away.load(Relaxed) { StoreError::no_standby() } else { StoreError::timed_out() }
    }

    async fn take_permits(&self, access: Access) -> Option<(OwnedSemaphorePermit, Option<OwnedSemaphorePermit>)> {
        let for_writing = match access {
            Access::Write => Some(self.write_permits.clone().acquire_owned().await.ok()?),
            Access::Read => None,
        };
        Some((self.permits.clone().acquire_owned().await.ok()?, for_writing))
    }

    async fn session(&self) -> Result<Session> {
        if let Some(idle) = std::iter::from_fn(|| self.sessions.lock().idle.pop()).find(|idle| !idle.client.is_closed())
        {
            return Ok(idle);
        }
        let link = self.connector.connect().await?;
        let open = async {
            let mut session = Session::open(link, self.pooling, drop).await?;
            let schema = match self.schema.get() {
                Some(schema) => schema,
                None => {
                    let found = format::find_schema(&session).await?;
                    self.schema.get_or_init(|| found)
                }
            };
            session.configure(schema).await.map(|()| session)
        };
        let session = timeout(TIMEOUT, open).await.map_err(|_| StoreError::timed_out())??;
        let hung = self.sessions.lock().hung.clone();
        hung.run_until_cancelled(format::prepare(&session, &self.migrating))
            .await
            .ok_or_else(StoreError::timed_out)??;
        Ok(session)
    }

    async fn run(
        &self,
        mut session: Session,
        access: Access,
        sql: &'static str,
        arguments: &[Argument],
    ) -> Result<Vec<Row>> {
        let host = session.host;
        let hung = self.sessions.lock().hung.clone();
        let parameters: Vec<_> = arguments.iter().map(Argument::parameter).collect();
        let answer = tokio::select! {
            biased;
            answer = session.query(sql, &parameters) => Some(answer),
            () = hung.cancelled() => None,
            () = self.until_hung(access, host) => None,
        };
        let unsure =
            |error: StoreError| if access == Access::Write { StoreError::Unsure(error.to_string()) } else { error };
        let answer = answer.ok_or_else(|| unsure(StoreError::timed_out()))?;
        if session.take_unreplicated() {
            return Err(unsure(StoreError::no_standby()));
        }
        // After any other error the host may have become a standby, or the tables may have changed.
        let passing = [Some(&SqlState::LOCK_NOT_AVAILABLE), Some(&SqlState::QUERY_CANCELED)];
        let is_harmless = |error: &tokio_postgres::Error| passing.contains(&error.code()) || is_rejection(error);
        if answer.as_ref().err().is_none_or(is_harmless) {
            self.sessions.lock().idle.push(session);
        }
        answer.map_err(|error| match error.as_db_error().and_then(|error| error.parsed_severity()) {
            Some(Severity::Error) => error.into(),
            _ => unsure(error.into()),
        })
    }

    async fn until_hung(&self, access: Access, host: usize) {
        if access == Access::Write {
            sleep(LONGEST_WRITE).await;
            while self.standby_is_away.load(Relaxed) {
                sleep(LONGEST_WRITE).await;
            }
            return;
        }
        // A database that is alive ends a read by itself before this.
        sleep(TIMEOUT).await;
        self.connector.pass_over(host);
        std::mem::take(&mut *self.sessions.lock()).hung.cancel();
    }
}

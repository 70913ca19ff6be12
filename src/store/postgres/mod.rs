//! The shared store, for any number of servers.

mod copying;
mod format;
mod groups;
mod hints;
mod libpq;
mod pool;
mod pooler;
mod session;
mod statements;

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::error::SqlState;

use super::database::{Beat, Changed, Database, Write};
use super::feed::NOTES_PER_BATCH;
use super::queries::Query;
use super::rows::Row;
use super::value::Value;
use super::{
    Append, BlockLists, Creation, FIRST_CONTACT, HintSink, Key, LOCK_WAIT, NewRefusals, Packing, Relabelling, Result,
    RevisionRow, StoreError, TIMEOUT,
};
use crate::text::printable;
pub(super) use copying::PostgresConnection;
use groups::{Groups, Written};
use hints::Hints;
use libpq::Connector;
use pool::{Access, ConnectionPool};
pub(crate) use pooler::Pooling;
use statements::Argument;

/// The pause between tries at a locked row. It starts short, because the lock is usually another server's commit.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// The format, whether the host is read-only, and whether a commit of any of our servers is stuck on the standby.
const CHECK: &str = "SELECT version, (current_setting('transaction_read_only') = 'on')::int::int8,
    CASE WHEN current_setting('synchronous_standby_names') = '' THEN 0 ELSE (
        SELECT count(*) FROM pg_stat_activity
        WHERE wait_event = 'SyncRep' AND query_start < now() - interval '2 s'
            AND datname = current_database() AND application_name = current_setting('application_name')) END
    FROM chess_format";

pub(super) struct Postgres {
    pool: Arc<ConnectionPool>,
    creates: Groups,
    appends: Groups,
    appends_with_extras: Groups,
    check_ins: Groups,
    /// Writes that have met a lock are retried one at a time, so that together they keep only one connection waiting.
    after_lock: Mutex<()>,
    hints: Hints,
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(cause) = error.as_db_error() else {
            let source = error.source().map(|source| format!(": {source}")).unwrap_or_default();
            return Self::Unavailable(printable(&format!("{error}{source}")));
        };
        // Wrong credentials, database or schema; missing rights, tables or columns.
        let needs_operator = ["28", "3D", "3F", "42"].iter().any(|class| cause.code().code().starts_with(class));
        match printable(cause.message()) {
            _ if *cause.code() == SqlState::LOCK_NOT_AVAILABLE => Self::Locked,
            message if session::is_rejection(&error) => Self::Rejected(message),
            message if needs_operator => Self::Refused(message),
            message => Self::Unavailable(message),
        }
    }
}

impl Postgres {
    pub(super) async fn open(url: &str, connections: usize, pooling: Pooling, sink: HintSink) -> Result<Self> {
        let pool =
            Arc::new(ConnectionPool::new(Connector::new(url).map_err(StoreError::Refused)?, pooling, connections));
        let store = Self {
            creates: Groups::start(pool.clone(), statements::CREATE),
            appends: Groups::start(pool.clone(), statements::APPEND),
            appends_with_extras: Groups::start(pool.clone(), statements::APPEND_WITH_EXTRAS),
            check_ins: Groups::start(pool.clone(), statements::CHECK_IN),
            after_lock: Mutex::new(()),
            hints: Hints::start(pool.clone(), sink),
            pool,
        };
        match timeout(FIRST_CONTACT, store.check()).await {
            Ok(Err(refused @ StoreError::Refused(_))) => Err(refused),
            _ => Ok(store),
        }
    }

    async fn select(&self, sql: &'static str, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        let arguments = arguments(values);
        let started = Instant::now();
        let deadline = started + TIMEOUT;
        loop {
            match timeout_at(deadline, self.pool.query(Access::Read, sql, arguments.clone(), deadline)).await {
                Ok(Err(StoreError::Locked)) if started.elapsed() < LOCK_WAIT => sleep(LONGEST_PAUSE).await,
                Ok(rows) => return Ok(rows?.iter().map(statements::values).collect()),
                Err(_) => return Err(StoreError::timed_out()),
            }
        }
    }

    /// Tries a write again while its rows are locked. `attempt` is told whether it has waited for a lock before, and
    /// gives `None` if it skipped one.
    async fn despite_locks<F>(&self, attempt: impl Fn(Instant, bool) -> F) -> Result<Vec<Changed>>
    where
        F: Future<Output = Result<Option<Vec<Changed>>>>,
    {
        if self.pool.standby_is_away.load(Relaxed) {
            return Err(StoreError::no_standby());
        }
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut has_waited = false;
        while started.elapsed() < LOCK_WAIT {
            let permit = if has_waited {
                Some(timeout_at(started + LOCK_WAIT, self.after_lock.lock()).await.map_err(|_| StoreError::Locked)?)
            } else {
                None
            };
            match attempt(started + TIMEOUT, has_waited).await {
                Ok(Some(changed)) => return Ok(changed),
                Ok(None) => has_waited = false,
                Err(StoreError::Locked) => has_waited = true,
                Err(error) => return Err(error),
            }
            drop(permit);
            sleep(pause).await;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
        Err(StoreError::Locked)
    }

    async fn write_grouped(&self, groups: &Groups, row: Vec<Value>) -> Result<Vec<Changed>> {
        let row = &row;
        self.despite_locks(|deadline, is_alone| async move {
            Ok(match groups.write(row.clone(), deadline, is_alone).await? {
                Written::Changed(key) => Some(vec![Changed::of(key)]),
                Written::Unchanged => Some(Vec::new()),
                Written::Skipped => None,
            })
        })
        .await
    }

    /// `sql` gives the `key` and the `id` of each game that it changed.
    async fn write_alone(&self, sql: &'static str, arguments: Arc<[Argument]>) -> Result<Vec<Changed>> {
        let arguments = &arguments;
        self.despite_locks(|deadline, _| async move {
            let rows = self.pool.query(Access::Write, sql, arguments.clone(), deadline).await?;
            let changed = |row: &tokio_postgres::Row| {
                Some(Changed { key: row.try_get("key").ok()?, id: row.try_get("id").ok()? })
            };
            Ok(Some(rows.iter().filter_map(changed).collect()))
        })
        .await
    }
}

fn arguments(values: Vec<Value>) -> Arc<[Argument]> {
    values.into_iter().map(Argument::One).collect()
}

/// An array for each column of the rows. There must be a row, because an array's type is that of its first value.
fn columns<R: IntoIterator<Item = Value, IntoIter: ExactSizeIterator>>(
    rows: impl IntoIterator<Item = R>,
) -> impl Iterator<Item = Argument> {
    let mut columns = Vec::<Vec<Value>>::new();
    for row in rows.into_iter().map(R::into_iter) {
        columns.resize_with(row.len(), Vec::new);
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    columns.into_iter().map(Argument::Column)
}

/// In the order of `create.sql`.
fn creation_values(new: Creation) -> Vec<Value> {
    let Creation { game, kept_tags, mut first, segment, annotations, identity, .. } = new;
    if segment.is_some() {
        // The segment has the rest, so it need not be sent.
        let RevisionRow { number, time, result, ending, .. } = first.row;
        first.row = RevisionRow { number, time, result, ending, ..RevisionRow::default() };
        first.moves.clear();
    }
    let bytes = [segment.map(|segment| segment.bytes), annotations, identity.map(|identity| identity.0)];
    let row = game.into_iter().chain(statements::revision_values(first)).chain([kept_tags]);
    row.chain(bytes.map(|bytes| Value::Bytes(bytes.unwrap_or_default()))).collect()
}

fn list_arguments(blocks: Vec<BlockLists>) -> Arc<[Argument]> {
    let changes: Vec<[Value; 2]> = blocks.iter().map(|listed| [listed.block.into(), listed.changes.into()]).collect();
    let lists = blocks.into_iter().flat_map(|BlockLists { block, lists, .. }| {
        lists.into_iter().map(move |(name, lines)| [block.into(), name.into(), lines.into()])
    });
    // A column cannot be empty, and no block has a negative number.
    columns(changes).chain(columns(lists.chain([[(-1).into(), "".into(), "".into()]]))).collect()
}

fn packing_arguments(packings: Vec<Packing>) -> Arc<[Argument]> {
    let mut games = Vec::new();
    let mut all_segments = Vec::new();
    for Packing { game, segments, revision, fingerprint, result, .. } in packings {
        let key = game.ended.key;
        games.push([
            key.into(),
            game.packed_revision.into(),
            game.ended.time.into(),
            revision.into(),
            fingerprint.time.into(),
            fingerprint.state.into(),
            result.into(),
        ]);
        for segment in segments {
            all_segments.push([key.into(), segment.last_revision.into(), Value::Bytes(segment.bytes)]);
        }
    }
    columns(games).chain(columns(all_segments)).collect()
}

#[async_trait::async_trait]
impl Database for Postgres {
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        self.select(query.postgres, values).await
    }

    async fn write(&self, write: Write) -> Result<Vec<Changed>> {
        match write {
            Write::Create(new) => self.write_grouped(&self.creates, creation_values(*new)).await,
            Write::Import(games) => {
                self.write_alone(statements::CREATE, columns(games.into_iter().map(creation_values)).collect()).await
            }
            Write::Append(append) => {
                let Append { key, follows, fence, credit, next, labels, was_over } = *append;
                let row = std::iter::once(key.into())
                    .chain(statements::revision_values(next))
                    .chain([follows.time.into(), follows.state.into()]);
                if fence.is_none() && credit.is_none() && labels.is_none() && !was_over {
                    return self.write_grouped(&self.appends, row.collect()).await;
                }
                let row = row
                    .chain(credit.unwrap_or_default().into_values(String::new()))
                    .chain(labels.unwrap_or_default().into_values())
                    .chain([fence.unwrap_or(statements::ANY_FENCE).into()]);
                self.write_grouped(&self.appends_with_extras, row.collect()).await
            }
            Write::Relabel(relabelling) => {
                let Relabelling { key, revision, follows, fence, new } = *relabelling;
                let values = [key.into(), revision.into(), follows.into()].into_iter().chain(new.into_values());
                let values = values.chain([fence.into()]);
                self.write_alone(statements::RELABEL, arguments(values.collect())).await
            }
            Write::RaiseFence(key) => self.write_alone(statements::RAISE_FENCE, arguments(vec![key.into()])).await,
            Write::CheckIn(key, presence) => {
                self.write_grouped(&self.check_ins, vec![key.into(), presence.turn.into(), presence.until.into()]).await
            }
            Write::Delete(id) => self.write_alone(statements::DELETE, arguments(vec![id.into()])).await,
            Write::Expire(games) => {
                let rows =
                    games.into_iter().map(|game| [game.ended.key.into(), game.ended.time.into(), game.setup.into()]);
                self.write_alone(statements::EXPIRE, columns(rows).collect()).await
            }
            Write::Pack(games) => self.write_alone(statements::PACK, packing_arguments(games)).await,
            Write::Refusals(rows) => {
                let rows = rows.into_iter().map(NewRefusals::into_values);
                self.write_alone(statements::REFUSALS, columns(rows).collect()).await
            }
            Write::Lists(blocks) => self.write_alone(statements::LISTS, list_arguments(blocks)).await,
            Write::Identify { games, next } => {
                // A column cannot be empty, and no game has the key 0.
                let rows = games.into_iter().map(|(key, identity)| [key.into(), Value::Bytes(identity.0)]);
                let rows = columns(rows.chain([[0.into(), Value::Bytes(Vec::new())]]));
                self.write_alone(statements::IDENTIFY, rows.chain([Argument::One(next.into())]).collect()).await
            }
            Write::Postpone(games) => {
                let rows = games.iter().map(|game| [game.key.into(), game.revision.into(), game.due.into()]);
                self.write_alone(statements::POSTPONE, columns(rows).collect()).await
            }
            Write::Beat(Beat { time, lead, longest_gap, abandoned, .. }) => {
                let values =
                    vec![time.into(), lead.into(), longest_gap.into(), abandoned.map_or(Value::Null, Value::from)];
                self.write_alone(statements::BEAT, arguments(values)).await
            }
            Write::WallSteps(sum) => self.write_alone(statements::SET_WALL_STEPS, arguments(vec![sum.into()])).await,
            Write::Publish { mark, time } => {
                self.write_alone(statements::PUBLISH, arguments(vec![mark.into(), time.into(), NOTES_PER_BATCH.into()]))
                    .await
            }
            Write::DropBatches { published_before, most } => {
                self.write_alone(statements::DROP_BATCHES, arguments(vec![published_before.into(), most.into()])).await
            }
            Write::Probe => self.write_alone(statements::PROBE, arguments(Vec::new())).await,
        }
    }

    async fn confirm(&self) -> Result<()> {
        self.write_alone(statements::CONFIRM, arguments(Vec::new())).await.map(drop)
    }

    async fn raise_note_floor(&self) -> Result<()> {
        self.write_alone(statements::RAISE_NOTE_FLOOR, arguments(Vec::new())).await.map(drop)
    }

    async fn check(&self) -> Result<()> {
        let row = self.select(CHECK, Vec::new()).await?.pop();
        let mut row = Row::new(row.ok_or_else(|| StoreError::Refused("the table chess_format is empty".to_owned()))?);
        format::known_format(row.integer()?)?;
        let is_read_only = row.flag()?;
        let standby_is_away = row.flag()?;
        self.pool.standby_is_away.store(standby_is_away, Relaxed);
        if is_read_only {
            // Any plain query passes on a standby.
            self.pool.close_idle();
            return Err(StoreError::Unavailable("it is read-only".to_owned()));
        }
        if standby_is_away { Err(StoreError::no_standby()) } else { Ok(()) }
    }

    fn announce(&self, key: Key, revision: i32) {
        self.hints.announce(key, revision);
    }

    fn misses_hints(&self) -> bool {
        !self.hints.is_listening()
    }

    fn has_one_writer(&self) -> bool {
        false
    }

    async fn close(&self) {
        self.pool.close_idle();
    }
}

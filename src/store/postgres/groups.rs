//! Commits waiting writes of one kind together. It never waits for a group to fill.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::pool::{Access, ConnectionPool};
use super::statements::{self, Argument};
use crate::store::value::Value;
use crate::store::{Key, LONGEST_QUEUE, Result, StoreError};
use crate::telemetry::METRICS;

const LARGEST_GROUP: usize = 32;
const GROUPS_AT_ONCE: usize = 2;
/// A group that takes longer than this is waiting for a lock or a distant standby, and lets the next group start.
const SLOW_COMMIT: Duration = Duration::from_millis(5);

/// How one write of a group came out.
pub(super) enum Written {
    Changed(Key),
    Unchanged,
    /// Another transaction has its game's row, so it was left out.
    Skipped,
}

struct Waiting {
    /// Its first value names the game.
    row: Vec<Value>,
    deadline: Instant,
    reply: oneshot::Sender<Result<Written>>,
}

pub(super) struct Groups {
    pool: Arc<ConnectionPool>,
    sql: &'static str,
    queue: mpsc::Sender<Waiting>,
    _task: AbortOnDropHandle<()>,
}

impl Groups {
    /// `sql` takes an array for each column. It gives the name and the key of each game that it changed, and the name
    /// and a null for each that it skipped.
    pub(super) fn start(pool: Arc<ConnectionPool>, sql: &'static str) -> Self {
        let (queue, mut waiting) = mpsc::channel(LONGEST_QUEUE);
        let own_pool = pool.clone();
        let task = tokio::spawn(async move {
            let permits = Arc::new(Semaphore::new(GROUPS_AT_ONCE));
            while let Ok(permit) = permits.clone().acquire_owned().await {
                let mut group = Vec::new();
                if waiting.recv_many(&mut group, LARGEST_GROUP).await == 0 {
                    return;
                }
                let committing = tokio::spawn(commit(pool.clone(), sql, group));
                tokio::spawn(async move {
                    let _ = timeout(SLOW_COMMIT, committing).await;
                    drop(permit);
                });
            }
        });
        Self { pool: own_pool, sql, queue, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) async fn write(&self, row: Vec<Value>, deadline: Instant, is_alone: bool) -> Result<Written> {
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting { row, deadline, reply };
        if is_alone {
            commit(self.pool.clone(), self.sql, vec![waiting]).await;
        } else {
            self.queue.try_send(waiting).map_err(|_| StoreError::timed_out())?;
        }
        answer.await.map_err(|_| StoreError::timed_out())?
    }
}

async fn commit(pool: Arc<ConnectionPool>, sql: &'static str, mut group: Vec<Waiting>) {
    // Every server takes games in this order, so two groups cannot deadlock.
    group.sort_by(|one, other| one.row.first().cmp(&other.row.first()));
    let Some(deadline) = group.iter().map(|waiting| waiting.deadline).max() else { return };
    let mut columns = Vec::<Vec<Value>>::new();
    let mut replies = Vec::new();
    for Waiting { row, reply, .. } in group {
        // Only the first write to each game is sent.
        let name = row.first().cloned();
        let is_sent = replies.iter().all(|(other, _, _)| *other != name);
        if is_sent {
            columns.resize_with(row.len(), Vec::new);
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        replies.push((name, is_sent, reply));
    }

    let rows = pool.query(Access::Write, sql, columns.into_iter().map(Argument::Column).collect(), deadline).await;
    let rows: Result<Vec<_>> = rows.map(|rows| rows.iter().map(statements::values).collect());
    let changes = rows.iter().flatten().filter(|row| row.last() != Some(&Value::Null)).count();
    if changes > 0 {
        METRICS.commit_changes.observe(changes as f64);
    }
    for (name, is_sent, reply) in replies {
        let own = |rows: &Vec<Vec<Value>>| match rows.iter().find(|row| row.first() == name.as_ref()).map(Vec::as_slice)
        {
            Some([_, Value::Integer(key)]) if is_sent => Written::Changed(*key),
            // It has lost the race to the first write, and is judged again.
            Some([_, Value::Integer(_)]) => Written::Unchanged,
            // This holds for a write that was not sent too. If that were judged again, its wait for the lock would
            // begin anew each time, and never end.
            Some(_) => Written::Skipped,
            None => Written::Unchanged,
        };
        let _ = reply.send(rows.as_ref().map(own).map_err(StoreError::clone));
    }
}

//! Commits waiting writes of one kind together. It never waits for a group to fill.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::connections::Connections;
use super::statements;
use crate::store::value::Value;
use crate::store::{Key, LONGEST_QUEUE, Result, StoreError, TIMEOUT};
use crate::telemetry::METRICS;

const LARGEST_GROUP: usize = 32;
const GROUPS_AT_ONCE: usize = 2;
/// A group that takes longer, behind a lock or a distant standby, no longer counts against the others.
const TURN: Duration = Duration::from_millis(5);

struct Waiting {
    /// Its first value names the game.
    row: Vec<Value>,
    reply: oneshot::Sender<Result<Vec<Key>>>,
}

pub(super) struct Groups {
    queue: mpsc::Sender<Waiting>,
    _task: AbortOnDropHandle<()>,
}

impl Groups {
    /// `sql` takes an array for each column, and gives the name and the key of each game that it changed.
    pub(super) fn start(connections: Connections, sql: &'static str) -> Self {
        let (queue, mut waiting) = mpsc::channel(LONGEST_QUEUE);
        let task = tokio::spawn(async move {
            let turns = Arc::new(Semaphore::new(GROUPS_AT_ONCE));
            while let Ok(turn) = turns.clone().acquire_owned().await {
                let mut group = Vec::new();
                if waiting.recv_many(&mut group, LARGEST_GROUP).await == 0 {
                    return;
                }
                let committing = tokio::spawn(commit(connections.clone(), sql, group));
                tokio::spawn(async move {
                    let _ = timeout(TURN, committing).await;
                    drop(turn);
                });
            }
        });
        Self { queue, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) async fn write(&self, row: Vec<Value>) -> Result<Vec<Key>> {
        let (reply, answer) = oneshot::channel();
        self.queue.try_send(Waiting { row, reply }).map_err(|_| StoreError::timed_out())?;
        timeout(TIMEOUT, answer)
            .await
            .ok()
            .and_then(|answer| answer.ok())
            .unwrap_or_else(|| Err(StoreError::timed_out()))
    }
}

async fn commit(connections: Connections, sql: &'static str, mut group: Vec<Waiting>) {
    // Every server locks games in this order, so two groups cannot deadlock.
    group.sort_by(|one, other| one.row.first().cmp(&other.row.first()));
    let (mut columns, mut replies) = (Vec::<Vec<Value>>::new(), Vec::new());
    for Waiting { row, reply } in group.into_iter().filter(|waiting| !waiting.reply.is_closed()) {
        // A second write to one game has lost the race: it changes nothing, and is judged again.
        let name =
            row.first().cloned().filter(|name| replies.iter().all(|(other, _)| Option::as_ref(other) != Some(name)));
        if name.is_some() {
            columns.resize_with(row.len(), Vec::new);
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        replies.push((name, reply));
    }
    let Some(changes) = columns.first().map(Vec::len) else { return };

    let started = Instant::now();
    let rows = connections.query(sql, &columns).await;
    let changed: Result<Vec<_>> = rows.and_then(|rows| rows.iter().map(|row| Ok(statements::values(row)?)).collect());
    if changed.is_ok() {
        METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
        METRICS.commit_changes.observe(changes as f64);
    }
    for (name, reply) in replies {
        let own_key = |row: &Vec<Value>| match row.as_slice() {
            [changed, Value::Integer(key)] if Some(changed) == name.as_ref() => Some(*key),
            _ => None,
        };
        let _ = reply
            .send(changed.as_ref().map(|rows| rows.iter().filter_map(own_key).collect()).map_err(StoreError::clone));
    }
}

//! The embedded store: one thread that commits all waiting changes together, and a few that read.

mod format;
mod statements;

use std::path::Path;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::database::{Database, Write};
use super::queries::Query;
use super::value::Value;
use super::{Key, LONGEST_QUEUE, Result, StoreError, TIMEOUT};
use crate::telemetry::METRICS;

const READERS: usize = 2;
const LARGEST_GROUP: usize = 1024;

type Reply<T> = oneshot::Sender<Result<T>>;

enum Job {
    Read(&'static Query, Vec<Value>, Reply<Vec<Vec<Value>>>),
    Write(Write, Reply<Vec<Key>>),
    Check(Reply<()>),
    Close(Reply<()>),
}

pub(super) struct Sqlite {
    writer: Sender<Job>,
    readers: Sender<Job>,
    reader_count: usize,
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let writer = spawn("sqlite-writer", [format::open_writer(path)])?;
        let readers = spawn("sqlite-reader", [(); READERS].map(|()| format::open_reader(path)))?;
        Ok(Self { writer, readers, reader_count: READERS })
    }

    /// A database in memory has one connection, so its writer reads too.
    pub(super) fn in_memory() -> Result<Self> {
        let writer = spawn("sqlite", [format::open_in_memory()])?;
        Ok(Self { readers: writer.clone(), writer, reader_count: 0 })
    }
}

#[async_trait::async_trait]
impl Database for Sqlite {
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        ask(&self.readers, |reply| Job::Read(query, values, reply)).await
    }

    async fn write(&self, write: Write) -> Result<Vec<Key>> {
        ask(&self.writer, |reply| Job::Write(write, reply)).await
    }

    async fn check(&self) -> Result<()> {
        ask(&self.writer, Job::Check).await
    }

    /// The writer goes last, because the last connection folds the log into the file.
    async fn close(&self) {
        for queue in std::iter::repeat_n(&self.readers, self.reader_count).chain([&self.writer]) {
            let _ = ask(queue, Job::Close).await;
        }
    }
}

async fn ask<T>(queue: &Sender<Job>, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
    let closed = || StoreError::Unavailable("it is closed".to_owned());
    if queue.len() >= LONGEST_QUEUE {
        return Err(StoreError::timed_out());
    }
    let (reply, answer) = oneshot::channel();
    queue.send(job(reply)).map_err(|_| closed())?;
    tokio::time::timeout(TIMEOUT, answer).await.map_err(|_| StoreError::timed_out())?.map_err(|_| closed())?
}

/// Starts one thread for each connection, all serving one queue.
fn spawn(name: &str, connections: impl IntoIterator<Item = Result<Connection>>) -> Result<Sender<Job>> {
    let (queue, jobs) = crossbeam_channel::unbounded();
    for connection in connections {
        let (connection, jobs) = (connection?, jobs.clone());
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || serve(connection, &jobs));
        thread.map_err(|error| StoreError::Unavailable(error.to_string()))?;
    }
    Ok(queue)
}

fn serve(mut connection: Connection, jobs: &Receiver<Job>) {
    let (mut writes, mut replies) = (Vec::new(), Vec::new());
    while let Ok(first) = jobs.recv() {
        for job in std::iter::once(first).chain(jobs.try_iter()).take(LARGEST_GROUP) {
            match job {
                // Its caller has given up.
                Job::Read(.., reply) if reply.is_closed() => {}
                Job::Write(_, reply) if reply.is_closed() => {}
                Job::Check(reply) if reply.is_closed() => {}
                Job::Read(query, values, reply) => {
                    let _ = reply.send(statements::read(&connection, query.sqlite, values).map_err(StoreError::from));
                }
                Job::Write(write, reply) => {
                    writes.push(write);
                    replies.push(reply);
                }
                Job::Check(reply) => {
                    let _ = reply.send(check(&mut connection));
                }
                Job::Close(reply) => {
                    drop(connection);
                    let _ = reply.send(Ok(()));
                    return;
                }
            }
        }
        if !writes.is_empty() {
            answer(replies.drain(..), commit(&mut connection, writes.drain(..)));
        }
    }
}

fn check(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    format::read_format(&transaction).map(drop)
}

/// Any error fails the whole group: on a full disk SQLite has rolled back the changes before it too.
fn commit(connection: &mut Connection, writes: impl Iterator<Item = Write>) -> Result<Vec<Vec<Key>>> {
    let started = Instant::now();
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let changed = writes.map(|write| statements::write(&transaction, write)).collect::<rusqlite::Result<Vec<_>>>()?;
    transaction.commit()?;
    METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
    METRICS.commit_changes.observe(changed.len() as f64);
    Ok(changed)
}

fn answer(replies: impl Iterator<Item = Reply<Vec<Key>>>, committed: Result<Vec<Vec<Key>>>) {
    match committed {
        Ok(changed) => replies.zip(changed).for_each(|(reply, keys)| drop(reply.send(Ok(keys)))),
        Err(error) => replies.for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}

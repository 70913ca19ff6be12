//! A thread with one connection, and the jobs that it does.

use std::path::{Path, PathBuf};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::{format, statements};
use crate::store::database::{Changed, Write};
use crate::store::queries::Query;
use crate::store::value::Value;
use crate::store::{Result, StoreError};
use crate::telemetry::METRICS;

const LARGEST_GROUP: usize = 1024;

pub(super) type ReplyTo<T> = oneshot::Sender<Result<T>>;

pub(super) enum Job {
    Read(&'static Query, Vec<Value>, ReplyTo<Vec<Vec<Value>>>),
    Write { write: Write, deadline: Instant, reply: ReplyTo<Vec<Changed>> },
    Check(ReplyTo<()>),
    Close(ReplyTo<()>),
}

pub(super) struct Worker {
    path: PathBuf,
    open: fn(&Path) -> Result<Connection>,
    connection: Option<Connection>,
}

/// Starts one thread for each worker, all serving one queue.
pub(super) fn spawn(name: &str, workers: impl IntoIterator<Item = Worker>) -> Result<Sender<Job>> {
    let (queue, jobs) = crossbeam_channel::unbounded();
    for worker in workers {
        let jobs = jobs.clone();
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || worker.serve(&jobs));
        thread.map_err(|error| StoreError::Unavailable(error.to_string()))?;
    }
    Ok(queue)
}

impl Worker {
    pub(super) fn new(path: &Path, open: fn(&Path) -> Result<Connection>) -> Self {
        Self { path: path.to_owned(), open, connection: None }
    }

    pub(super) fn connection(&mut self) -> Result<&mut Connection> {
        match &mut self.connection {
            Some(connection) => Ok(connection),
            closed => Ok(closed.insert((self.open)(&self.path)?)),
        }
    }

    fn serve(mut self, jobs: &Receiver<Job>) {
        let mut writes = Vec::new();
        let mut replies = Vec::new();
        while let Ok(first) = jobs.recv() {
            let mut closing = None;
            for job in std::iter::once(first).chain(jobs.try_iter()).take(LARGEST_GROUP) {
                match job {
                    // Its caller has given up.
                    Job::Read(.., reply) if reply.is_closed() => {}
                    Job::Check(reply) if reply.is_closed() => {}
                    Job::Write { deadline, reply, .. } if deadline < Instant::now() => {
                        drop(reply.send(Err(StoreError::timed_out())))
                    }
                    Job::Read(query, values, reply) => drop(reply.send(self.read(query, values))),
                    Job::Check(reply) => drop(reply.send(self.check())),
                    Job::Write { write, reply, .. } => {
                        writes.push(write);
                        replies.push(reply);
                    }
                    Job::Close(reply) => {
                        closing = Some(reply);
                        break;
                    }
                }
            }
            if !writes.is_empty() {
                answer(replies.drain(..), self.commit(writes.drain(..)));
            }
            if let Some(reply) = closing {
                drop(self);
                return drop(reply.send(Ok(())));
            }
        }
    }

    fn read(&mut self, query: &Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        Ok(statements::read(self.connection()?, query.sqlite, values)?)
    }

    fn check(&mut self) -> Result<()> {
        let transaction = self.connection()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        format::read_format(&transaction).map(drop)
    }

    /// Any error fails the whole group: on a full disk SQLite has rolled back the changes before it too.
    fn commit(&mut self, writes: impl Iterator<Item = Write>) -> Result<Vec<Vec<Changed>>> {
        let started = Instant::now();
        let transaction = self.connection()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let changed =
            writes.map(|write| statements::write(&transaction, write)).collect::<rusqlite::Result<Vec<_>>>()?;
        transaction.commit()?;
        METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
        METRICS.commit_changes.observe(changed.len() as f64);
        Ok(changed)
    }
}

fn answer(replies: impl Iterator<Item = ReplyTo<Vec<Changed>>>, committed: Result<Vec<Vec<Changed>>>) {
    match committed {
        Ok(changed) => replies.zip(changed).for_each(|(reply, games)| drop(reply.send(Ok(games)))),
        Err(error) => replies.for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}

//! A thread with one connection, and the commands that it carries out.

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

pub(super) enum Command {
    Read(&'static Query, Vec<Value>, ReplyTo<Vec<Vec<Value>>>),
    Write { write: Write, deadline: Instant, reply: ReplyTo<Vec<Changed>> },
    Check(ReplyTo<()>),
    Close(ReplyTo<()>),
}

pub(super) struct ConnectionThread {
    path: PathBuf,
    open: fn(&Path) -> Result<Connection>,
    connection: Option<Connection>,
}

/// Writes that are committed together.
#[derive(Default)]
struct Group {
    writes: Vec<Write>,
    replies: Vec<ReplyTo<Vec<Changed>>>,
}

impl Group {
    fn add(&mut self, write: Write, reply: ReplyTo<Vec<Changed>>) {
        self.writes.push(write);
        self.replies.push(reply);
    }
}

/// Starts the threads, which all serve one queue.
pub(super) fn spawn(name: &str, threads: impl IntoIterator<Item = ConnectionThread>) -> Result<Sender<Command>> {
    let (queue, commands) = crossbeam_channel::unbounded();
    for thread in threads {
        let commands = commands.clone();
        let started = std::thread::Builder::new().name(name.to_owned()).spawn(move || thread.serve(&commands));
        started.map_err(|error| StoreError::Unavailable(error.to_string()))?;
    }
    Ok(queue)
}

impl ConnectionThread {
    pub(super) fn new(path: &Path, open: fn(&Path) -> Result<Connection>) -> Self {
        Self { path: path.to_owned(), open, connection: None }
    }

    pub(super) fn connection(&mut self) -> Result<&mut Connection> {
        match &mut self.connection {
            Some(connection) => Ok(connection),
            closed => Ok(closed.insert((self.open)(&self.path)?)),
        }
    }

    fn serve(mut self, commands: &Receiver<Command>) {
        let mut changes = Group::default();
        // These are committed after the others. They can be long, and someone's foreign key or trigger can forbid a deletion,
        // which must not fail the moves beside it.
        let mut housekeeping = Group::default();
        while let Ok(first) = commands.recv() {
            let mut closing = None;
            for command in std::iter::once(first).chain(commands.try_iter()).take(LARGEST_GROUP) {
                match command {
                    // Its caller has given up.
                    Command::Read(.., reply) if reply.is_closed() => {}
                    Command::Check(reply) if reply.is_closed() => {}
                    Command::Write { deadline, reply, .. } if deadline < Instant::now() => {
                        drop(reply.send(Err(StoreError::timed_out())))
                    }
                    Command::Read(query, values, reply) => drop(reply.send(self.read(query, values))),
                    Command::Check(reply) => drop(reply.send(self.check())),
                    Command::Write { write, reply, .. } if is_housekeeping(&write) => housekeeping.add(write, reply),
                    Command::Write { write, reply, .. } => changes.add(write, reply),
                    Command::Close(reply) => {
                        closing = Some(reply);
                        break;
                    }
                }
            }
            for Group { writes, replies } in [&mut changes, &mut housekeeping] {
                if !writes.is_empty() {
                    answer(replies.drain(..), self.commit(std::mem::take(writes)));
                }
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
    fn commit(&mut self, writes: Vec<Write>) -> Result<Vec<Vec<Changed>>> {
        let leave_notes: Vec<_> = writes.iter().map(Write::leaves_note).collect();
        let transaction = self.connection()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let changed = statements::write_all(&transaction, writes.into_iter())?;
        transaction.commit()?;
        // The pulse and the feed's batches are writes too, but change no game.
        let changes = changed.iter().zip(leave_notes).filter(|(games, leaves_note)| *leaves_note && !games.is_empty());
        if let changes @ 1.. = changes.count() {
            METRICS.commit_changes.observe(changes as f64);
        }
        Ok(changed)
    }
}

fn is_housekeeping(write: &Write) -> bool {
    matches!(
        write,
        Write::Import(_)
            | Write::Delete(_)
            | Write::Expire(_)
            | Write::Pack(_)
            | Write::Refusals(_)
            | Write::Lists(_)
            | Write::Identify { .. }
    )
}

fn answer(replies: impl Iterator<Item = ReplyTo<Vec<Changed>>>, committed: Result<Vec<Vec<Changed>>>) {
    match committed {
        Ok(changed) => replies.zip(changed).for_each(|(reply, games)| drop(reply.send(Ok(games)))),
        Err(error) => replies.for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}

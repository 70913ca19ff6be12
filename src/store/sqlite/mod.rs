//! The embedded store: one thread that commits all waiting changes together, and a few that read.

mod copying;
mod feed;
mod format;
mod imports;
mod labels;
mod packing;
mod refusals;
mod statements;
mod thread;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use crossbeam_channel::Sender;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::database::{Changed, Database, Write};
use super::queries::Query;
use super::value::Value;
use super::{FIRST_CONTACT, LONGEST_QUEUE, Result, StoreError, TIMEOUT};
pub(super) use copying::SqliteFile;
use thread::{Command, ConnectionThread, ReplyTo};

const READERS: usize = 2;

pub(super) struct Sqlite {
    writer: Sender<Command>,
    readers: Sender<Command>,
    reader_count: usize,
    /// The writer has opened the file, and so has synced whatever a killed server left unsynced.
    is_synced: AtomicBool,
}

impl Sqlite {
    /// A file that cannot be written just now is opened by a later command. Meanwhile it may well be readable.
    pub(super) async fn open(path: &Path) -> Result<Self> {
        let needs_migration = format::needs_migration(path);
        let mut writer = ConnectionThread::new(path, format::open_writer);
        let mut is_synced = false;
        if !needs_migration {
            match writer.connection() {
                Err(refused @ StoreError::Refused(_)) => return Err(refused),
                opened => is_synced = opened.is_ok(),
            }
        }
        let readers = [(); READERS].map(|()| ConnectionThread::new(path, format::open_reader));
        let store = Self {
            writer: thread::spawn("sqlite-writer", [writer])?,
            readers: thread::spawn("sqlite-reader", readers)?,
            reader_count: READERS,
            is_synced: AtomicBool::new(is_synced),
        };
        // The writer migrates the file as it opens it. A long migration goes on while the server answers its probes.
        if needs_migration
            && let Ok(Err(refused @ StoreError::Refused(_))) = timeout(FIRST_CONTACT, store.check()).await
        {
            return Err(refused);
        }
        Ok(store)
    }

    /// A database in memory has one connection, so its writer reads too.
    pub(super) fn in_memory() -> Result<Self> {
        let writer = thread::spawn("sqlite", [ConnectionThread::new(Path::new(":memory:"), format::open_in_memory)])?;
        Ok(Self { readers: writer.clone(), writer, reader_count: 0, is_synced: AtomicBool::new(true) })
    }
}

#[async_trait::async_trait]
impl Database for Sqlite {
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>> {
        in_time(ask(&self.readers, |reply| Command::Read(query, values, reply))).await
    }

    async fn write(&self, write: Write) -> Result<Vec<Changed>> {
        ask(&self.writer, |reply| Command::Write { write, deadline: Instant::now() + TIMEOUT, reply }).await
    }

    async fn confirm(&self) -> Result<()> {
        if self.is_synced.load(Relaxed) { Ok(()) } else { self.check().await }
    }

    async fn check(&self) -> Result<()> {
        in_time(ask(&self.writer, Command::Check)).await.inspect(|()| self.is_synced.store(true, Relaxed))
    }

    fn has_one_writer(&self) -> bool {
        true
    }

    /// The writer goes last, because the last connection folds the log into the file.
    async fn close(&self) {
        for queue in std::iter::repeat_n(&self.readers, self.reader_count).chain([&self.writer]) {
            let _ = ask(queue, Command::Close).await;
        }
    }
}

async fn in_time<T>(answer: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(TIMEOUT, answer).await.map_err(|_| StoreError::timed_out())?
}

async fn ask<T>(queue: &Sender<Command>, command: impl FnOnce(ReplyTo<T>) -> Command) -> Result<T> {
    let closed = || StoreError::Unavailable("it is closed".to_owned());
    if queue.len() >= LONGEST_QUEUE {
        return Err(StoreError::timed_out());
    }
    let (reply, answer) = oneshot::channel();
    queue.send(command(reply)).map_err(|_| closed())?;
    answer.await.map_err(|_| closed())?
}

//! `StreamPgn`. A long chunk is read in two halves at once.

use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::reports::{faults, held_bytes, report};
use crate::limits::ThreadPool;
use crate::notation::pgn::{Fork, Reader, Report};
use crate::proto::{PgnReport, StreamPgnRequest, StreamPgnResponse};
use crate::rpc::input::pgn_reader;
use crate::rpc::{Call, Messages, Result};

/// How much text one job reads. The more that its reports take of memory, the less that is.
const BYTES_PER_JOB_OF_FAULTS: usize = 512 << 10;
const BYTES_PER_JOB: usize = 128 << 10;
const BYTES_PER_JOB_WITH_TREES: usize = 32 << 10;
/// A shorter chunk is not worth a second thread.
const LEAST_BYTES_TO_FORK: usize = 16 << 10;
const GAMES_BETWEEN_YIELDS: usize = 32;
const REPORT_BYTES_BETWEEN_YIELDS: usize = 64 << 10;
/// Bounds the reports that a stream holds for a slow caller.
const REPORT_BYTES_PER_JOB: usize = 512 << 10;

/// A file that is being streamed.
struct File {
    chunks: Messages<StreamPgnRequest>,
    call: Call,
    pool: ThreadPool,
    reader: Box<Reader>,
    unread: Bytes,
    /// Whether the reader may hold more games without more input.
    has_more_games: bool,
    /// `None` before the first message.
    options: Option<Options>,
    has_ended: bool,
}

#[derive(Clone, Copy)]
struct Options {
    describe: fn(&Report) -> PgnReport,
    bytes_per_job: usize,
}

/// What one reader did in one job on the thread pool.
struct Stretch {
    reader: Box<Reader>,
    reports: Vec<PgnReport>,
    has_more_games: bool,
    has_reached_fork: bool,
}

async fn read(reader: Box<Reader>, mut fork: Option<Fork>, describe: fn(&Report) -> PgnReport) -> Stretch {
    let mut stretch = Stretch { reader, reports: Vec::new(), has_more_games: false, has_reached_fork: false };
    let mut bytes = 0;
    while !stretch.has_more_games && !stretch.has_reached_fork {
        let Some(game) = stretch.reader.next_game() else { break };
        let report = describe(&game);
        let slices = bytes / REPORT_BYTES_BETWEEN_YIELDS;
        bytes += held_bytes(&report);
        stretch.reports.push(report);
        stretch.has_more_games = bytes > REPORT_BYTES_PER_JOB;
        if let Some(is_exact) = fork.and_then(|fork| stretch.reader.has_reached(fork)) {
            stretch.has_reached_fork = is_exact;
            fork = None;
        }
        if bytes / REPORT_BYTES_BETWEEN_YIELDS > slices || stretch.reports.len().is_multiple_of(GAMES_BETWEEN_YIELDS) {
            tokio::task::yield_now().await;
        }
    }
    stretch
}

impl File {
    async fn receive(&mut self) -> Result<()> {
        // An emptied slice would still keep its whole message in memory.
        self.unread = Bytes::new();
        let kept = self.reader.shrink();
        if let Some(kept_bytes) = &self.call.kept_bytes {
            kept_bytes.store(kept, Relaxed);
        }
        let Some(request) = self.chunks.try_next().await? else {
            self.reader.finish();
            self.has_ended = true;
            return Ok(());
        };
        if self.options.is_none() {
            let has_trees = request.include_tree && !request.faults_only;
            *self.reader = pgn_reader(&request.encoding, has_trees)?;
            self.options = Some(if request.faults_only {
                Options { describe: faults, bytes_per_job: BYTES_PER_JOB_OF_FAULTS }
            } else if has_trees {
                Options { describe: report, bytes_per_job: BYTES_PER_JOB_WITH_TREES }
            } else {
                Options { describe: report, bytes_per_job: BYTES_PER_JOB }
            });
        }
        self.unread = request.data;
        Ok(())
    }

    /// `None` at the end.
    async fn next_reports(&mut self) -> Result<Option<Vec<PgnReport>>> {
        if !self.has_more_games && self.unread.is_empty() {
            if self.has_ended {
                return Ok(None);
            }
            self.receive().await?;
        }
        let Some(Options { describe, bytes_per_job }) = self.options else { return Ok(None) };
        let more = self.unread.split_to(if self.has_more_games { 0 } else { self.unread.len().min(bytes_per_job) });
        let may_fork = self.pool.threads() > 1 && more.len() >= LEAST_BYTES_TO_FORK;
        let mut reader = take(&mut self.reader);
        let (send_fork, forked) = tokio::sync::oneshot::channel();
        let first = self.pool.run(&self.call.caller, async move {
            if !more.is_empty() {
                reader.push(&more);
            }
            let (fork, second) = may_fork.then(|| reader.fork()).flatten().unzip();
            let _ = send_fork.send(second.map(Box::new));
            read(reader, fork, describe).await
        });
        let pool = &self.pool;
        let caller = &self.call.caller;
        let second = async {
            let reader = forked.await.ok().flatten();
            OptionFuture::from(reader.map(|reader| pool.run(caller, read(reader, None, describe)))).await
        };
        let (first, second) = tokio::join!(first, second);
        let Stretch { reader, mut reports, has_more_games, has_reached_fork } = first?;
        self.reader = reader;
        self.has_more_games = has_more_games;
        if let Some(second) = second.transpose()?.filter(|_| has_reached_fork) {
            let shift = self.reader.join(*second.reader) as i64;
            reports
                .extend(second.reports.into_iter().map(|report| PgnReport { index: report.index + shift, ..report }));
            self.has_more_games = second.has_more_games;
        }
        Ok(Some(reports))
    }
}

pub(super) fn stream(chunks: Messages<StreamPgnRequest>, call: Call, pool: ThreadPool) -> Messages<StreamPgnResponse> {
    let file = File {
        chunks,
        call,
        pool,
        reader: Box::default(),
        unread: Bytes::new(),
        has_more_games: false,
        options: None,
        has_ended: false,
    };
    let jobs = stream::try_unfold(Box::new(file), |mut file| async move {
        let reply = |report| Ok(StreamPgnResponse { game: Some(report) });
        Result::Ok(file.next_reports().await?.map(|reports| (stream::iter(reports).map(reply), file)))
    });
    jobs.try_flatten().boxed()
}

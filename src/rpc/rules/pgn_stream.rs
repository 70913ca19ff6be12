//! `StreamPgn`. A long chunk is read in two halves at once.

use std::mem::take;

use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tonic::Status;

use super::pgn::reader;
use super::reports::EncodedReport;
use crate::limits::{Caller, Pool};
use crate::notation::pgn::{Fork, Reader};
use crate::proto::StreamPgnRequest;
use crate::rpc::codec::Encoded;
use crate::rpc::{Messages, PGN_SLICE_BYTES, Replies, Result};

const BYTES_A_TURN: usize = 256 << 10;
/// Less is not worth a second thread.
const LEAST_BYTES_TO_FORK: usize = 32 << 10;
/// Bounds the reports that a stream holds for a slow caller.
const REPORT_BYTES_A_TURN: usize = 384 << 10;

/// A file that is being streamed.
struct File {
    chunks: Box<dyn Messages>,
    caller: Caller,
    pool: Pool,
    reader: Box<Reader>,
    unread: Bytes,
    /// Whether the reader may hold more games without more input.
    has_more_games: bool,
    /// `None` before the first message. Trees fill a turn long before the second half is reached.
    may_fork: Option<bool>,
    has_ended: bool,
}

/// What one reader did in one turn.
struct Stretch {
    reader: Box<Reader>,
    reports: Vec<(u64, EncodedReport)>,
    has_more_games: bool,
    has_reached_fork: bool,
}

async fn read(reader: Box<Reader>, mut fork: Option<Fork>) -> Stretch {
    let mut stretch = Stretch { reader, reports: Vec::new(), has_more_games: false, has_reached_fork: false };
    let mut bytes = 0;
    while !stretch.has_more_games && !stretch.has_reached_fork {
        let Some(game) = stretch.reader.next_game() else { break };
        let (report, slices) = (EncodedReport::of(&game), bytes / PGN_SLICE_BYTES);
        bytes += report.bytes();
        stretch.reports.push((game.index, report));
        stretch.has_more_games = bytes > REPORT_BYTES_A_TURN;
        if let Some(is_exact) = fork.and_then(|fork| stretch.reader.has_reached(fork)) {
            (stretch.has_reached_fork, fork) = (is_exact, None);
        }
        if bytes / PGN_SLICE_BYTES > slices {
            tokio::task::yield_now().await;
        }
    }
    stretch
}

impl File {
    async fn receive(&mut self) -> Result<()> {
        // An emptied slice would still keep its whole message in memory.
        self.unread = Bytes::new();
        let Some(message) = self.chunks.next(self.reader.shrink()).await? else {
            self.reader.finish();
            self.has_ended = true;
            return Ok(());
        };
        let request = StreamPgnRequest::decode(message)?;
        if self.may_fork.is_none() {
            *self.reader = reader(&request.encoding, request.include_tree)?;
            self.may_fork = Some(!request.include_tree && self.pool.threads() > 1);
        }
        self.unread = request.data;
        Ok(())
    }

    /// `None` at the end.
    async fn next_reports(&mut self) -> Result<Option<Vec<(u64, EncodedReport)>>> {
        if !self.has_more_games && self.unread.is_empty() {
            if self.has_ended {
                return Ok(None);
            }
            self.receive().await?;
        }
        let more = self.unread.split_to(if self.has_more_games { 0 } else { self.unread.len().min(BYTES_A_TURN) });
        let may_fork = self.may_fork == Some(true) && more.len() >= LEAST_BYTES_TO_FORK;
        let (mut reader, (send_fork, forked)) = (take(&mut self.reader), tokio::sync::oneshot::channel());
        let first = self.pool.run(&self.caller, async move {
            if !more.is_empty() {
                reader.push(&more);
            }
            let (fork, second) = may_fork.then(|| reader.fork()).flatten().unzip();
            let _ = send_fork.send(second.map(Box::new));
            read(reader, fork).await
        });
        let (pool, caller) = (&self.pool, &self.caller);
        let second = async {
            let reader = forked.await.ok().flatten();
            OptionFuture::from(reader.map(|reader| pool.run(caller, read(reader, None)))).await
        };
        let (first, second) = tokio::join!(first, second);
        let Stretch { reader, mut reports, has_more_games, has_reached_fork } = first?;
        (self.reader, self.has_more_games) = (reader, has_more_games);
        if let Some(second) = second.transpose()?.filter(|_| has_reached_fork) {
            let shift = self.reader.join(*second.reader);
            reports.extend(second.reports.into_iter().map(|(index, report)| (index + shift, report)));
            self.has_more_games = second.has_more_games;
        }
        Ok(Some(reports))
    }
}

pub(super) fn stream(chunks: Box<dyn Messages>, caller: Caller, pool: Pool) -> Replies<Encoded> {
    let (reader, unread) = Default::default();
    let file = File { chunks, caller, pool, reader, unread, has_more_games: false, may_fork: None, has_ended: false };
    let turns = stream::try_unfold(Box::new(file), |mut file| async move {
        let reply = |(index, report): (u64, EncodedReport)| {
            let mut reply = Vec::new();
            report.put(index, &mut reply);
            Ok(Encoded(reply))
        };
        Ok::<_, Status>(file.next_reports().await?.map(|reports| (stream::iter(reports).map(reply), file)))
    });
    turns.try_flatten().boxed()
}

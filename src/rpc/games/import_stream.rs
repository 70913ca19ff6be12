//! `ImportPgn`. One task reads the file into batches, a few tasks sort those, and the stream of replies stores them in turn.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::poll_immediate;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::new_game::imported_game;
use super::{CallLog, Shared, import, input};
use crate::games::{Author, Candidate, Imported, Importer, Labels, Sorted};
use crate::limits::{Caller, Pace};
use crate::notation::pgn::{Fault, Reader, Report, SLICE_BYTES};
use crate::proto::{ImportPgnRequest, ImportPgnResponse, ImportStatus, ImportedGame};
use crate::rpc::input::pgn_reader;
use crate::rpc::output::pgn_error;
use crate::rpc::{CallError, Messages, Result};

/// A batch ends with so many games, or with the game that takes it past so much of the file.
const GAMES_A_BATCH: usize = 256;
const BYTES_A_BATCH: usize = 1 << 20;
/// The same for the warnings and errors of a batch, so that its reply fits.
const FAULT_BYTES_A_BATCH: usize = 256 << 10;
/// While other callers are about, a commit has only so many games, so that their moves do not wait long behind it.
/// A quarter as many would spare a move half a millisecond, but cost the import more than half of its rate.
const GAMES_A_COMMIT_WHEN_BUSY: usize = 32;
/// After a commit that a live game had to wait for, imports rest for this many times as long as it took.
const REST_FACTOR: u32 = 9;
const LONGEST_REST: Duration = Duration::from_millis(100);
/// Enough to keep the cores busy while a commit waits for the disk.
const BATCHES_AHEAD: usize = 4;

/// A game as it was read.
struct ReadGame {
    /// It has its status already if the game is refused.
    reply: ImportedGame,
    valid: Option<import::ValidGame>,
}

/// Games that have been looked up. There is one in `sorted` for each reply that has no status yet.
struct Batch {
    replies: Vec<ImportedGame>,
    sorted: Vec<Sorted>,
    importer: Importer,
    _held: HeldBytes,
}

/// Counts a batch among what the call keeps of its requests, which is charged to its caller.
struct HeldBytes(Arc<AtomicUsize>, usize);

impl HeldBytes {
    fn new(kept_bytes: &Arc<AtomicUsize>, bytes: usize) -> Self {
        kept_bytes.fetch_add(bytes, Relaxed);
        Self(kept_bytes.clone(), bytes)
    }
}

impl Drop for HeldBytes {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

/// The part of reading that is work for the pool.
#[derive(Default)]
struct Parser {
    reader: Reader,
    unread: Bytes,
    games: Vec<ReadGame>,
    text_bytes: usize,
    fault_bytes: usize,
}

impl Parser {
    fn is_full(&self) -> bool {
        let is_long = self.text_bytes >= BYTES_A_BATCH && !self.games.is_empty();
        self.games.len() >= GAMES_A_BATCH || is_long || self.fault_bytes >= FAULT_BYTES_A_BATCH
    }

    /// Reads until the batch is full, or more of the file is needed.
    async fn read(mut self: Box<Self>, pace: Pace) -> Box<Self> {
        while !self.is_full() {
            if let Some(game) = self.reader.next_game() {
                self.add(game);
                pace.yield_after(self.games.len()).await;
            } else if self.unread.is_empty() {
                break;
            } else {
                let slice = self.unread.split_to(self.unread.len().min(SLICE_BYTES));
                self.reader.push(&slice);
                self.text_bytes += slice.len();
                tokio::task::yield_now().await;
            }
        }
        self
    }

    fn add(&mut self, game: Report) {
        let warnings: Vec<_> = game.warnings.iter().map(Fault::to_string).collect();
        let mut reply =
            ImportedGame { index: game.index as i64, line: game.line as i64, warnings, ..Default::default() };
        let valid = import::ValidGame::new(game).inspect_err(|fault| {
            reply.set_status(ImportStatus::Refused);
            reply.error = Some(pgn_error(fault));
        });
        self.fault_bytes += prost::Message::encoded_len(&reply);
        self.games.push(ReadGame { reply, valid: valid.ok() });
    }
}

/// A file that is being imported.
struct Upload {
    shared: Arc<Shared>,
    chunks: Messages<ImportPgnRequest>,
    labels: Arc<Labels>,
    author: Author,
    caller: Caller,
    kept_bytes: Arc<AtomicUsize>,
    parser: Box<Parser>,
    has_ended: bool,
}

type Sorting = AbortOnDropHandle<Result<Batch>>;

impl Upload {
    /// Sends on each batch, as a task that sorts it.
    async fn run(&mut self, batches: &mpsc::Sender<Sorting>) -> Result<()> {
        let Some(first) = self.chunks.next().await.transpose()? else { return Ok(()) };
        self.labels = Arc::new(input::labels(first.labels)?);
        self.parser.reader = pgn_reader(&first.encoding, false)?.with_trees_if_annotated();
        self.parser.unread = first.data;
        self.shared.games.identify_earlier_imports().await.map_err(of_store)?;

        while let Ok(permit) = batches.reserve().await {
            self.fill_batch().await?;
            let games = take(&mut self.parser.games);
            if games.is_empty() {
                break;
            }
            let held = HeldBytes::new(
                &self.kept_bytes,
                take(&mut self.parser.text_bytes) + take(&mut self.parser.fault_bytes),
            );
            let time = self.shared.games.now().await.map_err(of_store)?;
            let pace = self.shared.queues.archive_pace();
            let importer = Importer { author: self.author.clone(), caller: self.caller.clone(), time, pace };
            let sorting = sort(self.shared.clone(), games, self.labels.clone(), importer, held);
            permit.send(AbortOnDropHandle::new(tokio::spawn(sorting)));
        }
        Ok(())
    }

    /// The batch is left empty only at the end of the file. It does not wait for more of the file once it has a game.
    async fn fill_batch(&mut self) -> Result<()> {
        loop {
            let reading = take(&mut self.parser).read(self.shared.queues.archive_pace());
            self.parser = self.shared.pool.run(&self.caller, reading).await?;
            if self.parser.is_full() || self.has_ended {
                return Ok(());
            }
            // An emptied slice would still keep its whole message in memory.
            self.parser.unread = Bytes::new();
            let _held = HeldBytes::new(&self.kept_bytes, self.parser.reader.shrink());
            let chunk = match poll_immediate(self.chunks.next()).await {
                Some(chunk) => chunk,
                None if self.parser.games.is_empty() => self.chunks.next().await,
                None => return Ok(()),
            };
            match chunk.transpose()? {
                Some(chunk) => self.parser.unread = chunk.data,
                None => {
                    self.parser.reader.finish();
                    self.has_ended = true;
                }
            }
        }
    }
}

async fn sort(
    shared: Arc<Shared>,
    games: Vec<ReadGame>,
    labels: Arc<Labels>,
    importer: Importer,
    held: HeldBytes,
) -> Result<Batch> {
    let own_importer = importer.clone();
    let identifying = async move {
        let mut replies = Vec::with_capacity(games.len());
        let mut candidates = Vec::with_capacity(games.len());
        for ReadGame { reply, valid } in games {
            replies.push(reply);
            candidates
                .extend(valid.map(|valid| Candidate::new(imported_game(valid, Labels::clone(&labels)), &own_importer)));
            own_importer.pace.yield_after(replies.len()).await;
        }
        (replies, candidates)
    };
    let (replies, candidates) = shared.pool.run(&importer.caller, identifying).await?;
    let sorted = shared.games.sort_imports(candidates, &importer).await.map_err(of_store)?;
    Ok(Batch { replies, sorted, importer, _held: held })
}

async fn store(shared: Arc<Shared>, batch: Batch) -> Result<ImportPgnResponse> {
    let Batch { mut replies, mut sorted, importer, _held } = batch;
    let mut unanswered = replies.iter_mut().filter(|reply| reply.error.is_none());
    while !sorted.is_empty() {
        let _turn = shared.import_turns.acquire().await;
        let permit = shared.queues.acquire_for_import(&importer.caller).await?;
        let (started, live_changes) = (Instant::now(), shared.queues.live_changes());
        let is_busy = shared.queues.has_light_caller_besides(&importer.caller);
        let rest = sorted.split_off(if is_busy { GAMES_A_COMMIT_WHEN_BUSY.min(sorted.len()) } else { sorted.len() });
        let done =
            shared.games.store_imports(std::mem::replace(&mut sorted, rest), &importer).await.map_err(of_store)?;
        done.into_iter().zip(&mut unanswered).for_each(|(imported, reply)| answer(reply, imported));
        drop(permit);
        if shared.queues.live_changes() != live_changes {
            sleep(LONGEST_REST.min(REST_FACTOR * started.elapsed())).await;
        }
    }
    Ok(ImportPgnResponse { games: replies })
}

fn answer(reply: &mut ImportedGame, imported: Imported) {
    let (status, game_id) = match imported {
        Imported::Stored(id) => (ImportStatus::Stored, id),
        Imported::Known(id) => (ImportStatus::Known, id),
        Imported::Different(id, parts) => {
            let parts = parts.join(", ");
            reply
                .warnings
                .push(format!("the game is there already as {id}, and is left as it is; it differs in its {parts}"));
            (ImportStatus::Different, id)
        }
    };
    reply.set_status(status);
    reply.game_id = game_id;
}

fn of_store(error: crate::games::Error) -> CallError {
    CallError::of_game("", error)
}

pub(super) fn import(
    shared: Arc<Shared>,
    log: &CallLog,
    kept_bytes: Arc<AtomicUsize>,
    span: Span,
    chunks: Messages<ImportPgnRequest>,
) -> Messages<ImportPgnResponse> {
    let mut upload = Upload {
        shared: shared.clone(),
        chunks,
        labels: Arc::default(),
        author: log.author(),
        caller: log.caller().clone(),
        kept_bytes,
        parser: Box::default(),
        has_ended: false,
    };
    let (batches, sortings) = mpsc::channel(BATCHES_AHEAD);
    let reading = AbortOnDropHandle::new(tokio::spawn(async move { upload.run(&batches).await }));
    let replies = stream::try_unfold((sortings, reading), move |(mut sortings, reading)| {
        let shared = shared.clone();
        let span = span.clone();
        async move {
            // An error of the reader's comes after the games before it.
            let Some(sorting) = sortings.recv().await else { return reading.await?.map(|()| None) };
            // As a task of its own, a commit that has begun is logged even if its caller gives up.
            let storing = store(shared.clone(), sorting.await??).instrument(span);
            Ok(Some((shared.writes.spawn(storing).await??, (sortings, reading))))
        }
    });
    replies.boxed()
}

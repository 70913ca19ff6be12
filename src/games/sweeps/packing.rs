//! Packs the games that have been over for long enough.
//!
//! A packed game reads as it did before, so nothing else in `games` knows of packing.

use std::collections::{HashMap, HashSet};
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::low_water::LowWater;
use super::runner::Sweep;
use crate::games::model::stored::header::Header;
use crate::games::{Error, GameKeeper, Result, Snapshot, micros};
use crate::limits::Caller;
use crate::packed::{REVISIONS_A_SEGMENT, WholeRevision};
use crate::store::{self, Ended, FeedHead, GameRow, Packing, RevisionRow, Segment, Store, UnpackedGame};
use crate::text::printable;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const GAMES_A_PAGE: usize = 1024;
/// How many games are packed in one commit. It is few while games are being played, and fewest if moves wait behind it.
const GAMES_A_COMMIT_WHEN_MOVES_WAIT: usize = 2;
const GAMES_A_COMMIT_WHEN_BUSY: usize = 8;
const GAMES_A_COMMIT_WHEN_IDLE: usize = 128;
/// A commit deletes at most this many rows for each game that it may have. A longer game still goes whole, by itself.
const ROWS_A_GAME: usize = 256;
/// Games are being played, unless none has changed for this long.
const IDLE_TIME: Duration = Duration::from_secs(1);
/// While games are being played, packing rests for this many times as long as it works.
const REST_FACTOR: u32 = 6;
const GAMES_READ_AT_ONCE: usize = 4;
/// Checking a revision plays its repetition window, and the pool's jobs must yield often.
const REVISIONS_BETWEEN_YIELDS: usize = 32;
/// A segment ends once its moves come to this much text, which bounds the work of reading any one revision.
const MOST_MOVE_BYTES_A_SEGMENT: usize = 64 << 10;
/// A game is held in memory until it is committed. Only a relay that is rewritten without end gets this large. No more
/// games are prepared for a commit once they come to as much together.
const MOST_PACKED_BYTES: usize = 8 << 20;
const MOST_REMEMBERED_FAILURES: usize = 1 << 16;

struct Packer<'a> {
    games: &'a GameKeeper,
    sweep: &'a Sweep,
    low_water: LowWater,
    /// The pool shares its threads among callers, and packing is one of them.
    caller: Caller,
    /// The feed's head moves with every change on any server, so it tells whether games are being played.
    last_head: Option<FeedHead>,
    last_change: Option<Instant>,
    /// These are not read again until they change.
    left_alone: HashSet<UnpackedGame>,
}

impl GameKeeper {
    /// Runs until it is dropped.
    pub(crate) async fn pack_after(&self, age: Duration) {
        let sweep = Sweep::new("pack", SWEEP_INTERVAL);
        let mut packer = Packer {
            games: self,
            sweep: &sweep,
            low_water: LowWater::new(),
            caller: Caller::anonymous(),
            last_head: None,
            last_change: None,
            left_alone: HashSet::new(),
        };
        loop {
            sweep.run(packer.pack_all(age)).await;
        }
    }
}

impl Packer<'_> {
    async fn pack_all(&mut self, age: Duration) -> Result<Duration> {
        let store = &self.games.store;
        let ended_before = store.now().await?.saturating_sub(micros(age));
        let mut scan = self.low_water.begin();
        let (time, key) = scan.start();
        let mut after = Ended { time, key };
        loop {
            let mut due = scan.read(store.unpacked_games(after, ended_before, GAMES_A_PAGE)).await?;
            let Some(last) = due.last() else { break };
            after = last.ended;
            due.retain(|game| !self.left_alone.contains(game));
            scan.found(due.first().map(|game| game.ended.time));
            // Servers begin at different places, so that they seldom work on the same game.
            let start = rand::random_range(0..=due.len());
            due.rotate_left(start);
            self.pack_in_turns(&due).await?;
        }
        self.low_water.finish(scan, ended_before);
        Ok(SWEEP_INTERVAL)
    }

    /// Each turn commits games that an earlier one has prepared, and meanwhile prepares the next.
    async fn pack_in_turns(&mut self, mut due: &[UnpackedGame]) -> Result<()> {
        let store = &self.games.store;
        let sweep = self.sweep;
        let mut prepared = Vec::new();
        while !due.is_empty() || !prepared.is_empty() {
            let started = Instant::now();
            let is_busy = self.is_busy().await?;
            let count = if !is_busy {
                GAMES_A_COMMIT_WHEN_IDLE
            } else if store.has_one_writer() {
                GAMES_A_COMMIT_WHEN_MOVES_WAIT
            } else {
                GAMES_A_COMMIT_WHEN_BUSY
            };
            let most_rows = count * ROWS_A_GAME;
            let to_commit = prepared.drain(..fitting_a_commit(&prepared, most_rows)).collect();
            let next = if prepared.is_empty() { &due[..count.min(due.len())] } else { &[] };
            let committing = sweep.write_each(to_commit, |game: &Packing| &game.id, |games| store.pack(games));
            let (committed, dealt_with) = tokio::join!(committing, self.prepare_some(next, most_rows, &mut prepared));
            committed?;
            due = &due[dealt_with?..];
            if is_busy {
                sleep((REST_FACTOR * started.elapsed()).min(SWEEP_INTERVAL)).await;
            }
        }
        Ok(())
    }

    async fn is_busy(&mut self) -> Result<bool> {
        let head = self.games.store.feed_head().await?;
        if self.last_head.replace(head).is_some_and(|last| last != head) {
            self.last_change = Some(Instant::now());
        }
        Ok(self.last_change.is_some_and(|change| change.elapsed() < IDLE_TIME))
    }

    /// Adds the first of `due` to `prepared`, until they are enough for a commit. Returns how many it has dealt with.
    async fn prepare_some(
        &mut self,
        due: &[UnpackedGame],
        most_rows: usize,
        prepared: &mut Vec<Packing>,
    ) -> Result<usize> {
        if due.is_empty() {
            return Ok(0);
        }
        let keys: Vec<_> = due.iter().map(|game| game.ended.key).collect();
        let found = self.games.store.games_by_key(&keys).await?;
        let mut found: HashMap<_, _> = found.into_iter().map(|(key, id, row)| (key, (id, row))).collect();
        let rows = &AtomicUsize::new(0);
        let bytes = &AtomicUsize::new(0);
        let packer = &*self;
        let prepare = |game: UnpackedGame| {
            let found = found.remove(&game.ended.key);
            async move {
                let Some((id, row)) = found else { return Ok(None) };
                let packing = packer.prepare(game, row).await?;
                rows.fetch_add(packing.as_ref().map_or(0, Packing::rows), Relaxed);
                bytes.fetch_add(packing.as_ref().map_or(0, Packing::held_bytes), Relaxed);
                Result::Ok(Some((game, id, packing)))
            }
        };
        let has_room =
            |_: &UnpackedGame| ready(rows.load(Relaxed) < most_rows && bytes.load(Relaxed) < MOST_PACKED_BYTES);
        let games = stream::iter(due.to_vec()).take_while(has_room);
        let results: Vec<_> = games.map(prepare).buffered(GAMES_READ_AT_ONCE).try_collect().await?;

        let dealt_with = results.len();
        for (game, id, packing) in results.into_iter().flatten() {
            match packing {
                Some(packing) => prepared.push(packing),
                None => self.leave_alone(game, &id).await?,
            }
        }
        Ok(dealt_with)
    }

    /// `None` if the game cannot be packed as its rows are now.
    async fn prepare(&self, game: UnpackedGame, row: store::Result<GameRow>) -> Result<Option<Packing>> {
        let Ok(header) = row.map_err(Error::from).and_then(Header::read) else { return Ok(None) };
        let mut segments = Vec::new();
        let mut last: Option<RevisionRow> = None;
        while segments.iter().map(Segment::held_bytes).sum::<usize>() <= MOST_PACKED_BYTES {
            let after = last.as_ref().map_or(game.packed_revision, |last| last.number);
            let mut revisions = match self.games.store.unpacked_revisions(game.ended.key, after).await {
                Err(store::StoreError::Damaged) => return Ok(None),
                revisions => revisions?,
            };
            let count = fitting(&revisions);
            let is_all = count == revisions.len() && count < REVISIONS_A_SEGMENT;
            revisions.truncate(count);
            if let Some(newest) = revisions.last() {
                last = Some(newest.row.clone().into());
                let work = check_and_pack(self.games.store.clone(), header.clone(), after, revisions);
                let Some(segment) = self.games.pool.run(&self.caller, work).await.map_err(Error::from)? else {
                    return Ok(None);
                };
                segments.push(segment);
            }
            if is_all {
                let is_the_end =
                    |last: &RevisionRow| last.overrules() || last.ends_game() && last.time == game.ended.time;
                return Ok(last
                    .filter(is_the_end)
                    .map(|last| Packing::new(header.row.id.clone(), game, segments, last)));
            }
        }
        Ok(None)
    }

    /// A game's rows also look wrong if it was packed, relayed or deleted while they were read. That is no failure.
    async fn leave_alone(&mut self, game: UnpackedGame, id: &str) -> Result<()> {
        let just_before = Ended { key: game.ended.key - 1, ..game.ended };
        let is_unchanged = self.games.store.unpacked_games(just_before, i64::MAX, 1).await? == [game];
        if is_unchanged && self.left_alone.len() < MOST_REMEMBERED_FAILURES {
            self.left_alone.insert(game);
            tracing::warn!(game_id = printable(id), "left a damaged or oversized game unpacked");
        }
        Ok(())
    }
}

/// How many of these games go into one commit. It is at least one, if there are any.
fn fitting_a_commit(games: &[Packing], most_rows: usize) -> usize {
    let mut rows = 0;
    let overflows = |game: &Packing| {
        rows += game.rows();
        rows > most_rows
    };
    games.iter().position(overflows).map_or(games.len(), |place| place.max(1))
}

/// How many of these revisions go into one segment. It is at least one, if there are any.
fn fitting(revisions: &[WholeRevision]) -> usize {
    let mut bytes = 0;
    let overflows = |revision: &WholeRevision| {
        bytes += revision.moves.len();
        bytes > MOST_MOVE_BYTES_A_SEGMENT
    };
    revisions.iter().position(overflows).map_or(revisions.len(), |place| place + 1)
}

/// `None` if a revision is missing or cannot be read. Its rows then stay as they are, for whoever comes to repair them.
async fn check_and_pack(
    store: Arc<Store>,
    header: Arc<Header>,
    after: i32,
    mut revisions: Vec<WholeRevision>,
) -> Option<Segment> {
    if revisions.first()?.row.number - 1 != after {
        return None;
    }
    for some in revisions.chunks(REVISIONS_BETWEEN_YIELDS) {
        for revision in some {
            Snapshot::read(header.clone(), revision.row.clone().into()).ok()?;
        }
        tokio::task::yield_now().await;
    }
    store.segment_of(&mut revisions)
}

//! The record of refused calls.
//!
//! No reply waits for it. A call goes into this server's backlog, and once a second each game's backlog is merged into its
//! one row in the store. If another server has written that row meanwhile, the merge is done again.

mod backlog;
mod record;

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::sweeps::{Sweep, pause_for};
use super::{Error, GameKeeper, Result, micros};
use crate::limits::Caller;
use crate::store::{FoundRefusals, NewRefusals, StoreError};
use backlog::{Backlog, GameBacklog, WaitingCall, count_dropped};
pub(crate) use record::{Record, RefusedCall};

const WRITE_INTERVAL: Duration = Duration::from_secs(1);
/// Few enough that moves do not wait long behind them.
const GAMES_A_WRITE: usize = 32;
/// A game whose row was locked, or was written by another server, is tried this often in one round.
const TRIES: usize = 8;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(10);
const GAMES_TO_EXPIRE_AT_ONCE: usize = 1000;

/// Where a server's refused calls wait.
pub(crate) struct RefusalInbox {
    arriving: Mutex<Backlog>,
    has_calls: Notify,
    /// A call stays here until its write is acknowledged, so a round that fails or is dropped loses none.
    writing: tokio::sync::Mutex<Backlog>,
    sweep: Sweep,
}

impl RefusalInbox {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            arriving: Mutex::default(),
            has_calls: Notify::new(),
            writing: Default::default(),
            sweep: Sweep::new("refusals", WRITE_INTERVAL),
        })
    }

    /// Returns `false` if the call is part of a flood, for which there is no room.
    pub(crate) fn add(&self, game_id: &str, arrived: Instant, call: RefusedCall) -> bool {
        let waiting = WaitingCall { arrived, call: Box::new(RefusedCall { mark: rand::random(), ..call }) };
        let has_room = self.arriving.lock().add(game_id, waiting);
        self.has_calls.notify_one();
        has_room
    }
}

/// What turns a game's backlog into its next row.
#[derive(Clone, Copy)]
struct Merger {
    instant: Instant,
    /// The store's time at `instant`.
    now: i64,
    retain: Duration,
}

impl Merger {
    /// `None` if the row stays as it is.
    fn merge(self, found: &FoundRefusals, backlog: GameBacklog, sweep: &Sweep) -> Result<Option<NewRefusals>> {
        let stored = Record::read(found.bytes.as_deref()).inspect_err(|damage| sweep.report(Some(&found.id), damage));
        let is_damaged = stored.is_err();
        let mut record = stored.unwrap_or_default();
        let before = (record.calls.len(), record.omitted);

        let omitted = backlog.omitted;
        let timed = |WaitingCall { arrived, call }| RefusedCall {
            time: self.now - micros(self.instant.saturating_duration_since(arrived)),
            ..*call
        };
        // A call from before the game was started meant another game of its id, or none.
        let came_too_soon = |call: &RefusedCall| (call.time + 1..=self.now).contains(&found.created);
        let calls: Vec<_> = backlog.into_calls().map(timed).filter(|call| !came_too_soon(call)).collect();
        let has_new_calls = !calls.is_empty();
        record.merge(Record { calls, omitted }, self.now.saturating_sub(micros(self.retain)));

        let has_changed = has_new_calls || is_damaged || before != (record.calls.len(), record.omitted);
        if !has_changed || found.bytes.is_none() && record.calls.is_empty() {
            return Ok(None);
        }
        Ok(Some(found.replaced(record.calls.first().map_or(0, |oldest| oldest.time), record.write()?)))
    }
}

impl GameKeeper {
    pub(crate) fn refusal_inbox(&self) -> Arc<RefusalInbox> {
        self.refusals.clone()
    }

    pub(crate) async fn refusals_of(&self, id: &str, caller: &Caller) -> Result<Record> {
        let found = self.store.refusals(&[id.to_owned()]).await?.pop().ok_or(Error::NotFound)?;
        self.pool.run(caller, async move { Record::read(found.bytes.as_deref()) }).await?
    }

    /// Writes refusals as they come, and forgets those that are older than `retain`. It runs until it is dropped.
    pub(super) async fn record_refusals(&self, retain: Duration) {
        let writing = async {
            loop {
                if self.refusals.writing.lock().await.is_empty() {
                    self.refusals.has_calls.notified().await;
                }
                self.flush_refusals(retain).await;
                sleep(WRITE_INTERVAL).await;
            }
        };
        let expiring = async {
            let sweep = Sweep::new("refusal-expire", pause_for(retain));
            loop {
                sweep.run(self.expire_refusals(retain)).await;
            }
        };
        tokio::join!(writing, expiring);
    }

    /// Writes the refusals that wait. Those that cannot be written go on waiting.
    pub(crate) async fn flush_refusals(&self, retain: Duration) {
        if let Err(error) = self.write_backlog(retain).await {
            self.refusals.sweep.report(None, &error);
        }
    }

    async fn write_backlog(&self, retain: Duration) -> Result<()> {
        let backlog = &mut *self.refusals.writing.lock().await;
        backlog.absorb(take(&mut self.refusals.arriving.lock()));
        let caller = Caller::anonymous();
        for _ in 0..TRIES {
            for ids in backlog.game_ids().chunks(GAMES_A_WRITE) {
                match self.write_games(ids, backlog, retain, &caller).await {
                    // One game that the database will not have must not stop the others.
                    Err(Error::Store(StoreError::Rejected(_))) => {
                        self.write_singly(ids, backlog, retain, &caller).await?
                    }
                    written => written?,
                }
            }
            if backlog.is_empty() {
                break;
            }
            sleep(PAUSE_BETWEEN_TRIES).await;
        }
        Ok(())
    }

    async fn write_singly(
        &self,
        ids: &[String],
        backlog: &mut Backlog,
        retain: Duration,
        caller: &Caller,
    ) -> Result<()> {
        for id in ids {
            match self.write_games(std::slice::from_ref(id), backlog, retain, caller).await {
                Err(rejected @ Error::Store(StoreError::Rejected(_))) => {
                    self.refusals.sweep.report(Some(id), &rejected);
                    count_dropped(backlog.remove(id));
                }
                written => written?,
            }
        }
        Ok(())
    }

    /// Takes those of the games out of the backlog that are written, or that need not be.
    async fn write_games(
        &self,
        ids: &[String],
        backlog: &mut Backlog,
        retain: Duration,
        caller: &Caller,
    ) -> Result<()> {
        let found = self.store.refusals(ids).await?;
        let instant = Instant::now();
        let merger = Merger { instant, now: self.store.time_at(instant).await?, retain };
        let games: Vec<_> = found.into_iter().map(|found| (backlog.of_game(&found.id), found)).collect();
        let inbox = self.refusals.clone();
        let merging = async move {
            let mut merged = Vec::new();
            for (backlog, found) in games {
                merged.extend(merger.merge(&found, backlog, &inbox.sweep)?.map(|row| ((found.key, found.id), row)));
                tokio::task::yield_now().await;
            }
            Result::Ok(merged.into_iter().unzip())
        };
        let (changed, rows): (Vec<_>, _) = self.pool.run(caller, merging).await??;

        let written = self.store.write_refusals(rows).await?;
        let unwritten: HashSet<_> =
            changed.iter().filter(|(key, _)| !written.contains(key)).map(|(_, id)| id).collect();
        for id in ids.iter().filter(|id| !unwritten.contains(id)) {
            backlog.remove(id);
        }
        Ok(())
    }

    /// Every merge forgets what is too old, so it is enough to ask for one.
    async fn expire_refusals(&self, retain: Duration) -> Result<Duration> {
        if !self.refusals.writing.try_lock().is_ok_and(|backlog| backlog.game_ids().len() < GAMES_TO_EXPIRE_AT_ONCE) {
            return Ok(WRITE_INTERVAL);
        }
        let earliest = self.store.now().await?.saturating_sub(micros(retain));
        let ids = self.store.games_with_old_refusals(earliest, GAMES_TO_EXPIRE_AT_ONCE).await?;
        let pause = if ids.len() == GAMES_TO_EXPIRE_AT_ONCE { WRITE_INTERVAL } else { pause_for(retain) };
        for id in ids {
            self.refusals.arriving.lock().touch(id);
            self.refusals.has_calls.notify_one();
        }
        Ok(pause)
    }
}

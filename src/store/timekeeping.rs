//! What the store keeps for clocks: the time itself, deadlines, and outages. Times are microseconds since 1970.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::{Instant, SystemTime};

use super::database::{Beat, Write};
use super::rows::Row;
use super::steady_clock::{STEP, WallReading};
use super::{Key, Postponement, Result, Store, StoreError, queries};

/// The end of the year 9999. A later pulse is damaged, and is not followed.
const LATEST_TIME: i64 = 253_402_300_800_000_000;

/// The pulse, and what goes with it, as one statement found them.
#[derive(Clone, Copy)]
pub(crate) struct PulseRow {
    /// When a server last showed that a move could be stored.
    pub(crate) time: i64,
    pub(crate) has_running_clocks: bool,
    /// When the latest outage ended.
    pub(crate) last_outage: Option<i64>,
}

impl Store {
    /// The store's time at `instant`. Every server goes by it, whatever its own wall clock says.
    pub(crate) async fn time_at(&self, instant: Instant) -> Result<i64> {
        if let Some(time) = self.clock.at(instant) {
            return Ok(time);
        }
        Box::pin(self.pulse()).await?;
        self.clock.at(instant).ok_or_else(StoreError::timed_out)
    }

    /// The same, if the database need not be asked.
    pub(crate) fn known_time_at(&self, instant: Instant) -> Option<i64> {
        self.clock.at(instant)
    }

    pub(crate) async fn now(&self) -> Result<i64> {
        self.time_at(Instant::now()).await
    }

    /// The time by which delays and the feed's age are measured. No step of the wall clock moves it.
    pub(crate) async fn unstepped_now(&self) -> Result<i64> {
        self.now().await?;
        self.clock.unstepped_at(Instant::now()).ok_or_else(StoreError::timed_out)
    }

    /// How far `time`, which a revision is about to be stored with, is ahead of the unstepped time. It is 0 in a store
    /// whose wall clock has never stepped.
    pub(crate) fn skew_of(&self, time: i64) -> i64 {
        let Some(now) = self.clock.at(Instant::now()) else { return 0 };
        // A revision is never earlier than the one before it, so after a step back it is in the future.
        Some(self.clock.skew() + (time - now).max(0)).filter(|skew| skew.abs() > STEP).unwrap_or(0)
    }

    /// Tells other servers of a step of the wall clock that this one has seen, if there is one.
    pub(crate) async fn record_wall_steps(&self) -> Result<()> {
        let Some(sum) = self.clock.unrecorded_steps() else { return Ok(()) };
        self.write(Write::WallSteps(sum)).await.map(drop)
    }

    /// When games are due, and their keys: the first `most` after `after`, up to the time `until`.
    pub(crate) async fn deadlines(&self, after: (i64, Key), until: i64, most: usize) -> Result<Vec<(i64, Key)>> {
        let values = vec![after.0.into(), after.1.into(), until.into(), (most as i64).into()];
        self.read(&queries::DEADLINES, values, |row| Ok((row.integer()?, row.integer()?))).await
    }

    pub(crate) async fn postpone(&self, games: Vec<Postponement>) -> Result<()> {
        self.write(Write::Postpone(games)).await.map(drop)
    }

    /// Reads the pulse and the database's wall clock. While a clock runs, the store's time is never behind the pulse.
    /// That is how servers agree on the time, and how it survives a restart.
    pub(crate) async fn pulse(&self) -> Result<PulseRow> {
        self.read_pulse(|pulse| pulse.has_running_clocks).await
    }

    async fn read_pulse(&self, is_followed: impl FnOnce(&PulseRow) -> bool) -> Result<PulseRow> {
        let decode = |row: &mut Row| {
            let wall_time: Option<i64> = row.integer().ok();
            let pulse =
                PulseRow { time: row.integer()?, has_running_clocks: row.flag()?, last_outage: row.integer().ok() };
            let recorded_steps: i64 = row.integer()?;
            let newest_batch: Option<i64> = row.integer().ok();
            Ok((wall_time, pulse, recorded_steps, newest_batch))
        };
        let asked = Instant::now();
        let found = self.read(&queries::PULSE, Vec::new(), decode).await?.pop();
        let (wall_time, pulse, recorded_steps, newest_batch) =
            found.ok_or_else(|| StoreError::Refused("the table chess_pulse is empty".to_owned()))?;
        let time = wall_time.unwrap_or_else(own_wall_time);
        let floor = (is_followed(&pulse) && (0..LATEST_TIME).contains(&pulse.time)).then_some(pulse.time);
        let reading = WallReading {
            time,
            asked,
            answered: Instant::now(),
            recorded_steps: recorded_steps.clamp(-LATEST_TIME, LATEST_TIME),
            unstepped_floor: newest_batch.filter(|time| (0..LATEST_TIME).contains(time)),
        };
        self.clock.observe(&reading, floor);
        Ok(pulse)
    }

    /// Writes the time to the pulse, to show that a move could be stored now, and reads the pulse back. If no server
    /// has done so for longer than `longest_gap`, the gap is kept as an outage.
    ///
    /// The pulse only goes forward, unless it still has the time `abandoned`.
    pub(crate) async fn beat(&self, longest_gap: i64, abandoned: Option<i64>) -> Result<PulseRow> {
        // The pulse is rewritten in place, which works even on a disk that is too full for a move.
        if self.write_has_failed.load(Ordering::Relaxed) {
            self.write(Write::Probe).await?;
        }
        let sent = Instant::now();
        let time = self.time_at(sent).await?;
        self.write(Write::Beat(Beat { sent, time, lead: self.clock.lead(), longest_gap, abandoned })).await?;
        self.read_pulse(|pulse| pulse.has_running_clocks || Some(pulse.time) != abandoned).await
    }

    /// Sets the store's time by the wall clock again, after a step that has lasted. No game's clock may be running.
    pub(crate) fn rejoin_wall_clock(&self) {
        self.clock.rejoin_wall_clock(Instant::now());
    }

    /// The last `most` outages, the latest first.
    pub(crate) async fn outages(&self, most: usize) -> Result<Vec<Range<i64>>> {
        self.read(&queries::OUTAGES, vec![(most as i64).into()], |row| Ok(row.integer()?..row.integer()?)).await
    }

    /// The highest keys of active games under `below`, each with the time of its last change.
    pub(crate) async fn last_changes(&self, below: Key, most: usize) -> Result<Vec<(Key, Option<i64>)>> {
        let values = vec![below.into(), (most as i64).into()];
        self.read(&queries::LAST_CHANGES, values, |row| Ok((row.integer()?, row.integer().ok()))).await
    }
}

/// Every server of one SQLite file is on one machine, so that machine's wall clock is the database's.
fn own_wall_time() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64)
}

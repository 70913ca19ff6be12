//! What the store keeps for clocks: the time itself, deadlines, and outages. Times are microseconds since 1970.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::database::Write;
use super::{Key, Postponement, Result, Store, StoreError, queries};

impl Store {
    /// What the database's clock showed at `instant`. Every server goes by it, whatever its own clock says.
    pub(crate) async fn time_at(&self, instant: Instant) -> Result<i64> {
        if let Some(time) = self.database.time_at(instant) {
            return Ok(time);
        }
        let checked = self.database.check().await;
        self.database.time_at(instant).ok_or_else(|| checked.err().unwrap_or_else(StoreError::timed_out))
    }

    /// The same, if the database need not be asked.
    pub(crate) fn known_time_at(&self, instant: Instant) -> Option<i64> {
        self.database.time_at(instant)
    }

    pub(crate) async fn now(&self) -> Result<i64> {
        self.time_at(Instant::now()).await
    }

    /// When games are due, and their keys: the first `most` after `after`.
    pub(crate) async fn deadlines(&self, after: (i64, Key), most: usize) -> Result<Vec<(i64, Key)>> {
        let values = vec![after.0.into(), after.1.into(), (most as i64).into()];
        self.read(&queries::DEADLINES, values, |row| Ok((row.integer()?, row.integer()?))).await
    }

    pub(crate) async fn postpone(&self, games: Vec<Postponement>) -> Result<()> {
        self.write(Write::Postpone(games)).await.map(drop)
    }

    /// Shows that a move could be stored now. If a clock is running, and no server has shown that for longer than
    /// `longest_gap`, the gap is kept as an outage.
    pub(crate) async fn beat(&self, longest_gap: i64) -> Result<()> {
        // The pulse is rewritten in place, which works even on a disk that is too full for a move.
        if self.write_has_failed.load(Ordering::Relaxed) {
            self.write(Write::Probe).await?;
        }
        self.write(Write::Beat { longest_gap }).await.map(drop)
    }

    /// The latest first.
    pub(crate) async fn outages(&self, most: usize) -> Result<Vec<Range<i64>>> {
        self.read(&queries::OUTAGES, vec![(most as i64).into()], |row| Ok(row.integer()?..row.integer()?)).await
    }

    /// The highest keys of active games under `below`, each with the time of its last change.
    pub(crate) async fn last_changes(&self, below: Key, most: usize) -> Result<Vec<(Key, Option<i64>)>> {
        let values = vec![below.into(), (most as i64).into()];
        self.read(&queries::LAST_CHANGES, values, |row| Ok((row.integer()?, row.integer().ok()))).await
    }
}

//! Runs the rounds of a piece of background work, and sees to it that no failure goes unreported.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;
use tokio::time::sleep;

use crate::games::{Error, Result};
use crate::store::{self, StoreError};
use crate::telemetry::METRICS;
use crate::text::printable;

/// Every failure is counted. But while the store is away a sweep fails many times a second, so it warns only this often.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);
/// Few enough that moves do not wait long behind them.
pub(super) const GAMES_A_SWEEP: usize = 100;

pub(in crate::games) struct Sweep {
    /// Its label in `chess_sweep_failures_total`, and its field in the log.
    name: &'static str,
    pause_after_failure: Duration,
    failures: IntCounter,
    last_warning: Mutex<Option<Instant>>,
}

impl Sweep {
    pub(in crate::games) fn new(name: &'static str, pause_after_failure: Duration) -> Self {
        let failures = METRICS.sweep_failures.with_label_values(&[name]);
        Self { name, pause_after_failure, failures, last_warning: Mutex::new(None) }
    }

    /// Runs one round, and then pauses for as long as that says. The next round makes up for one that fails.
    pub(in crate::games) async fn run(&self, round: impl Future<Output = Result<Duration>>) {
        let pause = round.await.inspect_err(|error| self.report(None, error)).unwrap_or(self.pause_after_failure);
        if !pause.is_zero() {
            sleep(pause).await;
        }
    }

    /// Counts a failure, and logs it. `game_id` is given if it is one game's, and the round goes on.
    pub(in crate::games) fn report(&self, game_id: Option<&str>, error: &Error) {
        self.failures.inc();
        let last_warning = &mut *self.last_warning.lock();
        if last_warning.is_some_and(|last| last.elapsed() < WARNING_INTERVAL) {
            return;
        }
        *last_warning = Some(Instant::now());
        let cause = match error {
            Error::Store(cause) => cause.to_string(),
            Error::Damaged => StoreError::Damaged.to_string(),
            other => format!("{other:?}"),
        };
        tracing::warn!(sweep = self.name, game_id = game_id.map(printable), cause, "a sweep failed");
    }

    /// Writes the games together. If the database rejects that, it writes each alone, so that one does not stop the rest.
    /// Returns whether any was written.
    pub(super) async fn write_each<G: Clone, F: Future<Output = store::Result<()>>>(
        &self,
        games: Vec<G>,
        id_of: fn(&G) -> &str,
        write: impl Fn(Vec<G>) -> F,
    ) -> Result<bool> {
        match write(games.clone()).await {
            Err(StoreError::Rejected(_)) => {}
            written => return Ok(written.map(|()| true)?),
        }
        let mut has_written = false;
        for game in games {
            match write(vec![game.clone()]).await {
                Err(rejected @ StoreError::Rejected(_)) => self.report(Some(id_of(&game)), &rejected.into()),
                written => has_written = written.map(|()| true)?,
            }
        }
        Ok(has_written)
    }
}

/// How long to wait between two sweeps for games that are older than `age`.
pub(in crate::games) fn pause_for(age: Duration) -> Duration {
    (age / 10).clamp(Duration::from_millis(250), Duration::from_secs(60))
}

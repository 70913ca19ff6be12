//! A server's background tasks for its games. Each task runs until it is dropped.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use super::{Cause, ChangeKind, Games, Key, Result, Snapshot, micros};
use crate::store::DELETED;
use crate::telemetry::METRICS;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The interval when other servers' hints do not arrive. It grows so that polling takes at most a tenth of the time.
const QUICK_POLL_INTERVAL: Duration = Duration::from_millis(50);
const KEYS_A_POLL: usize = 1000;
/// Few enough that moves do not wait long behind them.
pub(super) const GAMES_A_SWEEP: usize = 100;

impl Games {
    /// Looks up every watched game now and then, because hints get lost.
    pub(crate) async fn poll_for_watchers(&self) {
        let mut took = Duration::ZERO;
        loop {
            let quick = (10 * took).clamp(QUICK_POLL_INTERVAL, POLL_INTERVAL);
            sleep(if self.store.misses_hints() { quick } else { POLL_INTERVAL }).await;
            let started = Instant::now();
            for keys in self.watchers.watched_keys().chunks(KEYS_A_POLL) {
                let Ok(found) = self.store.latest_numbers(keys).await else { break };
                let latest: HashMap<_, _> = found.into_iter().collect();
                keys.iter().for_each(|key| self.watchers.found(*key, latest.get(key).copied().unwrap_or(DELETED)));
            }
            took = started.elapsed();
        }
    }

    /// Brings the metrics of the store up to date. While it cannot be read, they keep their last values.
    pub(crate) async fn measure_store(&self) {
        if let Ok((active, bytes)) = self.store.size().await {
            METRICS.games_active.set(active);
            METRICS.store_bytes.set(bytes);
        }
        let _ = self.feed.measure().await;
    }

    /// Stops untimed games that have not changed for `idle`, unless they are relayed.
    pub(crate) async fn abandon_after(&self, idle: Duration) {
        loop {
            // After a failure, the next sweep finds the games that this one missed.
            let _ = self.stop_idle_games(idle).await;
            sleep(pause_for(idle)).await;
        }
    }

    /// It walks the active games. An index of their last changes would cost every move a write.
    async fn stop_idle_games(&self, idle: Duration) -> Result<()> {
        let mut below = Key::MAX;
        loop {
            let page = self.store.last_changes(below, GAMES_A_SWEEP).await?;
            let now = self.now().await?;
            let is_idle = |time: i64| time <= now.saturating_sub(micros(idle));
            let keys: Vec<_> = page.iter().filter(|(_, time)| time.is_some_and(is_idle)).map(|(key, _)| *key).collect();
            let found = if keys.is_empty() { Vec::new() } else { self.store.latest_of(&keys).await? };
            let games = found.into_iter().filter_map(|found| Some((found.key, Snapshot::of(found).ok()?)));
            let stop = |(key, game): (Key, Snapshot)| async move {
                self.commit_own("abandon", key, &game, |next, author| {
                    next.advance(ChangeKind::End, None, Cause::Plain, author, now);
                    next.finish(Some(next.game().stop()));
                })
                .await
            };
            let is_abandoned = |game: &Snapshot| {
                game.clock.is_none() && !game.is_relayed() && game.outcome.is_none() && is_idle(game.change.time)
            };
            join_all(games.filter(|(_, game)| is_abandoned(game)).map(stop)).await;
            match page.last() {
                Some((last, _)) if page.len() == GAMES_A_SWEEP => below = *last,
                _ => return Ok(()),
            }
        }
    }
}

/// How long to wait between two sweeps for games that are older than `age`.
pub(super) fn pause_for(age: Duration) -> Duration {
    (age / 10).clamp(Duration::from_millis(250), Duration::from_secs(60))
}

//! What a server does for its games unasked. Each task runs until it is dropped.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Games;
use super::snapshot::now;
use crate::store::DELETED;
use crate::telemetry::METRICS;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// When polling is all there is. It is slowed so as to take no more than a tenth of the time.
const QUICK_POLL_INTERVAL: Duration = Duration::from_millis(50);
const KEYS_A_POLL: usize = 1000;
/// Few enough that moves do not wait long behind them.
const GAMES_A_SWEEP: usize = 100;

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
    }

    /// Deletes games that ended more than `retain` ago.
    pub(crate) async fn expire_after(&self, retain: Duration) {
        let pause = (retain / 10).clamp(Duration::from_millis(250), Duration::from_secs(60));
        loop {
            let cutoff = now().saturating_sub(retain.as_micros().try_into().unwrap_or(i64::MAX));
            let deleted = self.store.expire(cutoff, GAMES_A_SWEEP).await.unwrap_or_default();
            deleted.iter().for_each(|game_id| tracing::info!(game_id, "game deleted by --retain"));
            if deleted.len() < GAMES_A_SWEEP {
                sleep(pause).await;
            }
        }
    }
}

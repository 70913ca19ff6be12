//! What a server does for its games unasked. Each task runs until it is dropped.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::sleep;

use super::Games;
use super::snapshot::now;
use crate::store::DELETED;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const KEYS_A_POLL: usize = 1000;
/// Few enough that moves do not wait long behind them.
const GAMES_A_SWEEP: usize = 100;

impl Games {
    /// Looks up every watched game now and then, because hints get lost.
    pub(crate) async fn poll_for_watchers(&self) {
        loop {
            sleep(POLL_INTERVAL).await;
            for keys in self.watchers.watched_keys().chunks(KEYS_A_POLL) {
                let Ok(found) = self.store.latest_numbers(keys).await else { break };
                let latest: HashMap<_, _> = found.into_iter().collect();
                keys.iter().for_each(|key| self.watchers.hint(*key, latest.get(key).copied().unwrap_or(DELETED)));
            }
        }
    }

    /// Deletes games that ended more than `retain` ago.
    pub(crate) async fn expire_after(&self, retain: Duration) {
        let pause = (retain / 10).clamp(Duration::from_millis(250), Duration::from_secs(60));
        loop {
            let cutoff = now().saturating_sub(retain.as_micros().try_into().unwrap_or(i64::MAX));
            let deleted = self.store.expire(cutoff, GAMES_A_SWEEP).await.unwrap_or(0);
            if deleted > 0 {
                tracing::info!(games = deleted, "deleted games past --retain");
            }
            if deleted < GAMES_A_SWEEP {
                sleep(pause).await;
            }
        }
    }
}

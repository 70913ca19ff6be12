//! What a server does by itself, and how it keeps its watchers and metrics up to date with the store.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::sweeps::Sweep;
use super::{GameKeeper, Result};
use crate::store::DELETED;
use crate::telemetry::METRICS;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The interval when other servers' hints do not arrive. It grows so that polling takes at most a tenth of the time.
const QUICK_POLL_INTERVAL: Duration = Duration::from_millis(50);
const KEYS_A_POLL: usize = 1000;

/// How long the background work leaves each of these.
#[derive(Clone, Copy)]
pub(crate) struct Retention {
    /// The rows of a finished game, which are then packed.
    pub(crate) rows: Duration,
    pub(crate) events: Duration,
    pub(crate) refusals: Duration,
}

impl GameKeeper {
    /// The work that every server does. It runs until it is dropped.
    pub(crate) async fn run_background_work(self: &Arc<Self>, retention: Retention) {
        tokio::join!(
            self.poll_for_watchers(),
            self.keep_time(),
            self.pack_after(retention.rows),
            self.record_refusals(retention.refusals),
            self.identify_in_background(),
            self.list_labels(),
            self.feed.publish_and_follow(),
            self.feed.expire_after(retention.events)
        );
    }

    /// Looks up every watched game now and then, because hints get lost.
    async fn poll_for_watchers(&self) {
        let sweep = Sweep::new("watch", POLL_INTERVAL);
        loop {
            sweep.run(self.poll_watched_games()).await;
        }
    }

    /// Returns how soon to poll again.
    async fn poll_watched_games(&self) -> Result<Duration> {
        let started = Instant::now();
        for keys in self.watchers.watched_keys().chunks(KEYS_A_POLL) {
            let latest: HashMap<_, _> = self.store.latest_numbers(keys).await?.into_iter().collect();
            keys.iter().for_each(|key| self.watchers.found(*key, latest.get(key).copied().unwrap_or(DELETED)));
        }
        let quick = (10 * started.elapsed()).clamp(QUICK_POLL_INTERVAL, POLL_INTERVAL);
        Ok(if self.store.misses_hints() { quick } else { POLL_INTERVAL })
    }

    /// Brings the metrics of the store up to date. While it cannot be read, they keep their last values.
    pub(crate) async fn measure_store(&self) {
        let measuring = async {
            let (active, bytes) = self.store.size().await?;
            METRICS.games_active.set(active);
            METRICS.store_bytes.set(bytes);
            Ok(self.feed.measure().await?)
        };
        if let Err(error) = measuring.await {
            self.measuring.report(None, &error);
        }
    }
}

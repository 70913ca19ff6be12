//! Knows when no server could store a move.
//!
//! While a clock runs, every server keeps writing the time to the store. A long gap between two such beats is an
//! outage, whatever its cause, and the beat that ends it records it. A clock is only ever judged soon after a beat of
//! this server's own, so no outage can be overlooked: at most the first second of one is charged.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::snapshot::whole_millis;
use crate::store::{Key, Result, Store, TIMEOUT};

const INTERVAL: Duration = Duration::from_millis(200);
/// In microseconds, like the two after it. A longer gap is an outage.
const LONGEST_GAP: i64 = 3_000_000;
/// How long a beat vouches for the store.
const FRESH: i64 = 1_000_000;
/// Between two beats of ours that are closer than this, no server can have recorded an outage.
const NO_OUTAGE: i64 = 2_000_000;
const MOST_OUTAGES: usize = 4096;

/// The earliest first.
pub(super) type Outages = Arc<[Range<i64>]>;

#[derive(Default)]
pub(super) struct Pulse {
    /// When the last beat that succeeded was begun, and the outages before it.
    known: Mutex<(i64, Outages)>,
    beating: tokio::sync::Mutex<()>,
}

impl Pulse {
    fn known(&self) -> MutexGuard<'_, (i64, Outages)> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn vouched_for(&self, time: i64) -> Option<Outages> {
        let (beaten, outages) = &*self.known();
        (time <= beaten + FRESH).then(|| outages.clone())
    }

    /// Every outage up to `time`. It fails while one may be going on.
    pub(super) async fn outages(&self, store: &Store, time: i64) -> Result<Outages> {
        if let Some(outages) = self.vouched_for(time) {
            return Ok(outages);
        }
        let beat = async {
            let _alone = self.beating.lock().await;
            match self.vouched_for(time) {
                Some(outages) => Ok(outages),
                None => self.beat(store).await,
            }
        };
        timeout(TIMEOUT, Box::pin(beat)).await.map_err(|_| store.why_slow())?
    }

    /// Beats whenever a clock is running, until it is dropped.
    pub(super) async fn keep(&self, store: &Store) {
        loop {
            if store.deadlines((i64::MIN, Key::MIN), 1).await.is_ok_and(|first| !first.is_empty()) {
                let _alone = self.beating.lock().await;
                // The health check reports a store that cannot be written.
                let _ = self.beat(store).await;
            }
            sleep(INTERVAL).await;
        }
    }

    async fn beat(&self, store: &Store) -> Result<Outages> {
        let begun = store.now().await?;
        let (beaten, mut outages) = self.known().clone();
        store.beat(LONGEST_GAP).await?;
        if store.now().await? - beaten > NO_OUTAGE {
            let latest = store.outages(MOST_OUTAGES).await?.into_iter().rev();
            outages = latest.map(|outage| whole_millis(outage.start)..whole_millis(outage.end)).collect();
        }
        *self.known() = (begun, outages.clone());
        Ok(outages)
    }
}

//! Knows when no server could store a move, and keeps all servers on one time.
//!
//! While a clock runs, every server keeps writing the time to the store's pulse. A long gap between two such beats is
//! an outage, whatever its cause, and the beat that ends it records it. A clock is only ever judged soon after a beat
//! that this server has read, so no outage can be overlooked: at most the first second of one is charged.
//!
//! Servers can differ on the time, if one has started since the wall clock stepped. The later time then wins. The other
//! servers follow the pulse forward, and the gap that this leaves is an outage like any other, so nobody is charged for it.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::games::model::snapshot::{moment, whole_millis};
use crate::games::sweeps::Sweep;
use crate::store::{PulseRow, Result, Store, TIMEOUT};

const INTERVAL: Duration = Duration::from_millis(200);
/// A longer gap between two beats is an outage. In microseconds.
const LONGEST_GAP: i64 = 3_000_000;
/// For how long after a beat a clock may be judged. In microseconds.
const FRESH: i64 = 1_000_000;
const MOST_OUTAGES: usize = 4096;

/// The earliest first.
type Outages = Arc<[Range<i64>]>;

/// A time of the store's, with every outage up to it.
pub(in crate::games) struct Moment {
    pub(in crate::games) time: i64,
    pub(in crate::games) outages: Outages,
}

#[derive(Default)]
pub(in crate::games) struct Pulse {
    last_beat: Mutex<LastBeat>,
    /// Held while this server beats, or sets its time.
    beating: tokio::sync::Mutex<()>,
}

/// The latest beat that this server knows of, and the outages before it.
#[derive(Default)]
struct LastBeat {
    time: i64,
    outages: Outages,
}

impl Pulse {
    /// As [`at`](Self::at), if there has been a beat so lately that the store need not be asked.
    pub(in crate::games) fn known_at(&self, store: &Store, instant: Instant) -> Option<Moment> {
        // The time is read under the lock, so that it cannot be from before a beat that has moved it.
        let last_beat = self.last_beat.lock();
        let time = store.known_time_at(instant)?;
        (time <= last_beat.time + FRESH).then(|| Moment { time, outages: last_beat.outages.clone() })
    }

    /// The moment by which to judge a clock at `instant`. It fails while an outage may be going on.
    pub(in crate::games) async fn at(&self, store: &Store, instant: Instant) -> Result<Moment> {
        if let Some(moment) = self.known_at(store, instant) {
            return Ok(moment);
        }
        let after_beat = async {
            let _beating = self.beating.lock().await;
            loop {
                match self.known_at(store, instant) {
                    Some(moment) => return Ok(moment),
                    None => self.beat(store, store.pulse().await?).await?,
                }
            }
        };
        timeout(TIMEOUT, Box::pin(after_beat)).await.map_err(|_| store.why_slow())?
    }

    /// The moment by which to show a clock now. It only reads, and counts an outage that is still going on.
    pub(in crate::games) async fn so_far(&self, store: &Store) -> Result<Moment> {
        if let Some(moment) = self.known_at(store, Instant::now()) {
            return Ok(moment);
        }
        let pulse = Box::pin(store.pulse()).await?;
        let time = store.now().await?;
        if !pulse.has_running_clocks {
            return Ok(Moment { time, outages: Outages::default() });
        }
        let mut outages = Box::pin(self.outages_before(store, pulse)).await?.to_vec();
        if time.saturating_sub(pulse.time) > LONGEST_GAP {
            outages.push(whole_millis(pulse.time)..whole_millis(time));
        }
        Ok(Moment { time, outages: outages.into() })
    }

    /// Beats whenever a clock is running, until it is dropped.
    pub(in crate::games) async fn keep(&self, store: &Store) {
        let sweep = Sweep::new("pulse", INTERVAL);
        loop {
            let round = async {
                self.beat_or_rest(store).await?;
                store.record_wall_steps().await?;
                Ok(INTERVAL)
            };
            sweep.run(round).await;
        }
    }

    async fn beat_or_rest(&self, store: &Store) -> Result<()> {
        let pulse = store.pulse().await?;
        let _beating = self.beating.lock().await;
        if pulse.has_running_clocks {
            return self.beat(store, pulse).await;
        }
        let now = store.now().await?;
        let mut last_beat = self.last_beat.lock();
        // Soon after a beat, a call may be about to start a clock by the time as it is.
        if now > last_beat.time + 2 * FRESH {
            *last_beat = LastBeat::default();
            store.rejoin_wall_clock();
        }
        Ok(())
    }

    /// `before` is the pulse as it has just been read.
    async fn beat(&self, store: &Store, before: PulseRow) -> Result<()> {
        // With no clock running, the pulse can be ahead because the time has been set back. It may be overwritten once
        // it has stood still for so long that no server still judges clocks by it.
        let abandoned = (before.time > store.now().await? + FRESH).then_some(before.time);
        if abandoned.is_some() {
            sleep(moment(FRESH) + INTERVAL).await;
        }
        let after = store.beat(LONGEST_GAP, abandoned).await?;
        let outages = self.outages_before(store, after).await?;
        if after.time <= store.now().await? {
            *self.last_beat.lock() = LastBeat { time: after.time, outages };
        }
        Ok(())
    }

    /// They are read from the store only if it has a new one.
    async fn outages_before(&self, store: &Store, pulse: PulseRow) -> Result<Outages> {
        let known = self.last_beat.lock().outages.clone();
        if known.last().map(|outage| outage.end) == pulse.last_outage.map(whole_millis) {
            return Ok(known);
        }
        let earliest_first = store.outages(MOST_OUTAGES).await?.into_iter().rev();
        Ok(earliest_first.map(|outage| whole_millis(outage.start)..whole_millis(outage.end)).collect())
    }
}

//! The feed's background tasks. Each runs until it is dropped, and an idle server's only read.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::Feed;
use crate::games::model::snapshot::moment;
use crate::games::sweeps::Sweep;
use crate::games::{Result, micros};
use crate::store::{self, Batch};
use crate::telemetry::METRICS;

/// The pause between two batches, and between two looks at the head while a reader is open. An event waits for up to
/// one of each. A shorter pause would cost more commits and reads, and slow the moves down.
const BATCH_INTERVAL: Duration = Duration::from_millis(30);
const IDLE_INTERVAL: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);
const NOTE_FLOOR_INTERVAL: Duration = Duration::from_millis(500);
/// A note that has waited this long is published by whichever server sees it. Its own may have died.
const ORPHAN_AGE: Duration = Duration::from_millis(100);
/// Few enough that moves do not wait long behind their deletion.
const BATCHES_A_SWEEP: usize = 500;

impl Feed {
    /// Publishes notes, and tells readers of new batches.
    pub(crate) async fn publish_and_follow(&self) {
        let sweep = Sweep::new("feed", PAUSE_AFTER_FAILURE);
        let publishing = async {
            loop {
                // After a failure the notes are still there, and `follow_head` asks again.
                sweep.run(self.publish_notes()).await;
            }
        };
        let following = async {
            let mut oldest_note = None;
            loop {
                sweep.run(self.follow_head(&mut oldest_note)).await;
            }
        };
        let raising_floor = async {
            loop {
                sweep.run(async { Ok(self.store.raise_note_floor().await.map(|()| NOTE_FLOOR_INTERVAL)?) }).await;
            }
        };
        // They are apart so that a write which is stuck does not keep other servers' batches from this one's readers.
        tokio::join!(publishing, following, raising_floor);
    }

    async fn publish_notes(&self) -> Result<Duration> {
        self.store.until_notes_wait().await;
        self.store.publish().await?;
        if self.open_readers() > 0 {
            self.head_is_wanted.notify_one();
        }
        Ok(BATCH_INTERVAL)
    }

    /// Reads the head, and waits until that is next needed. `oldest_note` is the id of the oldest note that is waiting,
    /// and when it was first seen.
    async fn follow_head(&self, oldest_note: &mut Option<(i64, Instant)>) -> Result<Duration> {
        let head = self.read_head().await;
        if let Ok(head) = &head {
            let first_seen = |id| oldest_note.filter(|(seen, _)| *seen == id).unwrap_or((id, head.asked));
            *oldest_note = head.waiting_notes.map(|(oldest, _)| first_seen(oldest));
        }
        let lag = oldest_note.map_or(Duration::ZERO, |(_, since)| since.elapsed());
        METRICS.feed_lag_seconds.set(lag.as_secs_f64());
        if lag > ORPHAN_AGE {
            self.store.ask_to_publish();
        }
        head?;
        let pause = if self.open_readers() > 0 || lag > ORPHAN_AGE { BATCH_INTERVAL } else { IDLE_INTERVAL };
        let _ = timeout(pause, self.head_is_wanted.notified()).await;
        Ok(Duration::ZERO)
    }

    /// Drops the events that were published more than `retain` ago.
    pub(crate) async fn expire_after(&self, retain: Duration) {
        let pause = (retain / 10).clamp(Duration::from_millis(250), Duration::from_secs(30));
        let sweep = Sweep::new("feed-expire", pause);
        loop {
            sweep
                .run(async { Ok(if self.drop_some_older_than(retain).await? { Duration::ZERO } else { pause }) })
                .await;
        }
    }

    /// Returns whether there were any.
    async fn drop_some_older_than(&self, retain: Duration) -> store::Result<bool> {
        let time = self.store.unstepped_now().await?.saturating_sub(micros(retain));
        let has_any = self.oldest_batch().await?.is_some_and(|oldest| oldest.time < time);
        if has_any {
            self.store.drop_batches(time, BATCHES_A_SWEEP).await?;
        }
        Ok(has_any)
    }

    /// Brings the metric of the oldest event up to date.
    pub(in crate::games) async fn measure(&self) -> store::Result<()> {
        let now = self.store.unstepped_now().await?;
        let age = self.oldest_batch().await?.map_or(0, |oldest| now - oldest.time);
        METRICS.feed_oldest_event_age_seconds.set(moment(age).as_secs_f64());
        Ok(())
    }

    pub(super) async fn oldest_batch(&self) -> store::Result<Option<Batch>> {
        Ok(self.store.batches(0, 1).await?.pop())
    }
}

//! The database's clock, followed from here.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;

const UNKNOWN: i64 = i64::MIN;

pub(super) struct RemoteTime {
    origin: Instant,
    /// What the database's clock showed at `origin`, in microseconds since 1970.
    at_origin: AtomicI64,
}

impl RemoteTime {
    pub(super) fn new() -> Self {
        Self { origin: Instant::now(), at_origin: AtomicI64::new(UNKNOWN) }
    }

    fn since_origin(&self, instant: Instant) -> i64 {
        instant.saturating_duration_since(self.origin).as_micros() as i64
    }

    /// The database showed `time` at some moment between `asked` and now. The estimate moves only as far as that makes
    /// it, so a slow answer does not spoil what a quick one has shown.
    pub(super) fn observe(&self, time: i64, asked: Instant) {
        let least = time - self.since_origin(Instant::now());
        let most = time - self.since_origin(asked);
        let _ = self.at_origin.fetch_update(Relaxed, Relaxed, |known| Some(known.min(most).max(least)));
    }

    pub(super) fn at(&self, instant: Instant) -> Option<i64> {
        Some(self.at_origin.load(Relaxed))
            .filter(|known| *known != UNKNOWN)
            .map(|known| known + self.since_origin(instant))
    }
}

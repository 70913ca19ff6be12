//! Where a sweep begins in an index that is ordered by time, and whose entries it removes.
//!
//! While any snapshot is held, as by `pg_dump`, PostgreSQL keeps the removed entries. A sweep that always began at the
//! index's start would walk more of them each time.

use std::time::{Duration, Instant};

use crate::store::Key;

/// An entry can be committed this long after its own time. In microseconds.
const MARGIN: i64 = 60_000_000;
/// One that is later still is found by a scan from the start. Such scans take one part in this many of the time.
const REST_FACTOR: u32 = 1000;
const LONGEST_REST: Duration = Duration::from_hours(1);

pub(in crate::games) struct LowWater {
    /// No entry is thought to be earlier.
    time: i64,
    next_whole_scan: Instant,
}

/// One pass over the index.
pub(in crate::games) struct Scan {
    from: i64,
    reading_time: Duration,
    first_found: Option<i64>,
}

impl LowWater {
    pub(in crate::games) fn new() -> Self {
        Self { time: i64::MIN, next_whole_scan: Instant::now() }
    }

    pub(in crate::games) fn begin(&self) -> Scan {
        let from = if Instant::now() < self.next_whole_scan { self.time } else { i64::MIN };
        Scan { from, reading_time: Duration::ZERO, first_found: None }
    }

    /// Takes in a scan that was for the entries up to the time `until`.
    pub(in crate::games) fn finish(&mut self, scan: Scan, until: i64) {
        self.time = scan.first_found.unwrap_or(i64::MAX).min(until.saturating_sub(MARGIN));
        if scan.from == i64::MIN {
            self.next_whole_scan = Instant::now() + (REST_FACTOR * scan.reading_time).min(LONGEST_REST);
        }
    }
}

impl Scan {
    /// The time and the key that its first page comes after.
    pub(in crate::games) const fn start(&self) -> (i64, Key) {
        (self.from, Key::MIN)
    }

    /// Reads one page, and notes how long that took.
    pub(in crate::games) async fn read<T>(&mut self, page: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let page = page.await;
        self.reading_time += started.elapsed();
        page
    }

    /// Notes the earliest entry of a page that may have to be dealt with again.
    pub(in crate::games) fn found(&mut self, time: Option<i64>) {
        self.first_found = self.first_found.or(time);
    }
}

//! The store's time, which does not jump when the wall clock does.
//!
//! It is set once from the database's wall clock, and from then on runs by this process's monotonic clock. A small
//! difference between the two is slewed away. A large one stays until [`SteadyClock::rejoin_wall_clock`].
//!
//! All times are microseconds since 1970.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const UNKNOWN: i64 = i64::MIN;
/// A sudden change of more than this is a step, and is logged.
const STEP: i64 = 500_000;
/// A larger difference is not slewed away, because a long turn would gain or lose all of it.
const MOST_SLEWED: i64 = 2_000_000;
/// Slewing takes one part in this many, which is 500 ppm and the most that NTP corrects by.
const SLEW_DIVISOR: i64 = 2000;
/// A step may be a mistake that is soon undone, so the wall clock is not trusted for this long afterwards.
const SETTLING_TIME: Duration = Duration::from_secs(10);

pub(super) struct SteadyClock {
    origin: Instant,
    /// The store's time at `origin`. It is changed only while `wall` is locked, and read without the lock.
    time_at_origin: AtomicI64,
    wall: Mutex<Option<WallClock>>,
}

/// What is known of the database's wall clock.
struct WallClock {
    /// What it would have shown at `origin`, if it had always been set as it is now.
    at_origin: i64,
    /// How far the first estimate of `at_origin` may still be too low, because the answer took time to arrive.
    uncertainty: i64,
    last_read: Instant,
    last_step: Instant,
}

/// The wall clock showed `time` at some moment between `asked` and `answered`.
pub(super) struct WallReading {
    pub(super) time: i64,
    pub(super) asked: Instant,
    pub(super) answered: Instant,
}

impl SteadyClock {
    pub(super) fn new(origin: Instant) -> Self {
        Self { origin, time_at_origin: AtomicI64::new(UNKNOWN), wall: Mutex::new(None) }
    }

    fn wall(&self) -> MutexGuard<'_, Option<WallClock>> {
        self.wall.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn since_origin(&self, instant: Instant) -> i64 {
        instant.saturating_duration_since(self.origin).as_micros() as i64
    }

    /// The store's time at `instant`, or `None` before the first reading.
    pub(super) fn at(&self, instant: Instant) -> Option<i64> {
        let at_origin = self.time_at_origin.load(SeqCst);
        (at_origin != UNKNOWN).then(|| at_origin + self.since_origin(instant))
    }

    /// How far the store's time is ahead of the wall clock.
    pub(super) fn lead(&self) -> i64 {
        self.wall().as_ref().map_or(0, |wall| self.time_at_origin.load(SeqCst) - wall.at_origin)
    }

    /// Takes in a reading of the wall clock. The store's time was at least `floor` when the reading was answered.
    pub(super) fn observe(&self, reading: &WallReading, floor: Option<i64>) {
        let least = reading.time - self.since_origin(reading.answered);
        let most = reading.time - self.since_origin(reading.asked);
        let mut guard = self.wall();
        let mut time = self.time_at_origin.load(SeqCst);
        let wall = guard.get_or_insert_with(|| {
            time = least;
            WallClock {
                at_origin: least,
                uncertainty: most - least,
                last_read: reading.asked,
                last_step: reading.asked,
            }
        });
        // Of two readings that overlap, either may be the older, and the two could look like a step and its reversal.
        if reading.asked >= wall.last_read {
            time += wall.narrow_to(least, most, reading.answered);
            let most_slew = (reading.answered - wall.last_read).as_micros() as i64 / SLEW_DIVISOR;
            let difference = wall.at_origin - time;
            if difference.abs() <= MOST_SLEWED {
                time += difference.clamp(-most_slew, most_slew);
            }
            wall.last_read = reading.answered;
        }
        let behind = floor.map_or(0, |floor| floor - self.since_origin(reading.answered) - time).max(0);
        time += behind;
        if behind > STEP {
            wall.last_step = reading.answered;
            let ahead_ms = (time - wall.at_origin) / 1000;
            tracing::warn!(step_ms = behind / 1000, ahead_ms, "going on from the later time that is in the store");
        }
        self.time_at_origin.store(time, SeqCst);
    }

    /// Steps the store's time to the wall clock's, if they differ and the wall clock has settled. No game's clock may
    /// be running.
    pub(super) fn rejoin_wall_clock(&self, now: Instant) {
        let guard = self.wall();
        let Some(wall) = guard.as_ref() else { return };
        let difference = wall.at_origin - self.time_at_origin.load(SeqCst);
        if difference.abs() > STEP && now.saturating_duration_since(wall.last_step) >= SETTLING_TIME {
            self.time_at_origin.store(wall.at_origin, SeqCst);
            tracing::info!(step_ms = difference / 1000, "the store's time is the wall clock's again");
        }
    }
}

impl WallClock {
    /// Moves the estimate only as far as a reading forces it, so that a slow answer does not spoil what a quick one has
    /// shown. Returns the part of the move that corrects the first estimate. The rest is drift or a step.
    fn narrow_to(&mut self, least: i64, most: i64, now: Instant) -> i64 {
        let moved = self.at_origin.clamp(least, most) - self.at_origin;
        self.at_origin += moved;
        let correction = moved.clamp(0, self.uncertainty);
        self.uncertainty = (self.uncertainty - correction).min(most - self.at_origin);
        let step = moved - correction;
        if step.abs() > STEP {
            self.last_step = now;
            tracing::warn!(step_ms = step / 1000, "the wall clock has stepped");
        }
        correction
    }
}

#[cfg(test)]
mod tests;

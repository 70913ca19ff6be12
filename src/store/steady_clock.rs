//! The store's time, which does not jump when the wall clock does.
//!
//! It is set once from the database's wall clock, and from then on runs by this process's monotonic clock. A small
//! difference between the two is slewed away. A large one stays until [`SteadyClock::rejoin_wall_clock`], though a lead
//! shrinks slowly meanwhile.
//!
//! Rejoining is itself a step, so ages that must hold through one are measured in the *unstepped time*. That is the wall
//! clock less the sum of its steps, which servers record in the store for those that start later.
//!
//! All times are microseconds since 1970.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const UNKNOWN: i64 = i64::MIN;
/// A sudden change of more than this is a step, and is logged.
pub(super) const STEP: i64 = 500_000;
/// A larger difference is not slewed away, because a long turn would gain or lose all of it.
const MOST_SLEWED: i64 = 2_000_000;
/// Slewing takes one part in this many, which is 500 ppm and the most that NTP corrects by.
const SLEW_DIVISOR: i64 = 2000;
/// A large lead shrinks by one part in this many, so an hour's is gone in eight days. Clocks run slow by as much, which
/// costs no player anything. A large lag cannot be closed so, since they would run fast.
const LEAD_DIVISOR: i64 = 200;
/// After a long silence of the database, the lead shrinks by no more than it would have in this time.
const LONGEST_SLEW: Duration = Duration::from_secs(1);
/// A step may be a mistake that is soon undone, so the wall clock is not trusted for this long afterwards.
const SETTLING_TIME: Duration = Duration::from_secs(10);

pub(super) struct SteadyClock {
    origin: Instant,
    /// The store's time at `origin`. It is changed only while `wall` is locked, and read without the lock.
    time_at_origin: AtomicI64,
    /// The unstepped time at `origin`, likewise.
    unstepped_at_origin: AtomicI64,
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
    /// The sum of its steps.
    steps: i64,
    /// This server has seen a step that the store's sum lacks.
    has_unrecorded_step: bool,
}

/// The wall clock showed `time` at some moment between `asked` and `answered`.
pub(super) struct WallReading {
    pub(super) time: i64,
    pub(super) asked: Instant,
    pub(super) answered: Instant,
    /// The sum of its steps, as the store has it.
    pub(super) recorded_steps: i64,
    /// An unstepped time that has passed, if the store knows one.
    pub(super) unstepped_floor: Option<i64>,
}

impl SteadyClock {
    pub(super) fn new(origin: Instant) -> Self {
        Self {
            origin,
            time_at_origin: AtomicI64::new(UNKNOWN),
            unstepped_at_origin: AtomicI64::new(UNKNOWN),
            wall: Mutex::new(None),
        }
    }

    fn since_origin(&self, instant: Instant) -> i64 {
        instant.saturating_duration_since(self.origin).as_micros() as i64
    }

    /// The store's time at `instant`, or `None` before the first reading.
    pub(super) fn at(&self, instant: Instant) -> Option<i64> {
        let at_origin = self.time_at_origin.load(SeqCst);
        (at_origin != UNKNOWN).then(|| at_origin + self.since_origin(instant))
    }

    /// How far the store's time is ahead of the unstepped time. It may be asked only after the first reading.
    pub(super) fn skew(&self) -> i64 {
        self.time_at_origin.load(SeqCst).saturating_sub(self.unstepped_at_origin.load(SeqCst))
    }

    /// The unstepped time at `instant`, or `None` before the first reading.
    pub(super) fn unstepped_at(&self, instant: Instant) -> Option<i64> {
        let at_origin = self.unstepped_at_origin.load(SeqCst);
        (at_origin != UNKNOWN).then(|| at_origin + self.since_origin(instant))
    }

    /// The sum of the wall clock's steps, if the store's is out of date.
    pub(super) fn unrecorded_steps(&self) -> Option<i64> {
        self.wall.lock().as_ref().filter(|wall| wall.has_unrecorded_step).map(|wall| wall.steps)
    }

    /// How far the store's time is ahead of the wall clock.
    pub(super) fn lead(&self) -> i64 {
        self.wall.lock().as_ref().map_or(0, |wall| self.time_at_origin.load(SeqCst) - wall.at_origin)
    }

    /// Takes in a reading of the wall clock. The store's time was at least `floor` when the reading was answered.
    pub(super) fn observe(&self, reading: &WallReading, floor: Option<i64>) {
        let least = reading.time - self.since_origin(reading.answered);
        let most = reading.time - self.since_origin(reading.asked);
        let mut guard = self.wall.lock();
        let mut time = self.time_at_origin.load(SeqCst);
        let wall = guard.get_or_insert_with(|| {
            time = least;
            // A step back while no server was running shows in what was stored before it.
            let unstepped = reading.time - reading.recorded_steps;
            let step = reading.unstepped_floor.map(|floor| unstepped - floor).filter(|step| *step < -STEP);
            WallClock {
                at_origin: least,
                uncertainty: most - least,
                last_read: reading.asked,
                last_step: reading.asked,
                steps: reading.recorded_steps + step.unwrap_or(0),
                has_unrecorded_step: step.is_some(),
            }
        });
        // Of two readings that overlap, either may be the older, and the two could look like a step and its reversal.
        if reading.asked >= wall.last_read {
            time += wall.narrow_to(least, most, reading.answered);
            time += slew(wall.at_origin - time, reading.answered - wall.last_read);
            wall.compare_steps(reading.recorded_steps);
            wall.last_read = reading.answered;
        }
        let behind = floor.map_or(0, |floor| floor - self.since_origin(reading.answered) - time).max(0);
        time += behind;
        if behind > STEP {
            wall.last_step = reading.answered;
            let ahead_ms = (time - wall.at_origin) / 1000;
            tracing::warn!(step_ms = behind / 1000, ahead_ms, "going on from the later time that is in the store");
        }
        self.unstepped_at_origin.store(wall.at_origin - wall.steps, SeqCst);
        self.time_at_origin.store(time, SeqCst);
    }

    /// Steps the store's time to the wall clock's, if they differ and the wall clock has settled. No game's clock may
    /// be running.
    pub(super) fn rejoin_wall_clock(&self, now: Instant) {
        let guard = self.wall.lock();
        let Some(wall) = guard.as_ref() else { return };
        let difference = wall.at_origin - self.time_at_origin.load(SeqCst);
        if difference.abs() > STEP && now.saturating_duration_since(wall.last_step) >= SETTLING_TIME {
            self.time_at_origin.store(wall.at_origin, SeqCst);
            tracing::info!(step_ms = difference / 1000, "the store's time is the wall clock's again");
        }
    }
}

/// How far to move the store's time towards a wall clock that is `difference` ahead of it, now that `passed` has passed.
fn slew(difference: i64, passed: Duration) -> i64 {
    if difference < -MOST_SLEWED {
        -(passed.min(LONGEST_SLEW).as_micros() as i64 / LEAD_DIVISOR)
    } else if difference <= MOST_SLEWED {
        let most = passed.as_micros() as i64 / SLEW_DIVISOR;
        difference.clamp(-most, most)
    } else {
        0
    }
}

impl WallClock {
    /// The store's sum counts, unless it lacks a step that this server has seen.
    fn compare_steps(&mut self, recorded: i64) {
        self.has_unrecorded_step &= (recorded - self.steps).abs() > STEP;
        if !self.has_unrecorded_step {
            self.steps = recorded;
        }
    }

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
            self.steps += step;
            self.has_unrecorded_step = true;
            tracing::warn!(step_ms = step / 1000, "the wall clock has stepped");
        }
        correction
    }
}

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use super::TimeControl;
use crate::engine::Color;

const FULL_MILLIS: i64 = Clock::MOST_TIME.as_millis() as i64;
/// The plies that `first_move_time` is for.
const FIRST_PLIES: u32 = 2;

/// Saturates far beyond any date, and low enough that no sum here overflows.
fn millis(time: Duration) -> i64 {
    time.as_millis().min(1 << 60) as i64
}

fn duration(millis: i64) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
}

/// Why a clock cannot do what was asked. It is left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClockError {
    /// The move came too late.
    #[error("the time has run out")]
    OutOfTime,
    /// No move is made while the clock is paused.
    #[error("the clock is paused")]
    Paused,
    /// The game is over.
    #[error("the clock is stopped")]
    Stopped,
    /// Taking that much away would end the game.
    #[error("it would leave no time")]
    WouldLeaveNothing,
    /// A side can go berserk only before its first move.
    #[error("that side has moved")]
    HasMoved,
    /// A side can go berserk only if it plays by one stage.
    #[error("the time control is not of one stage")]
    NotOneStage,
}

/// What a move cost its side.
#[cfg(feature = "server")]
#[derive(Clone, Copy)]
pub(crate) struct Charge {
    /// What came off the main time, before the increment.
    pub(crate) time: Duration,
    /// The move's lag, cut to the control's `max_lag`.
    pub(crate) lag: Duration,
}

/// Both players' clocks, as they stood at one moment.
///
/// Each method that is handed the time first brings the clock up to it. A time in its past counts as its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clock {
    control: Arc<TimeControl>,
    readings: Readings,
    turn: Color,
    updated: i64,
    is_stopped: bool,
}

/// What a clock knows beyond its control, the side to move and the time. Times are milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Readings {
    /// Each side's main time, before the turn under way is charged.
    pub(crate) banked: [i64; 2],
    /// The moves that each side has made on this clock.
    pub(crate) moves: [u32; 2],
    /// The plies still to come for which no clock runs.
    pub(crate) free_plies: u32,
    /// How long the turn has lasted, pauses aside.
    pub(crate) spent: i64,
    pub(crate) is_paused: bool,
    pub(crate) is_berserk: [bool; 2],
}

impl Clock {
    /// The most that a side's clock holds: 3,650 days.
    pub(crate) const MOST_TIME: Duration = Duration::from_hours(3650 * 24);

    /// A clock that starts at `now`, in a game that has had `ply` moves and in which `turn` is to move.
    pub fn start(control: impl Into<Arc<TimeControl>>, turn: Color, ply: u32, now: Duration) -> Self {
        let control = control.into();
        let readings = Readings {
            banked: [Color::White, Color::Black].map(|side| millis(control.starting_time(side))),
            moves: [0; 2],
            free_plies: control.first_move_time().map_or(0, |_| FIRST_PLIES.saturating_sub(ply)),
            spent: 0,
            is_paused: false,
            is_berserk: [false; 2],
        };
        Self::of(control, readings, turn, now)
    }

    pub(crate) fn of(control: Arc<TimeControl>, readings: Readings, turn: Color, updated: Duration) -> Self {
        Self { control, readings, turn, updated: millis(updated), is_stopped: false }
    }

    #[cfg(feature = "server")]
    pub(crate) const fn readings(&self) -> Readings {
        self.readings
    }

    /// Becomes a clock that showed the same at `moment`, which may be earlier. Its deadline moves by as much.
    #[cfg(feature = "server")]
    pub(crate) fn move_to(&mut self, moment: Duration) {
        self.updated = millis(moment);
    }

    /// What a move with this `lag` costs, if it is made at the clock's own time.
    #[cfg(feature = "server")]
    pub(crate) fn charge_for(&self, lag: Duration) -> Charge {
        let lag = self.allowed_lag(lag);
        Charge { time: duration(self.charge(lag)), lag: duration(lag) }
    }

    /// By how much a move that arrived at `arrival`, after `lag` in transit, missed the turn's deadline. `None` if it
    /// did not. It can be asked after the clock has been stopped.
    #[cfg(feature = "server")]
    pub(crate) fn lateness(&self, arrival: Duration, lag: Duration) -> Option<Duration> {
        let late = millis(arrival) - self.allowed_lag(lag) - self.end_of_turn();
        (late >= 0).then(|| duration(late))
    }

    /// Its time control.
    pub fn control(&self) -> &TimeControl {
        &self.control
    }

    /// The moment that it has been brought up to.
    pub fn time(&self) -> Duration {
        duration(self.updated)
    }

    /// The main time that `side` has at that moment.
    pub fn left(&self, side: Color) -> Duration {
        let charge = if side == self.turn { self.charge(0) } else { 0 };
        duration(self.readings.banked[side as usize] - charge)
    }

    /// The side whose time is passing. There is none while `first_move_time` applies.
    pub fn running(&self) -> Option<Color> {
        (self.is_ticking() && !self.awaits_first_move()).then_some(self.turn)
    }

    /// Whether the turn is one of those that have `first_move_time`.
    pub const fn awaits_first_move(&self) -> bool {
        self.readings.free_plies > 0
    }

    /// Whether it is paused.
    pub const fn is_paused(&self) -> bool {
        self.readings.is_paused && !self.is_stopped
    }

    /// Whether `side` has gone [berserk](Self::berserk).
    pub const fn is_berserk(&self, side: Color) -> bool {
        self.readings.is_berserk[side as usize]
    }

    /// The moves that have been made on it, and not taken back.
    pub const fn plies(&self) -> u32 {
        self.readings.moves[0].saturating_add(self.readings.moves[1])
    }

    /// When the side to move runs out, unused delay included. There is none while it is paused or stopped.
    pub fn deadline(&self) -> Option<Duration> {
        self.is_ticking().then(|| duration(self.end_of_turn()))
    }

    /// Whether a move that arrives at `now`, after `lag` in transit, is too late.
    pub fn is_late(&self, now: Duration, lag: Duration) -> bool {
        self.deadline()
            .is_some_and(|deadline| millis(now).max(self.updated) - self.allowed_lag(lag) >= millis(deadline))
    }

    /// Lets time pass until `now`.
    pub fn advance(&mut self, now: Duration) {
        let passed = (millis(now) - self.updated).max(0);
        self.updated += passed;
        if self.is_ticking() {
            self.readings.spent += passed;
        }
    }

    /// The side to move has moved. `lag` is its move's transit time, and counts up to the control's `max_lag`.
    pub fn press(&mut self, now: Duration, lag: Duration) -> Result<(), ClockError> {
        if !self.is_ticking() {
            return Err(if self.is_stopped { ClockError::Stopped } else { ClockError::Paused });
        } else if self.is_late(now, lag) {
            return Err(ClockError::OutOfTime);
        }
        self.advance(now);
        let mover = self.turn;
        let made = self.readings.moves[self.turn as usize];
        let (stage, _) = self.control.stage_after(mover, made);
        let (next, begins) = self.control.stage_after(mover, made.saturating_add(1));
        let increment =
            stage.increment.filter(|_| !self.awaits_first_move() && !self.is_berserk(mover)).map_or(0, millis);
        self.change(mover, increment + if begins { millis(next.time) } else { 0 } - self.charge(self.allowed_lag(lag)));
        if let Some(time) = self.control.time_per_move() {
            self.readings.banked[mover as usize] = millis(time);
        }
        self.readings.moves[mover as usize] = made.saturating_add(1);
        self.readings.free_plies = self.readings.free_plies.saturating_sub(1);
        self.turn = !mover;
        self.readings.spent = 0;
        Ok(())
    }

    /// Stops time from passing, until [`resume`](Self::resume).
    pub fn pause(&mut self, now: Duration) {
        self.advance(now);
        self.readings.is_paused = true;
    }

    /// Goes on with the turn where it was paused.
    pub fn resume(&mut self, now: Duration) {
        self.advance(now);
        self.readings.is_paused = false;
    }

    /// Gives `side` more main time.
    pub fn add(&mut self, side: Color, time: Duration, now: Duration) {
        self.advance(now);
        self.change(side, millis(time));
    }

    /// Takes main time from `side`, if that leaves it some.
    pub fn deduct(&mut self, side: Color, time: Duration, now: Duration) -> Result<(), ClockError> {
        let mut later = self.clone();
        later.advance(now);
        if millis(later.left(side)) <= millis(time) {
            return Err(ClockError::WouldLeaveNothing);
        }
        later.change(side, -millis(time));
        *self = later;
        Ok(())
    }

    /// Before its first move, `side` gives up its increment and half its stage's time. It keeps the time if that is less
    /// than 40 increments, and it always keeps its delay. Going berserk again changes nothing.
    pub fn berserk(&mut self, side: Color, now: Duration) -> Result<(), ClockError> {
        let penalty = self.control.berserk_penalty(side).ok_or(ClockError::NotOneStage)?;
        if self.is_berserk(side) {
            return Ok(());
        } else if self.readings.moves[side as usize] > 0 {
            return Err(ClockError::HasMoved);
        }
        self.deduct(side, penalty, now)?;
        self.readings.is_berserk[side as usize] = true;
        Ok(())
    }

    /// Treats `time` of the turn under way as if it had not passed, and so gives back delay too.
    pub fn credit(&mut self, time: Duration, now: Duration) {
        self.advance(now);
        self.readings.spent = (self.readings.spent - millis(time)).max(0);
    }

    /// Takes moves back: becomes `earlier`, as it stood when its turn began, and begins that turn again at `now`. A
    /// paused clock stays paused, and a side that has gone berserk gets nothing of that back.
    pub fn take_back(&mut self, earlier: &Self, now: Duration) {
        self.advance(now);
        let Readings { is_paused, is_berserk, .. } = self.readings;
        self.readings = Readings { spent: 0, is_paused, is_berserk, ..earlier.readings };
        self.turn = earlier.turn;
        for side in Color::BOTH {
            if self.is_berserk(side) && !earlier.is_berserk(side) {
                let penalty = self.control.berserk_penalty(side).map_or(0, millis);
                self.change(side, -penalty.min(self.readings.banked[side as usize]));
            }
        }
    }

    /// The game is over, and the times stay as they are at `now`.
    pub fn stop(&mut self, now: Duration) {
        self.advance(now);
        self.is_stopped = true;
    }

    const fn is_ticking(&self) -> bool {
        !self.is_stopped && !self.readings.is_paused
    }

    /// The moment at which the side to move runs out, if the clock ticks on.
    fn end_of_turn(&self) -> i64 {
        let allowed = match self.control.first_move_time() {
            Some(time) if self.awaits_first_move() => millis(time),
            _ => self.readings.banked[self.turn as usize] + self.delay(),
        };
        self.updated + allowed - self.readings.spent
    }

    fn delay(&self) -> i64 {
        self.control.stage_after(self.turn, self.readings.moves[self.turn as usize]).0.delay.map_or(0, millis)
    }

    fn allowed_lag(&self, lag: Duration) -> i64 {
        millis(lag.min(self.control.max_lag().unwrap_or_default()))
    }

    fn charge(&self, lag: i64) -> i64 {
        if self.awaits_first_move() { 0 } else { (self.readings.spent - self.delay() - lag).max(0) }
    }

    fn change(&mut self, side: Color, by: i64) {
        let banked = &mut self.readings.banked[side as usize];
        *banked = (*banked + by).min(FULL_MILLIS);
    }
}

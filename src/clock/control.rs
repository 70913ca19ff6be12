use std::ops::RangeInclusive;
use std::time::Duration;

use crate::engine::Color;

const MAX_STAGES: usize = 8;
const MAX_LAG: Duration = Duration::from_secs(2);
const LEAVE_TIMES: RangeInclusive<Duration> = Duration::from_secs(3)..=Duration::from_hours(24);
/// The least that a side starts with if its first stage has only an increment.
const LEAST_START: Duration = Duration::from_secs(3);
/// Going berserk costs no time in a stage whose time is less than so many increments.
const BERSERK_INCREMENTS: u32 = 40;

/// One period of a time control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Stage {
    /// The moves that a side has this time for; 0 for the rest of the game.
    pub moves: u32,
    /// Added to what the side has left when the stage begins. A first stage with only an increment starts with that
    /// increment or 3 s, whichever is more.
    pub time: Duration,
    /// Added after each move.
    pub increment: Option<Duration>,
    /// The start of each turn that is not charged. What is unused is lost.
    pub delay: Option<Duration>,
}

impl Stage {
    /// This much time for the rest of the game.
    pub const fn new(time: Duration) -> Self {
        Self { moves: 0, time, increment: None, delay: None }
    }

    /// The same, for only so many moves.
    pub const fn for_moves(self, moves: u32) -> Self {
        Self { moves, ..self }
    }

    /// The same, with an increment.
    pub const fn with_increment(self, increment: Duration) -> Self {
        Self { increment: Some(increment), ..self }
    }

    /// The same, with a delay.
    pub const fn with_delay(self, delay: Duration) -> Self {
        Self { delay: Some(delay), ..self }
    }
}

/// Why there can be no such time control.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
#[non_exhaustive]
pub struct ControlError {
    /// The part at fault, such as `stages[1].time`.
    pub field: String,
    /// What is wrong with it.
    pub cause: &'static str,
}

fn wrong<T>(field: impl ToString, cause: &'static str) -> Result<T, ControlError> {
    Err(ControlError { field: field.to_string(), cause })
}

/// How much time the players have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TimeControl {
    stages: Vec<Stage>,
    black_stages: Vec<Stage>,
    per_move: Option<Duration>,
    first_move_time: Option<Duration>,
    max_lag: Option<Duration>,
    leave_time: Option<Duration>,
}

impl TimeControl {
    /// The most that any one time of a control may be: 365 days.
    pub const LONGEST_TIME: Duration = Duration::from_hours(365 * 24);
    const EMPTY: Self = Self {
        stages: Vec::new(),
        black_stages: Vec::new(),
        per_move: None,
        first_move_time: None,
        max_lag: None,
        leave_time: None,
    };

    /// Up to eight stages a side. With no `black_stages`, Black has White's. A last stage that has `moves` repeats.
    pub fn staged(
        stages: impl IntoIterator<Item = Stage>,
        black_stages: impl IntoIterator<Item = Stage>,
    ) -> Result<Self, ControlError> {
        let stages = checked_stages("stages", stages)?;
        if stages.is_empty() {
            return wrong("stages", "give at least one, or per_move");
        }
        Ok(Self { stages, black_stages: checked_stages("black_stages", black_stages)?, ..Self::EMPTY })
    }

    /// Correspondence: the mover's clock goes back to `time` at each move.
    pub fn per_move(time: Duration) -> Result<Self, ControlError> {
        Ok(Self { per_move: Some(checked_positive("per_move", time)?), ..Self::EMPTY })
    }

    /// No clock runs for the game's first two plies, and each of them must come within `time`.
    pub fn with_first_move_time(self, time: Duration) -> Result<Self, ControlError> {
        Ok(Self { first_move_time: Some(checked_positive("first_move_time", time)?), ..self })
    }

    /// Up to `lag` of a move's transit time is not charged. It is at most 2 s.
    pub fn with_max_lag(self, lag: Duration) -> Result<Self, ControlError> {
        if lag > MAX_LAG {
            return wrong("max_lag", "it is at most 2 s");
        }
        Ok(Self { max_lag: Some(checked("max_lag", lag)?), ..self })
    }

    /// A player who is to move, and has not been heard from for `time`, may be taken to have left. It is from 3 s to a day.
    /// The clock itself takes no notice of it.
    pub fn with_leave_time(self, time: Duration) -> Result<Self, ControlError> {
        if !LEAVE_TIMES.contains(&time) {
            return wrong("leave_time", "it is from 3 s to a day");
        }
        Ok(Self { leave_time: Some(checked("leave_time", time)?), ..self })
    }

    #[cfg(feature = "server")]
    pub(crate) fn with_options(
        self,
        first_move_time: Option<Duration>,
        max_lag: Option<Duration>,
        leave_time: Option<Duration>,
    ) -> Result<Self, ControlError> {
        let control = first_move_time.into_iter().try_fold(self, Self::with_first_move_time)?;
        let control = max_lag.into_iter().try_fold(control, Self::with_max_lag)?;
        leave_time.into_iter().try_fold(control, Self::with_leave_time)
    }

    /// The stages that `side` plays by. There are none in correspondence.
    pub fn stages(&self, side: Color) -> &[Stage] {
        if side == Color::Black && self.has_odds() { &self.black_stages } else { &self.stages }
    }

    /// Whether Black was given stages of its own.
    pub fn has_odds(&self) -> bool {
        !self.black_stages.is_empty()
    }

    /// The time for each move, in correspondence.
    pub const fn time_per_move(&self) -> Option<Duration> {
        self.per_move
    }

    /// See [`with_first_move_time`](Self::with_first_move_time).
    pub const fn first_move_time(&self) -> Option<Duration> {
        self.first_move_time
    }

    /// See [`with_max_lag`](Self::with_max_lag).
    pub const fn max_lag(&self) -> Option<Duration> {
        self.max_lag
    }

    /// See [`with_leave_time`](Self::with_leave_time).
    pub const fn leave_time(&self) -> Option<Duration> {
        self.leave_time
    }

    /// Whether the two time a game alike: a time that is left out counts as zero.
    pub fn plays_like(&self, other: &Self) -> bool {
        let plain = |stage: &Stage| {
            (stage.moves, stage.time, stage.increment.unwrap_or_default(), stage.delay.unwrap_or_default())
        };
        let rest = |control: &Self| {
            (control.per_move, control.first_move_time, control.max_lag.unwrap_or_default(), control.leave_time)
        };
        let same_stages = |side| self.stages(side).iter().map(plain).eq(other.stages(side).iter().map(plain));
        same_stages(Color::White) && same_stages(Color::Black) && rest(self) == rest(other)
    }

    /// The main time that `side` starts with.
    pub(super) fn starting_time(&self, side: Color) -> Duration {
        let (first, _) = self.stage_after(side, 0);
        let has_only_increment = (first.time + first.delay.unwrap_or_default()).is_zero();
        if has_only_increment { first.increment.unwrap_or_default().max(LEAST_START) } else { first.time }
    }

    /// The main time that `side` gives up by going berserk. `None` unless it plays by one stage.
    pub(super) fn berserk_penalty(&self, side: Color) -> Option<Duration> {
        let [stage] = self.stages(side) else { return None };
        let lives_on_increment = stage.time < stage.increment.unwrap_or_default() * BERSERK_INCREMENTS;
        Some(if lives_on_increment { Duration::ZERO } else { stage.time / 2 })
    }

    /// The stage that `side` is in after `made` moves, and whether it begins there.
    pub(super) fn stage_after(&self, side: Color, mut made: u32) -> (Stage, bool) {
        let stages = self.stages(side);
        let Some((last, earlier)) = stages.split_last() else {
            return (Stage::new(self.per_move.unwrap_or_default()), false);
        };
        for stage in earlier {
            if made < stage.moves {
                return (*stage, made == 0);
            }
            made -= stage.moves;
        }
        (*last, made.is_multiple_of(last.moves))
    }
}

fn checked(field: impl ToString, time: Duration) -> Result<Duration, ControlError> {
    if time > TimeControl::LONGEST_TIME {
        return wrong(field, "it is at most 365 days");
    }
    Ok(Duration::from_millis(time.as_millis() as u64))
}

fn checked_positive(field: &str, time: Duration) -> Result<Duration, ControlError> {
    match checked(field, time)? {
        Duration::ZERO => wrong(field, "it must be at least a millisecond"),
        time => Ok(time),
    }
}

fn checked_stages(list: &str, stages: impl IntoIterator<Item = Stage>) -> Result<Vec<Stage>, ControlError> {
    let mut stages: Vec<Stage> = stages.into_iter().take(MAX_STAGES + 1).collect();
    let count = stages.len();
    if count > MAX_STAGES {
        return wrong(list, "there are at most 8");
    }
    for (place, stage) in stages.iter_mut().enumerate() {
        let time = |name, time| checked(format_args!("{list}[{place}].{name}"), time);
        stage.time = time("time", stage.time)?;
        stage.increment = stage.increment.map(|increment| time("increment", increment)).transpose()?;
        stage.delay = stage.delay.map(|delay| time("delay", delay)).transpose()?;
        let extras = stage.increment.unwrap_or_default() + stage.delay.unwrap_or_default();
        if place == 0 && (stage.time + extras).is_zero() {
            return wrong(format_args!("{list}[0].time"), "the first stage needs some time, an increment or a delay");
        } else if stage.moves == 0 && place + 1 < count {
            return wrong(format_args!("{list}[{place}].moves"), "only the last stage may be for the rest of the game");
        }
    }
    Ok(stages)
}

//! Durations, timestamps, time controls and clocks, to and from the wire.

use std::fmt::Display;
use std::time::Duration;

use prost_types::Timestamp;

use crate::clock::{Clock, ControlError, Stage, TimeControl};
use crate::engine::Color;
use crate::games::micros;
use crate::proto;
use crate::rpc::output::number;
use crate::rpc::{CallError, Result, input};

type WireDuration = prost_types::Duration;

const MICROS_A_SECOND: i64 = 1_000_000;
const NANOS: std::ops::Range<i32> = 0..1_000_000_000;

pub(super) fn timestamp(micros: i64) -> Timestamp {
    Timestamp { seconds: micros.div_euclid(MICROS_A_SECOND), nanos: micros.rem_euclid(MICROS_A_SECOND) as i32 * 1000 }
}

/// In microseconds, rounded up.
pub(super) fn read_timestamp(field: &str, time: Option<Timestamp>) -> Result<Option<i64>> {
    let Some(Timestamp { seconds, nanos }) = time else { return Ok(None) };
    if !NANOS.contains(&nanos) {
        return Err(CallError::invalid(field, "its nanos are not from 0 to 999,999,999"));
    }
    Ok(Some(seconds.saturating_mul(MICROS_A_SECOND).saturating_add((i64::from(nanos) + 999) / 1000)))
}

pub(super) fn duration(time: Duration) -> WireDuration {
    WireDuration { seconds: time.as_secs() as i64, nanos: time.subsec_nanos() as i32 }
}

pub(super) const fn signed_duration(millis: i64) -> WireDuration {
    WireDuration { seconds: millis / 1000, nanos: (millis % 1000) as i32 * 1_000_000 }
}

pub(super) fn read_duration(field: impl Display, time: Option<WireDuration>) -> Result<Option<Duration>> {
    match time {
        None => Ok(None),
        Some(WireDuration { seconds: seconds @ 0.., nanos }) if NANOS.contains(&nanos) => {
            Ok(Some(Duration::new(seconds as u64, nanos as u32)))
        }
        Some(_) => Err(CallError::invalid(field, "it is negative, or its nanos are out of range")),
    }
}

/// In milliseconds, to add to a clock or take from it.
pub(super) fn read_amount(field: &str, time: Option<WireDuration>) -> Result<i64> {
    let WireDuration { seconds, nanos } = time.unwrap_or_default();
    let millis = i128::from(seconds) * 1000 + i128::from(nanos / 1_000_000);
    if millis == 0 || millis.unsigned_abs() > TimeControl::LONGEST_TIME.as_millis() {
        return Err(CallError::invalid(field, "give from a millisecond to 365 days, or as much below zero"));
    }
    Ok(millis as i64)
}

pub(super) fn read_control(wire: &proto::TimeControl) -> Result<TimeControl> {
    let time = |name, time| read_duration(format_args!("time_control.{name}"), time);
    let stages = read_stages("stages", &wire.stages)?;
    let black_stages = read_stages("black_stages", &wire.black_stages)?;
    let control = match time("per_move", wire.per_move)? {
        None => TimeControl::staged(stages, black_stages),
        Some(time) if stages.is_empty() && black_stages.is_empty() => TimeControl::per_move(time),
        Some(_) => return Err(CallError::invalid("time_control", "give stages or per_move, not both")),
    };
    let first_move_time = time("first_move_time", wire.first_move_time)?;
    let max_lag = time("max_lag", wire.max_lag)?;
    let leave_time = time("leave_time", wire.leave_time)?;
    let wrong = |error: ControlError| CallError::invalid(format_args!("time_control.{}", error.field), error.cause);
    control.and_then(|control| control.with_options(first_move_time, max_lag, leave_time)).map_err(wrong)
}

fn read_stages(list: &str, stages: &[proto::TimeStage]) -> Result<Vec<Stage>> {
    let read = |(place, stage): (usize, &proto::TimeStage)| {
        let field = |name: &str| format!("time_control.{list}[{place}].{name}");
        Ok(Stage {
            moves: input::not_negative(&field("moves"), stage.moves)? as u32,
            time: read_duration(field("time"), stage.time)?.unwrap_or_default(),
            increment: read_duration(field("increment"), stage.increment)?,
            delay: read_duration(field("delay"), stage.delay)?,
        })
    };
    stages.iter().enumerate().map(read).collect()
}

pub(super) fn control(control: &TimeControl) -> proto::TimeControl {
    let stage = |stage: &Stage| proto::TimeStage {
        moves: stage.moves as i32,
        time: Some(duration(stage.time)),
        increment: stage.increment.map(duration),
        delay: stage.delay.map(duration),
    };
    proto::TimeControl {
        stages: control.stages(Color::White).iter().map(stage).collect(),
        black_stages: control.stages(Color::Black).iter().filter(|_| control.has_odds()).map(stage).collect(),
        per_move: control.time_per_move().map(duration),
        first_move_time: control.first_move_time().map(duration),
        max_lag: control.max_lag().map(duration),
        leave_time: control.leave_time().map(duration),
    }
}

pub(super) fn clock(clock: &Clock) -> proto::Clock {
    proto::Clock {
        white: Some(duration(clock.left(Color::White))),
        black: Some(duration(clock.left(Color::Black))),
        running: number(clock.running()),
        deadline: clock.deadline().map(|deadline| timestamp(micros(deadline))),
        paused: clock.is_paused(),
        white_berserk: clock.is_berserk(Color::White),
        black_berserk: clock.is_berserk(Color::Black),
    }
}

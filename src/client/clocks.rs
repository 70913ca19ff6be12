//! Time controls as players say them, and clocks as they read them.

use std::time::Duration;

use crate::proto::{Clock, Color, TimeControl, TimeStage};

const FORMS: &str =
    "write minutes and seconds as in 5+3, 15d5 or 40/90+30:30+30, or the time for each move as in 3days";

/// Stages such as `40/90+30`, separated by colons; or one time with a unit.
pub(super) fn read_control(text: &str) -> Result<TimeControl, String> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(stages) = text.split([':', ',']).map(read_stage).collect() {
        return Ok(TimeControl { stages, ..Default::default() });
    }
    // `5m` and `15d` are more likely a whole game's minutes or a slip than a time for each move.
    let is_long_unit = ["day", "days", "h", "hour", "hours", "week", "weeks"].iter().any(|unit| text.ends_with(unit));
    let per_move = read_time(&text).ok().filter(|_| is_long_unit).ok_or(FORMS)?;
    Ok(TimeControl { per_move: Some(per_move), ..Default::default() })
}

fn read_stage(text: &str) -> Option<TimeStage> {
    let (moves, text) = text.split_once('/').unwrap_or(("0", text));
    let (text, delay) = split(text, &['d']);
    let optional = |seconds: Option<&str>| seconds.map_or(Some(None), |text| amount(text, 1.0).map(Some));
    let (time, increment) = split(text, &['+', '|']);
    Some(TimeStage {
        moves: moves.trim().parse().ok()?,
        time: Some(amount(time, 60.0)?),
        increment: optional(increment)?,
        delay: optional(delay)?,
    })
}

fn split<'a>(text: &'a str, marks: &[char]) -> (&'a str, Option<&'a str>) {
    text.split_once(marks).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Reads `text` as a number of units, each of the given number of seconds.
fn amount(text: &str, unit: f64) -> Option<prost_types::Duration> {
    let count: f64 = match text.trim() {
        "½" => 0.5,
        "¼" => 0.25,
        digits => digits.parse().ok()?,
    };
    let millis = Duration::try_from_secs_f64((count * unit * 1e3).round()).ok()?.as_secs();
    Duration::from_millis(millis).try_into().ok()
}

/// Such as `15s`, `2m`, `-30s`, or a bare number of seconds.
pub(super) fn read_time(text: &str) -> Result<prost_types::Duration, String> {
    let (sign, size) =
        text.trim().strip_prefix('-').map_or((1, text.trim().trim_start_matches('+')), |size| (-1, size));
    let time = amount(size, 1.0).or_else(|| humantime::parse_duration(size).ok()?.try_into().ok());
    let time = time.ok_or("write a time as in 15s, 2m or 500ms")?;
    Ok(prost_types::Duration { seconds: time.seconds * i64::from(sign), nanos: time.nanos * sign })
}

/// As [`read_time`], but more than nothing.
pub(super) fn read_interval(text: &str) -> Result<Duration, String> {
    let interval = Duration::try_from(read_time(text)?).ok().filter(|interval| !interval.is_zero());
    Ok(interval.ok_or("it must be more than zero")?)
}

/// A day, or a day and a time, in UTC unless it says otherwise.
pub(super) fn read_moment(text: &str) -> Result<prost_types::Timestamp, &'static str> {
    text.trim().parse().map_err(|_| "write a time as in 2026-12-25 or 2026-12-25T18:30:00Z")
}

/// Writes a time as `4:58.2`, `1:29:03` or `2d 23:59:10`.
pub(super) fn time(time: Option<prost_types::Duration>) -> String {
    let mut text = exact_time(time);
    // Tenths of a second are shown below an hour, and nothing less than a second above.
    let is_short = time.unwrap_or_default().seconds.unsigned_abs() < 3600;
    text.truncate(text.len() - if is_short { "00".len() } else { ".000".len() });
    text
}

/// Writes a time as `4:58.250`, `1:29:03.000` or `2d 23:59:10.125`.
pub(super) fn exact_time(time: Option<prost_types::Duration>) -> String {
    let whole = time.unwrap_or_default();
    let sign = if whole.seconds < 0 || whole.nanos < 0 { "-" } else { "" };
    let seconds = whole.seconds.unsigned_abs();
    let days = seconds / 86_400;
    let hours = seconds / 3600 % 24;
    let minutes = seconds / 60 % 60;
    let seconds = seconds % 60;
    let millis = whole.nanos.unsigned_abs() / 1_000_000;
    match (days, hours) {
        (0, 0) => format!("{sign}{minutes}:{seconds:02}.{millis:03}"),
        (0, _) => format!("{sign}{hours}:{minutes:02}:{seconds:02}.{millis:03}"),
        _ => format!("{sign}{days}d {hours}:{minutes:02}:{seconds:02}.{millis:03}"),
    }
}

/// Writes a span that is not negative as `12.345 s`.
pub(super) fn seconds(span: prost_types::Duration) -> String {
    format!("{}.{:03} s", span.seconds, span.nanos / 1_000_000)
}

pub(super) fn both(clock: &Clock) -> String {
    both_as(clock, time)
}

pub(super) fn both_as(clock: &Clock, write: fn(Option<prost_types::Duration>) -> String) -> String {
    let side = |left, is_berserk| write(left) + if is_berserk { " (berserk)" } else { "" };
    let white = side(clock.white, clock.white_berserk);
    let black = side(clock.black, clock.black_berserk);
    format!("White {white}, Black {black}{}", if clock.paused { ", paused" } else { "" })
}

/// `clock` as it stands at `now`, which is later than the revision that it came with.
pub(super) fn ticked(mut clock: Clock, now: Option<prost_types::Timestamp>) -> Clock {
    let moment = |time: Option<prost_types::Timestamp>| std::time::SystemTime::try_from(time?).ok();
    let to_deadline =
        moment(clock.deadline).zip(moment(now)).map(|(deadline, now)| deadline.duration_since(now).unwrap_or_default());
    let left = match clock.running() {
        Color::White => &mut clock.white,
        Color::Black => &mut clock.black,
        Color::Unspecified => return clock,
    };
    // While a delay lasts, the deadline is further off than the main time.
    let main = left.and_then(|left| Duration::try_from(left).ok());
    *left = main.zip(to_deadline).and_then(|(main, to_deadline)| main.min(to_deadline).try_into().ok()).or(*left);
    clock
}

//! The `[%clk h:mm:ss]` command in a comment.

use std::time::Duration;

/// A usual game's length in moves, to estimate how much time its increments add.
const USUAL_MOVES: f64 = 40.0;
const OPENING: &str = "[%clk";

/// What the first part of a time such as `1:29` counts. Writers disagree, but each keeps to one way within a game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ShortUnit {
    #[default]
    Minutes,
    Hours,
}

/// A time as a `[%clk]` has it.
#[derive(Clone, Copy)]
pub(super) struct WrittenClock {
    /// The time, if its last part counts seconds.
    time: Duration,
    /// The time, if it has two parts and they are hours and minutes. DGT's boards then write the seconds after a point,
    /// as in `0:15.08`.
    in_hours: Option<Duration>,
}

impl WrittenClock {
    /// Reads a command's value. A comma may stand for the decimal point, and a clock that has run below zero shows zero.
    pub(super) fn read(value: &str) -> Option<Self> {
        if let Some(time) = usual_time(value.as_bytes()) {
            return Some(Self { time, in_hours: None });
        }
        let unsigned = value.strip_prefix(['-', '−']).unwrap_or(value);
        let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));
        let add_part = |seconds: u64, part: &str| Some(seconds * 60 + u64::from(part.parse::<u32>().ok()?));
        let seconds = whole.splitn(3, ':').try_fold(0, add_part)?;
        let add_digit = |millis: u32, digit: char| Some(millis * 10 + digit.to_digit(10)?);
        let millis = fraction.chars().chain(['0'; 3]).take(3).try_fold(0, add_digit)?;
        if unsigned != value {
            return Some(Self { time: Duration::ZERO, in_hours: None });
        }
        let time = Duration::from_secs(seconds) + Duration::from_millis(millis.into());
        let after_minutes = match fraction.len() {
            _ if whole.matches(':').count() != 1 => None,
            0 | 2 => Some(u64::from(millis / 10)).filter(|seconds| *seconds < 60),
            _ => None,
        };
        Some(Self { time, in_hours: after_minutes.map(|after| Duration::from_secs(seconds * 60 + after)) })
    }

    pub(super) fn time(self, unit: ShortUnit) -> Duration {
        self.in_hours.filter(|_| unit == ShortUnit::Hours).unwrap_or(self.time)
    }

    /// The unit of a game whose first clock this is, if that can be told.
    ///
    /// `control` is the game's `TimeControl` tag, and `is_first_move` says whether the clock follows a side's first move.
    pub(super) fn unit(self, control: Option<&str>, is_first_move: bool) -> Option<ShortUnit> {
        if self.in_hours.is_none() {
            return Some(ShortUnit::Minutes);
        }
        let (time, increment) = first_stage(control?)?;
        let seconds = |unit| self.time(unit).as_secs_f64();
        let at_start = time + increment;
        let is_near_start = |unit: &ShortUnit| (at_start / 2.0..=at_start * 2.0).contains(&seconds(*unit));
        let by_start = [ShortUnit::Minutes, ShortUnit::Hours].into_iter().find(is_near_start).filter(|_| is_first_move);
        let is_too_long_in_hours = seconds(ShortUnit::Hours) > 2.0 * (time + USUAL_MOVES * increment);
        by_start.or(is_too_long_in_hours.then_some(ShortUnit::Minutes))
    }
}

/// Nearly every clock is written as `h:mm:ss` or `h:mm:ss.t`, which is also how [`append_command`] writes it.
#[inline]
fn usual_time(value: &[u8]) -> Option<Duration> {
    let (whole, tenths) = match value {
        [whole @ .., b'.', tenths @ b'1'..=b'9'] => (whole, tenths - b'0'),
        whole => (whole, 0),
    };
    let &[hours, b':', minutes_1 @ ..=b'5', minutes_2, b':', seconds_1 @ ..=b'5', seconds_2] = whole else {
        return None;
    };
    let digits = [(hours, 3600), (minutes_1, 600), (minutes_2, 60), (seconds_1, 10), (seconds_2, 1)];
    let add = |sum: u64, (digit, unit): (u8, u64)| digit.is_ascii_digit().then(|| sum + u64::from(digit - b'0') * unit);
    Some(Duration::new(digits.into_iter().try_fold(0, add)?, u32::from(tenths) * 100_000_000))
}

/// The time of a comment that has a `[%clk]` in the usual spelling, and nothing else.
#[inline]
pub(super) fn lone_command(comment: &[u8]) -> Option<Duration> {
    usual_time(comment.trim_ascii().strip_prefix(b"[%clk ")?.strip_suffix(b"]")?)
}

/// The seconds and the increment of the first stage in a `TimeControl` tag such as `40/5400+30:1800`.
fn first_stage(control: &str) -> Option<(f64, f64)> {
    let times = control.split(':').next()?.rsplit('/').next()?;
    let (time, increment) = times.split_once('+').unwrap_or((times, "0"));
    Some((time.trim().parse().ok()?, increment.trim().parse().ok()?))
}

/// A command's value, and the text after the command.
fn split_value(part: &str) -> (&str, &str) {
    let end = part.bytes().position(|byte| byte == b']');
    let (value, after) = end.map_or((part, ""), |end| (&part[..end], &part[end + 1..]));
    (value.trim(), after)
}

/// Splits a comment at each `[%clk`. `str::split` would take longer to set up than a comment takes to read.
fn parts(comment: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(comment);
    std::iter::from_fn(move || {
        let text = rest?;
        let opening = text.as_bytes().windows(OPENING.len()).position(|window| window == OPENING.as_bytes());
        rest = opening.map(|start| &text[start + OPENING.len()..]);
        Some(&text[..opening.unwrap_or(text.len())])
    })
}

/// The values of a comment's `[%clk]` commands.
pub(super) fn values(comment: &str) -> impl Iterator<Item = &str> {
    parts(comment).skip(1).map(|part| split_value(part).0)
}

/// Whether a comment has nothing in it but `[%clk]` commands that can be read.
pub(super) fn has_only_clocks(comment: &str) -> bool {
    let is_clock = |(value, after): (&str, &str)| WrittenClock::read(value).is_some() && after.trim().is_empty();
    let mut parts = parts(comment);
    parts.next().is_none_or(|before| before.trim().is_empty()) && parts.map(split_value).all(is_clock)
}

pub(super) fn append_command(text: &mut String, time: Duration) {
    let seconds = time.as_secs();
    text.extend([OPENING, " ", itoa::Buffer::new().format(seconds / 3600)]);
    for part in [seconds / 60 % 60, seconds % 60] {
        text.push(':');
        text.push(char::from(b'0' + (part / 10) as u8));
        text.push(char::from(b'0' + (part % 10) as u8));
    }
    if time.subsec_millis() > 0 {
        text.push_str(format!(".{:03}", time.subsec_millis()).trim_end_matches('0'));
    }
    text.push(']');
}

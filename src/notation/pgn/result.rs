//! A game's result, as people write it.

use super::source::{NeedMore, Source};
use crate::engine::{Color, GameResult};
use crate::text::is_dash;

/// Neither side scored. In movetext it is also how some write castling.
pub(super) const DOUBLE_FORFEIT: &str = "0-0";
const SCORES: [&str; 6] = ["1/2", "0.5", "0,5", "½", "1", "0"];
const SEPARATORS: [&str; 6] = ["-", ":", "–", "—", "−", "‑"];
const SPACES: usize = 4;

/// Each side's score, in half points.
fn half_points(text: &str) -> Option<(u8, u8)> {
    let score = |text: &str| match text.trim_matches(' ') {
        "0" => Some(0),
        "1/2" | "½" | "0.5" | "0,5" => Some(1),
        "1" => Some(2),
        _ => None,
    };
    let (white, black) =
        text.split_once(|letter| matches!(letter, '-' | ':') || is_dash(letter)).unwrap_or((text, text));
    score(white).zip(score(black)).filter(|_| text != "0")
}

/// The result that `text` spells, if it does. `*` is `NoResult`.
pub(super) fn read(text: &str) -> Option<GameResult> {
    match half_points(text) {
        Some((2, 0)) => Some(GameResult::Win(Color::White)),
        Some((0, 2)) => Some(GameResult::Win(Color::Black)),
        Some((1, 1)) => Some(GameResult::Draw),
        _ => (text == "*").then_some(GameResult::NoResult),
    }
}

pub(super) fn is_double_forfeit(text: &str) -> bool {
    half_points(text) == Some((0, 0))
}

pub(super) const fn text(result: GameResult) -> &'static str {
    match result {
        GameResult::Win(winner) => winner.pick("1-0", "0-1"),
        GameResult::Draw => "1/2-1/2",
        GameResult::NoResult => "*",
    }
}

/// The usual spelling of a `Result` tag's value.
pub(super) fn canonical(value: &str) -> Option<&'static str> {
    read(value).map(text).or_else(|| is_double_forfeit(value).then_some(DOUBLE_FORFEIT))
}

/// The end of two scores and what is between them, if those start at `start`. Spaces or points would cut them apart.
#[inline(never)]
pub(super) fn end(source: &Source, start: usize) -> Result<Option<usize>, NeedMore> {
    let mut end = start;
    for part in [&SCORES, &SEPARATORS, &SCORES] {
        let Some(next) = source.end_of_any(source.skip(end, SPACES, |byte| byte == b' ')?, part)? else {
            return Ok(None);
        };
        end = next;
    }
    let goes_on = source.byte(end)?.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-/+#!?".contains(&byte));
    let is_long_castling =
        source.slice(end, source.text.len()).starts_with(is_dash) && is_double_forfeit(source.slice(start, end));
    Ok((!goes_on && !is_long_castling).then_some(end))
}

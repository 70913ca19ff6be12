//! The text of the column `moves`: UCI separated by spaces. A move that came with a `[%clk]` has a slash and those
//! milliseconds after it, as in `e2e4/179900`.

use std::fmt::Write;
use std::time::Duration;

use super::words;
use crate::engine::{Move, Ruleset};
use crate::games::Result;
use crate::notation::append_uci;

const CLOCK_MARK: char = '/';

/// There may be fewer `clocks` than moves.
pub(in crate::games) fn write(ruleset: Ruleset, moves: &[Move], clocks: &[Option<Duration>]) -> String {
    let mut text = String::new();
    for (ply, played) in moves.iter().enumerate() {
        text.extend((ply > 0).then_some(' '));
        append_uci(&mut text, ruleset, *played);
        if let Some(Some(clock)) = clocks.get(ply) {
            let _ = write!(text, "{CLOCK_MARK}{}", clock.as_millis());
        }
    }
    text
}

/// One word's UCI, and its clock.
pub(in crate::games) fn read_move(word: &str) -> Result<(&str, Option<Duration>)> {
    match word.split_once(CLOCK_MARK) {
        Some((uci, millis)) => Ok((uci, Some(words::time(millis)?))),
        None => Ok((word, None)),
    }
}

pub(in crate::games) fn without_clocks(text: &str) -> impl Iterator<Item = &str> {
    text.split_ascii_whitespace().map(|word| word.split_once(CLOCK_MARK).map_or(word, |(uci, _)| uci))
}

pub(in crate::games) fn has_clocks(text: &str) -> bool {
    text.contains(CLOCK_MARK)
}

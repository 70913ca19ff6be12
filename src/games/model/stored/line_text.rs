//! The text of the column `moves`: UCI separated by spaces. A move that came with a `[%clk]` has a slash and those
//! milliseconds after it, as in `e2e4/179900`.

use std::time::Duration;

use super::words;
use crate::engine::{Move, Ruleset};
use crate::games::Result;
use crate::notation::append_uci;

const CLOCK_MARK: u8 = b'/';

/// There may be fewer `clocks` than moves.
pub(in crate::games) fn write(ruleset: Ruleset, moves: &[Move], clocks: &[Option<Duration>]) -> String {
    let mut text = String::with_capacity(5 * moves.len() + 8 * clocks.iter().flatten().count());
    for (ply, played) in moves.iter().enumerate() {
        text.extend((ply > 0).then_some(' '));
        append_uci(&mut text, ruleset, *played);
        if let Some(Some(clock)) = clocks.get(ply) {
            text.push(CLOCK_MARK.into());
            text.push_str(itoa::Buffer::new().format(clock.as_millis() as u64));
        }
    }
    text
}

/// For so short a text, this is quicker than `split_once`.
fn split_at_mark(word: &str) -> Option<(&str, &str)> {
    let mark = word.bytes().position(|byte| byte == CLOCK_MARK)?;
    Some((&word[..mark], &word[mark + 1..]))
}

/// One word's UCI, and its clock.
pub(in crate::games) fn read_move(word: &str) -> Result<(&str, Option<Duration>)> {
    match split_at_mark(word) {
        Some((uci, millis)) => Ok((uci, Some(words::time(millis)?))),
        None => Ok((word, None)),
    }
}

pub(in crate::games) fn without_clocks(text: &str) -> impl Iterator<Item = &str> {
    text.split_ascii_whitespace().map(|word| split_at_mark(word).map_or(word, |(uci, _)| uci))
}

pub(in crate::games) fn has_clocks(text: &str) -> bool {
    text.as_bytes().contains(&CLOCK_MARK)
}

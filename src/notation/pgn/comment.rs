//! Finds where a comment ends, without letting an unclosed one swallow the games after it.

use super::result::Score;
use super::source::{LOOK_BEHIND, NeedMore, Source};
use super::tag_pair;

/// How far a comment may go on after a line in it that looks like the start of a game.
const BENEFIT_OF_THE_DOUBT: usize = 16 * 1024;
const INDENT_BYTES: usize = 64;

/// Why a comment may reach further than its writer meant.
#[derive(Clone, Copy)]
pub(super) enum Overrun {
    /// A `;` that was typed as punctuation takes the rest of its line.
    Semicolon,
    /// A comment that is not closed runs on to the end of the next one.
    InnerBrace,
}

/// Moves the cursor, which is inside a comment, to the comment's end, and says whether it was closed. It sets `overrun`
/// if it passes a `{`.
#[inline]
pub(super) fn skip(source: &mut Source, overrun: &mut Option<Overrun>) -> Result<bool, NeedMore> {
    loop {
        let rest = source.text.as_bytes().get(source.cursor..).unwrap_or_default();
        let Some(distance) = memchr::memchr3(b'}', b'\n', b'{', rest) else {
            source.cursor = source.text.len();
            return if source.ended { Ok(false) } else { Err(NeedMore) };
        };
        let stop = rest[distance];
        source.cursor += distance;
        if stop == b'\n' && game_starts_after(source, source.cursor)? {
            // A comment may quote a game's tags. In that case the next brace closes it; if the next brace opens one,
            // this comment was never closed.
            let brace = source.find(source.cursor, BENEFIT_OF_THE_DOUBT, |bytes| memchr::memchr2(b'{', b'}', bytes))?;
            let closing = brace.filter(|brace| source.text.as_bytes().get(*brace) == Some(&b'}'));
            source.cursor = closing.map_or(source.cursor, |brace| brace + 1);
            return Ok(closing.is_some());
        }
        source.cursor += 1;
        match stop {
            b'}' => return Ok(true),
            b'{' => *overrun = Some(Overrun::InnerBrace),
            _ => {}
        }
    }
}

/// Whether the next line opens with a tag, or with `1.` just after a result.
fn game_starts_after(source: &Source, line_break: usize) -> Result<bool, NeedMore> {
    let byte_order_mark = "\u{feff}".as_bytes();
    let start = source
        .skip(line_break + 1, INDENT_BYTES, |byte| matches!(byte, b' ' | b'\t') || byte_order_mark.contains(&byte))?;
    Ok(match source.byte(start)? {
        Some(b'[') => tag_pair::opening(source, start)?.is_some(),
        Some(b'1') if source.byte(start + 1)? == Some(b'.') => {
            let behind =
                source.slice(source.text.ceil_char_boundary(line_break.saturating_sub(LOOK_BEHIND)), line_break);
            behind.split_whitespace().next_back().and_then(Score::read_in_movetext).is_some()
        }
        _ => false,
    })
}

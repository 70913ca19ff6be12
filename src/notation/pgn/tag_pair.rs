//! Finds the extent of one `[Name "value"]`, whose value real programs often fail to escape.

use std::ops::Range;

use super::source::{NeedMore, Source};

pub(super) const MAX_VALUE_BYTES: usize = 4096;
/// Enough for a value of the most bytes, every one escaped.
const LINE_BYTES: usize = 2 * MAX_VALUE_BYTES + 64;
const NAME_BYTES: usize = 255;
const SPACE_BYTES: usize = 64;
/// The quotation marks that word processors put in place of `"`. Which of them opens a quotation depends on the
/// language.
const CURLY_QUOTES: [&str; 6] = ["“", "”", "„", "«", "»", "″"];

#[derive(Clone, Debug)]
pub(super) struct TagPair {
    pub(super) name: Range<usize>,
    pub(super) value: Result<Range<usize>, BrokenValue>,
    pub(super) end: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum BrokenValue {
    NotClosed,
    TooLong,
}

/// The name and the offset of the value, if the `[` at `start` opens a tag.
#[inline]
pub(super) fn opening(source: &Source, start: usize) -> Result<Option<(Range<usize>, usize)>, NeedMore> {
    let space = |from| source.skip(from, SPACE_BYTES, |byte| byte.is_ascii_whitespace());
    let name_start = space(start + 1)?;
    let name_end = source.skip(name_start, NAME_BYTES, is_in_name)?;
    let quote = space(name_end)?;
    let value_start = match source.byte(quote)? {
        _ if name_end == name_start => None,
        Some(b'"') => Some(quote + 1),
        _ => source.end_of_any(quote, &CURLY_QUOTES)?,
    };
    Ok(value_start.map(|value_start| (name_start..name_end, value_start)))
}

#[inline]
pub(super) fn read(source: &Source, start: usize) -> Result<Option<TagPair>, NeedMore> {
    let Some((name, value_start)) = opening(source, start)? else { return Ok(None) };
    let line_break = source.find(value_start, LINE_BYTES, |bytes| memchr::memchr(b'\n', bytes))?;
    let line_end = line_break.unwrap_or_else(|| source.text.floor_char_boundary(value_start + LINE_BYTES));
    let line = source.slice(value_start, line_end);
    let mut found = closing(line.as_bytes());
    if !line.is_ascii() {
        let opens_plainly = source.slice(name.end, value_start).ends_with('"');
        // A tag that is well formed is taken as it is, whatever its value has in it.
        let is_sound = |quote| opens_plainly && first_unescaped_quote(line.as_bytes()) == Some(quote);
        let is_better = |(curly, _): &(usize, usize)| found.is_none_or(|(quote, _)| *curly < quote && !is_sound(quote));
        found = curly_closing(line).filter(is_better).or(found);
    }
    let (value, end) = match found {
        Some((quote, end)) => (Ok(value_start..value_start + quote), value_start + end),
        None if line.len() > MAX_VALUE_BYTES => (Err(BrokenValue::TooLong), line_end),
        None => (Err(BrokenValue::NotClosed), line_end),
    };
    Ok(Some(TagPair { name, value, end }))
}

/// The offsets of the closing quote and of what follows its bracket.
#[inline]
fn closing(line: &[u8]) -> Option<(usize, usize)> {
    // A `"]` that is escaped, or has more words after it, closes the tag only if nothing better does.
    let mut doubtful = None;
    for quote in memchr::memchr_iter(b'"', line) {
        let value = &line[..quote];
        let rest = &line[quote + 1..];
        let is_escaped = ends_in_escape(value);
        match rest.trim_ascii_start().strip_prefix(b"]") {
            Some(after) => {
                let found = Some((quote, line.len() - after.len()));
                let ends_cleanly =
                    after.trim_ascii_start().first().is_none_or(|next| b"[{<;*0123456789".contains(next));
                if ends_cleanly && !is_escaped {
                    return found;
                }
                doubtful = found;
            }
            None if !is_escaped && doubtful.is_some() => break,
            None => {}
        }
    }
    doubtful
}

#[inline]
fn ends_in_escape(text: &[u8]) -> bool {
    text.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

fn first_unescaped_quote(line: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'"', line).find(|quote| !ends_in_escape(&line[..*quote]))
}

fn curly_closing(line: &str) -> Option<(usize, usize)> {
    line.match_indices(']').find_map(|(bracket, _)| {
        let before = line[..bracket].trim_end();
        CURLY_QUOTES.iter().find_map(|quote| before.strip_suffix(quote)).map(|value| (value.len(), bracket + 1))
    })
}

pub(crate) fn is_name(name: &str) -> bool {
    (1..=NAME_BYTES).contains(&name.len()) && name.bytes().all(is_in_name)
}

#[inline]
fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_+#=:-.".contains(&byte)
}

/// Appends `raw` with `\"` and `\\` undone. Any other backslash is itself, as in a Windows path.
pub(super) fn unescape(mut raw: &str, out: &mut String) {
    while let Some(backslash) = raw.bytes().position(|byte| byte == b'\\') {
        let (before, rest) = raw.split_at(backslash);
        out.push_str(before);
        let escapes = rest[1..].starts_with(['"', '\\']);
        let (kept, rest) = rest[usize::from(escapes)..].split_at(1);
        out.push_str(kept);
        raw = rest;
    }
    out.push_str(raw);
}

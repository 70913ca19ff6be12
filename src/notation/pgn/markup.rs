//! What forums, chats and web pages put in and around a game.

use super::source::{NeedMore, Source};

const TAG_BYTES: usize = 200;
const WRAPPERS: [&str; 4] = ["code", "pre", "quote", "blockquote"];
const LINE_BREAKS: [&str; 3] = ["br", "p", "div"];
const STYLES: [&str; 6] = ["b", "i", "u", "em", "strong", "span"];
const FENCE_LANGUAGES: [&str; 6] = ["pgn", "chess", "text", "txt", "plaintext", "plain"];

#[derive(Clone, Copy)]
pub(super) enum Markup {
    Space,
    LineBreak,
    /// Markup that encloses whole games, such as `[pgn]` or a code fence.
    Wrapper,
}

/// The markup that starts at `start`, if any does, and its end.
#[cold]
pub(super) fn read(source: &Source, start: usize) -> Result<Option<(Markup, usize)>, NeedMore> {
    match source.byte(start)? {
        Some(b'<') => element(source, start, b'>'),
        Some(b'[') => element(source, start, b']'),
        Some(b'&') => Ok(source.end_of_any(start, &["&nbsp;"])?.map(|end| (Markup::Space, end))),
        Some(b'`') => Ok(Some(match source.skip(start, TAG_BYTES, |byte| byte == b'`')? {
            end if end - start < 3 => (Markup::Space, end),
            end => (Markup::Wrapper, source.end_of_any(end, &FENCE_LANGUAGES)?.unwrap_or(end)),
        })),
        _ => Ok(None),
    }
}

/// Reads an element of HTML or BBCode. It must have a known name and nothing else but attributes, because other text in
/// brackets could hold moves.
fn element(source: &Source, start: usize, closer: u8) -> Result<Option<(Markup, usize)>, NeedMore> {
    let Some(end) = source.find(start, TAG_BYTES, |bytes| memchr::memchr2(closer, b'\n', bytes))? else {
        return Ok(None);
    };
    let inside = source.slice(start + 1, end);
    // An attribute that holds a FEN would change the game, so it must not be skipped.
    if inside.matches('/').count() >= 7 {
        return Ok(None);
    }
    let unquoted: String = inside.split('"').step_by(2).collect();
    let mut words = unquoted.trim_matches(['/', ' ']).split(' ');
    let name = words.next().and_then(|first| first.split('=').next()).unwrap_or_default();
    let is_among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let kinds = [(&WRAPPERS[..], Markup::Wrapper), (&LINE_BREAKS, Markup::LineBreak), (&STYLES, Markup::Space)];
    // Each blog's viewer has a name of its own, such as `pgn`, `pgnv` or `pgn_compat`.
    let is_viewer = name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("pgn"));
    let known = kinds.into_iter().find(|(names, _)| is_among(names)).map(|(_, kind)| kind);
    let kind = if is_viewer { Some(Markup::Wrapper) } else { known };
    let is_whole = source.byte(end)? == Some(closer) && words.all(|word| word.contains('='));
    Ok(kind.filter(|_| is_whole).map(|kind| (kind, end + 1)))
}

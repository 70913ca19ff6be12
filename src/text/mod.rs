//! Text as people save it, and as it may safely be shown again.

mod decoder;

pub(crate) use decoder::Decoder;

/// How much of a caller's text a message repeats, in bytes.
const ECHO_BYTES: usize = 48;

/// Space, including the invisible marks that come along when text is copied.
#[inline]
pub(crate) fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}')
}

/// A typographic stand-in for `-`.
pub(crate) fn is_dash(letter: char) -> bool {
    matches!(letter, '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe63}' | '\u{ff0d}')
}

/// False for what can end a line, move a terminal's cursor or reorder the text around it.
pub(crate) fn is_printable(letter: char) -> bool {
    !letter.is_control() && !matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_printable(out: &mut String, letter: char) {
    if is_printable(letter) {
        out.push(letter);
    } else {
        out.extend(letter.escape_default());
    }
}

/// `text` with everything escaped that could end a log line or move a terminal's cursor.
#[cfg(feature = "server")]
pub(crate) fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|letter| push_printable(&mut out, letter));
    out
}

/// The start of `text`, escaped so that it cannot end a log line or move a terminal's cursor.
pub(crate) fn excerpt(text: &str) -> String {
    let mut out = String::new();
    for letter in text.chars() {
        if out.len() >= ECHO_BYTES {
            out.push('…');
            break;
        }
        push_printable(&mut out, letter);
    }
    out
}

/// An [`excerpt`] in quotation marks.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", excerpt(text))
}

/// A whole file in any encoding that [`Decoder`] knows.
#[cfg(feature = "server")]
pub(crate) fn decode(bytes: &[u8]) -> String {
    let mut decoder = Decoder::default();
    let mut text = String::new();
    decoder.push(bytes, &mut text);
    decoder.finish(&mut text);
    text.trim_start_matches('\u{feff}').to_owned()
}

//! Checks the values that flags of several commands take.

use crate::notation::pgn::Reader;
use crate::text::is_blank;

pub(super) fn encoding(text: &str) -> Result<String, &'static str> {
    Reader::for_encoding(text)
        .map(|_| text.to_owned())
        .ok_or("it is no WHATWG label, such as windows-1251 or shift_jis")
}

/// To the server an empty cursor means "from now", so a script's unset variable would skip events unnoticed.
pub(super) fn cursor(text: &str) -> Result<String, &'static str> {
    match text.trim_matches(is_blank) {
        "" => Err("it is empty; to begin from now, leave the flag out"),
        cursor => Ok(cursor.to_owned()),
    }
}

pub(super) fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("a label is KEY=VALUE")
}

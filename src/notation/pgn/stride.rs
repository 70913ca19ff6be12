//! The fast path through ordinary movetext. It reads plain moves, their numbers and one-line comments without making
//! tokens.
//!
//! It stops before anything else, and leaves that to the lexer. A test checks that both ways give the same reports.

use super::movetext::Movetext;

/// How much movetext the fast path has read.
#[derive(Default)]
pub(super) struct Stride {
    /// The bytes up to the end of the last move.
    pub(super) bytes: usize,
    pub(super) moves: usize,
}

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The length of the word that these bytes start with, or 8.
#[inline(always)]
fn word_length(bytes: [u8; 8]) -> usize {
    let word = u64::from_le_bytes(bytes);
    // The lowest byte that is a space or less borrows, and so gets its top bit set.
    (word.wrapping_sub(ONES * 0x21) & !word & (ONES * 0x80)).trailing_zeros() as usize / 8
}

/// The length of the move number that these bytes start with, dots included. `1.` is left to the lexer, because it may
/// start another game.
#[inline(always)]
fn number_length(bytes: [u8; 8]) -> Option<usize> {
    let (digits, rest) = match &bytes {
        [b'1'..=b'9', b'0'..=b'9', b'.', rest @ ..] => (2, &rest[..]),
        [b'2'..=b'9', b'.', rest @ ..] => (1, &rest[..]),
        _ => return None,
    };
    Some(digits + if rest.starts_with(b"..") { 3 } else { 1 })
}

/// Plays the plain moves that `text` starts with. It must follow a move of the main line, in a game that needs no tree.
/// Unless it `skips_comments`, it stops before one.
#[inline(never)]
pub(super) fn stride(movetext: &mut Movetext, text: &[u8], skips_comments: bool) -> Stride {
    let mut stride = Stride::default();
    let mut place = 0;
    loop {
        place += usize::from(matches!(text.get(place), Some(b' ' | b'\n')));
        let Some(next) = text.get(place..).and_then(<[u8]>::first_chunk::<8>) else { return stride };
        if next[0].is_ascii_alphabetic() {
            let word = &next[..word_length(*next)];
            if !movetext.play_if_plain(word) {
                return stride;
            }
            place += word.len();
            stride = Stride { bytes: place, moves: stride.moves + 1 };
        } else if let Some(length) = number_length(*next) {
            place += length;
        } else if next[0] == b'{'
            && skips_comments
            && let Some(distance) = memchr::memchr2(b'}', b'\n', &text[place..])
            && text[place + distance] == b'}'
        {
            place += distance + 1;
        } else {
            return stride;
        }
    }
}

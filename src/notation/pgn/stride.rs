//! The fast path through ordinary movetext. It reads plain moves, their numbers and one-line comments without making
//! tokens.
//!
//! It stops before anything else, and leaves that to the lexer. A test checks that both ways give the same reports.
//! It makes `chess-client pgn` 1.13× as fast.

use super::clock;
use super::movetext::Movetext;
use super::numbering::MoveNumber;
use super::plain_line::PlainLine;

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

/// The move number that these bytes start with, and its length with the dots. `1.` is left to the lexer, because it may
/// start another game.
#[inline(always)]
fn move_number(bytes: [u8; 8]) -> Option<(MoveNumber, usize)> {
    let (value, digits, rest) = match &bytes {
        [tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'.', rest @ ..] => ((tens - b'0') * 10 + (ones - b'0'), 2, &rest[..]),
        [ones @ b'2'..=b'9', b'.', rest @ ..] => (ones - b'0', 1, &rest[..]),
        _ => return None,
    };
    let is_for_black = rest.starts_with(b"..");
    Some((MoveNumber { value: value.into(), is_for_black }, digits + if is_for_black { 3 } else { 1 }))
}

/// Plays the plain moves that `text` starts with. It must follow a move of the main line, in a game that has no tree.
/// Unless it `skips_comments`, it stops before any but a clock that the game's [`PlainLine`] can take.
#[inline(never)]
pub(super) fn stride(movetext: &mut Movetext, text: &[u8], skips_comments: bool) -> Stride {
    let mut stride = Stride::default();
    let mut place = 0;
    // The lexer must see the game's first clock, which decides how others are read.
    let takes_clocks = movetext.plain.as_ref().is_some_and(PlainLine::has_clocks);
    // Whatever follows the last move is read again, so a clock is kept only once the next move has been played.
    let mut last_clock = None;
    loop {
        place += usize::from(matches!(text.get(place), Some(b' ' | b'\n')));
        let Some(next) = text.get(place..).and_then(<[u8]>::first_chunk::<8>) else { return stride };
        if next[0].is_ascii_alphabetic() {
            let word = &next[..word_length(*next)];
            if !movetext.play_if_plain(word) {
                return stride;
            }
            if let (Some(time), Some(plain)) = (last_clock.take(), &mut movetext.plain) {
                plain.add_clock(time, movetext.moves.len() - 1);
            }
            place += word.len();
            stride = Stride { bytes: place, moves: stride.moves + 1 };
        } else if let Some((number, length)) = move_number(*next)
            && movetext.take_number_if_due(number)
        {
            place += length;
        } else if next[0] == b'{'
            && (skips_comments || takes_clocks && place <= stride.bytes + 1)
            && let Some(distance) = memchr::memchr3(b'}', b'\n', b'{', &text[place + 1..])
            && text[place + 1 + distance] == b'}'
        {
            if !skips_comments {
                last_clock = clock::lone_command(&text[place + 1..][..distance]);
                if last_clock.is_none() {
                    return stride;
                }
            }
            place += distance + 2;
        } else {
            return stride;
        }
    }
}

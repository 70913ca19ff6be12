//! Reads a move's text without a position. It works from the end, where the target square is.

use arrayvec::ArrayVec;

use crate::engine::{Bitboard, Promotion, Reason, Rejection, Role, Square, Wing};
use crate::text::{is_blank, is_dash};

pub(super) const MAX_BYTES: usize = 64;
pub(super) const MALFORMED: Rejection = Rejection::new(Reason::Malformed);
pub(super) const OFF_BOARD: Rejection = Rejection::new(Reason::OffBoard);
/// Stands for ♗ and ♝, which, unlike the letter b, never mean a file. This byte does not occur in UTF-8.
const BISHOP_FIGURINE: u8 = 0xff;
/// Stands for ♙ and ♟, which, unlike the letter P, never mean a knight. This byte does not occur in UTF-8 either.
const PAWN_FIGURINE: u8 = 0xfe;

/// A move as written. Only a position can say which move it means, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WrittenMove {
    Castling(Wing),
    /// A drop. Its target is `None` if that is off the board: the ruleset decides whether that is `OffBoard` or, where
    /// there are no drops, `Malformed`.
    Drop(Role, Option<Square>),
    Coordinates {
        source: Square,
        target: Square,
        promotion: Promotion,
    },
    /// `sources` is every square that the text allows the piece to start from.
    San {
        mover: Mover,
        sources: Bitboard,
        target: Square,
        promotion: Promotion,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mover {
    Piece(Role),
    /// `b`: the b-pawn if it stands diagonally behind the target, otherwise a bishop.
    PawnElseBishop,
    /// `B` in a text all in capitals: whichever is legal.
    PawnOrBishop,
    /// A file in capitals before a square that is not, as in `Cxd4`: a pawn, unless it could be this letter's piece
    /// in another language.
    PawnUnlessForeign(u8),
    /// `P`, with any file or rank that follows it: a pawn, unless it could be the Dutch paard, a knight.
    PawnUnlessKnight(Option<u8>),
}

impl WrittenMove {
    #[inline(always)]
    pub(super) fn parse(text: &str) -> Result<Self, Rejection> {
        parse_plain(text.as_bytes()).map_or_else(|| Self::parse_unusual(text), Ok)
    }

    /// If the move starts with a `P` that could be a knight's letter, the same move with `P` as the pawn's.
    pub(super) const fn with_p_as_pawn(self) -> Option<Self> {
        let Self::San { mover: Mover::PawnUnlessKnight(_), sources, target, promotion } = self else { return None };
        Some(Self::San { mover: Mover::Piece(Role::Pawn), sources, target, promotion })
    }

    #[inline(never)]
    fn parse_unusual(text: &str) -> Result<Self, Rejection> {
        match text {
            "O-O" => Ok(Self::Castling(Wing::King)),
            _ if text.len() > MAX_BYTES => Err(MALFORMED),
            _ => parse_any(&to_ascii(text)?),
        }
    }
}

/// Reads the spellings that programs nearly always send. [`parse_any`] reads them the same way, but more slowly.
#[inline(always)]
pub(super) fn parse_plain(text: &[u8]) -> Option<WrittenMove> {
    let text = text.split_at_checked(text.len() - usize::from(text.last() == Some(&b'+')))?.0;
    let [before @ .., file, rank] = text else { return None };
    let square = |file: u8, rank: u8| Square::new(file.wrapping_sub(b'a'), rank.wrapping_sub(b'1'));
    let piece = |letter| Role::from_letter(letter).filter(|role| *role != Role::Pawn);
    let target = square(*file, *rank)?;
    let promotion = Promotion::None;
    let (role, sources) = match *before {
        [] => (Role::Pawn, Bitboard::file(target.file())),
        [letter @ b'A'..=b'Z'] | [letter @ b'A'..=b'Z', b'x'] => (piece(letter)?, Bitboard::FULL),
        [letter @ b'A'..=b'Z', file @ b'a'..=b'h'] => (piece(letter)?, Bitboard::file(file - b'a')),
        [file @ (b'a' | b'c'..=b'h'), b'x'] => {
            (Role::Pawn, Bitboard::file(file - b'a') & !Bitboard::file(target.file()))
        }
        [letter, b'@'] => return Some(WrittenMove::Drop(Role::from_letter(letter)?, Some(target))),
        [file, rank] => return Some(WrittenMove::Coordinates { source: square(file, rank)?, target, promotion }),
        _ => return None,
    };
    Some(WrittenMove::San { mover: Mover::Piece(role), sources, target, promotion })
}

fn to_ascii(text: &str) -> Result<ArrayVec<u8, MAX_BYTES>, Rejection> {
    let mut ascii = ArrayVec::new();
    for letter in text.chars() {
        let byte = match letter {
            blank if is_blank(blank) => b' ',
            plain if plain.is_ascii() => plain as u8,
            dash if is_dash(dash) => b'-',
            '×' => b'x',
            '♔' | '♚' => b'K',
            '♕' | '♛' => b'Q',
            '♖' | '♜' => b'R',
            '♗' | '♝' => BISHOP_FIGURINE,
            '♘' | '♞' => b'N',
            '♙' | '♟' => PAWN_FIGURINE,
            '†' | '‡' | '‼' | '⁇' | '⁈' | '⁉' => b'!',
            // Variation selectors, which phones put after a figurine.
            '\u{fe0e}' | '\u{fe0f}' => continue,
            _ => return Err(MALFORMED),
        };
        ascii.try_push(byte).map_err(|_| MALFORMED)?;
    }
    Ok(ascii)
}

fn parse_any(text: &[u8]) -> Result<WrittenMove, Rejection> {
    let text = without_suffixes(text.trim_ascii_start());
    if let Some(wing) = castling_wing(text) {
        return Ok(WrittenMove::Castling(wing));
    }
    // ChessBase's null move, not a square off the board.
    if text.eq_ignore_ascii_case(b"Z0") {
        return Err(MALFORMED);
    }
    let (body, promotion) = split_promotion(text)?;
    let (before, target) = split_square(body).ok_or(MALFORMED)?;
    if let Some(letter) = before.trim_ascii_end().strip_suffix(b"@") {
        return match (letter.trim_ascii_end(), promotion) {
            ([], Promotion::None) => Ok(WrittenMove::Drop(Role::Pawn, target)),
            ([letter], Promotion::None) => Ok(WrittenMove::Drop(piece_named(*letter).ok_or(MALFORMED)?, target)),
            _ => Err(MALFORMED),
        };
    }
    let target_is_capital = body.get(before.len()).is_some_and(u8::is_ascii_uppercase);
    let (origin, captures) = match before.trim_ascii_end() {
        [origin @ .., b'x' | b'X' | b':'] => (origin.trim_ascii_end(), true),
        [origin @ .., b'-'] if !origin.is_empty() => (origin.trim_ascii_end(), false),
        origin => (origin, false),
    };

    let starts_with_piece = match origin.first() {
        Some(letter @ (b'b' | b'B')) => letter.is_ascii_uppercase() != target_is_capital,
        other => other.copied().and_then(piece_named).is_some(),
    };
    if !starts_with_piece && let Some(([], source)) = split_square(origin) {
        return Ok(WrittenMove::Coordinates {
            source: source.ok_or(OFF_BOARD)?,
            target: target.ok_or(OFF_BOARD)?,
            promotion,
        });
    }

    let all_capitals = !text.iter().any(u8::is_ascii_lowercase);
    let (mover, hint) = split_mover(origin, all_capitals);
    if origin.first().is_some_and(u8::is_ascii_digit) {
        return Err(MALFORMED);
    }
    let (file, rank) = split_hint(hint.trim_ascii_start())?;
    let target = target.ok_or(OFF_BOARD)?;
    // A pawn changes file only if the text says so: `c4` never means `dxc4`.
    let file = file.unwrap_or(match (mover, captures) {
        (Mover::Piece(Role::Pawn), false) => Bitboard::file(target.file()),
        _ => Bitboard::FULL,
    });
    let captures_as_pawn = captures && mover == Mover::Piece(Role::Pawn);
    let shape = if captures_as_pawn { !Bitboard::file(target.file()) } else { Bitboard::FULL };
    let mover = match origin {
        [letter @ (b'A' | b'C'..=b'H')] if !target_is_capital => Mover::PawnUnlessForeign(*letter),
        [b'P' | b'p', hint @ ..] if hint.len() <= 1 => Mover::PawnUnlessKnight(hint.first().copied()),
        _ => mover,
    };
    Ok(WrittenMove::San { mover, sources: file & rank & shape, target, promotion })
}

/// Drops check marks, annotations and `e.p.`, in any order.
fn without_suffixes(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [rest @ .., b' ' | b'+' | b'#' | b'!' | b'?' | b':'] => rest,
            [rest @ .., b'e' | b'E', b'.', b'p' | b'P', b'.']
            | [rest @ .., b'e' | b'E', b'.', b' ', b'p' | b'P', b'.']
            | [rest @ .., b'e' | b'E', b'.', b'p' | b'P']
            | [rest @ .., b'e' | b'E', b'p' | b'P', b'.']
            | [rest @ .., b'e' | b'E', b'p' | b'P'] => rest,
            _ => return text,
        };
    }
}

fn castling_wing(text: &[u8]) -> Option<Wing> {
    let is_ring = |byte: &u8| matches!(byte, b'O' | b'o' | b'0');
    match text {
        [one, b'-', two] if [one, two].into_iter().all(is_ring) => Some(Wing::King),
        [one, b'-', two, b'-', three] if [one, two, three].into_iter().all(is_ring) => Some(Wing::Queen),
        b"OO" | b"oo" | b"00" => Some(Wing::King),
        b"OOO" | b"ooo" | b"000" => Some(Wing::Queen),
        _ => None,
    }
}

fn piece_named(letter: u8) -> Option<Role> {
    match letter {
        BISHOP_FIGURINE => Some(Role::Bishop),
        PAWN_FIGURINE => Some(Role::Pawn),
        _ => Role::from_letter(letter),
    }
}

fn split_promotion(text: &[u8]) -> Result<(&[u8], Promotion), Rejection> {
    let (body, letter) = match text {
        [.., b'0'..=b'9'] => return Ok((text, Promotion::None)),
        [body @ .., b'(', letter, b')'] | [body @ .., letter] => (body.trim_ascii_end(), *letter),
        [] => return Err(MALFORMED),
    };
    let body = body.strip_suffix(b"=").or(body.strip_suffix(b"/")).unwrap_or(body);
    Ok((body.trim_ascii_end(), Promotion::Named(piece_named(letter).ok_or(MALFORMED)?)))
}

/// Splits off a final letter and number, which are `None` if they name a square off the board.
pub(super) fn split_square(text: &[u8]) -> Option<(&[u8], Option<Square>)> {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (before, name) = text.split_at(text.len().checked_sub(digits + 1)?);
    match *name {
        [file, rank] if file.is_ascii_alphabetic() => {
            Some((before, Square::new(file.to_ascii_lowercase() - b'a', rank.wrapping_sub(b'1'))))
        }
        [file, _, _] if file.is_ascii_alphabetic() => Some((before, None)),
        _ => None,
    }
}

fn split_mover(origin: &[u8], all_capitals: bool) -> (Mover, &[u8]) {
    match origin {
        [b'b', hint @ ..] if hint.iter().all(u8::is_ascii_digit) => (Mover::PawnElseBishop, hint),
        [b'B'] if all_capitals => (Mover::PawnOrBishop, &[]),
        [letter, hint @ ..] if let Some(role) = piece_named(*letter) => (Mover::Piece(role), hint),
        _ => (Mover::Piece(Role::Pawn), origin),
    }
}

/// The file, if one is named, and the ranks that a disambiguation allows.
pub(super) fn split_hint(hint: &[u8]) -> Result<(Option<Bitboard>, Bitboard), Rejection> {
    match (hint, split_square(hint)) {
        ([], _) => Ok((None, Bitboard::FULL)),
        ([file @ (b'a'..=b'h' | b'A'..=b'H')], _) => {
            Ok((Some(Bitboard::file(file.to_ascii_lowercase() - b'a')), Bitboard::FULL))
        }
        ([rank @ b'1'..=b'8'], _) => Ok((None, Bitboard::rank(rank - b'1'))),
        ([b'0'..=b'9'], _) => Err(OFF_BOARD),
        (_, Some(([], source))) => {
            let source = source.ok_or(OFF_BOARD)?;
            Ok((Some(Bitboard::file(source.file())), Bitboard::rank(source.rank())))
        }
        _ => Err(MALFORMED),
    }
}

#[cfg(test)]
mod tests {
    use super::{parse_any, parse_plain};

    #[test]
    fn the_quick_reader_agrees_with_the_full_one() {
        let letters = b"abchxBNPQKOX-128+@";
        let mut texts = vec![Vec::new()];
        let mut agreed = 0;
        for _ in 0..5 {
            texts = texts.iter().flat_map(|text| letters.map(|letter| [text.as_slice(), &[letter]].concat())).collect();
            for text in &texts {
                if let Some(plain) = parse_plain(text) {
                    assert_eq!(Ok(plain), parse_any(text), "{}", text.escape_ascii());
                    agreed += 1;
                }
            }
        }
        assert!(agreed > 500);
    }
}

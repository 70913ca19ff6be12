//! What variants add to a FEN: pockets, promoted marks and check counts, each in both dialects.

use std::borrow::Cow;

use super::fen_error::FenError;
use super::fen_error::FenErrorKind::Invalid;
use crate::engine::{Bitboard, CHECKS_TO_WIN, Color, Position, Role, Rules, Square, UncheckedPosition};
use crate::text::quoted;

/// The fields after the placement that may hold the checks: a FEN's own five, and one more.
const FIELDS: usize = 6;

#[derive(Default)]
pub(super) struct VariantFields {
    promoted: Option<Bitboard>,
    pockets: Option<[[u8; 5]; 2]>,
    checks: Option<[u8; 2]>,
}

impl VariantFields {
    /// Takes the variants' fields out of a FEN. It also returns the rest of the FEN, with no space round its slashes.
    pub(super) fn take_from(text: &str) -> Result<(Self, String), FenError> {
        let mut extras = Self::default();
        let mut plain = String::with_capacity(text.len() + 1);
        let (placement, mut rest) = split_placement(text.trim_ascii_start());
        extras.copy_placement(&placement, &mut plain)?;
        let pockets = match rest.trim_ascii_start().strip_prefix('[') {
            Some(inside) => {
                Some(inside.split_once(']').ok_or_else(|| Invalid.error("the pockets' [ is not closed".to_owned()))?)
            }
            None => rest
                .strip_prefix('/')
                .map(|ninth| ninth.split_once(|letter: char| letter.is_ascii_whitespace()).unwrap_or((ninth, ""))),
        };
        if let Some((letters, after)) = pockets {
            extras.pockets = Some(read_pockets(letters)?);
            rest = after;
        }
        plain.push(' ');
        if rest.contains('+')
            && let Some(field) = rest.split_ascii_whitespace().take(FIELDS).find(|field| is_checks(field))
        {
            extras.checks = Some(read_checks(field)?);
            let start = field.as_ptr().addr() - rest.as_ptr().addr();
            plain.push_str(&rest[..start]);
            rest = &rest[start + field.len()..];
        }
        plain.push_str(rest);
        Ok((extras, plain))
    }

    fn copy_placement(&mut self, placement: &str, plain: &mut String) -> Result<(), FenError> {
        let mut copied = 0;
        for mark in memchr::memchr_iter(b'~', placement.as_bytes()) {
            plain.push_str(&placement[copied..mark]);
            let rank = 7_u8.saturating_sub(count_slashes(plain) as u8);
            let width = |byte: u8| if byte.is_ascii_digit() { byte - b'0' } else { 1 };
            let files = plain.bytes().rev().take_while(|byte| *byte != b'/').map(width).fold(0, u8::saturating_add);
            let follows_piece = placement[..mark].ends_with(char::is_alphabetic);
            *self.promoted.get_or_insert_default() |= Square::new(files.wrapping_sub(1), rank)
                .filter(|_| follows_piece)
                .ok_or_else(|| Invalid.error(format!("rank {} has a ~ that follows no piece on it", rank + 1)))?;
            copied = mark + 1;
        }
        plain.push_str(&placement[copied..]);
        Ok(())
    }

    /// Adds the fields to `setup`, and refuses those that `rules` do not have.
    pub(super) fn add_to(self, setup: UncheckedPosition, rules: &Rules) -> Result<UncheckedPosition, FenError> {
        let foreign = match self {
            Self { pockets: Some(_), .. } if !rules.has_pockets => "pockets or a ninth rank, which only CRAZYHOUSE has",
            Self { promoted: Some(_), .. } if !rules.has_pockets => "a piece marked with ~, which only CRAZYHOUSE has",
            Self { checks: Some(_), .. } if !rules.counts_checks => "a count of checks, which only THREE_CHECK has",
            Self { promoted, pockets, checks } => {
                let promoted = promoted.unwrap_or_default();
                let pockets = pockets.unwrap_or_default();
                return Ok(UncheckedPosition { promoted, pockets, checks: checks.unwrap_or_default(), ..setup });
            }
        };
        Err(Invalid.error(format!("it has {foreign}")))
    }
}

fn count_slashes(text: &str) -> usize {
    memchr::memchr_iter(b'/', text.as_bytes()).count()
}

/// Up to eight ranks, with no space round their slashes, and what follows them.
fn split_placement(text: &str) -> (Cow<'_, str>, &str) {
    let (usual, rest) = text.split_at(memchr::memchr2(b' ', b'[', text.as_bytes()).unwrap_or(text.len()));
    if count_slashes(usual) == 7 && !usual.ends_with('/') {
        return (usual.into(), rest);
    }
    let mut placement = String::new();
    let mut rest = text;
    for rank in (0..8).rev() {
        let end = rest.bytes().position(|byte| matches!(byte, b'/' | b'[') || byte.is_ascii_whitespace());
        let row;
        (row, rest) = rest.split_at(end.unwrap_or(rest.len()));
        placement.push_str(row);
        let Some(next) = rest.trim_ascii_start().strip_prefix('/').filter(|_| rank > 0) else { break };
        placement.push('/');
        rest = next.trim_ascii_start();
    }
    (placement.into(), rest)
}

fn read_pockets(letters: &str) -> Result<[[u8; 5]; 2], FenError> {
    let mut pockets = [[0_u8; 5]; 2];
    for letter in letters.chars().filter(|_| letters != "-") {
        let role = u8::try_from(letter).ok().and_then(Role::from_letter);
        let held = role.and_then(|role| pockets[usize::from(letter.is_ascii_lowercase())].get_mut(role as usize));
        let held = held.ok_or_else(|| {
            Invalid.error(format!("the pockets {} have {letter:?}; they take PNBRQ and pnbrq", quoted(letters)))
        })?;
        *held = held.saturating_add(1);
    }
    Ok(pockets)
}

fn is_checks(field: &str) -> bool {
    field.bytes().skip(1).any(|byte| byte == b'+') && field.bytes().all(|byte| byte == b'+' || byte.is_ascii_digit())
}

/// `1+3` is what remains for each side, and `+2+0` what each has given.
fn read_checks(field: &str) -> Result<[u8; 2], FenError> {
    match *field.as_bytes() {
        [b'+', white @ b'0'..=b'3', b'+', black @ b'0'..=b'3'] => Ok([white - b'0', black - b'0']),
        [white @ b'0'..=b'3', b'+', black @ b'0'..=b'3'] => {
            Ok([white, black].map(|left| CHECKS_TO_WIN - (left - b'0')))
        }
        _ => {
            Err(Invalid
                .error(format!("the checks are {}; write them like 3+3 or +0+0, each from 0 to 3", quoted(field))))
        }
    }
}

/// The field of the checks that remain, with the space before it.
pub(super) fn checks_field(position: &Position) -> [u8; 4] {
    let [white, black] = Color::BOTH.map(|color| b'0' + CHECKS_TO_WIN.saturating_sub(position.checks_given(color)));
    [b' ', white, b'+', black]
}

/// Joins the two parts of a plain FEN, with the marks of promoted pieces and the pockets.
pub(super) fn with_pockets(position: &Position, placement: &[u8], fields: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(placement.len() + fields.len() + 48);
    let mut copied = 0;
    if position.promoted().is_any() {
        // FEN starts at rank 8.
        let [pieces, promoted] =
            [position.board().occupied(), position.promoted()].map(|squares| Bitboard(squares.0.swap_bytes()));
        // A bit for each byte that is a piece.
        let mut letters =
            placement.iter().rev().fold(0, |letters, byte| letters << 1 | u128::from(byte.is_ascii_alphabetic()));
        for square in pieces {
            if promoted.contains(square) {
                let end = letters.trailing_zeros() as usize + 1;
                text.extend_from_slice(placement.get(copied..end).unwrap_or_default());
                text.push(b'~');
                copied = end;
            }
            letters &= letters.wrapping_sub(1);
        }
    }
    text.extend_from_slice(placement.get(copied..).unwrap_or_default());
    text.push(b'[');
    for color in Color::BOTH {
        for role in Role::ALL {
            let letter = color.pick(role.letter(), role.letter().to_ascii_lowercase());
            text.extend(std::iter::repeat_n(letter, position.in_pocket(color, role)));
        }
    }
    text.push(b']');
    text.extend_from_slice(fields);
    text
}

//! What variants add to a FEN: pockets, promoted marks and check counts, each in both dialects.

use super::fen_error::FenError;
use super::fen_error::FenErrorKind::Invalid;
use crate::engine::{Bitboard, CHECKS_TO_WIN, Color, Position, Role, Rules, Setup, Square};
use crate::text::quoted;

/// The fields after the placement that may hold the checks: a FEN's own five, and one more.
const FIELDS: usize = 6;

#[derive(Default)]
pub(super) struct Extras {
    promoted: Option<Bitboard>,
    pockets: Option<[[u8; 5]; 2]>,
    checks: Option<[u8; 2]>,
}

impl Extras {
    /// Also gives the FEN that is left without them, with no space round its slashes.
    pub(super) fn take_from(text: &str) -> Result<(Self, String), FenError> {
        let (mut extras, mut plain) = (Self::default(), String::with_capacity(text.len()));
        let mut rest = text.trim_ascii_start();
        for rank in (0..8).rev() {
            let end = rest.bytes().position(|byte| matches!(byte, b'/' | b'[') || byte.is_ascii_whitespace());
            let row;
            (row, rest) = rest.split_at(end.unwrap_or(rest.len()));
            extras.copy_rank(row, rank, &mut plain)?;
            let Some(next) = rest.trim_ascii_start().strip_prefix('/').filter(|_| rank > 0) else { break };
            plain.push('/');
            rest = next.trim_ascii_start();
        }
        let pockets = match rest.trim_ascii_start().strip_prefix('[') {
            Some(inside) => {
                Some(inside.split_once(']').ok_or_else(|| Invalid.error("the pockets' [ is not closed".to_owned()))?)
            }
            None => rest
                .strip_prefix('/')
                .map(|ninth| ninth.split_once(|letter: char| letter.is_ascii_whitespace()).unwrap_or((ninth, ""))),
        };
        if let Some((letters, after)) = pockets {
            (extras.pockets, rest) = (Some(read_pockets(letters)?), after);
        }
        for (place, field) in rest.split_ascii_whitespace().enumerate() {
            if place < FIELDS && extras.checks.is_none() && is_checks(field) {
                extras.checks = Some(read_checks(field)?);
            } else {
                plain.push(' ');
                plain.push_str(field);
            }
        }
        Ok((extras, plain))
    }

    fn copy_rank(&mut self, row: &str, rank: u8, plain: &mut String) -> Result<(), FenError> {
        let mut rest = row;
        let mut files = 0_u8;
        while let Some(mark) = rest.bytes().position(|byte| byte == b'~') {
            let before = &rest[..mark];
            let width = |byte: u8| if byte.is_ascii_digit() { byte - b'0' } else { 1 };
            files = before.bytes().map(width).fold(files, u8::saturating_add);
            let square = Square::new(files.wrapping_sub(1), rank).filter(|_| before.ends_with(char::is_alphabetic));
            *self.promoted.get_or_insert_default() |= square
                .ok_or_else(|| Invalid.error(format!("rank {} has a ~ that follows no piece on it", rank + 1)))?;
            plain.push_str(before);
            rest = &rest[mark + 1..];
        }
        plain.push_str(rest);
        Ok(())
    }

    /// Refuses what `rules` have no use for.
    pub(super) fn add_to(self, setup: Setup, rules: &Rules) -> Result<Setup, FenError> {
        let foreign = match self {
            Self { pockets: Some(_), .. } if !rules.has_pockets => "pockets or a ninth rank, which only CRAZYHOUSE has",
            Self { promoted: Some(_), .. } if !rules.has_pockets => "a piece marked with ~, which only CRAZYHOUSE has",
            Self { checks: Some(_), .. } if !rules.counts_checks => "a count of checks, which only THREE_CHECK has",
            Self { promoted, pockets, checks } => {
                let (promoted, pockets) = (promoted.unwrap_or_default(), pockets.unwrap_or_default());
                return Ok(Setup { promoted, pockets, checks: checks.unwrap_or_default(), ..setup });
            }
        };
        Err(Invalid.error(format!("it has {foreign}")))
    }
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

/// Adds the position's extras to its plain FEN.
pub(super) fn write(position: &Position, mut fen: String) -> String {
    if position.rules().counts_checks {
        let left = Color::BOTH.map(|color| b'0' + CHECKS_TO_WIN.saturating_sub(position.checks_given(color)));
        let counters =
            fen.bytes().enumerate().filter(|(_, byte)| *byte == b' ').nth_back(1).map_or(0, |(place, _)| place);
        fen.insert_str(counters, str::from_utf8(&[b' ', left[0], b'+', left[1]]).unwrap_or_default());
    }
    if !position.rules().has_pockets {
        return fen;
    }
    let (mut placement, rest) = fen.split_at(fen.find(' ').unwrap_or(0));
    let mut text = String::with_capacity(fen.len() + 32);
    // FEN starts at rank 8.
    let [mut pieces, promoted] =
        [position.board().occupied(), position.promoted()].map(|squares| Bitboard(squares.0.swap_bytes()));
    while (pieces & promoted).is_any()
        && let Some((letter, square)) = placement.find(char::is_alphabetic).zip(pieces.next())
    {
        text.push_str(&placement[..=letter]);
        text.extend(promoted.contains(square).then_some('~'));
        placement = &placement[letter + 1..];
    }
    text.push_str(placement);
    text.push('[');
    for color in Color::BOTH {
        for role in Role::ALL {
            let letter = color.pick(role.letter(), role.letter().to_ascii_lowercase());
            (0..position.in_pocket(color, role)).for_each(|_| text.push(char::from(letter)));
        }
    }
    text + "]" + rest
}

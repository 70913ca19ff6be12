use super::FenError;
use super::fen_error::FenErrorKind::{Invalid, OverLimit};
use super::fen_extras::VariantFields;
use crate::engine::{Bitboard, Board, CastlingClaim, Color, Position, Role, Rules, Ruleset, Square, UncheckedPosition};
use crate::text::{is_blank, is_dash, quoted};

const MAX_BYTES: usize = 1024;
const MAX_COUNTER: u32 = 1_000_000;
/// Operations that mark the rest as EPD even when the closing semicolon is missing.
const EPD_OPCODES: [&str; 14] =
    ["acd", "acn", "acs", "am", "bm", "c0", "ce", "dm", "eco", "fmvn", "hmvc", "id", "pv", "sm"];

/// Reads a position from FEN, X-FEN, Shredder-FEN or EPD.
///
/// Missing fields are `w - - 0 1`. A castling right whose king or rook is not at home is dropped,
/// and so is an en passant square with no legal capture. Pockets are `[PNq]` or a ninth rank, and
/// checks are `3+3` remaining or `+0+0` given.
///
/// ```
/// use chess_rules::engine::{Color, Ruleset};
/// use chess_rules::notation::parse_fen;
///
/// let position = parse_fen(Ruleset::Standard, "4k3/8/8/8/8/8/8/4K2R b K - 0 40")?;
/// assert_eq!((position.turn(), position.move_number()), (Color::Black, 40));
///
/// let error = parse_fen(Ruleset::Standard, "4k3/8/8/8/8/8/8/8 w").unwrap_err();
/// assert_eq!(error.to_string(), "White has no king; each side needs exactly one");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parse_fen(ruleset: Ruleset, text: &str) -> Result<Position, FenError> {
    Ok(read(Some(ruleset.rules()), text, MAX_COUNTER)?.check_input(ruleset)?)
}

/// Reads the pieces of a FEN in any arrangement, with kings or without.
pub fn parse_board(text: &str) -> Result<Board, FenError> {
    Ok(read(None, text, MAX_COUNTER)?.board)
}

/// Reads a FEN that we wrote, which play may have taken past the limits on input.
#[cfg(feature = "server")]
pub(crate) fn parse_own_fen(ruleset: Ruleset, text: &str) -> Result<Position, FenError> {
    Ok(read(Some(ruleset.rules()), text, u32::MAX)?.check(ruleset)?)
}

/// Reads a FEN's fields. With no `rules`, the fields that variants add are dropped.
#[inline]
fn read(rules: Option<&Rules>, text: &str, max_counter: u32) -> Result<UncheckedPosition, FenError> {
    if text.len() > MAX_BYTES {
        return Err(OverLimit.error(format!("it is {} bytes long; the limit is {MAX_BYTES} (1 KiB)", text.len())));
    }
    if rules.is_none_or(|rules| !rules.has_pockets && !rules.counts_checks)
        && let Ok(setup) = read_fields(text, max_counter)
    {
        return Ok(setup);
    }
    read_unusual(rules, text, max_counter)
}

#[inline(never)]
fn read_unusual(rules: Option<&Rules>, text: &str, max_counter: u32) -> Result<UncheckedPosition, FenError> {
    // The fold has no early exit, so the compiler can check many bytes at once.
    let is_plain =
        text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~') & (byte != b'_') & (byte != b'%'));
    let (extras, plain) =
        if is_plain { VariantFields::take_from(text) } else { VariantFields::take_from(&tidy(text)) }?;
    let setup = read_fields(&plain, max_counter)?;
    rules.map_or(Ok(setup), |rules| extras.add_to(setup, rules))
}

/// Undoes what URLs, web pages and word processors do to a FEN.
#[cold]
fn tidy(text: &str) -> String {
    // In EPD, which has spaces, an underscore can be part of a name.
    let is_from_url = !text.trim().contains(' ');
    let plain = |letter| match letter {
        '_' if is_from_url => ' ',
        dash if is_dash(dash) => '-',
        blank if is_blank(blank) => ' ',
        other => other,
    };
    text.replace("%20", " ").chars().map(plain).collect()
}

#[inline]
fn read_fields(text: &str, max_counter: u32) -> Result<UncheckedPosition, FenError> {
    let (board, rest) = read_placement(text)?;
    let mut fields = Fields(rest);
    let turn = match fields.next() {
        "" | "w" | "W" => Color::White,
        "b" | "B" => Color::Black,
        other => return Err(Invalid.error(format!("the side to move is {}; it must be w or b", quoted(other)))),
    };
    let castling = read_castling(fields.next())?;
    let en_passant = read_en_passant(fields.next(), turn)?;
    let mut setup = UncheckedPosition {
        board,
        turn,
        castling,
        en_passant,
        halfmove_clock: 0,
        move_number: 1,
        promoted: Bitboard::EMPTY,
        pockets: [[0; 5]; 2],
        checks: [0; 2],
    };
    for (name, counter) in [("halfmove clock", &mut setup.halfmove_clock), ("move number", &mut setup.move_number)] {
        if fields.rest().is_empty() || is_epd(fields.rest()) {
            break;
        }
        *counter = read_counter(name, fields.next(), max_counter)?;
    }
    if !fields.rest().is_empty() {
        read_operations(fields.rest(), &mut setup, max_counter)?;
    }
    Ok(setup)
}

/// Fields that end at a space or at EPD's semicolon; empty ones once they run out.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    #[inline]
    fn rest(&self) -> &'a str {
        self.0.trim_ascii_start()
    }

    #[inline]
    fn next(&mut self) -> &'a str {
        let rest = self.rest();
        let end = rest.bytes().position(|byte| byte.is_ascii_whitespace() || byte == b';');
        let (field, rest) = end.and_then(|end| rest.split_at_checked(end)).unwrap_or((rest, ""));
        self.0 = rest;
        field
    }
}

// Each byte of a placement marks one slot: twelve for the pieces, then these.
const DIGIT: u8 = 12;
const SLASH: u8 = 13;
const UNKNOWN: u8 = 14;
const END: u8 = 15;

/// For each byte, its slot and how many squares it covers.
static PLACEMENT_BYTES: [(u8, u8); 256] = {
    let mut table = [(UNKNOWN, 0); 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] = match (byte, Role::from_letter(byte)) {
            (_, Some(role)) => (role as u8 + 6 * byte.is_ascii_lowercase() as u8, 1),
            (b'1'..=b'8', _) => (DIGIT, byte - b'0'),
            (b'/', _) => (SLASH, 0),
            _ if byte.is_ascii_whitespace() => (END, 0),
            _ => (UNKNOWN, 0),
        };
        index += 1;
    }
    table
};

/// Reads the first field with no branch on its content, and looks for the cause only if the totals are wrong.
#[inline]
fn read_placement(text: &str) -> Result<(Board, &str), FenError> {
    let mut slots = [0_u64; 16];
    let mut squares = 0_u32;
    let mut slashes = 0;
    let mut length = 0;
    for byte in text.bytes() {
        let (slot, width) = PLACEMENT_BYTES[usize::from(byte)];
        if slot == END {
            break;
        }
        slots[usize::from(slot & 15)] |= 1 << (squares & 63);
        squares += u32::from(width);
        slashes += u32::from(slot == SLASH);
        length += 1;
    }
    let (placement, rest) = text.split_at_checked(length).unwrap_or((text, ""));
    let slashes_between_ranks = slashes == 7 && slots[usize::from(SLASH)] == Bitboard::file(0).0 << 8;
    if squares != 64 || !slashes_between_ranks || slots[usize::from(UNKNOWN)] != 0 {
        return Err(Invalid.error(placement_fault(placement)));
    }
    let mut board = Board::default();
    for role in 0..6 {
        // FEN starts at rank 8.
        let [white, black] = [slots[role], slots[role + 6]].map(|slot| Bitboard(slot.swap_bytes()));
        board.roles[role] = white | black;
        board.colors[0] |= white;
        board.colors[1] |= black;
    }
    Ok((board, rest))
}

#[cold]
fn placement_fault(placement: &str) -> String {
    let ranks = placement.split('/').count();
    if ranks != 8 {
        return format!("the placement {} needs 8 ranks separated by /, and has {ranks}", quoted(placement));
    }
    for (rank, text) in (1..=8).rev().zip(placement.split('/')) {
        let mut squares = 0;
        for letter in text.chars() {
            match u8::try_from(letter).map(|byte| PLACEMENT_BYTES[usize::from(byte)].1) {
                Ok(width @ 1..) => squares += u32::from(width),
                _ => return format!("rank {rank} has {letter:?}, which is neither a piece nor a count from 1 to 8"),
            }
        }
        if squares != 8 {
            return format!("rank {rank} ({}) has {squares} squares, not 8", quoted(text));
        }
    }
    "the placement is broken".to_owned()
}

#[inline]
fn read_castling(field: &str) -> Result<[CastlingClaim; 2], FenError> {
    let mut claims = [CastlingClaim::default(); 2];
    if field == "-" {
        return Ok(claims);
    }
    for letter in field.chars() {
        let claim = &mut claims[usize::from(letter.is_ascii_lowercase())];
        match letter.to_ascii_lowercase() {
            'k' => claim.king_wing = true,
            'q' => claim.queen_wing = true,
            file @ 'a'..='h' => claim.files |= 1 << (file as u8 - b'a'),
            _ => {
                let field = quoted(field);
                return Err(
                    Invalid.error(format!("the castling field {field} has {letter:?}; it takes KQkq, rook files or -"))
                );
            }
        }
    }
    Ok(claims)
}

#[inline]
fn read_en_passant(field: &str, turn: Color) -> Result<Option<Square>, FenError> {
    if matches!(field, "" | "-") {
        return Ok(None);
    }
    let rank = turn.rank(5);
    match Square::from_name(field) {
        Some(square) if square.rank() == rank => Ok(Some(square)),
        _ => Err(Invalid.error(format!(
            "the en passant field is {}; with {turn} to move it must be - or a square on rank {}",
            quoted(field),
            rank + 1
        ))),
    }
}

#[inline(always)]
fn read_counter(name: &str, field: &str, max: u32) -> Result<u32, FenError> {
    let append = |counter: u32, byte: u8| counter.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?);
    let counter = field.bytes().try_fold(0, append).filter(|counter| !field.is_empty() && *counter <= max);
    counter.ok_or_else(|| counter_fault(name, field, max))
}

#[cold]
fn counter_fault(name: &str, field: &str, max: u32) -> FenError {
    if field.is_empty() || !field.bytes().all(|byte| byte.is_ascii_digit()) {
        return Invalid.error(format!("the {name} is {}; it must be a whole number, 0 or more", quoted(field)));
    }
    OverLimit.error(format!("the {name} is {}; the limit is {max}", quoted(field)))
}

#[inline(always)]
fn is_epd(rest: &str) -> bool {
    rest.bytes().next().is_some_and(|first| first == b';' || first.is_ascii_alphabetic() && names_an_operation(rest))
}

#[cold]
fn names_an_operation(rest: &str) -> bool {
    rest.contains(';') || EPD_OPCODES.contains(&Fields(rest).next())
}

/// Skips EPD operations, but for the two that hold the counters.
#[cold]
fn read_operations(operations: &str, setup: &mut UncheckedPosition, max_counter: u32) -> Result<(), FenError> {
    if !is_epd(operations) {
        return Err(Invalid.error(format!("{} follows the move number, which is the last field", quoted(operations))));
    }
    let outside_strings: String = operations.split('"').step_by(2).collect();
    for operation in outside_strings.split(';') {
        let mut fields = Fields(operation);
        match fields.next() {
            "hmvc" => setup.halfmove_clock = read_counter("halfmove clock", fields.next(), max_counter)?,
            "fmvn" => setup.move_number = read_counter("move number", fields.next(), max_counter)?,
            _ => {}
        }
    }
    Ok(())
}

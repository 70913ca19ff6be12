use crate::engine::{Bitboard, Move, Position, Promotion, Role, Ruleset, Square, Wing, reach};

/// Writes a move in UCI. Castling is `e1g1`, but in Chess960 the king onto its rook. A drop is `N@f3`.
///
/// ```
/// use chess_rules::engine::{Position, Ruleset};
/// use chess_rules::notation::{parse_move, uci};
///
/// let position = Position::initial(Ruleset::Standard);
/// assert_eq!(uci(position.ruleset(), parse_move(&position, "Nf3")?), "g1f3");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn uci(ruleset: Ruleset, played: Move) -> String {
    let mut text = String::with_capacity(5);
    append_uci(&mut text, ruleset, played);
    text
}

#[inline]
pub(crate) fn append_uci(text: &mut String, ruleset: Ruleset, played: Move) {
    if played.is_drop() {
        text.extend([char::from(played.role().letter()), '@']);
    } else {
        played.source().append_to(text);
    }
    played.target(ruleset).append_to(text);
    text.extend(played.promotion().map(|role| char::from(role.letter().to_ascii_lowercase())));
}

/// Writes in SAN a move that is legal in `position`. It ends in `#` whenever it leaves a winner, except in king capture.
///
/// ```
/// use chess_rules::engine::Ruleset;
/// use chess_rules::notation::{parse_fen, parse_move, san};
///
/// let position = parse_fen(Ruleset::Standard, "6k1/5ppp/8/8/8/8/8/R3K3 w")?;
/// assert_eq!(san(&position, parse_move(&position, "a1a8")?), "Ra8#");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn san(position: &Position, played: Move) -> String {
    san_and_check(position, played).0
}

/// The move's SAN, and whether it gives check. In a variant, a final `#` does not imply a check.
#[inline]
pub(crate) fn san_and_check(position: &Position, played: Move) -> (String, bool) {
    let mut text = String::with_capacity(8);
    let (_, is_check) = append_san(&mut text, position, played);
    (text, is_check)
}

/// Also gives the position after the move, and whether that is a check.
#[inline]
pub(crate) fn append_san(text: &mut String, position: &Position, played: Move) -> (Position, bool) {
    match played.castling().map(|castling| castling.wing) {
        Some(Wing::King) => text.push_str("O-O"),
        Some(Wing::Queen) => text.push_str("O-O-O"),
        None if played.is_drop() => append_uci(text, position.ruleset(), played),
        None => append_plain(text, position, played),
    }
    let after = position.after(played);
    let is_check = after.checkers().is_any();
    if after.has_winner(is_check) && position.ruleset() != Ruleset::KingCapture {
        text.push('#');
    } else if is_check {
        text.push('+');
    }
    (after, is_check)
}

fn append_plain(text: &mut String, position: &Position, played: Move) {
    let role = played.role();
    let source = played.source();
    let target = played.target(position.ruleset());
    if role != Role::Pawn {
        text.push(char::from(role.letter()));
        append_disambiguation(text, position, role, source, target);
    } else if played.captured().is_some() {
        text.push(source.file_letter());
    }
    if played.captured().is_some() {
        text.push('x');
    }
    target.append_to(text);
    if let Some(promoted) = played.promotion() {
        text.push('=');
        text.push(char::from(promoted.letter()));
    }
}

fn append_disambiguation(text: &mut String, position: &Position, role: Role, source: Square, target: Square) {
    let twins = position.board().pieces(position.turn(), role) & reach(position.turn(), role, target) ^ source;
    let rivals: Bitboard =
        twins.filter(|twin| position.judge_piece(role, *twin, target, Promotion::None).is_ok()).collect();
    let file_is_shared = (rivals & Bitboard::file(source.file())).is_any();
    let rank_is_shared = (rivals & Bitboard::rank(source.rank())).is_any();
    if rivals.is_any() && (!file_is_shared || rank_is_shared) {
        text.push(source.file_letter());
    }
    if file_is_shared {
        text.push(source.rank_digit());
    }
}

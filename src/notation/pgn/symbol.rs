//! What a symbol is: one word of movetext, such as a move, a result or an annotation.

use super::result::Score;
use crate::engine::{Move, Position, Promotion, Reason, Rejection, Role, Square, Wing};
use crate::notation::move_reader::WrittenMove;
use crate::text::is_dash;

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Move(WrittenMove),
    NullMove,
    Result(Score),
    /// An evaluation or other annotation, such as `+-`, `±` or `e.p.`.
    Mark,
    /// `N` by itself: the mark of a novelty, or a knight's letter that is apart from its square.
    LoneN,
    /// A move after a lone `N`, where the two together would be another legal move.
    KnightOrPawn,
    /// Dashes other than `--`: a null move, a rule between games, or punctuation.
    Dashes,
    Unknown(Rejection),
}

impl Symbol {
    #[inline]
    pub(super) fn read(text: &str) -> Self {
        WrittenMove::parse(text).map_or_else(|rejection| Self::read_other(text, rejection), Self::Move)
    }

    fn read_other(text: &str, rejection: Rejection) -> Self {
        if let Some(score) = Score::read_in_movetext(text) {
            return Self::Result(score);
        }
        let unannotated = text.trim_end_matches(['!', '?']);
        if matches!(unannotated, "--" | "Z0" | "0000" | "@@@@") {
            return Self::NullMove;
        } else if is_only_dashes(unannotated) {
            return Self::Dashes;
        } else if text.trim_end_matches(|letter| matches!(letter, '.' | '-') || is_dash(letter)) == "N" {
            return Self::LoneN;
        }
        let (bare, marks) = text.split_at(text.trim_end_matches(is_mark).len());
        if matches!(bare, "" | "N" | "TN" | "ep" | "e.p") {
            return Self::Mark;
        } else if rejection.reason != Reason::Malformed {
            return Self::Unknown(rejection);
        }
        match numeric_move(bare).map_or_else(|| WrittenMove::parse(bare), Ok) {
            // `0-0-` is what a line break leaves of `0-0-0`.
            Ok(WrittenMove::Castling(Wing::King)) if is_only_dashes(marks) => Self::Unknown(rejection),
            Ok(written) => Self::Move(written),
            Err(rejection) => Self::Unknown(rejection),
        }
    }
}

fn is_only_dashes(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter == '-' || is_dash(letter))
}

/// A move in ICCF's numeric notation: the file and rank of its source and of its target, and then any promotion.
fn numeric_move(text: &str) -> Option<WrittenMove> {
    let (&[source_file, source_rank, target_file, target_rank], rest) = text.as_bytes().split_first_chunk()?;
    let square = |file: u8, rank: u8| Square::new(file.wrapping_sub(b'1'), rank.wrapping_sub(b'1'));
    let promotion = match rest {
        b"" => Promotion::None,
        b"1" => Promotion::Named(Role::Queen),
        b"2" => Promotion::Named(Role::Rook),
        b"3" => Promotion::Named(Role::Bishop),
        b"4" => Promotion::Named(Role::Knight),
        _ => return None,
    };
    let source = square(source_file, source_rank)?;
    let target = square(target_file, target_rank)?;
    Some(WrittenMove::Coordinates { source, target, promotion })
}

/// Whether a knight's letter before `text` would make it another move that is legal in `position`.
pub(super) fn could_be_knights_move(text: &str, position: &Position) -> bool {
    match judge(Symbol::read(&format!("N{text}")), position) {
        Ok(by_knight) => judge(Symbol::read(text), position) != Ok(by_knight),
        Err(rejection) => rejection.reason == Reason::Ambiguous,
    }
}

#[inline]
pub(super) fn judge(symbol: Symbol, position: &Position) -> Result<Move, Rejection> {
    match symbol {
        Symbol::Move(text) => text.resolve(position),
        Symbol::Unknown(rejection) => Err(rejection),
        _ => Err(Rejection::new(Reason::Malformed)),
    }
}

fn is_mark(letter: char) -> bool {
    "+-=/!?#~.±∓⩲⩱∞□■⌓∆Δ∇→↑⇄⇆⊕⨀⊙⟳○‼⁇⁈⁉†‡".contains(letter) || is_dash(letter)
}

/// Finds where the move ends in a word such as `d52.` or `Qh4#0-1`. The rest must be a result, or a move number that
/// `is_next` accepts, so that a mistyped square is not taken for a move and a number.
#[cold]
pub(super) fn end_of_glued_move(text: &str, is_next: impl Fn(&str) -> bool) -> Option<usize> {
    let starts_score = |letter: char| letter.is_ascii_digit() || letter == '½';
    text.match_indices(starts_score).map(|(place, _)| place).find(|place| {
        let (first, rest) = text.split_at(*place);
        let is_known =
            Score::read_in_movetext(rest).is_some() || rest.split_once('.').is_some_and(|(number, _)| is_next(number));
        is_known && matches!(Symbol::read(first), Symbol::Move(_))
    })
}

/// The marks that have a NAG. A mark comes before any shorter one that it starts with.
#[rustfmt::skip]
const MARKS: [(&str, u8); 39] = [
    ("!!", 3), ("??", 4), ("!?", 5), ("?!", 6), ("!", 1), ("?", 2), ("‼", 3), ("⁇", 4), ("⁉", 5), ("⁈", 6),
    ("+/=", 14), ("=/+", 15), ("+/-", 16), ("-/+", 17), ("=/∞", 44), ("+=", 14), ("=+", 15), ("+-", 18), ("-+", 19),
    ("□", 7), ("=", 10), ("∞", 13), ("⩲", 14), ("⩱", 15), ("±", 16), ("∓", 17), ("⨀", 22), ("⊙", 22), ("○", 26),
    ("⟳", 32), ("↑", 36), ("→", 40), ("⇄", 132), ("⇆", 132), ("⊕", 138), ("∆", 140), ("Δ", 140), ("∇", 141), ("⌓", 142),
];
const NOVELTY: u8 = 146;

/// The NAGs for the marks that a symbol ends in.
pub(super) fn nags(text: &str) -> Vec<u8> {
    let bare = text.trim_end_matches(is_mark);
    let mut nags: Vec<u8> = matches!(bare, "N" | "TN").then_some(NOVELTY).into_iter().collect();
    let marks = text[bare.len()..].replace(is_dash, "-");
    let mut rest = marks.as_str();
    while !rest.is_empty() {
        let found = MARKS.iter().find(|(mark, _)| rest.starts_with(mark));
        nags.extend(found.map(|(_, nag)| *nag));
        rest = &rest[found.map_or(rest.ceil_char_boundary(1), |(mark, _)| mark.len())..];
    }
    nags
}

//! What a symbol is: one word of movetext, such as a move, a result or an annotation.

use crate::engine::{Color, GameResult, Reason, Rejection};
use crate::notation::move_reader::MoveText;
use crate::text::is_dash;

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Move(MoveText),
    NullMove,
    Result(GameResult),
    /// An evaluation or other annotation, such as `+-`, `±` or `e.p.`.
    Mark,
    Unknown(Rejection),
}

impl Symbol {
    #[inline]
    pub(super) fn read(text: &str) -> Self {
        MoveText::parse(text).map_or_else(|rejection| Self::read_other(text, rejection), Self::Move)
    }

    fn read_other(text: &str, rejection: Rejection) -> Self {
        if let Some(result) = result(text) {
            return Self::Result(result);
        }
        if matches!(text.trim_end_matches(['!', '?']), "--" | "Z0" | "0000" | "@@@@") {
            return Self::NullMove;
        }
        match text.trim_end_matches(is_mark) {
            "" | "N" | "TN" | "ep" | "e.p" => Self::Mark,
            bare if rejection.reason == Reason::Malformed => {
                MoveText::parse(bare).map_or_else(Self::Unknown, Self::Move)
            }
            _ => Self::Unknown(rejection),
        }
    }
}

fn is_mark(letter: char) -> bool {
    "+-=/!?#~.±∓⩲⩱∞□■⌓∆Δ∇→↑⇄⇆⊕⨀⊙⟳○‼⁇⁈⁉†‡".contains(letter) || is_dash(letter)
}

/// The result that `text` spells, if it does.
pub(super) fn result(text: &str) -> Option<GameResult> {
    match text.split_once(|letter| matches!(letter, '-' | ':') || is_dash(letter)).unwrap_or((text, text)) {
        ("1", "0") => Some(GameResult::Win(Color::White)),
        ("0", "1") => Some(GameResult::Win(Color::Black)),
        ("1/2" | "½", "1/2" | "½") => Some(GameResult::Draw),
        _ => (text == "*").then_some(GameResult::NoResult),
    }
}

pub(super) const fn result_text(result: GameResult) -> &'static str {
    match result {
        GameResult::Win(winner) => winner.pick("1-0", "0-1"),
        GameResult::Draw => "1/2-1/2",
        GameResult::NoResult => "*",
    }
}

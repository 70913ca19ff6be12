//! A game's result, as people write it.

use super::source::{Location, NeedMore, Source};
use crate::engine::{Color, GameResult};
use crate::text::is_dash;

/// The tag that keeps what was given as the `Result`, when that is none of the usual results.
pub(crate) const RESULT_TEXT: &str = "ResultText";
const SCORES: [&str; 6] = ["1/2", "0.5", "0,5", "½", "1", "0"];
const SEPARATORS: [&str; 6] = ["-", ":", "–", "—", "−", "‑"];
const SPACES: usize = 4;
const WHITE_WINS: Score = Score::Usual(GameResult::Win(Color::White));
const BLACK_WINS: Score = Score::Usual(GameResult::Win(Color::Black));
/// Forfeits as pairing programs write them.
const FORFEITS: [(&str, Score); 3] = [("+:-", WHITE_WINS), ("-:+", BLACK_WINS), ("-:-", Score::DOUBLE_FORFEIT)];
/// Forfeits that, before more moves, are evaluations.
const FORFEIT_MARKS: [(&str, Score); 2] = [("+--", WHITE_WINS), ("--+", BLACK_WINS)];
/// Results as DGT's LiveChess writes them.
const WORDS: [(&str, Score); 3] =
    [("WHITEWIN", WHITE_WINS), ("BLACKWIN", BLACK_WINS), ("DRAW", Score::Usual(GameResult::Draw))];

/// The result that ends a game's movetext.
#[derive(Clone, Copy)]
pub(super) struct Closing {
    pub(super) score: Score,
    pub(super) at: Location,
    /// Whether it is written in signs or as a word, and not in figures.
    pub(super) is_named: bool,
}

/// A result as PGN has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Score {
    /// `1-0`, `0-1`, `1/2-1/2`, or `*` for [`GameResult::NoResult`].
    Usual(GameResult),
    /// An arbiter's score that is neither a win nor a draw, in its usual spelling.
    Awarded(&'static str),
}

impl Score {
    pub(super) const UNKNOWN: Self = Self::Usual(GameResult::NoResult);
    /// Neither side scored. In movetext, this is also how some write castling.
    pub(super) const DOUBLE_FORFEIT: Self = Self::Awarded("0-0");

    /// Reads a score in figures, or `*`.
    pub(super) fn read(text: &str) -> Option<Self> {
        match half_points(text) {
            Some((2, 0)) => Some(WHITE_WINS),
            Some((0, 2)) => Some(BLACK_WINS),
            Some((1, 1)) => Some(Self::Usual(GameResult::Draw)),
            Some((1, 0)) => Some(Self::Awarded("1/2-0")),
            Some((0, 1)) => Some(Self::Awarded("0-1/2")),
            Some((0, 0)) => Some(Self::DOUBLE_FORFEIT),
            _ => (text == "*").then_some(Self::UNKNOWN),
        }
    }

    /// Reads a word of movetext, where `0-0` is castling unless the reader finds otherwise.
    pub(super) fn read_in_movetext(word: &str) -> Option<Self> {
        let named = || by_name(&FORFEITS, word).or_else(|| by_name(&WORDS, word));
        Self::read(word).filter(|score| *score != Self::DOUBLE_FORFEIT).or_else(named)
    }

    /// Reads a mark that is a forfeit if nothing follows it.
    pub(super) fn read_mark(mark: &str) -> Option<Self> {
        by_name(&FORFEIT_MARKS, mark)
    }

    /// Reads the value of a `Result` tag, in any spelling.
    pub(super) fn read_tag(value: &str) -> Option<Self> {
        Self::read(value.trim()).or_else(|| forfeit(value)).or_else(|| by_name(&WORDS, &value.to_ascii_uppercase()))
    }

    pub(super) const fn is_awarded(self) -> bool {
        matches!(self, Self::Awarded(_))
    }

    pub(super) const fn result(self) -> GameResult {
        match self {
            Self::Usual(result) => result,
            Self::Awarded(_) => GameResult::NoResult,
        }
    }

    pub(super) const fn text(self) -> &'static str {
        match self {
            Self::Usual(result) => text(result),
            Self::Awarded(text) => text,
        }
    }
}

/// The score that has this name. Spaces in the text do not count, and any dash stands for `-`.
fn by_name(names: &[(&str, Score)], text: &str) -> Option<Score> {
    let letters = text.chars().filter(|letter| *letter != ' ').map(|letter| if is_dash(letter) { '-' } else { letter });
    names.iter().find(|(name, _)| letters.clone().eq(name.chars())).map(|(_, score)| *score)
}

/// The score of a `Result` tag that says, as no score in figures does, that the game was forfeited.
pub(super) fn forfeit(value: &str) -> Option<Score> {
    by_name(&FORFEITS, value).or_else(|| Score::read_mark(value))
}

pub(super) fn is_double_forfeit(text: &str) -> bool {
    Score::read(text) == Some(Score::DOUBLE_FORFEIT)
}

/// Whether a `Result` tag says something that is no score. A blank, `?` or `-` says only that the result is unknown.
pub(super) fn is_unreadable(value: &str) -> bool {
    let value = value.trim();
    Score::read_tag(value).is_none() && value != "-" && !value.trim_matches('?').is_empty()
}

/// Each side's score, in half points.
fn half_points(text: &str) -> Option<(u8, u8)> {
    let score = |text: &str| match text.trim_matches(' ') {
        "0" => Some(0),
        "1/2" | "½" | "0.5" | "0,5" => Some(1),
        "1" => Some(2),
        _ => None,
    };
    let (white, black) =
        text.split_once(|letter| matches!(letter, '-' | ':') || is_dash(letter)).unwrap_or((text, text));
    score(white).zip(score(black)).filter(|_| text != "0")
}

pub(super) const fn text(result: GameResult) -> &'static str {
    match result {
        GameResult::Win(winner) => winner.pick("1-0", "0-1"),
        GameResult::Draw => "1/2-1/2",
        GameResult::NoResult => "*",
    }
}

/// The end of two scores and what is between them, if those start at `start`. Spaces or points would cut them apart.
#[inline(never)]
pub(super) fn end(source: &Source, start: usize) -> Result<Option<usize>, NeedMore> {
    let mut end = start;
    for part in [&SCORES, &SEPARATORS, &SCORES] {
        let Some(next) = source.end_of_any(source.skip(end, SPACES, |byte| byte == b' ')?, part)? else {
            return Ok(None);
        };
        end = next;
    }
    let goes_on = source.byte(end)?.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-/+#!?".contains(&byte));
    let is_long_castling =
        source.slice(end, source.text.len()).starts_with(is_dash) && is_double_forfeit(source.slice(start, end));
    Ok((!goes_on && !is_long_castling).then_some(end))
}

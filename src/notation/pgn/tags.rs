use super::result::Score;
use super::tag_pair;
use crate::engine::{Position, Ruleset};
use crate::notation::fen_error::FenErrorKind;
use crate::notation::{FenError, parse_fen};
use crate::text::quoted;

pub(crate) const MAX_TAGS: usize = 128;

/// The tags that every game should have, in the order that export format gives them.
pub(super) const ROSTER: [&str; 7] = ["Event", "Site", "Date", "Round", "White", "Black", "Result"];

/// Whether a word that follows a `[` is the name of a tag in common use, and so not the start of a title.
pub(super) fn is_common_name(word: &str) -> bool {
    const OTHERS: [&str; 12] = [
        "FEN",
        "SetUp",
        "Variant",
        "ECO",
        "Opening",
        "WhiteElo",
        "BlackElo",
        "TimeControl",
        "Termination",
        "Annotator",
        "PlyCount",
        "EventDate",
    ];
    let name = word.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
    ROSTER.iter().chain(&OTHERS).any(|common| common.eq_ignore_ascii_case(name))
}

/// A game's tag pairs, unescaped, in the order of the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags {
    /// All names and values, joined. That takes one allocation, instead of two for each tag.
    text: String,
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Span {
    name: usize,
    value: usize,
    end: usize,
}

impl Tags {
    /// The names and values.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> + ExactSizeIterator {
        self.spans.iter().map(|span| (&self.text[span.name..span.value], &self.text[span.value..span.end]))
    }

    /// The value of the last tag called `name`, in any letter case.
    pub fn get(&self, name: &str) -> Option<&str> {
        let span = self.spans.iter().rfind(|span| self.name(span).eq_ignore_ascii_case(name.as_bytes()))?;
        self.text.get(span.value..span.end)
    }

    #[inline]
    fn name(&self, span: &Span) -> &[u8] {
        self.text.as_bytes().get(span.name..span.value).unwrap_or_default()
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.spans.iter().position(|span| span.value - span.name == name.len() && self.name(span) == name.as_bytes())
    }

    /// Adds a tag, unless its value is too long.
    pub(super) fn push(&mut self, name: &str, escaped_value: &str) -> bool {
        if self.spans.is_empty() {
            self.text.reserve(512);
            self.spans.reserve(24);
        }
        let start = self.text.len();
        self.text.push_str(name);
        let value = self.text.len();
        match (name == "Result").then(|| Score::read(escaped_value.trim())).flatten() {
            Some(score) => self.text.push_str(score.text()),
            None => tag_pair::unescape(escaped_value, &mut self.text),
        }
        let fits = self.text.len() - value <= tag_pair::MAX_VALUE_BYTES;
        if fits {
            self.spans.push(Span { name: start, value, end: self.text.len() });
        } else {
            self.text.truncate(start);
        }
        fits
    }

    /// Takes away the tags from the one at `place` on.
    pub(super) fn split_off(&mut self, place: usize) -> Self {
        let Some(start) = self.spans.get(place).map(|span| span.name) else { return Self::default() };
        let moved = |span: Span| Span { name: span.name - start, value: span.value - start, end: span.end - start };
        Self { text: self.text.split_off(start), spans: self.spans.drain(place..).map(moved).collect() }
    }
}

/// Why a game's tags give no position.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupFault {
    /// The `Variant` tag has this value.
    #[error("the variant {} is not supported", quoted(.0))]
    Variant(String),
    /// The `FEN` tag is refused under this ruleset.
    #[error("the FEN tag is refused: {1}")]
    Fen(Ruleset, FenError),
}

/// Where a game with these values of the tags `Variant` and `FEN` starts.
pub fn initial_position(variant: Option<&str>, fen: Option<&str>) -> Result<Position, SetupFault> {
    let named = match Variant::read(variant) {
        Variant::Named(ruleset) => Some(ruleset),
        Variant::Open => None,
        Variant::Unsupported => return Err(SetupFault::Variant(variant.unwrap_or_default().to_owned())),
    };
    let ruleset = named.unwrap_or(Ruleset::Standard);
    let Some(fen) = fen.filter(|fen| !fen.trim().is_empty()) else { return Ok(Position::initial(ruleset)) };
    parse_fen(ruleset, fen)
        .or_else(|error| match (named, error.kind) {
            (None, FenErrorKind::NeedsChess960) => parse_fen(Ruleset::Chess960, fen),
            _ => Err(error),
        })
        .map_err(|error| SetupFault::Fen(ruleset, error))
}

pub(super) fn is_standard_variant(tag: &str) -> bool {
    matches!(Variant::read(Some(tag)), Variant::Open | Variant::Named(Ruleset::Standard))
}

/// What a `Variant` tag asks for.
enum Variant {
    Named(Ruleset),
    /// Standard chess, or Chess960 if the FEN says so.
    Open,
    Unsupported,
}

impl Variant {
    fn read(tag: Option<&str>) -> Self {
        let letters = tag.unwrap_or_default().chars().filter(|letter| letter.is_alphanumeric());
        match letters.flat_map(char::to_lowercase).collect::<String>().as_str() {
            "" | "fromposition" => Self::Open,
            "chess" | "standard" | "standardchess" | "std" | "normal" | "normalchess" | "regular" | "regularchess"
            | "classic" | "classicchess" | "classical" | "classicalchess" | "orthodox" | "orthodoxchess"
            | "traditional" | "fide" | "none" => Self::Named(Ruleset::Standard),
            "chess960" | "960" | "fischerandom" | "fischerrandom" | "fischerandomchess" | "fischerrandomchess"
            | "frc" | "freestyle" | "freestylechess" | "wildfr" => Self::Named(Ruleset::Chess960),
            "kingcapture" => Self::Named(Ruleset::KingCapture),
            "crazyhouse" | "house" | "zh" => Self::Named(Ruleset::Crazyhouse),
            "atomic" | "atomicchess" | "atom" => Self::Named(Ruleset::Atomic),
            "antichess" | "anti" | "giveaway" | "giveawaychess" => Self::Named(Ruleset::Antichess),
            "horde" | "hordechess" => Self::Named(Ruleset::Horde),
            "threecheck" | "threecheckchess" | "3check" => Self::Named(Ruleset::ThreeCheck),
            "kingofthehill" | "koth" => Self::Named(Ruleset::KingOfTheHill),
            "racingkings" | "racing" | "race" => Self::Named(Ruleset::RacingKings),
            _ => Self::Unsupported,
        }
    }
}

//! What a game is known by: its round, its players and its moves.

use arrayvec::ArrayString;

use crate::notation::pgn::Report;
use crate::notation::{append_uci, fen};
use crate::proto::Game;

/// A move in UCI.
pub(super) type Uci = ArrayString<5>;

/// The tags `Round`, `White` and `Black`, trimmed and in lower case. One that says nothing is `None`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pairing {
    /// The whole tag, such as `3.12`. What follows the point is the board or, in a match, the game.
    pub(super) round_tag: Option<String>,
    white: Option<String>,
    black: Option<String>,
}

impl Pairing {
    /// Of two tags with one name, the later counts.
    fn of(tags: &[(&str, &str)]) -> Self {
        let value = |name: &str| {
            let alike = tags.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
            let (_, value) = alike.max_by_key(|(key, _)| *key == name)?;
            let value = value.replace(char::is_control, " ").trim().to_lowercase();
            (!matches!(value.as_str(), "" | "?" | "-")).then_some(value)
        };
        Self { round_tag: value("Round"), white: value("White"), black: value("Black") }
    }

    /// `Round` up to its point.
    pub(super) fn round(&self) -> Option<&str> {
        self.round_tag.as_deref()?.split('.').next().filter(|round| *round != "?")
    }

    /// White and Black.
    pub(super) fn players(&self) -> [Option<&str>; 2] {
        [self.white.as_deref(), self.black.as_deref()]
    }

    /// The players, in an order that does not depend on their colours.
    pub(super) fn pair(&self) -> [Option<&str>; 2] {
        let [white, black] = self.players();
        [white.min(black), white.max(black)]
    }

    pub(super) const fn has_name(&self) -> bool {
        self.white.is_some() || self.black.is_some()
    }

    pub(super) fn is_of_other_round(&self, other: &Self) -> bool {
        self.round().zip(other.round()).is_some_and(|(own, other)| own != other)
    }

    /// Whether they name different people for a colour. A missing name is not another person.
    pub(super) fn has_other_player(&self, other: &Self) -> bool {
        let mut colours = self.players().into_iter().zip(other.players());
        colours.any(|(own, other)| own.zip(other).is_some_and(|(own, other)| own != other))
    }
}

/// A game of the file, or a stored one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub(super) pairing: Pairing,
    initial_fen: String,
    pub(super) moves: Vec<Uci>,
    pub(super) is_over: bool,
}

/// What a new version's moves would do to a stored game.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// The game has moves, and the version has them all.
    Continues,
    /// The game has no move and no result, so it has nothing to lose.
    Begins,
    /// The version keeps half of the moves or more, or only takes moves back. A finished game stays finished.
    Corrects,
    /// The moves give no reason to think that it is the same game.
    Replaces,
}

impl Identity {
    /// `labels` replace tags, as they will in the stored game.
    pub(super) fn of_file(game: &Report, labels: &[(String, String)]) -> Self {
        let labels = labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let mut text = String::new();
        let moves = game.moves.iter().map(|played| {
            text.clear();
            append_uci(&mut text, game.ruleset, *played);
            uci(&text)
        });
        Self {
            pairing: Pairing::of(&game.tags.iter().chain(labels).collect::<Vec<_>>()),
            initial_fen: game.initial.as_ref().map(fen).unwrap_or_default(),
            moves: moves.collect(),
            is_over: game.result_to_store().is_some(),
        }
    }

    pub(super) fn of_stored(game: &Game, moves: Vec<Uci>) -> Self {
        let labels: Vec<_> = game.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        Self {
            pairing: Pairing::of(&labels),
            initial_fen: game.initial_fen.clone(),
            moves,
            is_over: game.outcome.is_some(),
        }
    }

    /// How many moves the two begin with alike.
    pub(super) fn common_plies(&self, other: &Self) -> usize {
        if self.initial_fen != other.initial_fen {
            return 0;
        }
        self.moves.iter().zip(&other.moves).take_while(|(own, other)| own == other).count()
    }

    pub(super) fn effect_on(&self, stored: &Self) -> Effect {
        let common = self.common_plies(stored);
        let is_close = match stored.moves.len() {
            0 if !stored.is_over => return Effect::Begins,
            // A forfeit is continued by nothing.
            0 => self.moves.is_empty(),
            plies if common == plies => return Effect::Continues,
            plies => 2 * common >= plies || common > 0 && common == self.moves.len(),
        };
        let reopens = stored.is_over && !self.is_over;
        if is_close && !reopens { Effect::Corrects } else { Effect::Replaces }
    }

    /// Whether this could be what is left of `stored` in a file that is cut short.
    pub(super) fn may_be_start_of(&self, stored: &Self) -> bool {
        !self.pairing.is_of_other_round(&stored.pairing)
            && !self.pairing.has_other_player(&stored.pairing)
            && stored.moves.starts_with(&self.moves)
    }
}

pub(super) fn uci(text: &str) -> Uci {
    Uci::from(text).unwrap_or_default()
}

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

#[cfg(feature = "server")]
use super::result::{self, Score};
use super::source::Location;
#[cfg(feature = "server")]
use super::tags::is_common_name;
use super::{Tags, Tree};
use crate::engine::{GameResult, Move, Outcome, Position, Rejection, Ruleset};
use crate::text::excerpt;

const MAX_WARNINGS: usize = 100;

/// What was found in one game.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The game's place in the file, from 0.
    pub index: u64,
    /// The line where it starts, from 1.
    pub line: u64,
    /// The character in that line, from 1.
    pub column: u64,
    /// Its tags.
    pub tags: Tags,
    /// The rules that its tags ask for.
    pub ruleset: Ruleset,
    /// Where it starts, unless the tags give no position.
    pub initial: Option<Position>,
    /// The main line, as far as it is legal.
    pub moves: Vec<Move>,
    /// With [`Reader::with_clocks`](super::Reader::with_clocks): the time in the `[%clk]` of each of `moves`.
    pub clocks: Vec<Option<Duration>>,
    /// With [`Reader::with_clocks`](super::Reader::with_clocks): whether it has a variation, or a comment with more in
    /// it than a move's clock.
    pub is_annotated: bool,
    /// The position after `moves`.
    pub last: Option<Position>,
    /// What the board itself shows there.
    pub outcome: Option<Outcome>,
    /// The result that ends the movetext or, if none does, the `Result` tag's. `None` for `*`, and
    /// [`NoResult`](GameResult::NoResult) for a score that is neither a win nor a draw: the `Result` tag then has
    /// `0-0`, `1/2-0` or `0-1/2`, or the game is the double forfeit `-:-`.
    pub result: Option<GameResult>,
    /// Whether its movetext ends with a result or `*`, as that of a game which is only half written does not.
    pub is_closed: bool,
    /// Whether it is not closed, and has fewer moves than its `PlyCount` tag says.
    pub breaks_off: bool,
    /// With [`Reader::with_trees`](super::Reader::with_trees): the game as far as it is legal, with its variations and
    /// annotations. `None` if its tags give no position, or it is too large.
    pub tree: Option<Tree>,
    /// The first fault that makes the game invalid.
    pub error: Option<Fault>,
    /// The first hundred faults that leave it valid.
    pub warnings: Vec<Fault>,
}

impl Report {
    /// A fault of the game as a whole.
    #[cfg(feature = "server")]
    pub(crate) fn fault(&self, message: &str) -> Fault {
        Fault::new(Location { line: self.line, column: self.column }, 0, "", message.to_owned())
    }

    /// The result with which an import or a relay ends the game. A win or a draw in the `Result` tag counts even if the
    /// movetext closes with `*`. A game that breaks off has none, since it did not end where its moves do.
    #[cfg(feature = "server")]
    pub(crate) fn result_to_store(&self) -> Option<GameResult> {
        let tagged = || self.tagged_score().map(Score::result).filter(|result| *result != GameResult::NoResult);
        self.result.or_else(tagged).filter(|_| !self.breaks_off)
    }

    /// The score in the `Result` tag, unless that is `*`.
    #[cfg(feature = "server")]
    pub(super) fn tagged_score(&self) -> Option<Score> {
        self.tags.get("Result").and_then(Score::read_tag).filter(|score| *score != Score::UNKNOWN)
    }

    /// The `Result` tag, if it says something that the stored result does not.
    #[cfg(feature = "server")]
    pub(crate) fn result_text(&self) -> Option<&str> {
        let value = self.tags.get("Result")?;
        let says_more = match self.result_to_store() {
            _ if result::forfeit(value).is_some() => true,
            None => result::is_unreadable(value) || self.breaks_off && self.tagged_score().is_some(),
            Some(GameResult::NoResult) => {
                self.tagged_score().is_some_and(|score| score.is_awarded() && score != Score::DOUBLE_FORFEIT)
            }
            Some(_) => false,
        };
        says_more.then_some(value)
    }

    /// Whether it has no tag and no legal move, as an error page that was saved in place of a game has none. Such a page
    /// may have a `[type="text"]` in it, so beside a fault only the tags in common use count.
    #[cfg(feature = "server")]
    pub(crate) fn is_no_game(&self) -> bool {
        self.moves.is_empty() && !self.tags.iter().any(|(name, _)| self.error.is_none() || is_common_name(name))
    }

    /// If the game is invalid because of an illegal move or an unknown token in its main line, makes it a valid game
    /// that stops before that, and returns the fault. Its result is then that of its `Result` tag, if it has one.
    /// Text that is no game becomes invalid instead, because relaying it would wipe the stored game.
    #[cfg(feature = "server")]
    pub(crate) fn cut_at_bad_move(&mut self) -> Option<Fault> {
        if self.is_no_game() {
            let cause = "there is no game, since the text has no tag and no legal move";
            let fault = self.error.get_or_insert_with(|| {
                Fault::new(Location { line: self.line, column: self.column }, 0, "", String::new())
            });
            fault.message =
                if fault.message.is_empty() { cause.to_owned() } else { format!("{}; {cause}", fault.message) };
            return None;
        }
        let fault = self.error.take_if(|fault| fault.rejection.is_some())?;
        if self.tags.get("Result").is_some() {
            self.result = self.tagged_score().map(Score::result);
        }
        Some(fault)
    }
}

/// Something wrong at one place in a file. Its `Display` gives the line, the column and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The line, from 1.
    pub line: u64,
    /// The character in that line, from 1.
    pub column: u64,
    /// The ply of the main line, from 1; 0 in the tags.
    pub ply: usize,
    /// The text at fault, cut short, with control characters escaped.
    pub token: String,
    /// The cause.
    pub message: String,
    /// Present when a move is refused.
    pub rejection: Option<Rejection>,
}

impl Fault {
    pub(super) fn new(at: Location, ply: usize, token: &str, message: String) -> Self {
        Self { line: at.line, column: at.column, ply, token: excerpt(token), message, rejection: None }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

/// One game's faults. They are made lazily, so that a flood of them costs nothing.
#[derive(Default)]
pub(super) struct Faults {
    pub(super) error: Option<Fault>,
    pub(super) warnings: Vec<Fault>,
}

impl Faults {
    pub(super) fn fail(&mut self, fault: impl FnOnce() -> Fault) {
        self.error.get_or_insert_with(fault);
    }

    /// Takes away the faults from `at` on, where another game has turned out to begin among the tags. The warnings there
    /// are dropped, since they took that game's tags for repeats.
    pub(super) fn split_off(&mut self, at: Location) -> Self {
        let is_later = |fault: &Fault| (fault.line, fault.column) >= (at.line, at.column);
        self.warnings.retain(|warning| !is_later(warning));
        Self { error: self.error.take_if(|error| is_later(error)), warnings: Vec::new() }
    }

    pub(super) fn warn(&mut self, fault: impl FnOnce() -> Fault) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(fault());
        }
    }
}

//! Decides a game's result, from the end of its movetext and its tags, and warns where they or the board disagree.

use super::report::{Fault, Faults};
use super::result::{self, Closing, Score};
use super::source::Location;
use super::tags::Tags;
use crate::engine::GameResult;
use crate::text::quoted;

/// What a game that has been read to its end says of its result.
pub(super) struct ResultCheck<'a> {
    pub(super) tags: &'a Tags,
    /// The place of the `Result` tag.
    pub(super) tag_at: Location,
    pub(super) closing: Option<Closing>,
    pub(super) next_ply: usize,
}

impl ResultCheck<'_> {
    /// Gives the result that counts, as a [`Report`](super::Report) has it.
    pub(super) fn result(&self, on_board: Option<GameResult>, faults: &mut Faults) -> Option<GameResult> {
        let tagged = self.read_tag(faults);
        let (score, at) = match (self.closing, tagged) {
            // Standard PGN has only `*` to close an arbiter's score or a forfeit with.
            (Some(Closing { score: Score::UNKNOWN, at, .. }), Some(tagged))
                if tagged.is_awarded() || self.is_named() =>
            {
                (tagged, at)
            }
            (Some(closing), _) => (closing.score, closing.at),
            (None, _) => (tagged?, self.tag_at),
        };
        let ply = if self.closing.is_some() { self.next_ply } else { 0 };
        let text = score.text();
        // Only a win or a draw claims anything about the board, and an invalid game has not reached its last position.
        let on_board = on_board.filter(|_| score.result() != GameResult::NoResult && faults.error.is_none());
        for (other, witness) in [(tagged, "the Result tag"), (on_board.map(Score::Usual), "the board")] {
            if let Some(other) = other.filter(|other| *other != score) {
                let message = || format!("the result {text} disagrees with {witness}, which shows {}", other.text());
                faults.warn(|| Fault::new(at, ply, text, message()));
            }
        }
        // `GameResult` cannot tell one arbiter's score from another, so the tag must hold it. Without that it stands
        // for a double forfeit, which is the only one with a name.
        let needs_tag = score.is_awarded() && !self.closing.is_some_and(|closing| closing.is_named);
        if needs_tag && tagged.is_none() {
            let message = || format!("the result {text} counts only if the Result tag has it too");
            faults.warn(|| Fault::new(at, ply, text, message()));
        }
        let counts = if needs_tag { tagged == Some(score) } else { score != Score::UNKNOWN };
        counts.then_some(score.result())
    }

    /// Whether the game, which starts `at` that place, has no closing result and fewer moves than its `PlyCount`. A game
    /// that is closed is taken to be whole, since people edit games and leave the tag as it was.
    pub(super) fn breaks_off(&self, written_plies: usize, at: Location, faults: &mut Faults) -> bool {
        if self.closing.is_some() {
            return false;
        }
        let promised = self.tags.get("PlyCount").and_then(|value| value.trim().parse::<usize>().ok());
        let Some(promised) = promised.filter(|promised| *promised > written_plies) else { return false };
        let message =
            format!("the game breaks off with no closing result, at ply {written_plies} of its PlyCount {promised}");
        faults.warn(|| Fault::new(at, self.next_ply, "", message));
        true
    }

    /// Whether the result is written in signs or as a word, and not in figures.
    fn is_named(&self) -> bool {
        match self.closing {
            Some(closing) if closing.score != Score::UNKNOWN => closing.is_named,
            _ => self.tags.get("Result").is_some_and(|value| Score::read(value.trim()).is_none()),
        }
    }

    fn read_tag(&self, faults: &mut Faults) -> Option<Score> {
        let value = self.tags.get("Result")?.trim();
        let score = Score::read_tag(value);
        if score.is_none() && result::is_unreadable(value) {
            let message =
                || format!("the Result tag {} is not understood; write 1-0, 0-1, 1/2-1/2 or *", quoted(value));
            faults.warn(|| Fault::new(self.tag_at, 0, value, message()));
        }
        score
    }
}

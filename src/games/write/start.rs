//! Starts or imports a game, and tells a retry of that from another game with the same id.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::commit::Extras;
use super::labels::LabelsAndTags;
use crate::clock::Clock;
use crate::engine::{Ending, GameResult, Move, Outcome, Position};
use crate::games::model::change::Change;
use crate::games::model::repetition_window::RepetitionWindow;
use crate::games::model::snapshot::{moment, whole_millis};
use crate::games::model::stored::header::{GameOptions, Header};
use crate::games::model::stored::line_text;
use crate::games::{
    Applied, Arrival, Author, Cause, ChangeKind, Conflict, Error, GameKeeper, Key, Labels, Named, Result, Snapshot,
};
use crate::limits::Caller;
use crate::notation::fen;
use crate::store::GameRow;
use crate::store::compression::compress;

/// Where a game begins.
pub(crate) struct Beginning {
    pub(crate) initial: Position,
    /// The caller left `initial` to chance, so a retry may draw another.
    pub(crate) is_random: bool,
    pub(crate) history: Vec<Move>,
    /// The `[%clk]` of each move of `history`. It is empty unless they came as PGN.
    pub(crate) clocks: Vec<Option<Duration>>,
    /// The result of an imported game that is already over.
    pub(crate) result: Option<GameResult>,
    /// The tags of an imported game that cannot be labels.
    pub(crate) kept_tags: Labels,
    /// Its movetext, if that has comments, NAGs or variations.
    pub(crate) annotations: Option<String>,
}

/// Everything in a game's first revision except its time.
pub(crate) struct NewGame {
    pub(in crate::games) row: GameRow,
    pub(in crate::games) setup: GameOptions,
    pub(in crate::games) kept_tags: Labels,
    pub(super) annotations: Option<String>,
    pub(in crate::games) window: RepetitionWindow,
    pub(in crate::games) ply: i32,
    pub(in crate::games) last_move_clock: Option<Duration>,
    pub(in crate::games) outcome: Option<Outcome>,
    written_result: Option<GameResult>,
    /// In the form of [`line_text`].
    pub(in crate::games) moves: String,
}

impl NewGame {
    pub(crate) fn new(id: String, beginning: Beginning, labels: Labels, mut setup: GameOptions) -> Self {
        let Beginning { initial, is_random, history, clocks, result, kept_tags, annotations } = beginning;
        setup.is_annotated = annotations.is_some();
        let ruleset = initial.ruleset();
        let row = GameRow {
            id,
            ruleset: ruleset.name().to_owned(),
            initial_fen: fen(&initial),
            random_setup: is_random,
            labels,
            created: 0,
            setup: setup.write(),
        };
        let window = RepetitionWindow::after(initial, &history);
        let on_board = window.game().outcome();
        let outcome = match result {
            Some(result) => {
                let recorded = Outcome { result, ending: Ending::Recorded };
                Some(on_board.filter(|outcome| outcome.result == result).unwrap_or(recorded))
            }
            // Only its source can say that a game which is played elsewhere is over.
            None if setup.is_relayed => None,
            None => on_board,
        };
        Self {
            row,
            setup,
            kept_tags,
            annotations,
            window,
            ply: history.len() as i32,
            last_move_clock: clocks.last().copied().flatten(),
            outcome,
            written_result: result,
            moves: line_text::write(ruleset, &history, &clocks),
        }
    }

    /// Its comments and variations, if it has any. A clock is a comment too.
    pub(super) fn commentary(&self) -> Option<&str> {
        match &self.annotations {
            Some(movetext) if movetext.contains(['{', '(']) => Some(movetext),
            _ => Some(self.moves.as_str()).filter(|moves| line_text::has_clocks(moves)),
        }
    }

    /// Its first revision. `row` is its own, or a copy of that.
    pub(super) fn first_revision(&self, row: GameRow, time: i64, author: &Author) -> Snapshot {
        let turn = self.window.game().position().turn();
        let time = if self.setup.control.is_some() { whole_millis(time) } else { time };
        let mut clock =
            self.setup.control.clone().map(|control| Clock::start(control, turn, self.ply as u32, moment(time)));
        clock.iter_mut().filter(|_| self.setup.starts_paused).for_each(|clock| clock.pause(moment(time)));
        let author = author.clone();
        let mut first = Snapshot {
            header: Arc::new(Header { row: GameRow { created: time, ..row }, setup: self.setup.clone() }),
            revision: 1,
            ply: self.ply,
            change: Change {
                kind: ChangeKind::Start,
                player: None,
                cause: Cause::Plain,
                author,
                time,
                skew: 0,
                charge: None,
            },
            stored: Default::default(),
            fence: 0,
            presence: Default::default(),
            credit: None,
            outcome: None,
            clock,
            last_move_clock: self.last_move_clock,
            offers: Default::default(),
            quiet_run: 0,
            window: self.window.clone(),
            line_start: 1,
            turn_start: 1,
        };
        first.finish(self.outcome);
        first
    }

    /// Whether `stored` is the game that this same request has started before. `first_moves` are those of its first
    /// revision.
    fn asks_for(&self, stored: &Snapshot, first_moves: &str, kept_tags: Labels) -> bool {
        let asked = &self.row;
        let Header { row, setup } = &*stored.header;
        // Clocks count only if the stored game has some.
        let same_moves = self.moves == first_moves
            || line_text::without_clocks(&self.moves).eq(first_moves.split_ascii_whitespace());
        // The store no longer knows what the keys that have changed began with. If it does not know which those are,
        // no label is compared.
        let same_labels_and_tags = setup.changed_keys().is_none_or(|changed| {
            let [own, stored] = [self.labels_and_tags(), LabelsAndTags::of(&stored.header, kept_tags)]
                .map(|all| all.without(|key| changed.contains(key)));
            own == stored
        });
        (&asked.ruleset, asked.random_setup) == (&row.ruleset, row.random_setup)
            && (asked.random_setup || asked.initial_fen == row.initial_fen)
            && self.setup.is_like(setup)
            && same_moves
            // Only an import has a result of its own at revision 1.
            && (setup.import.is_none() || self.has_result_of(stored))
            && same_labels_and_tags
    }

    pub(in crate::games) fn labels_and_tags(&self) -> LabelsAndTags {
        let labels = self.row.labels.clone();
        LabelsAndTags { labels, kept_tags: self.kept_tags.clone(), import: self.setup.import.clone() }
    }

    fn has_result_of(&self, stored: &Snapshot) -> bool {
        let first_outcome = stored.outcome.filter(|_| stored.revision == 1);
        // The release that stored it may have seen no ending on its board.
        self.outcome == first_outcome || self.written_result == first_outcome.map(|first| first.result)
    }
}

pub(super) fn compressed(annotations: Option<&str>) -> Result<Option<Vec<u8>>> {
    Ok(annotations.map(|text| compress(text.as_bytes())).transpose()?)
}

impl GameKeeper {
    pub(crate) async fn start(
        &self,
        mut new: NewGame,
        author: &Author,
        caller: &Caller,
        arrival: &Arrival,
    ) -> Result<Applied> {
        // An imported draw is the board's own ending too, if the position is dead.
        if new.setup.ends_when_dead && new.outcome.is_none_or(|outcome| outcome == Outcome::draw(Ending::Recorded)) {
            new.outcome = self.referee.dead_position(new.window.game().position(), caller).await?.or(new.outcome);
        }
        // It goes round again only if the game that holds the id is deleted or relabelled meanwhile.
        loop {
            if new.setup.control.is_some() {
                // The time before the first clock runs has no beats, and counts as an outage. The game starts after it.
                self.pulse.at(&self.store, Instant::now()).await?;
            }
            if let Some(game) = self.create(&new, author, arrival).await? {
                return Ok(Applied { game, replayed: false });
            }
            let Some(found) = self.store.latest(&new.row.id).await? else { continue };
            let key = found.key;
            let stored = Snapshot::of(found)?;
            if stored.is_relayed() {
                return Err(Error::Exists(Conflict::Relayed));
            }
            let Some(first_moves) = self.first_moves(key).await? else { continue };
            let Some(kept_tags) = self.kept_tags(key, &stored.header).await? else { continue };
            if !new.asks_for(&self.as_first_ended(key, &stored).await?, &first_moves, kept_tags) {
                return Err(Error::Exists(Conflict::OtherRequest));
            }
            return self.replay(stored).await;
        }
    }

    /// Stores a game's first revision. `None` if its id is taken.
    pub(in crate::games) async fn create(
        &self,
        new: &NewGame,
        author: &Author,
        arrival: &Arrival,
    ) -> Result<Option<Snapshot>> {
        let extras = Extras {
            moves: new.moves.clone(),
            kept_tags: Some(new.kept_tags.clone()),
            annotations: compressed(new.annotations.as_deref())?,
            was_over: false,
        };
        self.commit(None, new.first_revision(new.row.clone(), self.store.now().await?, author), extras, arrival).await
    }

    /// `None` if the game is gone.
    async fn first_moves(&self, key: Key) -> Result<Option<String>> {
        match self.store.moves(key, 1, 1).await?.pop() {
            Some(first) => Ok(Some(first.moves)),
            None if self.store.latest_numbers(&[key]).await?.is_empty() => Ok(None),
            None => Err(Error::Damaged),
        }
    }
}

//! Starts or imports a game, and tells a retry of that from another game with the same id.

use std::sync::Arc;
use std::time::Instant;

use super::change::Change;
use super::header::{GameOptions, Header};
use super::repetition_window::{RepetitionWindow, moves_text};
use super::snapshot::{moment, whole_millis};
use super::{Applied, Author, Cause, ChangeKind, Error, Games, Key, Labels, Named, Result, Snapshot};
use crate::clock::Clock;
use crate::engine::{Ending, GameResult, Move, Outcome, Position};
use crate::limits::Caller;
use crate::notation::fen;
use crate::notation::pgn::RESULT_TEXT;
use crate::store::GameRow;

/// Where a game begins.
pub(crate) struct Beginning {
    pub(crate) initial: Position,
    /// The caller left `initial` to chance, so a retry may draw another.
    pub(crate) is_random: bool,
    pub(crate) history: Vec<Move>,
    /// The result of an imported game that is already over.
    pub(crate) result: Option<GameResult>,
}

/// Everything in a game's first revision except its time.
pub(crate) struct NewGame {
    row: GameRow,
    setup: GameOptions,
    window: RepetitionWindow,
    ply: i32,
    outcome: Option<Outcome>,
    written_result: Option<GameResult>,
    imported: String,
}

impl NewGame {
    pub(crate) fn new(id: String, beginning: &Beginning, labels: Labels, setup: GameOptions) -> Self {
        let Beginning { initial, is_random, history, result } = beginning;
        let ruleset = initial.ruleset();
        let row = GameRow {
            id,
            ruleset: ruleset.name().to_owned(),
            initial_fen: fen(initial),
            random_setup: *is_random,
            labels,
            created: 0,
            setup: setup.write(),
        };
        let window = RepetitionWindow::after(*initial, history);
        let on_board = window.game().outcome().filter(|outcome| result.is_none_or(|result| result == outcome.result));
        let outcome = on_board.or(result.map(|result| Outcome { result, ending: Ending::Recorded }));
        let imported = moves_text(ruleset, history);
        Self { row, setup, window, ply: history.len() as i32, outcome, written_result: *result, imported }
    }

    fn at(&self, time: i64, author: &Author) -> Snapshot {
        let turn = self.window.game().position().turn();
        let time = if self.setup.control.is_some() { whole_millis(time) } else { time };
        let mut clock =
            self.setup.control.clone().map(|control| Clock::start(control, turn, self.ply as u32, moment(time)));
        clock.iter_mut().filter(|_| self.setup.starts_paused).for_each(|clock| clock.pause(moment(time)));
        let mut first = Snapshot {
            header: Arc::new(Header { row: GameRow { created: time, ..self.row.clone() }, setup: self.setup.clone() }),
            revision: 1,
            ply: self.ply,
            change: Change { kind: ChangeKind::Start, player: None, cause: Cause::Plain, author: author.clone(), time },
            stored: Default::default(),
            credit: None,
            outcome: None,
            clock,
            last_move_clock: None,
            offers: Default::default(),
            quiet_run: 0,
            window: self.window.clone(),
        };
        first.finish(self.outcome);
        first
    }

    /// Whether `stored` is the game that this same request has started before.
    fn asks_for(&self, stored: &Snapshot, stored_import: &str) -> bool {
        let asked = &self.row;
        let Header { row, setup } = &*stored.header;
        // Only an import has a result of its own at revision 1.
        let first_outcome = stored.outcome.filter(|_| stored.revision == 1);
        // The release that stored an import may have seen no ending on its board, and kept no `ResultText`.
        let same_result =
            self.outcome == first_outcome || self.written_result == first_outcome.map(|first| first.result);
        let same_labels = asked.labels == row.labels
            || setup.import.is_some() && asked.labels.iter().filter(|(key, _)| *key != RESULT_TEXT).eq(&row.labels);
        // Once the labels have changed, the store no longer knows those that the game began with.
        let same_labels_and_tags = setup.label_changes > 0 || same_labels && self.setup.import == setup.import;
        (&asked.ruleset, asked.random_setup) == (&row.ruleset, row.random_setup)
            && same_labels_and_tags
            && (asked.random_setup || asked.initial_fen == row.initial_fen)
            && self.imported == stored_import
            && self.setup.is_like(setup)
            && (setup.import.is_none() || same_result)
    }
}

impl Games {
    pub(crate) async fn start(&self, mut new: NewGame, author: &Author, caller: &Caller) -> Result<Applied> {
        // An imported draw is the board's own ending too, if the position is dead.
        if new.setup.ends_when_dead && new.outcome.is_none_or(|outcome| outcome == Outcome::draw(Ending::Recorded)) {
            new.outcome = self.referee.dead_position(new.window.game().position(), caller).await?.or(new.outcome);
        }
        // It goes round again only if the game that holds the id is deleted meanwhile.
        loop {
            if new.setup.control.is_some() {
                // The time before the first clock runs has no beats, and counts as an outage. The game starts after it.
                self.pulse.at(&self.store, Instant::now()).await?;
            }
            if let Some(game) = self.commit(None, new.at(self.store.now().await?, author), new.imported.clone()).await?
            {
                return Ok(Applied { game, replayed: false });
            }
            let Some(found) = self.store.latest(&new.row.id).await? else { continue };
            let key = found.key;
            let stored = Snapshot::of(found)?;
            let Some(stored_import) = self.imported_moves(key).await? else { continue };
            return if new.asks_for(&stored, &stored_import) { self.replay(stored).await } else { Err(Error::Exists) };
        }
    }

    /// `None` if the game is gone.
    async fn imported_moves(&self, key: Key) -> Result<Option<String>> {
        match self.store.moves(key, 1).await?.pop() {
            Some(first) => Ok(Some(first.moves)),
            None if self.store.latest_numbers(&[key]).await?.is_empty() => Ok(None),
            None => Err(Error::Damaged),
        }
    }
}

use std::sync::Arc;

use super::change::Change;
use super::repetition_window::{RepetitionWindow, moves_text};
use super::snapshot::now;
use super::{Applied, Author, ChangeKind, Error, Games, Labels, Named, Result, Snapshot};
use crate::engine::{Move, Position};
use crate::notation::fen;
use crate::store::GameRow;

/// A game's first revision, ready to store.
pub(crate) struct NewGame {
    first: Snapshot,
    imported: String,
}

impl NewGame {
    /// `random_setup` says that the caller left `initial` to chance, so that a retry may draw another.
    pub(crate) fn new(
        id: String,
        initial: Position,
        random_setup: bool,
        history: &[Move],
        labels: Labels,
        author: Author,
    ) -> Self {
        let (ruleset, time) = (initial.ruleset(), now());
        let header = GameRow {
            id,
            ruleset: ruleset.name().to_owned(),
            initial_fen: fen(&initial),
            random_setup,
            labels,
            created: time,
            setup: String::new(),
        };
        let mut window = RepetitionWindow::new(initial);
        history.iter().for_each(|played| window.play(*played));
        let first = Snapshot {
            header: Arc::new(header),
            revision: 1,
            ply: history.len() as i32,
            change: Change { kind: ChangeKind::Start, player: None, claim_draw: false, author, time },
            outcome: window.game().outcome(),
            window,
        };
        Self { first, imported: moves_text(ruleset, history) }
    }

    fn asks_for(&self, stored: &GameRow, stored_import: &str) -> bool {
        let asked = &self.first.header;
        (&asked.ruleset, asked.random_setup, &asked.labels) == (&stored.ruleset, stored.random_setup, &stored.labels)
            && (asked.random_setup || asked.initial_fen == stored.initial_fen)
            && self.imported == stored_import
    }
}

impl Games {
    pub(crate) async fn start(&self, new: NewGame) -> Result<Applied> {
        // It goes round again only if the game that holds the id is deleted meanwhile.
        loop {
            if let Some(game) = self.commit(None, new.first.clone(), new.imported.clone()).await? {
                return Ok(Applied { game, replayed: false });
            }
            let Some(found) = self.store.latest(&new.first.header.id).await? else { continue };
            let (stored, latest) = found.rows?;
            let Some(stored_import) = self.store.moves(found.key, 1).await?.pop() else {
                if self.store.latest_numbers(&[found.key]).await?.is_empty() {
                    continue;
                }
                return Err(Error::Damaged);
            };
            if !new.asks_for(&stored, &stored_import.moves) {
                return Err(Error::Exists);
            }
            return self.replay(Snapshot::read(Arc::new(stored), latest)?).await;
        }
    }
}

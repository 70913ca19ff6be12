//! Changes a game's labels.
//!
//! Labels belong to the game, and no revision has a copy of them. An active game's change is also a quiet revision, which
//! is how its watchers learn of it, and how any server's memory of the game is found to be stale.

use std::sync::Arc;

use super::header::Header;
use super::{Applied, Arrival, Author, Cause, ChangeKind, Error, Games, Labels, MAX_LABELS, MAX_REVISIONS};
use super::{Refusal, Result, Snapshot};
use crate::store::GameRow;

pub(crate) struct LabelChange {
    pub(crate) set: Labels,
    pub(crate) remove: Vec<String>,
}

impl LabelChange {
    /// The header with this change made, or `None` if that changes nothing.
    fn applied_to(&self, header: &Header) -> Option<Header> {
        let mut labels = header.row.labels.clone();
        labels.extend(self.set.clone());
        labels.retain(|key, _| !self.remove.contains(key));
        let mut setup = header.setup.clone();
        if let Some(import) = &mut setup.import {
            import.odd_tags.retain(|name| !self.remove.contains(name));
            import.termination.take_if(|_| self.remove.iter().any(|name| name == "Termination"));
        }
        if labels == header.row.labels && setup.import == header.setup.import {
            return None;
        }
        setup.label_changes = setup.label_changes.saturating_add(1);
        Some(Header { row: GameRow { labels, setup: setup.write(), ..header.row.clone() }, setup })
    }
}

impl Games {
    /// The result is `replayed` if the labels were as asked already.
    pub(crate) async fn set_labels(
        &self,
        id: &str,
        change: &LabelChange,
        author: &Author,
        mut arrival: Arrival,
    ) -> Result<Applied> {
        let mut first_key = None;
        // It goes round again only when another change has won, or while a flag is about to fall.
        loop {
            let (key, mut game) = self.latest_with_key(id).await?;
            // The game that this call set out to change was deleted, and another has taken its id.
            if *first_key.get_or_insert(key) != key {
                return Err(Error::NotFound);
            }
            let Some(header) = change.applied_to(&game.header) else { return self.replay(game).await };
            if header.row.labels.len() > MAX_LABELS {
                return Err(game.refuse(Refusal::TooManyLabels));
            }
            let stored = if game.outcome.is_some() {
                let before = std::mem::replace(&mut game.header, Arc::new(header));
                self.commit_labels(key, &before, game, author).await?
            } else if game.revision >= MAX_REVISIONS {
                return Err(game.refuse(Refusal::TooManyRevisions));
            } else {
                let Some(timing) = self.timing(key, &game, None, &mut arrival).await? else { continue };
                let time = timing.prepare(&mut game);
                game.advance(ChangeKind::Labels, None, Cause::Plain, author, time);
                self.commit(Some(key), Snapshot { header: Arc::new(header), ..game }, String::new()).await?
            };
            if let Some(game) = stored {
                return Ok(Applied { game, replayed: false });
            }
        }
    }
}

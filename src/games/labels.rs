//! Changes a game's labels.
//!
//! Labels belong to the game, and no revision has a copy of them. An active game's change is also a quiet revision, which
//! is how its watchers learn of it, and how any server's memory of the game is found to be stale.

use std::sync::Arc;

use super::commit::Extras;
use super::header::Header;
use super::{Applied, Arrival, Author, Cause, ChangeKind, Error, Games, Key, Labels, MAX_LABELS, MAX_REVISIONS};
use super::{Refusal, Result, Snapshot};
use crate::notation::pgn::is_free_name;

pub(crate) struct LabelChange {
    pub(crate) set: Labels,
    pub(crate) remove: Vec<String>,
}

impl LabelChange {
    /// The header and the kept tags with this change made, or `None` if that changes nothing.
    fn applied_to(&self, header: &Header, mut kept_tags: Labels) -> Option<(Arc<Header>, Labels)> {
        let mut labels = header.row.labels.clone();
        labels.extend(self.set.clone());
        labels.retain(|key, _| !self.remove.contains(key));
        let kept_before = kept_tags.len();
        kept_tags.retain(|name, _| !self.remove.contains(name));
        // A label that is set takes the place of a kept tag, whose old value must not stay behind.
        let replaced: Vec<_> = self.set.keys().filter(|key| kept_tags.remove(*key).is_some()).collect();
        let mut import = header.setup.import.clone();
        if let Some(import) = &mut import {
            import.odd_tags.retain(|name| !self.remove.contains(name));
            import.odd_tags.extend(replaced.into_iter().filter(|name| !is_free_name(name)).cloned());
            import.termination.take_if(|_| self.remove.iter().any(|name| name == "Termination"));
            import.has_kept_tags = !kept_tags.is_empty();
        }
        if labels == header.row.labels && import == header.setup.import && kept_tags.len() == kept_before {
            return None;
        }
        Some((header.relabelled(labels, import), kept_tags))
    }
}

impl Games {
    /// The tags of an import that could not be labels. `None` if the game no longer has this header.
    pub(super) async fn kept_tags(&self, key: Key, header: &Header) -> Result<Option<Labels>> {
        if !header.setup.import.as_ref().is_some_and(|import| import.has_kept_tags) {
            return Ok(Some(Labels::new()));
        }
        Ok(self.store.kept_tags(key, &header.row.setup).await?)
    }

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
            if game.is_relayed() {
                return Err(game.refuse(Refusal::Relayed));
            }
            let Some(kept_tags) = self.kept_tags(key, &game.header).await? else { continue };
            let Some((header, kept_tags)) = change.applied_to(&game.header, kept_tags) else {
                return self.replay(game).await;
            };
            if header.row.labels.len() > MAX_LABELS {
                return Err(game.refuse(Refusal::TooManyLabels));
            }
            let stored = if game.outcome.is_some() {
                let before = std::mem::replace(&mut game.header, header);
                self.commit_labels(key, &before, game, kept_tags, author).await?
            } else if game.revision >= MAX_REVISIONS {
                return Err(game.refuse(Refusal::TooManyRevisions));
            } else {
                let Some(timing) = self.timing(key, &game, None, &mut arrival).await? else { continue };
                let time = timing.prepare(&mut game);
                game.advance(ChangeKind::Labels, None, Cause::Plain, author, time);
                let extras = Extras { kept_tags: Some(kept_tags), ..Extras::default() };
                self.commit(Some(key), Snapshot { header, ..game }, extras).await?
            };
            if let Some(game) = stored {
                return Ok(Applied { game, replayed: false });
            }
        }
    }
}

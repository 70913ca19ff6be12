//! Changes a game's labels.
//!
//! Labels belong to the game, and no revision has a copy of them. An active game's change is also a quiet revision, which
//! is how its watchers learn of it, and how any server's memory of the game is found to be stale.

use std::sync::Arc;

use super::commit::{Extras, Fence};
use crate::games::model::stored::header::{Header, Import};
use crate::games::{Applied, Arrival, Author, Cause, ChangeKind, GameKeeper, Key, Labels, MAX_LABELS, MAX_REVISIONS};
use crate::games::{Refusal, Result, Snapshot};
use crate::notation::pgn::is_free_name;

const TERMINATION: &str = "Termination";

pub(crate) struct LabelChange {
    pub(crate) set: Labels,
    pub(crate) remove: Vec<String>,
    /// The change is made only if the game has these labels, and none with these keys.
    pub(crate) expect: Labels,
    pub(crate) expect_absent: Vec<String>,
}

/// A game's labels, with what its import keeps beside them.
#[derive(Clone, PartialEq)]
pub(in crate::games) struct LabelsAndTags {
    pub(in crate::games) labels: Labels,
    pub(in crate::games) kept_tags: Labels,
    pub(in crate::games) import: Option<Import>,
}

impl LabelsAndTags {
    pub(in crate::games) fn of(header: &Header, kept_tags: Labels) -> Self {
        Self { labels: header.row.labels.clone(), kept_tags, import: header.setup.import.clone() }
    }

    /// Takes out every label and tag whose key `is_unwanted`.
    pub(in crate::games) fn without(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        self.labels.retain(|key, _| !is_unwanted(key));
        self.kept_tags.retain(|name, _| !is_unwanted(name));
        if let Some(import) = &mut self.import {
            import.odd_tags.retain(|name| !is_unwanted(name));
            import.termination.take_if(|_| is_unwanted(TERMINATION));
            import.has_kept_tags = !self.kept_tags.is_empty();
        }
        self
    }

    /// What it has under `key`: as a label, as a kept tag, and as the import's termination.
    fn values_of(&self, key: &str) -> [Option<&str>; 3] {
        let termination = self.import.as_ref().and_then(|import| import.termination.as_deref());
        let [label, kept_tag] = [&self.labels, &self.kept_tags].map(|all| all.get(key).map(|value| value.as_str()));
        [label, kept_tag, termination.filter(|_| key == TERMINATION)]
    }
}

impl LabelChange {
    /// The key of a label that is not as expected.
    fn mismatch_in(&self, labels: &Labels) -> Option<&str> {
        let differing =
            self.expect.iter().find(|(key, value)| labels.get(*key) != Some(value)).map(|(key, _)| key.as_str());
        differing.or_else(|| self.expect_absent.iter().map(String::as_str).find(|key| labels.contains_key(*key)))
    }

    /// The header and the kept tags with this change made, or `None` if that changes nothing.
    fn applied_to(&self, header: &Header, kept_tags: Labels) -> Option<(Arc<Header>, Labels)> {
        let before = LabelsAndTags::of(header, kept_tags);
        let mut after = before.clone();
        after.labels.extend(self.set.clone());
        // A label that is set takes the place of a kept tag, whose old value must not stay behind.
        let replaced: Vec<_> = self.set.keys().filter(|key| after.kept_tags.remove(*key).is_some()).collect();
        if let Some(import) = &mut after.import {
            import.odd_tags.extend(replaced.into_iter().filter(|name| !is_free_name(name)).map(ToString::to_string));
        }
        let after = after.without(|key| self.remove.iter().any(|removed| removed == key));
        if after == before {
            return None;
        }

        let mut changed_keys = header.setup.changed_keys();
        for key in self.set.keys().map(|key| key.as_str()).chain(self.remove.iter().map(String::as_str)) {
            let (old, new) = (before.values_of(key), after.values_of(key));
            if let Some(changed_keys) = changed_keys.as_mut().filter(|_| old != new) {
                changed_keys.note(key, old.iter().any(Option::is_some), new.iter().any(Option::is_some));
            }
        }
        Some((header.relabelled(after.labels, after.import, changed_keys), after.kept_tags))
    }
}

impl GameKeeper {
    /// The tags of an import that could not be labels. `None` if the game no longer has this header.
    pub(in crate::games) async fn kept_tags(&self, key: Key, header: &Header) -> Result<Option<Labels>> {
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
        let mut fence = Fence::default();
        // It goes round again only when another change has won, or while a flag is about to fall.
        loop {
            let (key, mut game) = self.read_to_change(id, &mut first_key).await?;
            if game.is_relayed() {
                return Err(game.refuse(Refusal::Relayed));
            }
            let Some(kept_tags) = self.kept_tags(key, &game.header).await? else { continue };
            let Some((header, kept_tags)) = change.applied_to(&game.header, kept_tags) else {
                if fence.raise(self, key).await? {
                    continue;
                }
                return self.replay(game).await;
            };
            // The commit fails if the labels have changed since they were read, so this still holds then.
            if let Some(key) = change.mismatch_in(&game.header.row.labels) {
                return Err(game.refuse(Refusal::LabelMismatch(key.to_owned())));
            } else if header.row.labels.len() > MAX_LABELS {
                return Err(game.refuse(Refusal::TooManyLabels));
            }
            let stored = if game.outcome.is_some() {
                let before = std::mem::replace(&mut game.header, header);
                self.commit_labels(key, &before, game, kept_tags, author, &arrival).await?
            } else if game.revision >= MAX_REVISIONS {
                return Err(game.refuse(Refusal::TooManyRevisions));
            } else {
                let Some(timing) = self.timing(key, &game, None, &mut arrival).await? else { continue };
                let time = timing.prepare(&mut game);
                game.advance(ChangeKind::Labels, None, Cause::Plain, author, time);
                let extras = Extras { kept_tags: Some(kept_tags), ..Extras::default() };
                self.commit(Some(key), Snapshot { header, ..game }, extras, &arrival).await?
            };
            if let Some(game) = stored {
                return Ok(Applied { game, replayed: false });
            }
        }
    }
}

//! Which events a reader wants.

use crate::store::{EventKind, Labels};

/// The default lets every event through.
#[derive(Default)]
pub(crate) struct FeedFilter {
    /// `None` for all kinds.
    pub(crate) kinds: Option<Vec<EventKind>>,
    pub(crate) labels: Labels,
    /// A game must have at least one of these labels, unless the list is empty.
    pub(crate) any_labels: Vec<(String, String)>,
}

impl FeedFilter {
    pub(super) fn wants_kind(&self, kind: EventKind) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    /// `labels` are the game's, or `None` if it is deleted or damaged. Its event then passes, since it may have matched.
    pub(super) fn wants(&self, kind: EventKind, changes_labels: bool, labels: Option<&Labels>) -> bool {
        let has = |key: &str, value: &str| labels.is_none_or(|labels| labels.get(key).is_some_and(|own| own == value));
        let has_all = || self.labels.iter().all(|(key, value)| has(key, value));
        let has_any = || self.any_labels.is_empty() || self.any_labels.iter().any(|(key, value)| has(key, value));
        // A reader that keeps a list must learn that a game no longer belongs on it.
        self.wants_kind(kind) && (changes_labels || has_all() && has_any())
    }
}

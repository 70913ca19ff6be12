//! The order of a list of games, and a place in it.

use std::cmp::Reverse;

use super::Key;
use super::queries::Query;
use super::searches::ByOrder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    NewestFirst,
    OldestFirst,
}

/// Where a list goes on.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) order: Order,
    /// The list has been given up to and including this key.
    pub(crate) after: Key,
}

impl Order {
    pub(crate) const fn start(self) -> Place {
        let after = match self {
            Self::NewestFirst => Key::MAX,
            Self::OldestFirst => 0,
        };
        Place { order: self, after }
    }

    /// A number that rises along the list.
    pub(crate) const fn rank(self, key: Key) -> i64 {
        match self {
            Self::NewestFirst => key.saturating_neg(),
            Self::OldestFirst => key,
        }
    }

    /// Also takes out any key that is there twice.
    pub(crate) fn sort(self, keys: &mut Vec<Key>) {
        match self {
            Self::NewestFirst => keys.sort_unstable_by_key(|key| Reverse(*key)),
            Self::OldestFirst => keys.sort_unstable(),
        }
        keys.dedup();
    }

    pub(super) const fn pick(self, queries: &'static ByOrder) -> &'static Query {
        match self {
            Self::NewestFirst => &queries.newest_first,
            Self::OldestFirst => &queries.oldest_first,
        }
    }
}

impl Place {
    /// Leaves the first `most` of `keys` that come after it, in their order.
    pub(super) fn keep_first(self, most: usize, keys: &mut Vec<Key>) {
        keys.retain(|key| self.order.rank(*key) > self.order.rank(self.after));
        self.order.sort(keys);
        keys.truncate(most);
    }
}

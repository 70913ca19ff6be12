//! The keys of the labels and tags that have changed since a game began. A repeat of its `Start` is compared without them.
//!
//! Each key is kept as its checksum, so that a key which has been erased leaves no text behind.

use std::collections::BTreeSet;

use super::words::{self, Words};
use crate::games::{Error, Result};

#[derive(Clone, Default)]
pub(in crate::games) struct ChangedKeys {
    /// Those that the game began with.
    original: BTreeSet<u32>,
    /// Those that it has gained, and still has. Both sets are therefore bounded, however often the labels change.
    added: BTreeSet<u32>,
}

fn checksum(key: &str) -> u32 {
    let mut checksum = flate2::Crc::new();
    checksum.update(key.as_bytes());
    checksum.sum()
}

impl ChangedKeys {
    pub(in crate::games) fn contains(&self, key: &str) -> bool {
        let key = checksum(key);
        self.original.contains(&key) || self.added.contains(&key)
    }

    /// Notes a change of the key's value, or that it has come or gone.
    pub(in crate::games) fn note(&mut self, key: &str, was_there: bool, is_there: bool) {
        let is_known = self.contains(key);
        let key = checksum(key);
        if !is_known && was_there {
            self.original.insert(key);
        } else if !is_known {
            self.added.insert(key);
        } else if !is_there {
            self.added.remove(&key);
        }
    }

    /// Writes one word, whose two lists are separated by a semicolon.
    pub(in crate::games) fn write(&self, name: &str, words: &mut Words) {
        let list = |keys: &BTreeSet<u32>| keys.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        words.put(name, Some(format_args!("{};{}", list(&self.original), list(&self.added))));
    }

    pub(in crate::games) fn read(value: &str) -> Result<Self> {
        let list = |text: &str| text.split_terminator(',').map(words::number).collect::<Result<_>>();
        let (original, added) = value.split_once(';').ok_or(Error::Damaged)?;
        Ok(Self { original: list(original)?, added: list(added)? })
    }
}

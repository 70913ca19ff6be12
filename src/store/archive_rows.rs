//! What packing, expiry and the index of imported labels read and write.

use super::rows::Row;
use super::value::Value;
use super::{Fingerprint, Key, Labels, Result, RevisionRow, Segment};

/// A finished game's place in the order of ending.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Ended {
    pub(crate) time: i64,
    pub(crate) key: Key,
}

/// A finished game that has rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct UnpackedGame {
    pub(crate) ended: Ended,
    /// The revisions up to this one are packed already. It is 0 unless the game has been relayed or overruled since it was packed.
    pub(crate) packed_revision: i32,
}

/// A finished game, as far as expiry looks at it.
#[derive(Clone)]
pub(crate) struct OldGame {
    pub(crate) ended: Ended,
    pub(crate) id: String,
    /// It changes whenever the labels do.
    pub(super) setup: String,
    /// `None` if they are damaged.
    pub(crate) labels: Option<Labels>,
}

/// Replaces all the rows of a game.
#[derive(Clone)]
pub(crate) struct Packing {
    pub(crate) id: String,
    pub(super) game: UnpackedGame,
    pub(super) segments: Vec<Segment>,
    /// These three are of the last row, which must still be the game's latest.
    pub(super) revision: i32,
    pub(super) fingerprint: Fingerprint,
    pub(super) result: String,
}

impl Ended {
    pub(crate) const BEFORE_ALL: Self = Self { time: i64::MIN, key: Key::MIN };

    pub(super) fn read(row: &mut Row) -> Result<Self> {
        Ok(Self { time: row.integer()?, key: row.integer()? })
    }

    /// The parameters of a query for the `most` games after this one that ended before `time`.
    pub(super) fn page_after(self, time: i64, most: usize) -> Vec<Value> {
        vec![self.time.into(), self.key.into(), time.into(), (most as i64).into()]
    }
}

impl Packing {
    /// `last` is the last revision in `segments`.
    pub(crate) fn new(id: String, game: UnpackedGame, segments: Vec<Segment>, last: RevisionRow) -> Self {
        Self { id, game, segments, revision: last.number, fingerprint: last.fingerprint(), result: last.result }
    }

    /// How many rows it deletes.
    pub(crate) fn rows(&self) -> usize {
        (self.revision - self.game.packed_revision).unsigned_abs() as usize
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.segments.iter().map(Segment::held_bytes).sum()
    }
}

/// Replaces a block's lists, unless it has changed again.
pub(crate) struct BlockLists {
    pub(super) block: i64,
    pub(super) changes: i64,
    /// Each name, and its values with a line break before and after each.
    pub(super) lists: Vec<(String, String)>,
}

//! The stored form of the feed's events. It is part of the store's format, and PostgreSQL's statements write it too.
//!
//! An event is ten bytes: its kind, six for the game's key, and three for the revision, both big-endian. A deleted game
//! can no longer be looked up, so its event has the length of its id in place of a revision, and then the id.
//!
//! The kind's byte has one more bit set if the revision is a relay's that changed the labels.

use super::{Key, Result, StoreError};

const EVENT_BYTES: usize = 10;
const RELABELS_BIT: u8 = 0x10;

/// The numbers are stored, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EventKind {
    Started = 1,
    Changed = 2,
    Ended = 3,
    Labelled = 4,
    Deleted = 5,
    Overruled = 6,
}

/// What the feed says of a revision.
#[derive(Clone, Copy)]
pub(crate) struct RevisionEvent {
    pub(crate) kind: EventKind,
    /// It changed the game's labels too, though it is not `Labelled`.
    pub(crate) also_relabels: bool,
}

impl RevisionEvent {
    pub(crate) const fn plain(kind: EventKind) -> Self {
        Self { kind, also_relabels: false }
    }

    pub(super) const fn byte(self) -> u8 {
        if self.also_relabels { self.kind as u8 | RELABELS_BIT } else { self.kind as u8 }
    }
}

/// One committed change. It names a revision, and holds no copy of it.
pub(crate) enum StoredEvent<'a> {
    Revision { event: RevisionEvent, key: Key, revision: i32 },
    Deletion { key: Key, id: &'a str },
}

impl<'a> StoredEvent<'a> {
    pub(crate) const fn kind(&self) -> EventKind {
        match self {
            Self::Revision { event, .. } => event.kind,
            Self::Deletion { .. } => EventKind::Deleted,
        }
    }

    pub(crate) fn changes_labels(&self) -> bool {
        matches!(self, Self::Revision { event, .. } if event.also_relabels || event.kind == EventKind::Labelled)
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let (kind, key, number, id) = match *self {
            Self::Revision { event, key, revision } => (event.byte(), key, revision as u32, ""),
            Self::Deletion { key, id } => (EventKind::Deleted as u8, key, id.len() as u32, id),
        };
        out.push(kind);
        out.extend_from_slice(&key.to_be_bytes()[2..]);
        out.extend_from_slice(&number.to_be_bytes()[1..]);
        out.extend_from_slice(id.as_bytes());
    }

    /// Takes one event off the front of `bytes`.
    pub(crate) fn read(bytes: &mut &'a [u8]) -> Result<Self> {
        let (&event, rest) = bytes.split_first_chunk::<EVENT_BYTES>().ok_or(StoreError::Damaged)?;
        *bytes = rest;
        let big_endian = |digits: &[u8]| digits.iter().fold(0, |number, digit| number << 8 | i64::from(*digit));
        let key = big_endian(&event[1..7]);
        let number = big_endian(&event[7..]);
        let kind = match event[0] & !RELABELS_BIT {
            1 => EventKind::Started,
            2 => EventKind::Changed,
            3 => EventKind::Ended,
            4 => EventKind::Labelled,
            5 => {
                let id = bytes.split_off(..number as usize).and_then(|id| str::from_utf8(id).ok());
                return Ok(Self::Deletion { key, id: id.ok_or(StoreError::Damaged)? });
            }
            6 => EventKind::Overruled,
            _ => return Err(StoreError::Damaged),
        };
        let event = RevisionEvent { kind, also_relabels: event[0] & RELABELS_BIT != 0 };
        Ok(Self::Revision { event, key, revision: number as i32 })
    }
}

//! What a database must do for the store.

use std::time::Instant;

use super::queries::Query;
use super::value::Value;
use super::{
    Append, BlockLists, Creation, DELETED, Identity, Key, NewRefusals, OldGame, Packing, Postponement, Presence,
    Relabelling, Result,
};

#[async_trait::async_trait]
pub(super) trait Database: Send + Sync {
    /// Gives up after [`TIMEOUT`](super::TIMEOUT).
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>>;

    /// Makes a change, whole and durably, and gives the games that it changed. A change to a game leaves a note for the
    /// feed, in the same transaction.
    ///
    /// A change that has not begun after the time-out never does. One that has begun is waited for, so that its
    /// outcome is known.
    async fn write(&self, write: Write) -> Result<Vec<Changed>>;

    /// Makes sure that what can be read now is as durable as an acknowledged change.
    async fn confirm(&self) -> Result<()>;

    /// Lets the search for notes skip those that have been published, in a database that keeps deleted rows for a while.
    async fn raise_note_floor(&self) -> Result<()> {
        Ok(())
    }

    /// Whether the format is still ours and writes are let in, without making one.
    async fn check(&self) -> Result<()>;

    /// Hints at a committed revision to other servers, if the database can.
    fn announce(&self, _key: Key, _revision: i32) {}

    /// Whether other servers are expected, and their hints do not reach this one.
    fn misses_hints(&self) -> bool {
        false
    }

    /// Whether every change waits for the one before it, whichever games they are in.
    fn has_one_writer(&self) -> bool;

    async fn close(&self);
}

pub(super) struct Changed {
    pub(super) key: Key,
    /// Given only for a game that was imported or deleted.
    pub(super) id: String,
}

impl Changed {
    pub(super) fn of(key: Key) -> Self {
        Self { key, id: String::new() }
    }
}

pub(super) enum Write {
    Create(Box<Creation>),
    Import(Vec<Creation>),
    Append(Box<Append>),
    Relabel(Box<Relabelling>),
    RaiseFence(Key),
    CheckIn(Key, Presence),
    Delete(String),
    Expire(Vec<OldGame>),
    Pack(Vec<Packing>),
    Refusals(Vec<NewRefusals>),
    Lists(Vec<BlockLists>),
    /// Gives identities to imports of earlier releases, and notes the key from which others may lack theirs.
    Identify {
        games: Vec<(Key, Identity)>,
        next: Key,
    },
    Postpone(Vec<Postponement>),
    Beat(Beat),
    /// Records the sum of the wall clock's steps.
    WallSteps(i64),
    /// Moves the oldest notes into a batch with this mark and time.
    Publish {
        mark: i64,
        time: i64,
    },
    DropBatches {
        published_before: i64,
        most: i64,
    },
    /// Writes more bytes than a move does, and changes no game.
    Probe,
}

/// One write of the pulse. It may wait for a lock, so the time that it stores is worked out when it is executed.
pub(super) struct Beat {
    pub(super) sent: Instant,
    /// The store's time at `sent`.
    pub(super) time: i64,
    /// How far the store's time is ahead of the database's wall clock.
    pub(super) lead: i64,
    pub(super) longest_gap: i64,
    /// A time that the pulse may go back from.
    pub(super) abandoned: Option<i64>,
}

impl Write {
    /// The revision that watchers of the changed games should hear of.
    pub(super) fn hint(&self) -> Option<i32> {
        match self {
            Self::Append(append) => Some(append.next.row.number),
            Self::Delete(_) | Self::Expire(_) => Some(DELETED),
            _ => None,
        }
    }

    /// Whether it changes games in a way that the feed tells of.
    pub(super) const fn leaves_note(&self) -> bool {
        matches!(
            self,
            Self::Create(_) | Self::Import(_) | Self::Append(_) | Self::Relabel(_) | Self::Delete(_) | Self::Expire(_)
        )
    }
}

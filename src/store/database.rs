//! What a database must do for the store.

use std::time::Instant;

use super::queries::Query;
use super::value::Value;
use super::{DELETED, GameRow, Key, NewRevision, Postponement, Result};

#[async_trait::async_trait]
pub(super) trait Database: Send + Sync {
    /// Gives up after [`TIMEOUT`](super::TIMEOUT).
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>>;

    /// Makes a change, whole and durably, and gives the games that it changed.
    ///
    /// A change that has not begun after the time-out never does. One that has begun is waited for, so that its
    /// outcome is known.
    async fn write(&self, write: Write) -> Result<Vec<Changed>>;

    /// Makes sure that what can be read now is as durable as an acknowledged change.
    async fn confirm(&self) -> Result<()>;

    /// Whether the format is still ours and writes are let in, without making one.
    async fn check(&self) -> Result<()>;

    /// The database's time at `instant`, in microseconds since 1970. `None` until a check has reached it.
    fn time_at(&self, instant: Instant) -> Option<i64>;

    /// Hints at a committed revision to other servers, if the database can.
    fn announce(&self, _key: Key, _revision: i32) {}

    /// Whether other servers are expected, and their hints do not reach this one.
    fn misses_hints(&self) -> bool {
        false
    }

    async fn close(&self);
}

pub(super) struct Changed {
    pub(super) key: Key,
    /// Given only for a game that was deleted.
    pub(super) id: String,
}

impl Changed {
    pub(super) fn of(key: Key) -> Self {
        Self { key, id: String::new() }
    }
}

pub(super) enum Write {
    Create(Box<(GameRow, NewRevision)>),
    Append {
        key: Key,
        follows: i64,
        next: Box<NewRevision>,
    },
    Delete(String),
    Expire {
        ended_before: i64,
        most: i64,
    },
    Postpone(Vec<Postponement>),
    Beat {
        longest_gap: i64,
    },
    /// Writes more bytes than a move does, and changes no game.
    Probe,
}

impl Write {
    /// The revision that watchers of the changed games should hear of.
    pub(super) fn hint(&self) -> Option<i32> {
        match self {
            Self::Append { next, .. } => Some(next.row.number),
            Self::Delete(_) | Self::Expire { .. } => Some(DELETED),
            Self::Create(_) | Self::Postpone(_) | Self::Beat { .. } | Self::Probe => None,
        }
    }
}

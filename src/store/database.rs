//! What a database must do for the store.

use super::queries::Query;
use super::value::Value;
use super::{DELETED, GameRow, Key, Result, RevisionRow};

/// Every call gives up after [`TIMEOUT`](super::TIMEOUT).
#[async_trait::async_trait]
pub(super) trait Database: Send + Sync {
    async fn read(&self, query: &'static Query, values: Vec<Value>) -> Result<Vec<Vec<Value>>>;

    /// Makes a change, whole and durably, and gives the games that it changed.
    async fn write(&self, write: Write) -> Result<Vec<Key>>;

    /// Whether the format is still ours and writes are let in, without making one.
    async fn check(&self) -> Result<()>;

    /// Hints at a committed revision to other servers, if the database can.
    fn announce(&self, _key: Key, _revision: i32) {}

    async fn close(&self);
}

/// A revision comes with the moves that it adds.
pub(super) enum Write {
    Create(Box<(GameRow, RevisionRow, String)>),
    Append(Key, Box<(RevisionRow, String)>),
    Delete(String),
    Expire {
        ended_before: i64,
        most: i64,
    },
    /// Writes more bytes than a move does, and changes no game.
    Probe,
}

impl Write {
    /// The revision that watchers of the changed games should hear of.
    pub(super) fn hint(&self) -> Option<i32> {
        match self {
            Self::Append(_, added) => Some(added.0.number),
            Self::Delete(_) | Self::Expire { .. } => Some(DELETED),
            Self::Create(_) | Self::Probe => None,
        }
    }
}

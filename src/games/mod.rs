//! A stored game's life: revisions, retries, endings and watchers.
//!
//! Every change is: load the latest revision, work out the next, and write it if no other has come
//! between. If one has, the change is judged again against that.

mod change;
mod changes;
mod commit;
mod listing;
mod names;
mod repetition_window;
mod snapshot;
mod start;
mod upkeep;
mod watch;
mod watchers;

use std::sync::Arc;

pub(crate) use change::{Author, ChangeKind};
pub(crate) use changes::{EndRequest, MoveRequest};
pub(crate) use listing::{Page, State};
pub(crate) use names::Named;
pub(crate) use snapshot::Snapshot;
pub(crate) use start::NewGame;
use watchers::Watchers;

use crate::engine::{Move, Position, Rejection};
use crate::notation::{parse_move, parse_own_fen};
pub(crate) use crate::store::{FoundGame, Key, Labels};
use crate::store::{Store, StoreError, StoreSettings};
use crate::telemetry::Limit;

#[derive(Debug)]
pub(crate) enum Error {
    NotFound,
    Exists,
    /// The game stands at `revision`, and cannot do what was asked.
    Refused {
        revision: i32,
        why: Refusal,
    },
    Overloaded(Limit),
    Store(StoreError),
    /// What is stored is not what a server wrote.
    Damaged,
}

#[derive(Debug)]
pub(crate) enum Refusal {
    RevisionMismatch,
    Rules(Rejection),
    NoDrawToClaim,
    TooLong,
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Damaged) { Self::Damaged } else { Self::Store(error) }
    }
}

type Result<T> = std::result::Result<T, Error>;

/// A game as it is after a call that changes it.
pub(crate) struct Applied {
    pub(crate) game: Snapshot,
    /// An earlier call had already made the change.
    pub(crate) replayed: bool,
}

pub(crate) struct Games {
    store: Arc<Store>,
    watchers: Arc<Watchers>,
}

impl Games {
    pub(crate) async fn open(settings: StoreSettings, max_watchers: usize) -> std::result::Result<Self, StoreError> {
        let watchers = Arc::new(Watchers::new(max_watchers));
        let hinted = watchers.clone();
        let store = Store::open(settings, Arc::new(move |key, revision| hinted.hint(key, revision))).await?;
        Ok(Self { store: Arc::new(store), watchers })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) async fn latest(&self, id: &str) -> Result<Snapshot> {
        Ok(self.latest_with_key(id).await?.1)
    }

    async fn latest_with_key(&self, id: &str) -> Result<(Key, Snapshot)> {
        let found = self.store.latest(id).await?.ok_or(Error::NotFound)?;
        Ok((found.key, Snapshot::of(found)?))
    }

    /// The game as it is now, and every move that led there.
    pub(crate) async fn latest_with_moves(&self, id: &str) -> Result<(Snapshot, MainLine)> {
        let (key, game) = self.latest_with_key(id).await?;
        let added = self.store.moves(key, game.revision).await?;
        if added.is_empty() {
            return Err(Error::NotFound);
        }
        let initial = parse_own_fen(game.position().ruleset(), &game.header.initial_fen).map_err(|_| Error::Damaged)?;
        Ok((game, MainLine { initial, added: added.into_iter().map(|added| added.moves).collect() }))
    }
}

/// A game's moves, still as text: replaying a long game is work for the caller to place.
pub(crate) struct MainLine {
    pub(crate) initial: Position,
    added: Vec<String>,
}

impl MainLine {
    pub(crate) fn replay(&self) -> Result<Vec<Move>> {
        let mut position = self.initial;
        let play = |text| {
            let played = parse_move(&position, text).map_err(|_| Error::Damaged)?;
            position.play(played);
            Ok(played)
        };
        self.added.iter().flat_map(|moves| moves.split_ascii_whitespace()).map(play).collect()
    }
}

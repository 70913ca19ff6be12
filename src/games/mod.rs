//! A stored game's life: revisions, retries, offers, clocks, endings, labels, relays, watchers and the feed.
//!
//! Every change is: load the latest revision, work out the next, and write it if no other has come
//! between. If one has, the change is judged again against that.

mod clocks;
mod delay;
mod feed;
mod listing;
mod model;
mod refusals;
mod sharing;
mod sweeps;
mod upkeep;
mod watch;
mod whole_game;
mod write;

use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinError;

pub(crate) use clocks::arrivals::Arrival;
use clocks::arrivals::HeldMoves;
use clocks::known_turns::KnownTurns;
use clocks::pulse::{Moment, Pulse};
use feed::Feed;
pub(crate) use feed::{Cursor, CursorError, FeedFilter, FeedItem, FeedStart};
pub(crate) use listing::{Activity, Conditions, Page};
pub(crate) use model::change::{Adjustment, Author, Cause, ChangeKind, OfferKind};
pub(crate) use model::main_line::{MainLine, StoredLine};
pub(crate) use model::request::{EndRequest, MoveRequest, Request};
pub(crate) use model::snapshot::{Snapshot, micros};
pub(crate) use model::stored::header::{GameOptions, Import};
pub(crate) use model::stored::names::Named;
pub(crate) use refusals::{RefusalInbox, RefusedCall};
pub(crate) use sharing::SharedRevision;
pub(crate) use sweeps::SparingLabel;
use sweeps::Sweep;
pub(crate) use upkeep::Retention;
pub(crate) use watch::Audience;
use watch::Watchers;
pub(crate) use whole_game::{KeyedGame, WholeGame};
pub(crate) use write::import::{Candidate, Imported, Importer, Sorted};
pub(crate) use write::labels::LabelChange;
use write::recent::RecentGames;
use write::referee::{PawnStructures, Referee};
pub(crate) use write::start::{Beginning, NewGame};

use crate::engine::{Color, Outcome, Rejection};
use crate::limits::{Caller, FairQueue, QueueLimits, ThreadPool, Waiting};
pub(crate) use crate::store::{EventKind, FoundGame, Key, Labels, Order, Place};
use crate::store::{Store, StoreError, StoreSettings};
use crate::telemetry::Limit;

pub(crate) const MAX_REVISIONS: i32 = 100_000;
pub(crate) const MAX_RELAYED_REVISIONS: i32 = 5000;
pub(crate) const MAX_LABELS: usize = 32;
pub(crate) const MAX_QUIET_RUN: i32 = 100;
/// Playing a long game through again takes a few megabytes, so few are done at once. No caller may take every place.
const WHOLE_WINDOWS: QueueLimits = QueueLimits { running: 4, share: 2, capacity: usize::MAX };

#[derive(Clone, Debug)]
pub(crate) enum Error {
    NotFound,
    Exists(Conflict),
    /// The game stands at `revision`, and cannot do what was asked.
    Refused {
        revision: i32,
        why: Refusal,
    },
    /// The same, of a game that is over.
    TooLate {
        revision: i32,
        why: Refusal,
        end: GameEnd,
    },
    /// The caller has stopped waiting, so the change was not made.
    GivenUp,
    Overloaded(Limit),
    Store(StoreError),
    /// What is stored is not what a server wrote.
    Damaged,
    /// The same, of the feed's own rows.
    DamagedFeed,
    Cursor(CursorError),
    /// Work on the pool did not finish.
    Interrupted(Arc<JoinError>),
}

/// How a game ended, for a caller whose change has come after that.
#[derive(Clone, Debug)]
pub(crate) struct GameEnd {
    pub(crate) outcome: Outcome,
    /// The side that ran out of time, if one did.
    pub(crate) out_of_time: Option<Color>,
    /// By how much the change missed its deadline, if it is that side's move.
    pub(crate) lateness: Option<Duration>,
}

/// Why the game that has an id is not the one that a call means.
#[derive(Clone, Debug)]
pub(crate) enum Conflict {
    OtherRequest,
    Relayed,
    NotRelayed,
    /// It has another ruleset or starting position.
    OtherBeginning,
    /// It has other players, and moves or a result that would be lost.
    OtherPlayers,
}

#[derive(Clone, Debug)]
pub(crate) enum Refusal {
    RevisionMismatch,
    Rules(Rejection),
    NoDrawToClaim,
    TooManyPlies,
    TooManyRevisions,
    TooManyQuiet,
    TooManyRelays,
    TooManyLabels,
    Relayed,
    TooEarlyForDraw,
    /// A like offer has been declined since the last move.
    OfferWasDeclined,
    /// A timeout is reported for a clock that has not run out.
    TimeLeft,
    TooLateToAbort,
    TooLateForBerserk,
    BerserkNeedsOneStage,
    BerserkLeavesNoTime,
    NoOffer,
    NothingToTakeBack {
        most: i32,
    },
    NoClock,
    ClockPaused,
    WouldLeaveNoTime,
    /// A label gives the ticket's seat to someone else.
    SeatTaken,
    /// A holder claims desertion in a game that has no `leave_time`.
    NoLeaveTime,
    /// The same, against a player who does not count as having left.
    StillPresent,
    /// This label is not as the caller expects.
    LabelMismatch(String),
    NotOver,
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Damaged) { Self::Damaged } else { Self::Store(error) }
    }
}

impl From<JoinError> for Error {
    fn from(error: JoinError) -> Self {
        Self::Interrupted(Arc::new(error))
    }
}

type Result<T> = std::result::Result<T, Error>;

/// A game as it is after a call that changes it.
pub(crate) struct Applied {
    pub(crate) game: Snapshot,
    /// An earlier call had already made the change.
    pub(crate) replayed: bool,
}

pub(crate) struct GameKeeper {
    store: Arc<Store>,
    feed: Arc<Feed>,
    watchers: Arc<Watchers>,
    held_moves: Arc<HeldMoves>,
    known_turns: KnownTurns,
    recent: RecentGames,
    refusals: Arc<RefusalInbox>,
    pulse: Pulse,
    referee: Referee,
    /// Flags do not queue behind callers' changes.
    flag_referee: Referee,
    pawn_structures: PawnStructures,
    whole_windows: Arc<FairQueue>,
    pool: ThreadPool,
    /// Held by whoever gives the imports of earlier releases their identities.
    identifying: tokio::sync::Mutex<()>,
    /// These two have no rounds, and only report their failures.
    crediting: Sweep,
    measuring: Sweep,
}

impl GameKeeper {
    pub(crate) async fn open(settings: StoreSettings, pool: ThreadPool) -> std::result::Result<Self, StoreError> {
        let watchers = Arc::new(Watchers::new());
        let hinted = watchers.clone();
        let store = Store::open(settings, Arc::new(move |key, revision| hinted.hint(key, revision))).await?;
        let store = Arc::new(store);
        Ok(Self {
            feed: Arc::new(Feed::new(store.clone(), pool.clone())),
            store,
            watchers,
            held_moves: Arc::new(HeldMoves::new()),
            known_turns: KnownTurns::default(),
            recent: RecentGames::default(),
            refusals: RefusalInbox::new(),
            pulse: Pulse::default(),
            referee: Referee::new(pool.clone(), usize::MAX),
            flag_referee: Referee::new(pool.clone(), clocks::deadlines::MOST_SEARCHES),
            pawn_structures: PawnStructures::new(),
            whole_windows: FairQueue::new(WHOLE_WINDOWS, None),
            pool,
            identifying: Default::default(),
            crediting: Sweep::new("credit", Duration::ZERO),
            measuring: Sweep::new("measure", Duration::ZERO),
        })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) async fn read_feed(
        &self,
        start: FeedStart,
        until_current: bool,
        filter: FeedFilter,
        caller: Caller,
    ) -> Result<feed::FeedReader> {
        feed::FeedReader::open(self.feed.clone(), start, until_current, filter, caller).await
    }

    /// The game as it is now, with the time that its clock is owed; or else as it was `delay` ago.
    pub(crate) async fn status(&self, id: &str, delay: Duration) -> Result<Snapshot> {
        let (key, game) = self.latest_with_key(id).await?;
        if delay.is_zero() { self.with_time_owed(game).await } else { self.delayed(key, game, delay).await }
    }

    async fn latest_with_key(&self, id: &str) -> Result<(Key, Snapshot)> {
        let found = self.store.latest(id).await?.ok_or(Error::NotFound)?;
        Ok((found.key, Snapshot::of(found)?))
    }

    /// The game `latest` as it stood at `revision`.
    async fn earlier_revision(&self, key: Key, latest: &Snapshot, revision: i32) -> Result<Snapshot> {
        let row = self.store.revisions(key, revision - 1, 1).await?.pop().ok_or(Error::NotFound)?;
        Snapshot::read(latest.header.clone(), row)
    }

    /// A move for the game `id` has just reached this server. `attempt` is given if a retry can be told by it.
    pub(crate) fn move_arrives(&self, id: &str, attempt: Option<impl Hash>, waiting: Waiting) -> Arrival {
        self.held_moves.hold(id, attempt, waiting)
    }

    /// The store's time, which deadlines are measured on, in microseconds since 1970.
    pub(crate) async fn now(&self) -> Result<i64> {
        Ok(self.store.now().await?)
    }
}

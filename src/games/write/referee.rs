//! The rulings that can take long, such as whether a side can still win. The few that do go to the pool.
//!
//! A search holds up to a few megabytes, so only one for each thread is under way at a time. The others wait unstarted.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::engine::{Color, Ending, GameResult, Glance, Helpmate, HelpmateSearch, Outcome, Position, Role, glance};
use crate::games::{Error, Result};
use crate::limits::{Caller, FairQueue, QueueLimits, ThreadPool};
use crate::telemetry::Limit;

/// Enough that a flag seldom shares its bucket with a crowd of others.
const PAWN_STRUCTURE_BUCKETS: usize = 1024;

pub(in crate::games) struct Referee {
    pool: ThreadPool,
    /// Most searches end within their first slice. That is tried apart, so that they do not wait for the long ones.
    first_slices: SearchQueue,
    whole_searches: SearchQueue,
}

struct SearchQueue {
    waiting: Arc<FairQueue>,
    /// To the pool, all of this queue's searches are one caller.
    pool_caller: Caller,
}

/// A flag has no caller to be fair to. Flags queue by their pawns instead, which are what makes a position closed, so
/// that a crowd of flags in like positions waits only for itself.
pub(in crate::games) struct PawnStructures {
    hasher: RandomState,
    buckets: [Caller; PAWN_STRUCTURE_BUCKETS],
}

impl PawnStructures {
    pub(in crate::games) fn new() -> Self {
        Self { hasher: RandomState::new(), buckets: std::array::from_fn(|_| Caller::anonymous()) }
    }

    pub(in crate::games) fn caller_for(&self, position: &Position) -> &Caller {
        let hash = self.hasher.hash_one(position.board().all(Role::Pawn));
        &self.buckets[hash as usize % PAWN_STRUCTURE_BUCKETS]
    }
}

impl SearchQueue {
    fn new(pool: &ThreadPool, capacity: usize) -> Self {
        let limits = QueueLimits { running: pool.threads(), share: pool.threads(), capacity };
        Self { waiting: FairQueue::new(limits, None), pool_caller: Caller::anonymous() }
    }

    /// Waits for the caller's turn, and then runs the fixed check's search until `slice` gives an answer.
    async fn run<T: Send + 'static>(
        &self,
        pool: &ThreadPool,
        caller: &Caller,
        (position, color): (&Position, Color),
        slice: fn(&mut HelpmateSearch) -> Option<T>,
    ) -> Result<T> {
        let _permit = self.waiting.acquire(caller).await.ok_or(Error::Overloaded(Limit::QueueTime))?;
        let search = HelpmateSearch::for_proof(position, color);
        pool.run_in_slices(&self.pool_caller, search, slice).await.map_err(Error::from)
    }
}

impl Referee {
    /// With more than `most_searches` waiting, a ruling of the busiest caller's fails as overloaded.
    pub(in crate::games) fn new(pool: ThreadPool, most_searches: usize) -> Self {
        Self {
            first_slices: SearchQueue::new(&pool, usize::MAX),
            whole_searches: SearchQueue::new(&pool, most_searches),
            pool,
        }
    }

    /// As [`Position::is_unwinnable_for`].
    async fn is_unwinnable(&self, position: &Position, color: Color, caller: &Caller) -> Result<bool> {
        match glance(position, color) {
            Glance::Doubtful => Ok(Box::pin(self.search(position, color, caller)).await? == Helpmate::Impossible),
            seen => Ok(seen == Glance::Unwinnable),
        }
    }

    /// The search counts its work and not its time, so beginning it again gives the same verdict.
    async fn search(&self, position: &Position, color: Color, caller: &Caller) -> Result<Helpmate> {
        let question = (position, color);
        match self.first_slices.run(&self.pool, caller, question, |search| Some(search.advance())).await? {
            Some(verdict) => Ok(verdict),
            None => self.whole_searches.run(&self.pool, caller, question, HelpmateSearch::advance).await,
        }
    }

    /// A win by resignation, by desertion or on time is a draw if it could not have been won on the board.
    pub(in crate::games) async fn review(
        &self,
        position: &Position,
        outcome: Outcome,
        caller: &Caller,
    ) -> Result<Outcome> {
        if let GameResult::Win(winner) = outcome.result
            && matches!(outcome.ending, Ending::Resignation | Ending::Desertion | Ending::Timeout)
            && self.is_unwinnable(position, winner, caller).await?
        {
            return Ok(Outcome::draw(outcome.ending));
        }
        Ok(outcome)
    }

    pub(in crate::games) async fn dead_position(
        &self,
        position: &Position,
        caller: &Caller,
    ) -> Result<Option<Outcome>> {
        let is_dead = Color::BOTH.into_iter().all(|color| glance(position, color) != Glance::Alive)
            && self.is_unwinnable(position, Color::White, caller).await?
            && self.is_unwinnable(position, Color::Black, caller).await?;
        Ok(is_dead.then_some(Outcome::draw(Ending::DeadPosition)))
    }
}

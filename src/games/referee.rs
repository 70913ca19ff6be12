//! The rulings that can take long, such as whether a side can still win. The few that do go to the pool.

use super::{Error, Result};
use crate::engine::{Color, Ending, GameResult, Glance, Helpmate, HelpmateSearch, Outcome, Position, glance};
use crate::limits::{Caller, ThreadPool};

pub(super) struct Referee {
    pool: ThreadPool,
    /// In whose name its searches take their turns.
    caller: Caller,
}

impl Referee {
    pub(super) fn new(pool: ThreadPool) -> Self {
        Self { pool, caller: Caller::anonymous() }
    }

    pub(super) async fn on_pool<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.pool.run(&self.caller, async { work() }).await.map_err(Error::Interrupted)?
    }

    /// As [`Position::is_unwinnable_for`].
    async fn is_unwinnable(&self, position: &Position, color: Color) -> Result<bool> {
        match glance(position, color) {
            Glance::Doubtful => {
                let search = HelpmateSearch::for_proof(position, color);
                let verdict = Box::pin(self.pool.run_in_slices(&self.caller, search, HelpmateSearch::advance)).await;
                Ok(verdict.map_err(Error::Interrupted)? == Helpmate::Impossible)
            }
            seen => Ok(seen == Glance::Unwinnable),
        }
    }

    /// A win by resignation or on time is a draw if it could not have been won on the board.
    pub(super) async fn review(&self, position: &Position, outcome: Outcome) -> Result<Outcome> {
        if let (GameResult::Win(winner), Ending::Resignation | Ending::Timeout) = (outcome.result, outcome.ending)
            && self.is_unwinnable(position, winner).await?
        {
            return Ok(Outcome::draw(outcome.ending));
        }
        Ok(outcome)
    }

    pub(super) async fn dead_position(&self, position: &Position) -> Result<Option<Outcome>> {
        let is_dead = Color::BOTH.into_iter().all(|color| glance(position, color) != Glance::Alive)
            && self.is_unwinnable(position, Color::White).await?
            && self.is_unwinnable(position, Color::Black).await?;
        Ok(is_dead.then_some(Outcome::draw(Ending::DeadPosition)))
    }
}

//! Deletes the games that have been over for longer than `--retain`.

use std::time::Duration;

use tokio::time::Instant;

use super::runner::{GAMES_A_SWEEP, Sweep, pause_for};
use crate::games::{GameKeeper, Labels, Result, micros};
use crate::store::{self, Ended, OldGame};

/// Every sweep passes the spared games again, and there may be millions. It rests this many times as long as that took.
const REST_FACTOR: u32 = 10;

/// A label that keeps a game from expiring.
#[derive(Clone)]
pub(crate) struct SparingLabel {
    pub(crate) key: String,
    /// `None` stands for any value.
    pub(crate) value: Option<String>,
}

impl SparingLabel {
    fn is_among(&self, labels: &Labels) -> bool {
        labels.get(self.key.as_str()).is_some_and(|own| self.value.as_ref().is_none_or(|value| own == value))
    }

    /// Damaged labels may have had it, so their game is spared too.
    fn spares(&self, game: &OldGame) -> bool {
        game.labels.as_ref().is_none_or(|labels| self.is_among(labels))
    }
}

impl GameKeeper {
    /// Runs until it is dropped.
    pub(crate) async fn expire_after(&self, retain: Duration, sparing: Vec<SparingLabel>) {
        let sweep = Sweep::new("expire", pause_for(retain));
        loop {
            sweep.run(self.expire_old_games(&sweep, retain, &sparing)).await;
        }
    }

    async fn expire_old_games(&self, sweep: &Sweep, retain: Duration, sparing: &[SparingLabel]) -> Result<Duration> {
        let ended_before = self.store.now().await?.saturating_sub(micros(retain));
        let mut after = Ended::BEFORE_ALL;
        // The time spent on pages of which nothing was deleted.
        let mut idle_time = Duration::ZERO;
        loop {
            let started = Instant::now();
            let mut games = self.store.old_games(after, ended_before, GAMES_A_SWEEP).await?;
            let Some(last) = games.last() else {
                return Ok(pause_for(retain).max(REST_FACTOR * (idle_time + started.elapsed())));
            };
            after = last.ended;
            games.retain(|game| !sparing.iter().any(|label| label.spares(game)));
            if games.is_empty() || !sweep.write_each(games, |game| &game.id, |games| self.expire(games)).await? {
                idle_time += started.elapsed();
            }
        }
    }

    async fn expire(&self, games: Vec<OldGame>) -> store::Result<()> {
        for game_id in self.store.expire(games).await? {
            tracing::info!(game_id, "game deleted by --retain");
        }
        Ok(())
    }
}

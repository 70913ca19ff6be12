//! Deletes the games that have been over for longer than `--retain`.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::upkeep::{GAMES_A_SWEEP, pause_for};
use super::{Games, Labels, Result, micros};
use crate::store::{Ended, OldGame};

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
        labels.get(&self.key).is_some_and(|own| self.value.as_ref().is_none_or(|value| value == own))
    }

    /// Damaged labels may have had it, so their game is spared too.
    fn spares(&self, game: &OldGame) -> bool {
        game.labels.as_ref().is_none_or(|labels| self.is_among(labels))
    }
}

impl Games {
    /// Runs until it is dropped.
    pub(crate) async fn expire_after(&self, retain: Duration, sparing: Vec<SparingLabel>) {
        loop {
            // After a failure, the next sweep finds the games that this one missed.
            let reading_time = self.expire_old_games(retain, &sparing).await.unwrap_or_default();
            sleep(pause_for(retain).max(REST_FACTOR * reading_time)).await;
        }
    }

    /// Returns the time that it spent on pages with nothing to delete.
    async fn expire_old_games(&self, retain: Duration, sparing: &[SparingLabel]) -> Result<Duration> {
        let ended_before = self.store.now().await?.saturating_sub(micros(retain));
        let mut after = Ended::BEFORE_ALL;
        let mut reading_time = Duration::ZERO;
        loop {
            let started = Instant::now();
            let mut games = self.store.old_games(after, ended_before, GAMES_A_SWEEP).await?;
            let Some(last) = games.last() else { return Ok(reading_time) };
            after = last.ended;
            games.retain(|game| !sparing.iter().any(|label| label.spares(game)));
            if games.is_empty() {
                reading_time += started.elapsed();
                continue;
            }
            for game_id in self.store.expire(games).await? {
                tracing::info!(game_id, "game deleted by --retain");
            }
        }
    }
}

//! Stops untimed games that have not changed for `--abandon-after`, unless they are relayed.

use std::time::Duration;

use futures_util::future::join_all;

use super::runner::{GAMES_A_SWEEP, Sweep, pause_for};
use crate::games::{Cause, ChangeKind, FoundGame, GameKeeper, Key, Result, Snapshot, micros};

impl GameKeeper {
    /// Runs until it is dropped.
    pub(crate) async fn abandon_after(&self, idle: Duration) {
        let sweep = Sweep::new("abandon", pause_for(idle));
        loop {
            sweep.run(self.stop_idle_games(&sweep, idle)).await;
        }
    }

    /// It walks the active games. An index of their last changes would cost every move a write.
    async fn stop_idle_games(&self, sweep: &Sweep, idle: Duration) -> Result<Duration> {
        let mut below = Key::MAX;
        loop {
            let page = self.store.last_changes(below, GAMES_A_SWEEP).await?;
            let now = self.now().await?;
            let idle_since = now.saturating_sub(micros(idle));
            let is_idle = |(_, last_change): &&(Key, Option<i64>)| last_change.is_some_and(|time| time <= idle_since);
            let keys: Vec<_> = page.iter().filter(is_idle).map(|(key, _)| *key).collect();
            let found = if keys.is_empty() { Vec::new() } else { self.store.latest_of(&keys).await? };
            let stop = async |found: FoundGame| {
                let game_id = found.id.clone();
                if let Err(error) = self.stop_if_abandoned(found, idle_since, now).await {
                    sweep.report(Some(&game_id), &error);
                }
            };
            join_all(found.into_iter().map(stop)).await;
            match page.last() {
                Some((last, _)) if page.len() == GAMES_A_SWEEP => below = *last,
                _ => return Ok(pause_for(idle)),
            }
        }
    }

    async fn stop_if_abandoned(&self, found: FoundGame, idle_since: i64, now: i64) -> Result<()> {
        let key = found.key;
        let game = Snapshot::of(found)?;
        if game.clock.is_some() || game.is_relayed() || game.outcome.is_some() || game.change.time > idle_since {
            return Ok(());
        }
        let stopping = self.commit_own("abandon", key, &game, |next, author| {
            next.advance(ChangeKind::End, None, Cause::Plain, author, now);
            next.finish(Some(next.game().stop()));
        });
        stopping.await.map(drop)
    }
}

//! Notes that a player is still there. It makes no revision, and mostly only reads.

use crate::engine::Color;
use crate::games::{Arrival, Author, GameKeeper, Result, Snapshot};

/// A write that was held up may have run out by the time that it is committed, and is then made again.
const MOST_READS: usize = 4;

impl GameKeeper {
    /// Gives the game as it is afterwards, with the time that its clock is owed.
    pub(crate) async fn check_in(
        &self,
        id: &str,
        player: Color,
        author: &Author,
        arrival: &Arrival,
    ) -> Result<Snapshot> {
        for _ in 0..MOST_READS {
            let (key, game) = self.latest_with_key(id).await?;
            game.check_seat(author).map_err(|why| game.refuse(why))?;
            let game = self.with_time_owed(game).await?;
            let Some(presence) = game.presence_after_check_in(player, self.now().await?) else { return Ok(game) };
            arrival.check_is_awaited()?;
            let store = self.store.clone();
            self.wait_for(async move { store.check_in(key, presence).await }).await?;
        }
        Err(self.store.why_slow().into())
    }
}

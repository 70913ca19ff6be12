//! Finishes the migration to format 4: the games that earlier releases' `chess-client import` stored get their identities.

use std::time::Duration;

use tokio::time::sleep;

use super::runner::Sweep;
use crate::games::model::stored::identity::Marks;
use crate::games::whole_game::KeyedGame;
use crate::games::{GameKeeper, Key, Result};
use crate::limits::{Caller, Pace};
use crate::store::Identity;

const GAMES_A_COMMIT: usize = 128;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

impl GameKeeper {
    /// Runs until no such game is left.
    pub(in crate::games) async fn identify_in_background(&self) {
        let sweep = Sweep::new("identify", PAUSE_AFTER_FAILURE);
        while let Err(error) = self.identify_earlier_imports().await {
            sweep.report(None, &error);
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    /// Returns once they all have one. Any number of servers may do this at once.
    pub(crate) async fn identify_earlier_imports(&self) -> Result<()> {
        let _turn = self.identifying.lock().await;
        let caller = Caller::anonymous();
        while let Some((keys, next)) = self.store.unidentified(GAMES_A_COMMIT).await? {
            let mut identities = Vec::new();
            let mut unread = keys.as_slice();
            while !unread.is_empty() {
                let games = self.whole_games(&mut unread, &caller, Pace::GivingWay).await?;
                identities.extend(
                    self.pool.run(&caller, async { Vec::from_iter(games.into_iter().filter_map(identify)) }).await?,
                );
            }
            self.store.identify(identities, next).await?;
        }
        Ok(())
    }
}

/// `None` if the game is damaged, or only has an id like an import's.
fn identify(KeyedGame { key, id, whole }: KeyedGame) -> Option<(Key, Identity)> {
    let digits = id.strip_prefix("pgn-")?;
    let whole = whole.filter(|_| digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    let header = &whole.game.header;
    let is_import = header.setup.import.is_some() && !header.setup.is_relayed;
    is_import.then(|| (key, Marks::of(&header.row, &whole.kept_tags, whole.line.first_moves()).identity(None)))
}

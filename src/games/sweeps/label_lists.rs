//! Keeps the index of imported games' labels up to date. Until it has, searches are slower, but no less right.

use std::time::Duration;

use super::runner::Sweep;
use crate::games::{GameKeeper, Result};
use crate::limits::Caller;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const BLOCKS_A_READ: usize = 256;
/// A commit has blocks until they come to this much, so that moves do not wait long behind it.
const BYTES_A_COMMIT: usize = 96 << 10;

impl GameKeeper {
    /// Runs until it is dropped.
    pub(in crate::games) async fn list_labels(&self) {
        let sweep = Sweep::new("labels", SWEEP_INTERVAL);
        loop {
            sweep.run(self.list_stale_blocks()).await;
        }
    }

    async fn list_stale_blocks(&self) -> Result<Duration> {
        let mut stale = self.store.stale_blocks(BLOCKS_A_READ).await?;
        let has_more = stale.len() == BLOCKS_A_READ;
        // Servers begin at different places, so that they seldom work on the same block.
        let start = rand::random_range(0..=stale.len());
        stale.rotate_left(start);
        let caller = Caller::anonymous();
        let mut listed = Vec::new();
        let mut bytes = 0;
        for block in stale {
            let Some(unlisted) = self.store.unlisted_block(block).await? else { continue };
            let lists = self.pool.run(&caller, async { unlisted.into_lists() }).await?;
            bytes += lists.held_bytes();
            listed.push(lists);
            if bytes >= BYTES_A_COMMIT {
                self.store.write_lists(std::mem::take(&mut listed)).await?;
                bytes = 0;
            }
        }
        self.store.write_lists(listed).await?;
        Ok(if has_more { Duration::ZERO } else { SWEEP_INTERVAL })
    }
}

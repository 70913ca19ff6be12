//! What becomes of finished games: they are packed, and may later expire.

use super::database::Write;
use super::rows::Row;
use super::{Ended, Key, OldGame, Packing, Result, Segment, Store, UnpackedGame, queries};
use crate::packed::{self, WholeRevision};
use crate::telemetry::METRICS;

impl Store {
    /// Packs revisions that follow one another. `None` if they are not as a server writes them.
    pub(crate) fn segment_of(&self, revisions: &mut [WholeRevision]) -> Option<Segment> {
        if self.forgets_traces {
            revisions.iter_mut().for_each(|revision| revision.row.trace_id.clear());
        }
        Some(Segment { last_revision: revisions.last()?.row.number, bytes: packed::pack(revisions)? })
    }

    /// The first `most` games after `after` that ended before `time` and have rows.
    pub(crate) async fn unpacked_games(&self, after: Ended, time: i64, most: usize) -> Result<Vec<UnpackedGame>> {
        let decode = |row: &mut Row| Ok(UnpackedGame { ended: Ended::read(row)?, packed_revision: row.integer()? });
        self.read(&queries::UNPACKED_GAMES, after.page_after(time, most), decode).await
    }

    /// A game's first rows after revision `after`, as many as a segment can hold.
    pub(crate) async fn unpacked_revisions(&self, key: Key, after: i32) -> Result<Vec<WholeRevision>> {
        let values = vec![key.into(), after.into(), (packed::REVISIONS_A_SEGMENT as i64).into()];
        let decode = |row: &mut Row| Ok(WholeRevision { row: row.revision()?.into(), moves: row.text()? });
        self.read(&queries::UNPACKED_REVISIONS, values, decode).await
    }

    /// Packs those of the games that have not changed since their rows were read.
    pub(crate) async fn pack(&self, games: Vec<Packing>) -> Result<()> {
        if games.is_empty() {
            return Ok(());
        }
        self.fail_if_in_trouble()?;
        let packed = self.write(Write::Pack(games)).await?;
        METRICS.games_packed.inc_by(packed.len() as u64);
        Ok(())
    }

    /// The first `most` games after `after` that ended before `time`.
    pub(crate) async fn old_games(&self, after: Ended, time: i64, most: usize) -> Result<Vec<OldGame>> {
        let decode = |row: &mut Row| {
            Ok(OldGame {
                ended: Ended::read(row)?,
                id: row.text().unwrap_or_default(),
                setup: row.text().unwrap_or_default(),
                labels: row.labels().ok(),
            })
        };
        self.read(&queries::OLD_GAMES, after.page_after(time, most), decode).await
    }

    /// Deletes those of the games that have not changed since they were read, and gives their ids.
    pub(crate) async fn expire(&self, games: Vec<OldGame>) -> Result<Vec<String>> {
        Ok(self.write(Write::Expire(games)).await?.into_iter().map(|game| game.id).collect())
    }
}

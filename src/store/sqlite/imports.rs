//! The writes for imports, other than the games themselves. They run inside the writer's transaction.

use rusqlite::{Connection, Result, params};

use crate::store::database::Changed;
use crate::store::{BlockLists, Identity, Key};

const MARK_STALE: &str =
    "WITH RECURSIVE blocks (block) AS (SELECT ?1 >> 8 UNION ALL SELECT block + 1 FROM blocks WHERE block < ?2 >> 8)
    INSERT INTO chess_blocks (block, changes, listed_changes) SELECT block, 1, 0 FROM blocks WHERE true
    ON CONFLICT DO UPDATE SET changes = changes + 1";
const MARK_LISTED: &str = "UPDATE chess_blocks SET listed_changes = ?2 WHERE block = ?1 AND changes = ?2";
const WRITE_LIST: &str = "INSERT INTO chess_block_labels (name, block, lines) VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET lines = excluded.lines";
const IDENTIFY: &str = "UPDATE chess_games SET identity = ? WHERE key = ? AND identity IS NULL";
const ADVANCE: &str = "UPDATE chess_unidentified SET first_game = max(first_game, ?)";

/// `stored` are the games of one import, in the order of their keys.
pub(super) fn mark_blocks_stale(connection: &Connection, stored: &[Changed]) -> Result<()> {
    let Some((first, last)) = stored.first().zip(stored.last()) else { return Ok(()) };
    connection.prepare_cached(MARK_STALE)?.execute([first.key, last.key]).map(drop)
}

pub(super) fn write_lists(connection: &Connection, blocks: Vec<BlockLists>) -> Result<()> {
    for BlockLists { block, changes, lists } in blocks {
        if connection.prepare_cached(MARK_LISTED)?.execute([block, changes])? > 0 {
            let mut write = connection.prepare_cached(WRITE_LIST)?;
            lists.iter().try_for_each(|(name, lines)| write.execute(params![name, block, lines]).map(drop))?;
        }
    }
    Ok(())
}

pub(super) fn identify(connection: &Connection, games: Vec<(Key, Identity)>, next: Key) -> Result<()> {
    let mut identify = connection.prepare_cached(IDENTIFY)?;
    games.iter().try_for_each(|(key, identity)| identify.execute(params![identity.0, key]).map(drop))?;
    connection.prepare_cached(ADVANCE)?.execute([next]).map(drop)
}

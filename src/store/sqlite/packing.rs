//! Puts segments in the place of a game's rows. It runs inside the writer's transaction.

use rusqlite::{Connection, Result, params};

use crate::store::database::Changed;
use crate::store::queries::revision_state;
use crate::store::{Key, Packing, Segment};

const IS_UNCHANGED: &str = concat!(
    "SELECT 1 FROM chess_games WHERE key = ?1 AND packed_revision = ?2 AND end_time = ?3 AND (
         SELECT revision = ?4 AND time = ?5 AND ",
    revision_state!(),
    " = ?6 FROM chess_revisions WHERE game = ?1 ORDER BY revision DESC LIMIT 1)"
);
const INSERT_SEGMENT: &str = "INSERT INTO chess_segments (game, last_revision, bytes) VALUES (?, ?, ?)";
const DELETE_ROWS: &str = "DELETE FROM chess_revisions WHERE game = ?";
const MARK_PACKED: &str = "UPDATE chess_games SET packed_revision = ?, packed_result = ? WHERE key = ?";

pub(super) fn pack(connection: &Connection, games: Vec<Packing>) -> Result<Vec<Changed>> {
    let mut packed = Vec::new();
    for Packing { game, segments, revision, fingerprint, result, .. } in games {
        let key = game.ended.key;
        let expected =
            params![key, game.packed_revision, game.ended.time, revision, fingerprint.time, fingerprint.state];
        if !connection.prepare_cached(IS_UNCHANGED)?.exists(expected)? {
            continue;
        }
        // The rows go first, so that the segments can take their pages.
        connection.prepare_cached(DELETE_ROWS)?.execute([key])?;
        segments.iter().try_for_each(|segment| insert_segment(connection, key, segment))?;
        connection.prepare_cached(MARK_PACKED)?.execute(params![revision, result, key])?;
        packed.push(Changed::of(key));
    }
    Ok(packed)
}

pub(super) fn insert_segment(connection: &Connection, key: Key, segment: &Segment) -> Result<()> {
    connection.prepare_cached(INSERT_SEGMENT)?.execute(params![key, segment.last_revision, segment.bytes]).map(drop)
}

//! Writes the rows of refusals. It runs inside the writer's transaction.

use rusqlite::{Connection, Result, params, params_from_iter};

use crate::store::NewRefusals;
use crate::store::database::Changed;

const INSERT: &str = "INSERT INTO chess_refusals (game, version, oldest, bytes)
    SELECT key, ?3, ?4, ?5 FROM chess_games WHERE key = ?1 ON CONFLICT DO NOTHING";
const UPDATE: &str = "UPDATE chess_refusals SET version = ?3, oldest = ?4, bytes = ?5 WHERE game = ?1 AND version = ?2";
const DELETE: &str = "DELETE FROM chess_refusals WHERE game = ? AND version = ?";

pub(super) fn write(connection: &Connection, rows: Vec<NewRefusals>) -> Result<Vec<Changed>> {
    let mut written = Vec::new();
    for row in rows {
        let key = row.key;
        let count = if row.bytes.is_empty() {
            connection.prepare_cached(DELETE)?.execute(params![key, row.follows])?
        } else {
            let sql = if row.follows == 0 { INSERT } else { UPDATE };
            connection.prepare_cached(sql)?.execute(params_from_iter(row.into_values()))?
        };
        written.extend((count > 0).then(|| Changed::of(key)));
    }
    Ok(written)
}

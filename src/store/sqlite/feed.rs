//! The feed's writes. Each runs inside the writer's transaction, which is lock enough.

use rusqlite::{Connection, Result, params};

use crate::store::feed::NOTES_PER_BATCH;

const INSERT_NOTE: &str = "INSERT INTO chess_notes (events) VALUES (?)";
const OLDEST_NOTES: &str = "SELECT id, events FROM chess_notes ORDER BY id LIMIT ?";
const DELETE_NOTES: &str = "DELETE FROM chess_notes WHERE id <= ?";
const INSERT_BATCH: &str = "INSERT INTO chess_batches (number, mark, previous_mark, time, events)
    SELECT number + 1, ?, mark, ?, ? FROM chess_feed";
const ADVANCE_HEAD: &str = "UPDATE chess_feed SET number = number + 1, mark = ?";
/// It leaves no gap, even if the store's time has gone back between two batches.
const DROP_BATCHES: &str = "DELETE FROM chess_batches WHERE number <= (
    SELECT max(number) FROM (SELECT number, time FROM chess_batches ORDER BY number LIMIT ?2) WHERE time < ?1)";

pub(super) fn leave_note(connection: &Connection, events: &[u8]) -> Result<()> {
    if !events.is_empty() {
        connection.prepare_cached(INSERT_NOTE)?.execute([events])?;
    }
    Ok(())
}

pub(super) fn publish(connection: &Connection, mark: i64, time: i64) -> Result<()> {
    let mut events = Vec::new();
    let mut last_note: Option<i64> = None;
    let mut oldest = connection.prepare_cached(OLDEST_NOTES)?;
    let mut notes = oldest.query([NOTES_PER_BATCH])?;
    while let Some(note) = notes.next()? {
        last_note = Some(note.get(0)?);
        events.append(&mut note.get(1)?);
    }
    let Some(last_note) = last_note else { return Ok(()) };
    connection.prepare_cached(DELETE_NOTES)?.execute([last_note])?;
    connection.prepare_cached(INSERT_BATCH)?.execute(params![mark, time, events])?;
    connection.prepare_cached(ADVANCE_HEAD)?.execute([mark]).map(drop)
}

pub(super) fn drop_batches(connection: &Connection, published_before: i64, most: i64) -> Result<()> {
    connection.prepare_cached(DROP_BATCHES)?.execute([published_before, most]).map(drop)
}

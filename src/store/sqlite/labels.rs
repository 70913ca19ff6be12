//! Keeps the index of labels in line with the games' rows.
//!
//! The index has no second one by game, which would double its size. A game's entries are found by the labels in its row.

use rusqlite::{Connection, Result, params, params_from_iter};

use crate::store::{Key, Labels, NewHeader};

const INSERT: &str = "INSERT OR IGNORE INTO chess_labels (name, value, game) VALUES (?, ?, ?)";
const DELETE: &str = "DELETE FROM chess_labels WHERE name = ? AND value = ? AND game = ?";
const DELETE_BY_SCAN: &str = "DELETE FROM chess_labels WHERE game = ?";
const STORED: &str = "SELECT labels FROM chess_games WHERE key = ?";
const REPLACE: &str =
    "UPDATE chess_games SET labels = ?, setup = ?, kept_tags_json = ?, ruleset = ?, initial_fen = ? WHERE key = ?";

pub(super) fn index(connection: &Connection, key: Key, labels: &Labels) -> Result<()> {
    for_each_label(connection, INSERT, key, labels)
}

/// `stored` is the game's column `labels`, if that is text.
pub(super) fn remove_from_index(connection: &Connection, key: Key, stored: Option<String>) -> Result<()> {
    match stored.and_then(|json| serde_json::from_str(&json).ok()) {
        Some(labels) => for_each_label(connection, DELETE, key, &labels),
        // The row is damaged. This is slow, but a deleted game's names must not stay behind.
        None => connection.prepare_cached(DELETE_BY_SCAN)?.execute([key]).map(drop),
    }
}

pub(super) fn replace(connection: &Connection, key: Key, new: NewHeader) -> Result<()> {
    let stored = connection.prepare_cached(STORED)?.query_row([key], |row| Ok(row.get(0).ok()))?;
    remove_from_index(connection, key, stored)?;
    index(connection, key, &new.labels)?;
    let values = new.into_values().into_iter().chain([key.into()]);
    connection.prepare_cached(REPLACE)?.execute(params_from_iter(values)).map(drop)
}

fn for_each_label(connection: &Connection, sql: &str, key: Key, labels: &Labels) -> Result<()> {
    let mut statement = connection.prepare_cached(sql)?;
    labels.iter().try_for_each(|(name, value)| statement.execute(params![name.as_str(), value.as_str(), key]).map(drop))
}

//! What a copy takes from each table.

use crate::store::queries::{game_columns, revision_columns};

pub(in crate::store) struct Table {
    pub(in crate::store) name: &'static str,
    /// The primary key. A table is read in this order, a page at a time.
    pub(in crate::store) key: &'static [&'static str],
    other_columns: &'static str,
    /// The SQL for the bytes of a row's columns that can be large, if it has any.
    large_bytes: Option<&'static str>,
}

/// A table comes after those that it refers to.
pub(in crate::store) const TABLES: [Table; 13] = [
    Table::new(
        "chess_games",
        &["key"],
        concat!(
            game_columns!(),
            ", kept_tags_json, end_time, packed_revision, packed_result, fence",
            ", present_in_turn, present_until, overrule_time, identity"
        ),
    )
    .with_large("octet_length(labels) + octet_length(setup) + octet_length(kept_tags_json)"),
    Table::new("chess_labels", &["name", "value", "game"], ""),
    Table::new("chess_segments", &["game", "last_revision"], "bytes").with_large("octet_length(bytes)"),
    Table::new("chess_revisions", &["game", "revision"], concat!(revision_columns!(), ", moves"))
        .with_large("octet_length(moves)"),
    Table::new("chess_annotations", &["game"], "bytes").with_large("octet_length(bytes)"),
    Table::new("chess_refusals", &["game"], "version, oldest, bytes").with_large("octet_length(bytes)"),
    Table::new("chess_unidentified", &["last_game"], "first_game"),
    Table::new("chess_blocks", &["block"], "changes, listed_changes"),
    Table::new("chess_block_labels", &["name", "block"], "lines").with_large("octet_length(lines)"),
    Table::new("chess_deadlines", &["game"], "due"),
    Table::new("chess_outages", &["ended"], "began"),
    Table::new("chess_notes", &["id"], "events").with_large("octet_length(events)"),
    Table::new("chess_batches", &["number"], "mark, previous_mark, time, events").with_large("octet_length(events)"),
];

/// The tables that always have one row, and the integers of each.
pub(in crate::store) const SINGLE_ROWS: [(&str, &[&str]); 2] =
    [("chess_pulse", &["time", "previous", "wall_steps"]), ("chess_feed", &["number", "mark"])];

impl Table {
    const fn new(name: &'static str, key: &'static [&'static str], other_columns: &'static str) -> Self {
        Self { name, key, other_columns, large_bytes: None }
    }

    const fn with_large(self, bytes: &'static str) -> Self {
        Self { large_bytes: Some(bytes), ..self }
    }

    /// Those of the key come first.
    pub(in crate::store) fn columns(&self) -> Vec<&'static str> {
        let others = self.other_columns.split(", ").filter(|column| !column.is_empty() && !self.key.contains(column));
        self.key.iter().copied().chain(others).collect()
    }

    /// The query for the first page, or for the one after the key that it takes.
    pub(in crate::store) fn page_query(&self, is_first: bool, rows: usize) -> String {
        self.select(&self.columns().join(", "), is_first, rows)
    }

    /// The query for the size of each row of that page. `None` if all rows are small.
    pub(in crate::store) fn sizes_query(&self, is_first: bool, rows: usize) -> Option<String> {
        Some(self.select(&format!("CAST({} AS BIGINT)", self.large_bytes?), is_first, rows))
    }

    fn select(&self, columns: &str, is_first: bool, rows: usize) -> String {
        let key = self.key.join(", ");
        let parameters: Vec<_> = (1..=self.key.len()).map(|place| format!("${place}")).collect();
        let condition = if is_first { String::new() } else { format!("WHERE ({key}) > ({})", parameters.join(", ")) };
        format!("SELECT {columns} FROM {} {condition} ORDER BY {key} LIMIT {rows}", self.name)
    }
}

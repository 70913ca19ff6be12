//! What a copy takes from each table.

use crate::store::queries::{game_columns, revision_columns};

pub(in crate::store) struct Table {
    pub(in crate::store) name: &'static str,
    /// The primary key. A table is read in this order, a page at a time.
    pub(in crate::store) key: &'static [&'static str],
    other_columns: &'static str,
}

/// A table comes after those that it refers to.
pub(in crate::store) const TABLES: [Table; 8] = [
    Table {
        name: "chess_games",
        key: &["key"],
        other_columns: concat!(game_columns!(), ", kept_tags, end_time, packed_revision, packed_result"),
    },
    Table { name: "chess_labels", key: &["name", "value", "game"], other_columns: "" },
    Table { name: "chess_segments", key: &["game", "last_revision"], other_columns: "bytes" },
    Table {
        name: "chess_revisions",
        key: &["game", "revision"],
        other_columns: concat!(revision_columns!(), ", moves"),
    },
    Table { name: "chess_deadlines", key: &["game"], other_columns: "due" },
    Table { name: "chess_outages", key: &["ended"], other_columns: "began" },
    Table { name: "chess_notes", key: &["id"], other_columns: "events" },
    Table { name: "chess_batches", key: &["number"], other_columns: "mark, previous_mark, time, events" },
];

/// The tables that always have one row, and the two integers of each.
pub(in crate::store) const SINGLE_ROWS: [(&str, [&str; 2]); 2] =
    [("chess_pulse", ["time", "previous"]), ("chess_feed", ["number", "mark"])];

impl Table {
    /// Those of the key come first.
    pub(in crate::store) fn columns(&self) -> Vec<&'static str> {
        let others = self.other_columns.split(", ").filter(|column| !column.is_empty() && !self.key.contains(column));
        self.key.iter().copied().chain(others).collect()
    }

    /// The query for the first page, or for the one after the key that it takes.
    pub(in crate::store) fn page_query(&self, is_first: bool, rows: usize) -> String {
        let columns = self.columns().join(", ");
        let key = self.key.join(", ");
        let parameters: Vec<_> = (1..=self.key.len()).map(|place| format!("${place}")).collect();
        let condition = if is_first { String::new() } else { format!("WHERE ({key}) > ({})", parameters.join(", ")) };
        format!("SELECT {columns} FROM {} {condition} ORDER BY {key} LIMIT {rows}", self.name)
    }
}

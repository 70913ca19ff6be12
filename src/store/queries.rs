//! The reads, which both databases share but for how they take a list of keys.
//!
//! SQLite numbers `$n` by first appearance, so parameters must first appear in order.

use super::Filter;
use super::value::Value;

pub(super) struct Query {
    pub(super) sqlite: &'static str,
    pub(super) postgres: &'static str,
}

macro_rules! game_columns {
    () => {
        "id, ruleset, initial_fen, random_setup, labels, created"
    };
}

macro_rules! revision_columns {
    () => {
        "revision, ply, time, kind, player, claim_draw, caller, trace_id, result, ending, base_fen, recent_moves"
    };
}

pub(super) use {game_columns, revision_columns};

macro_rules! query {
    ($before:expr, among $keys:literal, $after:literal) => {
        Query {
            sqlite: concat!($before, " IN (SELECT value FROM json_each(", $keys, ")) ", $after),
            postgres: concat!($before, " = ANY(", $keys, ") ", $after),
        }
    };
    ($($sql:expr),+) => {
        Query { sqlite: concat!($($sql),+), postgres: concat!($($sql),+) }
    };
}

// A left join, so that a game which has lost its revisions is found, and shows as damaged.
macro_rules! latest_where {
    ($column:literal) => {
        concat!(
            "SELECT key, ",
            game_columns!(),
            ", ",
            revision_columns!(),
            " FROM chess_games LEFT JOIN chess_revisions ON game = key",
            " AND revision = (SELECT max(revision) FROM chess_revisions WHERE game = key) WHERE ",
            $column
        )
    };
}

pub(super) static LATEST_BY_ID: Query = query!(latest_where!("id"), " = $1");
pub(super) static LATEST_BY_KEYS: Query = query!(latest_where!("key"), among "$1", "ORDER BY key DESC");
pub(super) static LATEST_NUMBERS: Query = query!(
    "SELECT key, (SELECT coalesce(max(revision), 0) FROM chess_revisions WHERE game = key) FROM chess_games WHERE key", among "$1", ""
);
pub(super) static REVISIONS: Query = query!(
    "SELECT ",
    revision_columns!(),
    " FROM chess_revisions WHERE game = $1 AND revision > $2 AND revision <= $3 ORDER BY revision"
);
pub(super) static MOVES: Query =
    query!("SELECT moves FROM chess_revisions WHERE game = $1 AND revision <= $2 ORDER BY revision");

/// The number of active games, and the bytes that the store takes.
pub(super) static SIZE: Query = Query {
    sqlite: "SELECT (SELECT count(*) FROM chess_games WHERE ended IS NULL), page_count * page_size
             FROM pragma_page_count, pragma_page_size",
    postgres: "SELECT (SELECT count(*) FROM chess_games WHERE ended IS NULL), (pg_total_relation_size('chess_games')
               + pg_total_relation_size('chess_revisions') + pg_total_relation_size('chess_labels'))",
};

/// One query for each kind of [`Filter`], in its order.
pub(super) type ByFilter = [Query; 4];

pub(super) static SCAN: ByFilter = [
    query!("SELECT key FROM chess_games WHERE key < $1 ORDER BY key DESC LIMIT $2"),
    query!("SELECT key FROM chess_games WHERE ended IS NULL AND key < $1 ORDER BY key DESC LIMIT $2"),
    query!("SELECT key FROM chess_games WHERE ended IS NOT NULL AND key < $1 ORDER BY key DESC LIMIT $2"),
    query!("SELECT game FROM chess_labels WHERE name = $1 AND value = $2 AND game < $3 ORDER BY game DESC LIMIT $4"),
];

pub(super) static KEEP: ByFilter = [
    query!("SELECT key FROM chess_games WHERE key", among "$1", "ORDER BY key DESC"),
    query!("SELECT key FROM chess_games WHERE ended IS NULL AND key", among "$1", "ORDER BY key DESC"),
    query!("SELECT key FROM chess_games WHERE ended IS NOT NULL AND key", among "$1", "ORDER BY key DESC"),
    query!("SELECT game FROM chess_labels WHERE name = $1 AND value = $2 AND game", among "$3", "ORDER BY game DESC"),
];

/// The query for `filter`, and its first values.
pub(super) fn for_filter(queries: &'static ByFilter, filter: &Filter) -> (&'static Query, Vec<Value>) {
    let [all, active, over, label] = queries;
    match filter {
        Filter::All => (all, Vec::new()),
        Filter::Active => (active, Vec::new()),
        Filter::Over => (over, Vec::new()),
        Filter::Label(name, value) => (label, vec![name.as_str().into(), value.as_str().into()]),
    }
}

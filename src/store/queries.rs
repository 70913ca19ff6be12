//! The reads, which both databases share but for how they take a list of keys.
//!
//! SQLite numbers `$n` by first appearance, so parameters must first appear in order.

pub(super) struct Query {
    pub(super) sqlite: &'static str,
    pub(super) postgres: &'static str,
}

macro_rules! game_columns {
    () => {
        "id, ruleset, initial_fen, random_setup, labels, created, setup"
    };
}

macro_rules! revision_columns {
    () => {
        "revision, ply, time, kind, player, claims_draw, caller, trace_id, result, ending, base_fen, window_moves, details"
    };
}

/// What [`Fingerprint::state`](super::Fingerprint) holds.
macro_rules! revision_state {
    () => {
        "base_fen || window_moves || details || ending"
    };
}

pub(super) use {game_columns, revision_columns, revision_state};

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
pub(super) static KEPT_TAGS: Query = query!("SELECT kept_tags FROM chess_games WHERE key = $1 AND setup = $2");
pub(super) static LATEST_NUMBERS: Query = query!(
    "SELECT key, (SELECT coalesce(max(revision), 0) FROM chess_revisions WHERE game = key) FROM chess_games WHERE key", among "$1", ""
);
pub(super) static REVISIONS: Query = query!(
    "SELECT ",
    revision_columns!(),
    " FROM chess_revisions WHERE game = $1 AND revision > $2 AND revision <= $3 ORDER BY revision"
);
pub(super) static MOVES: Query = query!(
    "SELECT revision, ply, moves, details FROM chess_revisions",
    " WHERE game = $1 AND revision > $2 AND revision <= $3 ORDER BY revision LIMIT $4"
);
/// A takeback has the same ply again, but only a start or a move brings a position about.
pub(super) static ORIGIN: Query = query!(
    "SELECT ",
    revision_columns!(),
    " FROM chess_revisions WHERE game = $1 AND ply = $2 AND kind IN ('START', 'MOVE') ORDER BY revision DESC LIMIT 1"
);
pub(super) static DEADLINES: Query =
    query!("SELECT due, game FROM chess_deadlines WHERE (due, game) > ($1, $2) ORDER BY due, game LIMIT $3");
/// The database's wall clock if it has one of its own, the pulse, whether a clock runs, and the latest outage's end.
pub(super) static PULSE: Query = Query {
    sqlite: "SELECT NULL, time, EXISTS (SELECT 1 FROM chess_deadlines), (SELECT max(ended) FROM chess_outages)
             FROM chess_pulse",
    postgres: "SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::int8, time,
               (SELECT min(due) IS NOT NULL FROM chess_deadlines)::int::int8, (SELECT max(ended) FROM chess_outages)
               FROM chess_pulse WHERE id = 1",
};
pub(super) static OUTAGES: Query = query!("SELECT began, ended FROM chess_outages ORDER BY ended DESC LIMIT $1");
pub(super) static LAST_CHANGES: Query = query!(
    "SELECT key, (SELECT time FROM chess_revisions WHERE game = key ORDER BY revision DESC LIMIT 1)",
    " FROM chess_games WHERE end_time IS NULL AND key < $1 ORDER BY key DESC LIMIT $2"
);
pub(super) static ENDED_BETWEEN: Query =
    query!("SELECT key FROM chess_games WHERE end_time >= $1 AND end_time < $2 ORDER BY end_time LIMIT $3");

/// The newest batch's number and mark, and the ids of the oldest and the newest note, or 0.
pub(super) static FEED_HEAD: Query = query!(
    "SELECT number, mark, coalesce((SELECT min(id) FROM chess_notes), 0), coalesce((SELECT max(id) FROM chess_notes), 0)",
    " FROM chess_feed WHERE id = 1"
);
pub(super) static BATCHES: Query = query!(
    "SELECT number, mark, previous_mark, time, events FROM chess_batches WHERE number >= $1 ORDER BY number LIMIT $2"
);
pub(super) static GAMES_BY_KEYS: Query =
    query!(concat!("SELECT key, ", game_columns!(), " FROM chess_games WHERE key"), among "$1", "");
/// Each number in its list is a game's key, followed by 20 bits for a revision.
pub(super) static REVISIONS_AMONG: Query = Query {
    sqlite: concat!(
        "SELECT game, revision, ",
        revision_columns!(),
        " FROM json_each($1) CROSS JOIN chess_revisions ON game = value >> 20 AND revision = value & 1048575"
    ),
    postgres: concat!(
        "SELECT game, revision, ",
        revision_columns!(),
        " FROM unnest($1) AS value, LATERAL (
             SELECT * FROM chess_revisions WHERE game = value >> 20 AND revision = value & 1048575 LIMIT 1) AS found"
    ),
};

/// The number of active games, and the bytes that the store takes.
pub(super) static SIZE: Query = Query {
    sqlite: "SELECT (SELECT count(*) FROM chess_games WHERE end_time IS NULL), page_count * page_size
             FROM pragma_page_count, pragma_page_size",
    postgres: "SELECT (SELECT count(*) FROM chess_games WHERE end_time IS NULL), (pg_total_relation_size('chess_games')
               + pg_total_relation_size('chess_revisions') + pg_total_relation_size('chess_labels')
               + pg_total_relation_size('chess_batches'))",
};

/// One query for each filter: every game, the active ones, the finished ones, and those with a label.
pub(super) type ByFilter = [Query; 4];

pub(super) static SCAN: ByFilter = [
    query!("SELECT key FROM chess_games WHERE key < $1 ORDER BY key DESC LIMIT $2"),
    query!("SELECT key FROM chess_games WHERE end_time IS NULL AND key < $1 ORDER BY key DESC LIMIT $2"),
    query!("SELECT key FROM chess_games WHERE end_time IS NOT NULL AND key < $1 ORDER BY key DESC LIMIT $2"),
    query!("SELECT game FROM chess_labels WHERE name = $1 AND value = $2 AND game < $3 ORDER BY game DESC LIMIT $4"),
];

pub(super) static KEEP: ByFilter = [
    query!("SELECT key FROM chess_games WHERE key", among "$1", "ORDER BY key DESC"),
    query!("SELECT key FROM chess_games WHERE end_time IS NULL AND key", among "$1", "ORDER BY key DESC"),
    query!("SELECT key FROM chess_games WHERE end_time IS NOT NULL AND key", among "$1", "ORDER BY key DESC"),
    query!("SELECT game FROM chess_labels WHERE name = $1 AND value = $2 AND game", among "$3", "ORDER BY game DESC"),
];

/// `+ 0` makes it look up the keys, and not walk the index of times.
pub(super) static KEEP_ENDED: Query = query!("SELECT key FROM chess_games WHERE end_time + 0 >= $1 AND end_time + 0 < $2 AND key", among "$3", "ORDER BY key DESC");
pub(super) static KEEP_RULESET: Query =
    query!("SELECT key FROM chess_games WHERE ruleset = $1 AND key", among "$2", "ORDER BY key DESC");
pub(super) static KEEP_RESULT: Query = query!(
    "SELECT key FROM chess_games
     WHERE (SELECT result FROM chess_revisions WHERE game = key ORDER BY revision DESC LIMIT 1) = $1 AND key",
    among "$2", "ORDER BY key DESC"
);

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
        "revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending, base_fen, window_moves, details"
    };
}

/// What [`Fingerprint::state`](super::Fingerprint) holds.
macro_rules! revision_state {
    () => {
        "base_fen || window_moves || details || ending"
    };
}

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

pub(super) use {game_columns, query, revision_columns, revision_state};

// It begins with the last segment of a game that has no rows, and its last revision's number and time. It is a left join,
// so a game which has lost its revisions is found too, and shows as damaged. So does one whose segment fails `$if_small`.
macro_rules! latest_where {
    ($if_small:literal, $column:literal) => {
        concat!(
            "SELECT CASE WHEN revision IS NULL THEN (
                 SELECT bytes FROM chess_segments WHERE game = key AND last_revision = packed_revision",
            $if_small,
            ") END, packed_revision, coalesce(overrule_time, end_time), fence, present_in_turn, present_until, key, ",
            game_columns!(),
            ", ",
            revision_columns!(),
            " FROM chess_games LEFT JOIN chess_revisions ON game = key",
            " AND revision = (SELECT max(revision) FROM chess_revisions WHERE game = key) WHERE ",
            $column
        )
    };
}

macro_rules! segments_among {
    ($list:literal) => {
        concat!(
            "SELECT key, ends_at, (SELECT bytes FROM chess_segments
                 WHERE game = key AND last_revision = ends_at AND length(bytes) <= $1) FROM (
                 SELECT DISTINCT game AS key, ends_at FROM (SELECT value >> 20 AS game, (
                     SELECT min(last_revision) FROM chess_segments
                     WHERE game = value >> 20 AND last_revision >= value & 1048575) AS ends_at FROM ",
            $list,
            ") AS wanted) AS segments WHERE ends_at IS NOT NULL ORDER BY key, ends_at"
        )
    };
}

// It takes a game, a first and a last revision, and the most rows to give. It gives the segment that has the first
// revision, if one does, and then rows. `$blanks` stand beside the segment, where a row has `$columns`.
macro_rules! range {
    ($columns:expr, $blanks:literal) => {
        query!(
            "SELECT * FROM (SELECT bytes, ",
            $blanks,
            " FROM chess_segments WHERE game = $1 AND last_revision >= $2 ORDER BY last_revision LIMIT 1) AS segment
             UNION ALL SELECT * FROM (SELECT CAST(NULL AS BYTEA), ",
            $columns,
            " FROM chess_revisions WHERE game = $1 AND revision >= $2 AND revision <= $3 ORDER BY revision LIMIT $4) AS found"
        )
    };
}

pub(super) static LATEST_BY_ID: Query = query!(latest_where!("", "id"), " = $1");
/// It takes the most bytes for one segment, and then the keys.
pub(super) static LATEST_BY_KEYS: Query =
    query!(latest_where!(" AND length(bytes) <= $1", "key"), among "$2", "ORDER BY key DESC");
pub(super) static KEPT_TAGS: Query = query!("SELECT kept_tags_json FROM chess_games WHERE key = $1 AND setup = $2");
pub(super) static LATEST_NUMBERS: Query = query!(
    "SELECT key, coalesce((SELECT max(revision) FROM chess_revisions WHERE game = key), packed_revision)
     FROM chess_games WHERE key", among "$1", ""
);
pub(super) static REVISIONS: Query = range!(revision_columns!(), "0, 0, 0, '', '', 0, '', '', '', '', '', '', ''");
pub(super) static MOVES: Query = range!("revision, ply, moves, details", "0, 0, '', ''");
/// A takeback has the same ply again, but only a start or a move brings a position about.
pub(super) static ORIGIN: Query = query!(
    "SELECT ",
    revision_columns!(),
    " FROM chess_revisions WHERE game = $1 AND ply = $2 AND kind IN ('START', 'MOVE') ORDER BY revision DESC LIMIT 1"
);
pub(super) static DEADLINES: Query = query!(
    "SELECT due, game FROM chess_deadlines WHERE (due, game) > ($1, $2) AND due <= $3 ORDER BY due, game LIMIT $4"
);
/// The database's wall clock if it has one of its own, the pulse, whether a clock runs, the latest outage's end, the sum
/// of the wall clock's steps, and the newest batch's time.
///
/// PostgreSQL looks at the late end of the deadlines, because deleted ones gather at the other.
pub(super) static PULSE: Query = Query {
    sqlite: "SELECT NULL, time, EXISTS (SELECT 1 FROM chess_deadlines), (SELECT max(ended) FROM chess_outages),
             wall_steps, (SELECT time FROM chess_batches ORDER BY number DESC LIMIT 1) FROM chess_pulse",
    postgres: "SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::int8, time,
               (SELECT max(due) IS NOT NULL FROM chess_deadlines)::int::int8, (SELECT max(ended) FROM chess_outages),
               wall_steps, (SELECT time FROM chess_batches ORDER BY number DESC LIMIT 1) FROM chess_pulse WHERE id = 1",
};
pub(super) static OUTAGES: Query = query!("SELECT began, ended FROM chess_outages ORDER BY ended DESC LIMIT $1");
pub(super) static LAST_CHANGES: Query = query!(
    "SELECT key, (SELECT time FROM chess_revisions WHERE game = key ORDER BY revision DESC LIMIT 1)",
    " FROM chess_games WHERE end_time IS NULL AND key < $1 ORDER BY key DESC LIMIT $2"
);
pub(super) static ENDED_BETWEEN: Query =
    query!("SELECT key FROM chess_games WHERE end_time >= $1 AND end_time < $2 ORDER BY end_time LIMIT $3");

/// The newest batch's number and mark, and the ids of the oldest and the newest note, or 0.
pub(super) static FEED_HEAD: Query = Query {
    sqlite: "SELECT number, mark, coalesce((SELECT min(id) FROM chess_notes), 0),
             coalesce((SELECT max(id) FROM chess_notes), 0) FROM chess_feed WHERE id = 1",
    postgres: "SELECT number, mark, coalesce((SELECT min(id) FROM chess_notes WHERE id > floor), 0),
               coalesce((SELECT max(id) FROM chess_notes WHERE id > floor), 0)
               FROM chess_feed, chess_note_floor WHERE chess_feed.id = 1 AND chess_note_floor.id = 1",
};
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
/// It takes the most bytes for one segment, and such a list. It gives the segments that should have those revisions.
pub(super) static SEGMENTS_AMONG: Query =
    Query { sqlite: segments_among!("json_each($2)"), postgres: segments_among!("unnest($2) AS value") };
pub(super) static SEGMENT: Query = query!("SELECT bytes FROM chess_segments WHERE game = $1 AND last_revision = $2");

/// It takes the end time and the key to go on after, the time to stop at, and the most games to give.
pub(super) static UNPACKED_GAMES: Query = query!(
    "SELECT end_time, key, packed_revision FROM chess_games
     WHERE packed_result IS NULL AND (end_time, key) > ($1, $2) AND end_time < $3 ORDER BY end_time, key LIMIT $4"
);
/// The parameters are those of [`UNPACKED_GAMES`].
pub(super) static OLD_GAMES: Query = query!(
    "SELECT end_time, key, id, setup, labels FROM chess_games
     WHERE (end_time, key) > ($1, $2) AND end_time < $3 ORDER BY end_time, key LIMIT $4"
);
pub(super) static UNPACKED_REVISIONS: Query = query!(
    "SELECT ",
    revision_columns!(),
    ", moves FROM chess_revisions WHERE game = $1 AND revision > $2 ORDER BY revision LIMIT $3"
);

/// It takes a list of ids, in JSON.
pub(super) static REFUSALS: Query = Query {
    sqlite: "SELECT chess_games.id, chess_games.key, created, version, bytes
             FROM json_each($1) AS wanted CROSS JOIN chess_games ON chess_games.id = wanted.value
             LEFT JOIN chess_refusals ON game = chess_games.key",
    postgres:
        "SELECT id, key, created, version, bytes FROM json_array_elements_text($1::json) AS wanted, LATERAL (
                   SELECT * FROM chess_games LEFT JOIN chess_refusals ON game = key WHERE id = wanted LIMIT 1) AS found",
};
pub(super) static OLD_REFUSALS: Query = query!(
    "SELECT (SELECT id FROM chess_games WHERE key = game) FROM chess_refusals WHERE oldest < $1 ORDER BY oldest LIMIT $2"
);

/// The number of active games, and the bytes that the store takes.
pub(super) static SIZE: Query = Query {
    sqlite: "SELECT (SELECT count(*) FROM chess_games WHERE end_time IS NULL), page_count * page_size
             FROM pragma_page_count, pragma_page_size",
    postgres: "SELECT (SELECT count(*) FROM chess_games WHERE end_time IS NULL), (pg_total_relation_size('chess_games')
               + pg_total_relation_size('chess_revisions') + pg_total_relation_size('chess_labels')
               + pg_total_relation_size('chess_segments') + pg_total_relation_size('chess_batches')
               + pg_total_relation_size('chess_refusals') + pg_total_relation_size('chess_annotations')
               + pg_total_relation_size('chess_block_labels'))",
};

pub(super) static ANNOTATIONS: Query =
    query!("SELECT bytes FROM chess_games LEFT JOIN chess_annotations ON game = key WHERE key = $1");
pub(super) static SHORT_ANNOTATIONS: Query =
    query!("SELECT game, bytes FROM chess_annotations WHERE length(bytes) <= $1 AND game", among "$2", "");
/// It takes a list of identities, in hexadecimal and in JSON. With each game, it says whether an earlier release stored it.
pub(super) static IDENTIFIED: Query = Query {
    sqlite: "SELECT identity, chess_games.key, substr(chess_games.id, 1, 4) = 'pgn-'
             FROM json_each($1) AS wanted CROSS JOIN chess_games ON identity = unhex(wanted.value)",
    postgres: "SELECT found.* FROM json_array_elements_text($1::json) AS wanted, LATERAL (
                   SELECT identity, key, (substr(id, 1, 4) = 'pgn-')::int::int8 FROM chess_games
                   WHERE identity = decode(wanted, 'hex') OFFSET 0) AS found",
};
pub(super) static UNIDENTIFIED_SPAN: Query =
    query!("SELECT first_game, last_game FROM chess_unidentified WHERE first_game <= last_game");
pub(super) static UNIDENTIFIED: Query = query!(
    "SELECT key FROM chess_games WHERE key >= $1 AND key <= $2 AND substr(id, 1, 4) = 'pgn-' ORDER BY key LIMIT $3"
);

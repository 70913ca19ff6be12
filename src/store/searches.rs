//! The reads that find games for a list. `queries.rs` has the rule for their parameters.

use super::queries::{Query, query};

/// A query in each of the two orders of a list.
pub(super) struct ByOrder {
    pub(super) newest_first: Query,
    pub(super) oldest_first: Query,
}

// `$sql` is given the comparison for "comes after", the direction to sort in, and the function that finds one text in another.
macro_rules! by_order {
    ($sql:ident) => {
        ByOrder {
            newest_first: Query { sqlite: $sql!("<", "DESC", "instr"), postgres: $sql!("<", "DESC", "strpos") },
            oldest_first: Query { sqlite: $sql!(">", "ASC", "instr"), postgres: $sql!(">", "ASC", "strpos") },
        }
    };
}

macro_rules! scan_where {
    ($condition:literal) => {
        ByOrder {
            newest_first: query!(
                "SELECT key FROM chess_games WHERE ",
                $condition,
                " key < $1 ORDER BY key DESC LIMIT $2"
            ),
            oldest_first: query!("SELECT key FROM chess_games WHERE ", $condition, " key > $1 ORDER BY key LIMIT $2"),
        }
    };
}

pub(super) static SCAN_ALL: ByOrder = scan_where!("");
pub(super) static SCAN_ACTIVE: ByOrder = scan_where!("end_time IS NULL AND");
pub(super) static SCAN_OVER: ByOrder = scan_where!("end_time IS NOT NULL AND");

/// With `value = $2`, PostgreSQL's index of games would give the order too, and be walked whole for a rare label.
pub(super) static SCAN_LABEL: ByOrder = ByOrder {
    newest_first: Query {
        sqlite: "SELECT game FROM chess_labels WHERE name = $1 AND value = $2 AND game < $3 ORDER BY game DESC LIMIT $4",
        postgres: "SELECT game FROM chess_labels WHERE name = $1 AND value >= $2 AND (value, game) < ($2, $3)
                   ORDER BY value DESC, game DESC LIMIT $4",
    },
    oldest_first: Query {
        sqlite: "SELECT game FROM chess_labels WHERE name = $1 AND value = $2 AND game > $3 ORDER BY game LIMIT $4",
        postgres: "SELECT game FROM chess_labels WHERE name = $1 AND value <= $2 AND (value, game) > ($2, $3)
                   ORDER BY value, game LIMIT $4",
    },
};

// `+ 0` keeps that index out of the plan here.
macro_rules! scan_prefix {
    ($after:literal, $direction:literal, $find:literal) => {
        concat!(
            "SELECT game FROM chess_labels WHERE name = $1 AND value >= $2 AND value <= $3 AND game + 0 ",
            $after,
            " $4
             ORDER BY game + 0 ",
            $direction,
            " LIMIT $5"
        )
    };
}
/// It takes a name, and the lowest and the highest value.
pub(super) static SCAN_PREFIX: ByOrder = by_order!(scan_prefix);

macro_rules! scan_nearest {
    ($after:literal, $direction:literal, $find:literal) => {
        concat!(
            "SELECT key FROM (SELECT key, labels FROM chess_games WHERE key ",
            $after,
            " $1 ORDER BY key ",
            $direction,
            " LIMIT $2)
             AS nearest WHERE ",
            $find,
            "(labels, $3) > 0 LIMIT $4"
        )
    };
}
/// It takes the key to go on after, how many games to look at, a text to find in their labels, and the most keys to give.
pub(super) static SCAN_NEAREST: ByOrder = by_order!(scan_nearest);

macro_rules! blocks_with {
    ($after:literal, $direction:literal, $find:literal) => {
        concat!(
            "SELECT block FROM (
                 SELECT block FROM chess_block_labels WHERE name = $1 AND block >= $2 AND block <= $3 AND ",
            $find,
            "(lines, $4) > 0
                 ORDER BY block ",
            $direction,
            " LIMIT $5) AS listed
             UNION SELECT block FROM chess_blocks WHERE changes <> listed_changes AND block >= $2 AND block <= $3
             ORDER BY block ",
            $direction,
            " LIMIT $5"
        )
    };
}
/// It takes a name, the lowest and the highest block, a text to find in the lists, and the most blocks to give.
pub(super) static BLOCKS_WITH: ByOrder = by_order!(blocks_with);

/// It takes blocks, and a text to find in their games' labels.
pub(super) static GAMES_IN_BLOCKS: Query = Query {
    sqlite: "SELECT chess_games.key FROM json_each($1) AS wanted CROSS JOIN chess_games
             ON chess_games.key BETWEEN wanted.value * 256 AND wanted.value * 256 + 255 WHERE instr(labels, $2) > 0",
    postgres: "SELECT key FROM unnest($1) AS wanted, LATERAL (
                   SELECT key FROM chess_games WHERE key BETWEEN wanted * 256 AND wanted * 256 + 255 AND strpos(labels, $2) > 0
                   OFFSET 0) AS found",
};
pub(super) static BLOCK_SPAN: Query =
    query!("SELECT (SELECT min(block) FROM chess_blocks), (SELECT max(block) FROM chess_blocks)");
pub(super) static STALE_BLOCKS: Query =
    query!("SELECT block FROM chess_blocks WHERE changes <> listed_changes ORDER BY block LIMIT $1");
pub(super) static STALE_BLOCK: Query =
    query!("SELECT changes FROM chess_blocks WHERE block = $1 AND changes <> listed_changes");
/// `length` keeps the index of identities out of the plan.
pub(super) static BLOCK_LABELS: Query = query!(
    "SELECT labels FROM chess_games WHERE key BETWEEN $1 * 256 AND $1 * 256 + 255 AND coalesce(length(identity), 0) > 0"
);

// Each of the rest must look its keys up one by one. `+ 0` keeps the indexes of times and states out of the plan.

pub(super) static KEEP_ACTIVE: Query =
    query!("SELECT key FROM chess_games WHERE end_time + 0 IS NULL AND key", among "$1", "");
pub(super) static KEEP_OVER: Query =
    query!("SELECT key FROM chess_games WHERE end_time + 0 IS NOT NULL AND key", among "$1", "");
/// It takes a name, a value, and the two as a game's JSON has them. A game whose labels have rows is found by those, even if its
/// own are damaged.
pub(super) static KEEP_LABEL: Query = Query {
    sqlite: "SELECT key FROM chess_games WHERE CASE WHEN identity IS NULL
             THEN EXISTS (SELECT 1 FROM chess_labels WHERE name = $1 AND value = $2 AND game = key)
             ELSE instr(labels, $3) > 0 END AND key IN (SELECT value FROM json_each($4))",
    postgres: "SELECT key FROM chess_games WHERE CASE WHEN identity IS NULL
               THEN (SELECT true FROM chess_labels WHERE name = $1 AND value = $2 AND game = key)
               ELSE strpos(labels, $3) > 0 END AND key = ANY($4)",
};
pub(super) static KEEP_PREFIX: Query = Query {
    sqlite: "SELECT key FROM chess_games WHERE instr(labels, $1) > 0 AND key IN (SELECT value FROM json_each($2))",
    postgres: "SELECT key FROM chess_games WHERE strpos(labels, $1) > 0 AND key = ANY($2)",
};
pub(super) static KEEP_ENDED: Query =
    query!("SELECT key FROM chess_games WHERE end_time + 0 >= $1 AND end_time + 0 < $2 AND key", among "$3", "");
pub(super) static KEEP_RULESET: Query =
    query!("SELECT key FROM chess_games WHERE ruleset = $1 AND key", among "$2", "");
pub(super) static KEEP_RESULT: Query = query!(
    "SELECT key FROM chess_games WHERE coalesce(
         (SELECT result FROM chess_revisions WHERE game = key ORDER BY revision DESC LIMIT 1), packed_result) = $1 AND key",
    among "$2", ""
);

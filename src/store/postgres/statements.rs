//! The writes. Each is one statement, so one round trip and one transaction.

use bytes::BytesMut;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::session::Parameter;
use crate::store::queries::{game_columns, revision_columns, revision_state};
use crate::store::value::Value;
use crate::store::{Due, NewRevision};

/// The step that leaves a statement's note, in the form of `store/events.rs`. `$events` gives a row for each event: its
/// kind, its game, its revision or the length of its id, and the bytes of that id.
macro_rules! note {
    ($($events:expr),+) => {
        concat!(
            " noted AS (INSERT INTO chess_notes (events) SELECT string_agg(
                 substr(int8send(kind), 8) || substr(int8send(game), 3) || substr(int8send(number), 6) || id,
                 ''::bytea ORDER BY game, number)
             FROM (",
            $($events),+,
            ") AS events (kind, game, number, id) HAVING count(*) > 0) "
        )
    };
}

/// The steps that bring the index of labels in line with the games in `relabelled`.
macro_rules! index_labels {
    () => {
        "unlabelled AS (DELETE FROM chess_labels USING relabelled
             WHERE game = key AND value IS DISTINCT FROM labels::json ->> name),
         labelled AS (INSERT INTO chess_labels (name, value, game)
             SELECT label.key, label.value, relabelled.key FROM relabelled, json_each_text(labels::json) AS label
             ON CONFLICT DO NOTHING),"
    };
}

/// Deletes the games that meet `$condition`, and gives their keys and ids.
macro_rules! delete_where {
    ($condition:literal) => {
        concat!(
            "WITH deleted AS (DELETE FROM chess_games WHERE ",
            $condition,
            " RETURNING key, id),",
            note!("SELECT 5::int8, key, octet_length(id)::int8, textsend(id) FROM deleted"),
            "SELECT key, id FROM deleted"
        )
    };
}

/// An id that is known to be taken is left out first, because a conflict would wait for whoever is changing its row.
/// `segment` is empty unless the game is stored packed.
pub(super) const CREATE: &str = concat!(
    "WITH new (",
    game_columns!(),
    ", ",
    revision_columns!(),
    ", moves, due, event, kept_tags, segment) AS (SELECT * FROM unnest(
         $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23,
         $24, $25)),
     created AS (INSERT INTO chess_games (",
    game_columns!(),
    ", kept_tags_json, end_time, packed_revision, packed_result)
         SELECT ",
    game_columns!(),
    ", kept_tags, CASE WHEN ending <> '' THEN time END,
             CASE WHEN segment <> '' THEN revision ELSE 0 END, CASE WHEN segment <> '' THEN result END FROM new
         WHERE (SELECT true FROM chess_games WHERE id = new.id) IS NULL
         ON CONFLICT DO NOTHING RETURNING id, key, labels),
     labelled AS (INSERT INTO chess_labels (name, value, game)
         SELECT label.key, label.value, created.key FROM created, json_each_text(labels::json) AS label),
     first AS (SELECT key, new.* FROM created JOIN new USING (id)),
     started AS (INSERT INTO chess_revisions (game, ",
    revision_columns!(),
    ", moves)
         SELECT key, ",
    revision_columns!(),
    ", moves FROM first WHERE segment = ''),
     packed AS (INSERT INTO chess_segments (game, last_revision, bytes)
         SELECT key, revision, segment FROM first WHERE segment <> ''),
     timed AS (INSERT INTO chess_deadlines (game, revision, due)
         SELECT key, revision, due FROM first WHERE due > 0),",
    note!("SELECT event, key, revision, ''::bytea FROM first"),
    "SELECT id, key FROM created"
);

/// `$first_steps` may store a revision before the one in `next`, and `$first_events` then adds its event. The revision in
/// `next` is stored if `$condition` holds, and `$last_steps` update the games of those that were `added`.
///
/// A game whose row another transaction holds is skipped, so that the rest of the group need not wait.
macro_rules! append {
    ($first_steps:expr, $first_events:expr, $condition:expr, $last_steps:expr) => {
        concat!(
            "WITH free AS (SELECT key, packed_revision, end_time, fence FROM chess_games
                 WHERE key = ANY($1) FOR UPDATE SKIP LOCKED),
             next (game, ",
            revision_columns!(),
            ", moves, due, event, follows_time, follows_state) AS (SELECT * FROM unnest(
                 $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)),",
            $first_steps,
            "added AS (INSERT INTO chess_revisions (game, ",
            revision_columns!(),
            ", moves)
                 SELECT game, ",
            revision_columns!(),
            ", moves FROM next WHERE ",
            $condition,
            " ON CONFLICT DO NOTHING RETURNING game, time, ending),
             timed AS (INSERT INTO chess_deadlines AS old (game, revision, due)
                 SELECT game, revision, due FROM next WHERE due > 0 AND game IN (SELECT game FROM added)
                 ON CONFLICT (game) DO UPDATE SET revision = excluded.revision, due = least(old.due, excluded.due)),
             stopped AS (DELETE FROM chess_deadlines
                 WHERE game = ANY(ARRAY(SELECT game FROM next WHERE due < 0 AND game IN (SELECT game FROM added)))),",
            $last_steps,
            note!($first_events, "SELECT event, game, revision, ''::bytea FROM next WHERE game IN (SELECT game FROM added)"),
            "SELECT game, game FROM added
             UNION ALL SELECT game, NULL FROM unnest($1) AS game
                 WHERE game NOT IN (SELECT key FROM free) AND (SELECT true FROM chess_games WHERE key = game)"
        )
    };
}

/// Whether the game of the row `$new` is ours to change, and has the revision that this row was made from.
///
/// The statement may still see rows that were packed while it began. Only the game's row, which it has locked, is current.
macro_rules! may_follow {
    ($new:literal, $free:literal) => {
        concat!(
            "game IN (SELECT key FROM ",
            $free,
            " WHERE packed_revision < ",
            $new,
            ".revision - 1) AND (SELECT time = follows_time AND ",
            revision_state!(),
            " = follows_state FROM chess_revisions WHERE game = ",
            $new,
            ".game AND revision = ",
            $new,
            ".revision - 1)"
        )
    };
}

pub(super) const APPEND: &str = append!(
    "",
    "",
    may_follow!("next", "free"),
    "ended AS (UPDATE chess_games SET end_time = time FROM added WHERE key = game AND ending <> ''),"
);
/// For the few changes that come with a fence, a credit or new labels, or that follow a game's end, so that the rest need
/// not pay for those steps. A packed game has no row to compare with, but its end is the time of its last revision.
///
/// It takes the columns of `APPEND`, then a credit whose revision is 0 if there is none, then a `NewHeader` whose setup is
/// empty if there is none, and last the fence. A statement can update a row only once, so one step sets the header and
/// the game's end.
pub(super) const APPEND_WITH_EXTRAS: &str = append!(
    concat!(
        "unfenced AS (SELECT free.* FROM free JOIN unnest($1, $39) AS judged (game, judged_fence) ON key = game
             WHERE judged_fence IN (fence, -1)),
         credit (game, follows_time, follows_state, ",
        revision_columns!(),
        ", moves) AS (SELECT * FROM unnest(
             $1, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33)),
         credited AS (INSERT INTO chess_revisions (game, ",
        revision_columns!(),
        ", moves)
             SELECT game, ",
        revision_columns!(),
        ", moves FROM credit WHERE revision > 0 AND ",
        may_follow!("credit", "unfenced"),
        " ON CONFLICT DO NOTHING RETURNING game, revision),"
    ),
    "SELECT 2::int8, game, revision, ''::bytea FROM credited UNION ALL ",
    concat!(
        "game IN (SELECT game FROM credited) OR game IN (SELECT game FROM credit WHERE revision = 0) AND ",
        may_follow!("next", "unfenced"),
        " OR kind = 'RELAY' AND game IN (
            SELECT key FROM unfenced WHERE packed_revision = next.revision - 1 AND end_time = follows_time)"
    ),
    concat!(
        "updated AS (UPDATE chess_games SET end_time = CASE WHEN ending <> '' THEN time END, packed_result = NULL,
                 labels = CASE WHEN new_setup = '' THEN labels ELSE new_labels END,
                 setup = CASE WHEN new_setup = '' THEN setup ELSE new_setup END,
                 kept_tags_json = CASE WHEN new_setup = '' THEN kept_tags_json ELSE new_kept_tags END,
                 ruleset = CASE WHEN new_setup = '' THEN ruleset ELSE new_ruleset END,
                 initial_fen = CASE WHEN new_setup = '' THEN initial_fen ELSE new_initial_fen END
             FROM added JOIN unnest($1, $34, $35, $36, $37, $38)
                 AS new (game, new_labels, new_setup, new_kept_tags, new_ruleset, new_initial_fen) USING (game)
             WHERE key = game AND (new_setup <> '' OR ending <> '' OR end_time IS NOT NULL)
             RETURNING key, labels, new_setup),
         relabelled AS (SELECT key, labels FROM updated WHERE new_setup <> ''),",
        index_labels!()
    )
);
/// It takes a finished game's key, its last revision, the setup that it must have, a `NewHeader`, and its fence.
pub(super) const RELABEL: &str = concat!(
    "WITH relabelled AS (UPDATE chess_games SET labels = $4, setup = $5, kept_tags_json = $6,
             ruleset = $7, initial_fen = $8
         WHERE key = $1 AND setup = $3 AND fence = $9 AND end_time IS NOT NULL RETURNING key, id, labels),",
    index_labels!(),
    note!("SELECT 4::int8, key, $2, ''::bytea FROM relabelled"),
    "SELECT key, id FROM relabelled"
);
/// In place of a fence, for a change that none can bar.
pub(super) const ANY_FENCE: i64 = -1;
pub(super) const RAISE_FENCE: &str = "UPDATE chess_games SET fence = fence + 1 WHERE key = $1";
pub(super) const DELETE: &str = delete_where!("id = $1");
/// It takes each game's key, and the end and the setup that it must still have.
pub(super) const EXPIRE: &str = delete_where!(
    "key = ANY(ARRAY(SELECT free.key FROM unnest($1, $2, $3) AS old (game, ended, old_setup), LATERAL (
         SELECT key FROM chess_games WHERE key = game AND end_time + 0 = ended AND setup = old_setup
         FOR UPDATE SKIP LOCKED) AS free))"
);
/// It takes a row for each game, as in a `Packing`, and then a row for each segment. A game that is locked is left for later.
pub(super) const PACK: &str = concat!(
    "WITH free AS (SELECT key AS free_key, last, last_result
         FROM unnest($1, $2, $3, $4, $5, $6, $7) AS new (new_key, follows, ended, last, last_time, last_state, last_result),
         LATERAL (SELECT key FROM chess_games WHERE key = new_key AND packed_revision = follows AND end_time + 0 = ended
             FOR UPDATE SKIP LOCKED) AS locked
         WHERE (SELECT revision = last AND time = last_time AND ",
    revision_state!(),
    " = last_state FROM chess_revisions WHERE game = new_key ORDER BY revision DESC LIMIT 1)),
     stored AS (INSERT INTO chess_segments (game, last_revision, bytes)
         SELECT * FROM unnest($8, $9, $10) AS segment (game, last_revision, bytes)
         WHERE game IN (SELECT free_key FROM free)),
     removed AS (DELETE FROM chess_revisions USING free WHERE game = free_key AND revision <= last)
     UPDATE chess_games SET packed_revision = last, packed_result = last_result FROM free WHERE key = free_key
     RETURNING key, id"
);
/// It takes the batch's mark, its time, and the most notes to put in it.
///
/// With no note waiting it takes no lock, so it writes nothing. If it has waited for the lock, the notes that it can see
/// may have been published meanwhile; deleting them then finds them gone, so none is published twice.
pub(super) const PUBLISH: &str = "WITH waiting AS (SELECT id FROM chess_notes
        WHERE id > (SELECT floor FROM chess_note_floor WHERE id = 1) ORDER BY id LIMIT $3),
    head AS (SELECT number, mark FROM chess_feed WHERE id = 1 AND EXISTS (SELECT FROM waiting) FOR UPDATE),
    taken AS (DELETE FROM chess_notes WHERE EXISTS (SELECT FROM head) AND id = ANY(ARRAY(SELECT id FROM waiting))
        RETURNING id, events),
    batch AS (INSERT INTO chess_batches (number, mark, previous_mark, time, events)
        SELECT number + 1, $1, mark, $2, events
        FROM head, (SELECT string_agg(events, ''::bytea ORDER BY id) FROM taken) AS joined (events)
        WHERE events IS NOT NULL RETURNING number, mark)
    UPDATE chess_feed SET number = batch.number, mark = batch.mark FROM batch WHERE id = 1";
pub(super) const RAISE_NOTE_FLOOR: &str = include_str!("raise-note-floor.sql");
/// It leaves no gap, even if the store's time has gone back between two batches.
pub(super) const DROP_BATCHES: &str = "DELETE FROM chess_batches WHERE number <= (
    SELECT max(number) FROM (SELECT number, time FROM chess_batches ORDER BY number LIMIT $2) AS oldest WHERE time < $1)";
pub(super) const POSTPONE: &str = "UPDATE chess_deadlines AS old SET due = free.due FROM (
        SELECT found.game, new.due FROM unnest($1, $2, $3) AS new (game, revision, due), LATERAL (
            SELECT game FROM chess_deadlines WHERE game = new.game AND revision = new.revision
            FOR NO KEY UPDATE SKIP LOCKED) AS found) AS free
    WHERE old.game = free.game";
/// It takes a beat's `time`, `lead`, `longest_gap` and `abandoned`.
///
/// - The first two steps change nothing, but wait as a move would while a whole table is locked.
/// - The database has only its wall clock to tell the time by. If that is far from the time at which the beat was sent,
///   it may have stepped meanwhile, so nothing is written and the server beats again.
/// - A pulse that another server has just written is left alone, so that any number of servers make few writes.
/// - Outages that are still to come are left over from before the time was set back. Old ones matter to no stopped clock.
pub(super) const BEAT: &str = "WITH games AS (DELETE FROM chess_games WHERE false),
    revisions AS (DELETE FROM chess_revisions WHERE false),
    now AS (SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::int8 + $2 AS micros),
    beat AS (UPDATE chess_pulse SET previous = time, time = micros FROM now
        WHERE id = 1 AND micros BETWEEN $1 - 500000 AND $1 + 2000000 AND (time < micros - 100000 OR time = $4)
        RETURNING previous, time),
    future AS (DELETE FROM chess_outages WHERE ended > (SELECT time FROM beat)),
    past AS (DELETE FROM chess_outages
        WHERE ended < (SELECT time FROM beat) - 60000000 AND (SELECT max(due) IS NULL FROM chess_deadlines))
    INSERT INTO chess_outages (began, ended) SELECT previous, time FROM beat WHERE time - previous > $3
    ON CONFLICT DO NOTHING";
pub(super) const SET_WALL_STEPS: &str = "UPDATE chess_pulse SET wall_steps = $1 WHERE id = 1";
pub(super) const PROBE: &str =
    "UPDATE chess_format SET filler = (SELECT string_agg(random()::text, '') FROM generate_series(1, 4096))";

/// Locking a row writes to the log, so this waits until the standby has every commit before it.
pub(super) const CONFIRM: &str =
    "SELECT FROM chess_format WHERE current_setting('synchronous_standby_names') <> '' FOR KEY SHARE";

/// In the order of `revision_columns!`, then `moves`, `due` and `event`.
pub(super) fn revision_values(new: NewRevision) -> impl Iterator<Item = Value> {
    let due = match new.due {
        Due::Untimed => 0,
        Due::Never => -1,
        Due::At(time) => time,
    };
    new.row.into_values(new.moves).into_iter().chain([due.into(), i64::from(new.event.byte()).into()])
}

pub(super) enum Argument {
    One(Value),
    /// Values of one kind, as an array.
    Column(Vec<Value>),
}

impl Argument {
    pub(super) fn parameter(&self) -> Parameter<'_> {
        match self {
            Self::One(value @ Value::Text(_)) => (value, Type::TEXT),
            Self::One(value @ Value::Keys(_)) => (value, Type::INT8_ARRAY),
            Self::One(value) => (value, Type::INT8),
            Self::Column(values) if matches!(values.first(), Some(Value::Text(_))) => (values, Type::TEXT_ARRAY),
            Self::Column(values) if matches!(values.first(), Some(Value::Bytes(_))) => (values, Type::BYTEA_ARRAY),
            Self::Column(values) => (values, Type::INT8_ARRAY),
        }
    }
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(integer) => integer.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
            Self::Keys(keys) => keys.to_sql_checked(kind, out),
        }
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::TEXT | Type::BYTEA | Type::INT8_ARRAY)
    }

    to_sql_checked!();
}

pub(super) fn values(row: &Row) -> Vec<Value> {
    let value = |(place, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get(place).map(Value::Integer),
        Type::BYTEA => row.try_get(place).map(Value::Bytes),
        _ => row.try_get(place).map(Value::Text),
    };
    row.columns().iter().enumerate().map(|column| value(column).unwrap_or(Value::Null)).collect()
}

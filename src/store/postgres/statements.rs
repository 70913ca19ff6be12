//! The writes. Each is one statement, so one round trip and one transaction.

use bytes::BytesMut;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::session::Parameter;
use crate::store::queries::{game_columns, revision_columns};
use crate::store::value::Value;

/// An id that is known to be taken is left out first, because a conflict would wait for whoever is changing its row.
pub(super) const CREATE: &str = concat!(
    "WITH new (",
    game_columns!(),
    ", ",
    revision_columns!(),
    ", moves) AS (SELECT * FROM unnest(
         $1::text[], $2::text[], $3::text[], $4::int8[], $5::text[], $6::int8[],
         $7::int8[], $8::int8[], $9::int8[], $10::text[], $11::text[], $12::int8[], $13::text[],
         $14::text[], $15::text[], $16::text[], $17::text[], $18::text[], $19::text[])),
     created AS (INSERT INTO chess_games (",
    game_columns!(),
    ", ended)
         SELECT ",
    game_columns!(),
    ", CASE WHEN ending <> '' THEN time END FROM new
         WHERE (SELECT true FROM chess_games WHERE id = new.id) IS NULL
         ON CONFLICT DO NOTHING RETURNING id, key, labels),
     labelled AS (INSERT INTO chess_labels (name, value, game)
         SELECT label.key, label.value, created.key FROM created, json_each_text(labels::json) AS label),
     started AS (INSERT INTO chess_revisions (game, ",
    revision_columns!(),
    ", moves)
         SELECT key, ",
    revision_columns!(),
    ", moves FROM created JOIN new USING (id))
     SELECT id, key FROM created"
);
/// A game whose row another transaction holds is skipped, so that the rest of the group need not wait.
pub(super) const APPEND: &str = concat!(
    "WITH free AS (SELECT key FROM chess_games WHERE key = ANY($1) FOR UPDATE SKIP LOCKED),
     added AS (INSERT INTO chess_revisions (game, ",
    revision_columns!(),
    ", moves)
         SELECT * FROM unnest(
             $1::int8[], $2::int8[], $3::int8[], $4::int8[], $5::text[], $6::text[], $7::int8[], $8::text[],
             $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[]
         ) AS next (game, ",
    revision_columns!(),
    ", moves)
         WHERE game IN (SELECT key FROM free)
             AND (SELECT true FROM chess_revisions WHERE game = next.game AND revision = next.revision - 1)
         ON CONFLICT DO NOTHING RETURNING game, time, ending),
     ended AS (UPDATE chess_games SET ended = time FROM added WHERE key = game AND ending <> '')
     SELECT game, game FROM added
     UNION ALL SELECT game, NULL FROM unnest($1) AS game
         WHERE game NOT IN (SELECT key FROM free) AND (SELECT true FROM chess_games WHERE key = game)"
);
pub(super) const DELETE: &str = "DELETE FROM chess_games WHERE id = $1 RETURNING key, id";
/// The outer condition is what is checked again after waiting for a row's lock.
pub(super) const EXPIRE: &str = "DELETE FROM chess_games WHERE ended < $1
    AND key = ANY(ARRAY(SELECT key FROM chess_games WHERE ended < $1 LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING key, id";
pub(super) const PROBE: &str =
    "UPDATE chess_format SET filler = (SELECT string_agg(random()::text, '') FROM generate_series(1, 4096))";

/// Locking a row writes to the log, so this waits until the standby has every commit before it.
pub(super) const CONFIRM: &str =
    "SELECT FROM chess_format WHERE current_setting('synchronous_standby_names') <> '' FOR KEY SHARE";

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
            Self::Keys(keys) => keys.to_sql_checked(kind, out),
        }
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::TEXT | Type::INT8_ARRAY)
    }

    to_sql_checked!();
}

pub(super) fn values(row: &Row) -> Vec<Value> {
    let value = |(place, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get(place).map(Value::Integer),
        _ => row.try_get(place).map(Value::Text),
    };
    row.columns().iter().enumerate().map(|column| value(column).unwrap_or(Value::Null)).collect()
}

//! The writes. Each is one statement, so one round trip and one transaction.

use bytes::BytesMut;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::store::queries::{game_columns, revision_columns};
use crate::store::value::Value;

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
/// The lock leaves out a game that is being deleted, which would otherwise fail the whole group.
pub(super) const APPEND: &str = concat!(
    "WITH added AS (INSERT INTO chess_revisions (game, ",
    revision_columns!(),
    ", moves)
         SELECT * FROM unnest(
             $1::int8[], $2::int8[], $3::int8[], $4::int8[], $5::text[], $6::text[], $7::int8[], $8::text[],
             $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[]
         ) AS next (game, ",
    revision_columns!(),
    ", moves)
         WHERE (SELECT true FROM chess_revisions WHERE game = next.game AND revision = next.revision - 1)
             AND (SELECT true FROM chess_games WHERE key = next.game FOR KEY SHARE)
         ON CONFLICT DO NOTHING RETURNING game, time, ending),
     ended AS (UPDATE chess_games SET ended = time FROM added WHERE key = game AND ending <> '')
     SELECT game, game FROM added"
);
pub(super) const DELETE: &str = "DELETE FROM chess_games WHERE id = $1 RETURNING key";
/// The outer condition is what is checked again after waiting for a row's lock.
pub(super) const EXPIRE: &str = "DELETE FROM chess_games WHERE ended < $1
    AND key = ANY(ARRAY(SELECT key FROM chess_games WHERE ended < $1 LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING key";
pub(super) const PROBE: &str =
    "UPDATE chess_format SET filler = (SELECT string_agg(random()::text, '') FROM generate_series(1, 4096))";

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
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

pub(super) fn values(row: &Row) -> Result<Vec<Value>, tokio_postgres::Error> {
    let value = |(place, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get(place).map(Value::Integer),
        _ => row.try_get(place).map(Value::Text),
    };
    row.columns().iter().enumerate().map(value).collect()
}

//! The writes. Each is one statement, so one round trip and one transaction.

use bytes::BytesMut;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::store::database::{Value, Write};
use crate::store::queries::{game_columns, revision_columns};

macro_rules! insert_revision {
    ($select:literal) => {
        concat!("INSERT INTO chess_revisions (game, ", revision_columns!(), ", moves) SELECT ", $select)
    };
}

macro_rules! append {
    () => {
        insert_revision!(
            "game, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14
             FROM chess_revisions WHERE game = $1 AND revision = $2::bigint - 1 ON CONFLICT DO NOTHING RETURNING game"
        )
    };
}

const CREATE: &str = concat!(
    "WITH created AS (INSERT INTO chess_games (",
    game_columns!(),
    ", ended)
         VALUES ($1, $2, $3, $4, $5, $6, CASE WHEN $16 <> '' THEN $9::bigint END) ON CONFLICT DO NOTHING RETURNING key),
     labelled AS (INSERT INTO chess_labels (name, value, game)
         SELECT label.key, label.value, created.key FROM created, json_each_text($5::text::json) AS label) ",
    insert_revision!("key, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19 FROM created RETURNING game")
);
const APPEND: &str = append!();
const APPEND_LAST: &str = concat!(
    "WITH added AS (",
    append!(),
    ") UPDATE chess_games SET ended = $4 FROM added WHERE key = game RETURNING key"
);
const DELETE: &str = "DELETE FROM chess_games WHERE id = $1 RETURNING key";
/// The outer condition is what is checked again after waiting for a row's lock.
const EXPIRE: &str = "DELETE FROM chess_games WHERE ended < $1
    AND key = ANY(ARRAY(SELECT key FROM chess_games WHERE ended < $1 LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING key";
const PROBE: &str =
    "UPDATE chess_format SET filler = (SELECT string_agg(random()::text, '') FROM generate_series(1, 4096))";

pub(super) fn for_write(write: Write) -> (&'static str, Vec<Value>) {
    match write {
        Write::Create(new) => {
            let (game, first, moves) = *new;
            (CREATE, game.into_values().into_iter().chain(first.into_values(moves)).collect())
        }
        Write::Append(key, added) => {
            let (next, moves) = *added;
            let sql = if next.ends_game() { APPEND_LAST } else { APPEND };
            (sql, std::iter::once(key.into()).chain(next.into_values(moves)).collect())
        }
        Write::Delete(id) => (DELETE, vec![id.into()]),
        Write::Expire { ended_before, most } => (EXPIRE, vec![ended_before.into(), most.into()]),
        Write::Probe => (PROBE, Vec::new()),
    }
}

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

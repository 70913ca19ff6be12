//! The writes. Each is one statement, so one round trip and one transaction. The long ones are in `sql/`.

use bytes::BytesMut;
use tokio_postgres::Row;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::session::Parameter;
use crate::store::value::Value;
use crate::store::{Due, NewRevision};

pub(super) const CREATE: &str = include_str!("sql/create.sql");
pub(super) const APPEND: &str = include_str!("sql/append.sql");
pub(super) const APPEND_WITH_EXTRAS: &str = include_str!("sql/append-with-extras.sql");
pub(super) const RELABEL: &str = include_str!("sql/relabel.sql");
pub(super) const CHECK_IN: &str = include_str!("sql/check-in.sql");
pub(super) const DELETE: &str = include_str!("sql/delete.sql");
pub(super) const EXPIRE: &str = include_str!("sql/expire.sql");
pub(super) const PACK: &str = include_str!("sql/pack.sql");
pub(super) const REFUSALS: &str = include_str!("sql/refusals.sql");
pub(super) const LISTS: &str = include_str!("sql/lists.sql");
pub(super) const IDENTIFY: &str = include_str!("sql/identify.sql");
pub(super) const PUBLISH: &str = include_str!("sql/publish.sql");
pub(super) const RAISE_NOTE_FLOOR: &str = include_str!("sql/raise-note-floor.sql");
pub(super) const BEAT: &str = include_str!("sql/beat.sql");

/// In place of a fence, for a change that none can bar.
pub(super) const ANY_FENCE: i64 = -1;
pub(super) const RAISE_FENCE: &str = "UPDATE chess_games SET fence = fence + 1 WHERE key = $1";
/// It leaves no gap, even if the store's time has gone back between two batches.
pub(super) const DROP_BATCHES: &str = "DELETE FROM chess_batches WHERE number <= (
    SELECT max(number) FROM (SELECT number, time FROM chess_batches ORDER BY number LIMIT $2) AS oldest WHERE time < $1)";
pub(super) const POSTPONE: &str = "UPDATE chess_deadlines AS old SET due = free.due FROM (
        SELECT found.game, new.due FROM unnest($1, $2, $3) AS new (game, revision, due), LATERAL (
            SELECT game FROM chess_deadlines WHERE game = new.game AND revision = new.revision
            FOR NO KEY UPDATE SKIP LOCKED) AS found) AS free
    WHERE old.game = free.game";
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
        Type::INT8 => row.try_get::<_, Option<_>>(place).ok()?.map(Value::Integer),
        Type::BYTEA => row.try_get::<_, Option<_>>(place).ok()?.map(Value::Bytes),
        _ => row.try_get::<_, Option<_>>(place).ok()?.map(Value::Text),
    };
    row.columns().iter().enumerate().map(|column| value(column).unwrap_or(Value::Null)).collect()
}

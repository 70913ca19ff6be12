//! One row for each game that has had a call refused. Servers take turns at it by its version.

use super::database::Write;
use super::rows::Row;
use super::value::Value;
use super::{Key, NewRefusals, Result, Store, queries};

/// A game, and its row if it has one.
pub(crate) struct FoundRefusals {
    pub(crate) id: String,
    pub(crate) key: Key,
    /// When the game was started.
    pub(crate) created: i64,
    /// It is 0 if there is no row.
    pub(crate) version: i64,
    pub(crate) bytes: Option<Vec<u8>>,
}

impl FoundRefusals {
    /// `oldest` is the time of the first call in `bytes`.
    pub(crate) fn replaced(&self, oldest: i64, bytes: Vec<u8>) -> NewRefusals {
        NewRefusals { key: self.key, follows: self.version, version: rand::random_range(1..=i64::MAX), oldest, bytes }
    }
}

impl Store {
    /// Those of the games that exist.
    pub(crate) async fn refusals(&self, ids: &[String]) -> Result<Vec<FoundRefusals>> {
        let decode = |row: &mut Row| {
            Ok(FoundRefusals {
                id: row.text()?,
                key: row.integer()?,
                created: row.integer()?,
                version: row.integer().unwrap_or(0),
                bytes: row.bytes().ok(),
            })
        };
        self.read(&queries::REFUSALS, vec![Value::json_list(ids.iter().cloned())], decode).await
    }

    /// Gives the keys of the games whose rows were written. The others have changed, are locked or are gone.
    pub(crate) async fn write_refusals(&self, rows: Vec<NewRefusals>) -> Result<Vec<Key>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.write(Write::Refusals(rows)).await?.into_iter().map(|game| game.key).collect())
    }

    /// The ids of up to `most` games that have a refusal from before `time`.
    pub(crate) async fn games_with_old_refusals(&self, time: i64, most: usize) -> Result<Vec<String>> {
        self.read(&queries::OLD_REFUSALS, vec![time.into(), (most as i64).into()], Row::text).await
    }
}

//! What the store keeps for imports: their identities and their annotations.

use std::collections::{HashMap, HashSet};
use std::fmt::Write as _;

use super::database::Write;
use super::rows::Row;
use super::value::Value;
use super::{Creation, Identity, Key, Result, Store, queries};
use crate::telemetry::METRICS;

/// Where many games are read together, longer annotations are left out and then read by themselves.
const SHORT_ANNOTATION_BYTES: i64 = 16 << 10;
/// One read looks at no more games than this for those of earlier releases.
const KEYS_A_SEARCH: Key = 16_384;

/// The oldest game that has an identity.
pub(crate) struct Identified {
    pub(crate) key: Key,
    pub(crate) is_of_earlier_release: bool,
}

impl Identity {
    fn to_hex(&self) -> String {
        let mut digits = String::with_capacity(2 * self.0.len());
        self.0.iter().for_each(|byte| _ = write!(digits, "{byte:02x}"));
        digits
    }
}

impl Store {
    /// Stores the games in their order, but for any whose identity is taken. Gives the ids of those that were stored.
    pub(crate) async fn import(&self, games: Vec<Creation>) -> Result<HashSet<String>> {
        let packed: Vec<_> = games.iter().filter(|new| new.segment.is_some()).map(|new| new.id.clone()).collect();
        let stored: HashSet<_> = self.write(Write::Import(games)).await?.into_iter().map(|game| game.id).collect();
        METRICS.games_packed.inc_by(packed.iter().filter(|id| stored.contains(*id)).count() as u64);
        Ok(stored)
    }

    /// Those of the identities that a game has.
    pub(crate) async fn identified(&self, identities: &[&Identity]) -> Result<HashMap<Identity, Identified>> {
        let decode = |row: &mut Row| {
            Ok((Identity(row.bytes()?), Identified { key: row.integer()?, is_of_earlier_release: row.flag()? }))
        };
        let wanted = Value::json_list(identities.iter().copied().map(Identity::to_hex));
        let mut found = self.read(&queries::IDENTIFIED, vec![wanted], decode).await?;
        // Of doubles, the one that comes last here stays.
        found.sort_unstable_by_key(|(_, game)| std::cmp::Reverse(game.key));
        Ok(found.into_iter().collect())
    }

    /// The next games that an earlier release may have imported, and the key to go on from. `None` once there are no more.
    pub(crate) async fn unidentified(&self, most: usize) -> Result<Option<(Vec<Key>, Key)>> {
        let decode = |row: &mut Row| Ok((row.integer::<Key>()?, row.integer::<Key>()?));
        let Some((first, last)) = self.read(&queries::UNIDENTIFIED_SPAN, Vec::new(), decode).await?.pop() else {
            return Ok(None);
        };
        let end = last.min(first.saturating_add(KEYS_A_SEARCH));
        let keys = self
            .read(&queries::UNIDENTIFIED, vec![first.into(), end.into(), (most as i64).into()], Row::integer)
            .await?;
        let last_seen = keys.get(most - 1).copied().unwrap_or(end);
        Ok(Some((keys, last_seen.saturating_add(1))))
    }

    /// Gives games their identities, and notes that no game below `next` lacks one.
    pub(crate) async fn identify(&self, games: Vec<(Key, Identity)>, next: Key) -> Result<()> {
        self.write(Write::Identify { games, next }).await.map(drop)
    }

    /// The annotations of a game that has some. `None` if the game is gone.
    pub(crate) async fn annotations(&self, key: Key) -> Result<Option<Vec<u8>>> {
        Ok(self.read(&queries::ANNOTATIONS, vec![key.into()], Row::bytes).await?.pop())
    }

    /// The annotations of those of the games that have short ones.
    pub(crate) async fn short_annotations(&self, keys: &[Key]) -> Result<Vec<(Key, Vec<u8>)>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let decode = |row: &mut Row| Ok((row.integer()?, row.bytes()?));
        self.read(&queries::SHORT_ANNOTATIONS, vec![SHORT_ANNOTATION_BYTES.into(), keys.into()], decode).await
    }
}

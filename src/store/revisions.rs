//! Reads a game's revisions, whether they are rows or have been packed.
//!
//! The revisions up to a game's `packed_revision` are in segments, and any later ones are rows. Packing only ever moves
//! them from rows to segments, so a reader that looks at the rows first, or at both at once, cannot miss one.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::queries::{self, Query};
use super::rows::Row;
use super::value::Value;
use super::{AddedMoves, FoundGame, Key, Presence, Result, RevisionRow, Store, StoreError};
use crate::limits::yield_every;
use crate::packed::{self, Unpacked};

/// A long game is read in pages of this many rows, so that other callers' reads can come between.
const ROWS_A_READ: usize = 512;
/// A game's key and a revision are looked up as one number, with this many bits for the revision.
const REVISION_BITS: u32 = 20;
/// Where many games are read together, a larger segment is left out and then read by itself. An import's can be 200 KB.
const SMALL_SEGMENT_BYTES: i64 = 8 << 10;
/// Unpacking this many segments takes a fraction of a millisecond. The thread's other calls then get a turn.
const SEGMENTS_BETWEEN_YIELDS: usize = 8;

/// Where a row of `latest_where!` has its key.
const KEY_COLUMN: usize = 6;

/// What a query for a range of revisions selects, and how to make the same of a packed revision.
struct Selection<T> {
    query: &'static Query,
    of_row: fn(&mut Row) -> Result<T>,
    of_packed: fn(&Unpacked) -> T,
    number: fn(&T) -> i32,
}

const STATES: Selection<RevisionRow> = Selection {
    query: &queries::REVISIONS,
    of_row: Row::revision,
    of_packed: |revision| revision.row().into(),
    number: |row| row.number,
};

const MOVES: Selection<AddedMoves> = Selection {
    query: &queries::MOVES,
    of_row: |row| {
        Ok(AddedMoves { revision: row.integer()?, ply: row.integer()?, moves: row.text()?, details: row.text()? })
    },
    of_packed: |packed| AddedMoves {
        revision: packed.number(),
        ply: packed.ply(),
        moves: packed.moves(),
        details: packed.details(),
    },
    number: |added| added.revision,
};

pub(crate) struct UnreadGame {
    pub(crate) key: Key,
    row: Row,
}

impl UnreadGame {
    /// Gives what [`Store::latest_with_moves`] does.
    pub(crate) fn read(mut self) -> Result<(FoundGame, Vec<AddedMoves>)> {
        found_with_moves(&mut self.row)
    }
}

impl Store {
    pub(crate) async fn latest(&self, id: &str) -> Result<Option<FoundGame>> {
        Ok(self.read(&queries::LATEST_BY_ID, vec![id.into()], |row| found_game(row, |_| {})).await?.pop())
    }

    /// The same, with what [`Self::moves`] gives for all its revisions if that takes no second read, and else with none.
    pub(crate) async fn latest_with_moves(&self, id: &str) -> Result<Option<(FoundGame, Vec<AddedMoves>)>> {
        Ok(self.read(&queries::LATEST_BY_ID, vec![id.into()], found_with_moves).await?.pop())
    }

    /// The same for those of the games that exist, in the order of `keys`. Unpacking them is left to the caller, who does it on
    /// the pool. One whose segment is large looks damaged, and must be read by itself.
    pub(crate) async fn unread_games(&self, keys: &[Key]) -> Result<Vec<UnreadGame>> {
        let rows = self.rows(&queries::LATEST_BY_KEYS, vec![SMALL_SEGMENT_BYTES.into(), keys.into()]).await?;
        let by_key = rows.into_iter().map(|row| Ok((row.peek_integer(KEY_COLUMN)?, row)));
        let mut rows = by_key.collect::<Result<HashMap<_, _>>>()?;
        Ok(keys.iter().filter_map(|key| Some(UnreadGame { key: *key, row: rows.remove(key)? })).collect())
    }

    /// Those of the games that exist, highest key first.
    pub(crate) async fn latest_of(&self, keys: &[Key]) -> Result<Vec<FoundGame>> {
        if let [key] = keys {
            return Ok(Vec::from_iter(self.latest_by_key(*key).await?));
        }
        let rows = self.rows(&queries::LATEST_BY_KEYS, vec![SMALL_SEGMENT_BYTES.into(), keys.into()]).await?;
        let mut games = Vec::with_capacity(rows.len());
        let mut segments = 0;
        for mut row in rows {
            if row.has_bytes() {
                segments += 1;
                yield_every(SEGMENTS_BETWEEN_YIELDS, segments).await;
            }
            let game = found_game(&mut row, |_| {})?;
            // One whose segment was left out looks damaged.
            games.extend(if game.rows.is_ok() { Some(game) } else { self.latest_by_key(game.key).await? });
        }
        Ok(games)
    }

    pub(crate) async fn latest_by_key(&self, key: Key) -> Result<Option<FoundGame>> {
        let values = vec![i64::MAX.into(), [key].as_slice().into()];
        Ok(self.read(&queries::LATEST_BY_KEYS, values, |row| found_game(row, |_| {})).await?.pop())
    }

    /// The latest revision of each of the games that exists.
    pub(crate) async fn latest_numbers(&self, keys: &[Key]) -> Result<Vec<(Key, i32)>> {
        self.read(&queries::LATEST_NUMBERS, vec![keys.into()], |row| Ok((row.integer()?, row.integer()?))).await
    }

    /// Those of the `most` revisions after `after` that exist.
    pub(crate) async fn revisions(&self, key: Key, after: i32, most: i32) -> Result<Vec<RevisionRow>> {
        self.range(&STATES, key, after.max(0).saturating_add(1)..=after.saturating_add(most)).await
    }

    /// The moves that each revision from `first` to `last` added. It gives none if the last is not there.
    pub(crate) async fn moves(&self, key: Key, first: i32, last: i32) -> Result<Vec<AddedMoves>> {
        let added = self.range(&MOVES, key, first..=last).await?;
        Ok(if added.last().is_some_and(|newest| newest.revision == last) { added } else { Vec::new() })
    }

    /// The latest revision that brought about a position at `ply`. It is for takebacks, so the game is not packed.
    pub(crate) async fn origin(&self, key: Key, ply: i32) -> Result<Option<RevisionRow>> {
        Ok(self.read(&queries::ORIGIN, vec![key.into(), ply.into()], Row::revision).await?.pop())
    }

    async fn range<T>(&self, selection: &Selection<T>, key: Key, numbers: RangeInclusive<i32>) -> Result<Vec<T>> {
        let (mut next, last) = numbers.into_inner();
        let mut found = Vec::new();
        while next <= last {
            let values = vec![key.into(), next.into(), last.into(), (ROWS_A_READ as i64).into()];
            let mut page = self.rows(selection.query, values).await?.into_iter().peekable();
            let mut is_at_end = false;
            if let Some(mut segment) = page.next_if(Row::has_bytes) {
                let count_before = found.len();
                packed::unpack(&segment.bytes()?, |revision| {
                    if (next..=last).contains(&revision.number()) {
                        found.push((selection.of_packed)(revision));
                    }
                })?;
                if found.get(count_before).map(selection.number) != Some(next) {
                    return Err(StoreError::Damaged);
                }
            } else {
                is_at_end = page.len() < ROWS_A_READ;
                for mut row in page {
                    row.skip();
                    found.push((selection.of_row)(&mut row)?);
                }
            }
            match found.last().and_then(|newest| (selection.number)(newest).checked_add(1)) {
                Some(after_newest) if !is_at_end => next = after_newest,
                _ => break,
            }
        }
        Ok(found)
    }

    /// Those of the revisions that exist. A damaged one has an error in place of its row.
    pub(crate) async fn revisions_among(
        &self,
        mut wanted: Vec<(Key, i32)>,
    ) -> Result<HashMap<(Key, i32), Result<RevisionRow>>> {
        let decode = |row: &mut Row| Ok(((row.integer()?, row.integer()?), row.revision()));
        let rows = self.read(&queries::REVISIONS_AMONG, vec![as_numbers(&wanted)], decode).await?;
        let mut found: HashMap<_, _> = rows.into_iter().collect();
        wanted.retain(|revision| !found.contains_key(revision));
        if wanted.is_empty() {
            return Ok(found);
        }

        wanted.sort_unstable();
        let decode = |row: &mut Row| Ok((row.integer::<Key>()?, row.integer::<i32>()?, row.bytes()));
        let mut segments = 0;
        let values = vec![SMALL_SEGMENT_BYTES.into(), as_numbers(&wanted)];
        for (key, last, mut bytes) in self.read(&queries::SEGMENTS_AMONG, values, decode).await? {
            segments += 1;
            yield_every(SEGMENTS_BETWEEN_YIELDS, segments).await;
            if bytes.is_err() {
                let alone =
                    self.read(&queries::SEGMENT, vec![Value::from(key), Value::from(last)], |row| Ok(row.bytes()));
                // With none, the game has been deleted meanwhile.
                let Some(large) = alone.await?.pop() else {
                    wanted.retain(|(other, _)| *other != key);
                    continue;
                };
                bytes = large;
            }
            // The segments come in order, so what is left of this game up to `last` must be in this one.
            let own = wanted.partition_point(|other| *other < (key, 0))
                ..wanted.partition_point(|other| *other <= (key, last));
            let own: Vec<_> = wanted.drain(own).collect();
            let mut rows = HashMap::new();
            let keep = |revision: &Unpacked| {
                if own.binary_search(&(key, revision.number())).is_ok() {
                    rows.insert(revision.number(), RevisionRow::from(revision.row()));
                }
            };
            let is_sound = bytes.is_ok_and(|bytes| packed::unpack(&bytes, keep).is_ok());
            for (_, number) in own {
                let row = rows.get(&number).filter(|_| is_sound).cloned();
                found.insert((key, number), row.ok_or(StoreError::Damaged));
            }
        }
        Ok(found)
    }
}

fn as_numbers(revisions: &[(Key, i32)]) -> Value {
    let numbers: Vec<i64> =
        revisions.iter().map(|(key, revision)| key << REVISION_BITS | i64::from(*revision)).collect();
    numbers.as_slice().into()
}

fn found_with_moves(row: &mut Row) -> Result<(FoundGame, Vec<AddedMoves>)> {
    let mut moves = Vec::new();
    let game = found_game(row, |revision| moves.push((MOVES.of_packed)(revision)))?;
    let is_all = moves.first().is_some_and(|first| first.revision == 1);
    Ok((game, if is_all { moves } else { Vec::new() }))
}

/// Reads a row of `latest_where!`. If it has a segment, `visit` is shown each revision in that.
fn found_game(row: &mut Row, visit: impl FnMut(&Unpacked)) -> Result<FoundGame> {
    let segment = row.bytes().ok();
    let packed_revision = row.integer();
    let last_time = row.integer();
    let fence = row.integer()?;
    let presence = Presence { turn: row.integer().unwrap_or(0), until: row.integer().unwrap_or(0) };
    let key = row.integer()?;
    let id = row.text();
    let rows = id.clone().and_then(|id| {
        let game = row.game_after_id(id)?;
        let latest = match segment {
            Some(segment) => revision_in(&segment, packed_revision?, last_time?, visit)?,
            None => row.revision()?,
        };
        Ok((game, latest))
    });
    Ok(FoundGame { key, id: id.unwrap_or_default(), fence, presence, rows })
}

/// The time shows that the segment is this game's own.
fn revision_in(segment: &[u8], number: i32, time: i64, mut visit: impl FnMut(&Unpacked)) -> Result<RevisionRow> {
    let mut found = None;
    packed::unpack(segment, |revision| {
        visit(revision);
        if revision.number() == number {
            found = Some(RevisionRow::from(revision.row()));
        }
    })?;
    found.filter(|row| row.time == time).ok_or(StoreError::Damaged)
}

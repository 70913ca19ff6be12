//! The index of the labels of `ImportPgn`'s games.
//!
//! A row for each label, as other games have, would be most of an import's time and bytes. So these games are indexed in
//! *blocks* of 256 keys. For each label's name, a block has one *list* of the values that its games have. A search reads the
//! name's lists, and looks at the games of only those blocks that have the value.
//!
//! A block is *stale* from when one of its games is stored, relabelled or deleted, until a sweep has listed it again. A search
//! looks at the games of every stale block.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;

use super::database::Write;
use super::order::{Order, Place};
use super::rows::Row;
use super::value::Value;
use super::{BlockLists, Key, Labels, Result, Store, searches};

/// The statements and the triggers have this number too.
const BLOCK_BITS: u32 = 8;
/// One read goes through the lists of no more blocks than this, so that it is short however large the store is.
const BLOCKS_A_READ: i64 = 1024;
const MOST_HITS_A_READ: i64 = 32;

/// A label, or the start of one, as the texts to look for.
pub(super) struct Pattern<'a> {
    pub(super) name: &'a str,
    in_list: String,
    /// Every quotation mark within a key or a value is escaped, so only this label can match in a game's JSON.
    pub(super) in_json: String,
}

impl<'a> Pattern<'a> {
    pub(super) fn whole(name: &'a str, value: &str) -> Self {
        let in_json = format!("{}:{}", serde_json::Value::from(name), serde_json::Value::from(value));
        Self { name, in_list: format!("\n{value}\n"), in_json }
    }

    pub(super) fn prefix(name: &'a str, start: &str) -> Self {
        let mut pattern = Self::whole(name, start);
        pattern.in_list.pop();
        pattern.in_json.pop();
        pattern
    }
}

/// A stale block's games, as they were read.
pub(crate) struct UnlistedBlock {
    block: i64,
    changes: i64,
    labels_json: Vec<String>,
}

impl UnlistedBlock {
    pub(crate) fn into_lists(self) -> BlockLists {
        let mut values = BTreeMap::<_, BTreeSet<_>>::new();
        // A game whose labels are damaged has none to be found by.
        for (name, value) in self.labels_json.iter().flat_map(|json| serde_json::from_str::<Labels>(json)).flatten() {
            values.entry(name).or_default().insert(value);
        }
        let lines =
            |values: BTreeSet<CompactString>| values.iter().fold("\n".to_owned(), |lines, value| lines + value + "\n");
        let lists = values.into_iter().map(|(name, values)| (name.into(), lines(values))).collect();
        BlockLists { block: self.block, changes: self.changes, lists }
    }
}

impl BlockLists {
    pub(crate) fn held_bytes(&self) -> usize {
        self.lists.iter().map(|(name, lines)| name.len() + lines.len()).sum()
    }
}

impl Store {
    pub(crate) async fn stale_blocks(&self, most: usize) -> Result<Vec<i64>> {
        self.read(&searches::STALE_BLOCKS, vec![(most as i64).into()], Row::integer).await
    }

    /// `None` if it is no longer stale.
    pub(crate) async fn unlisted_block(&self, block: i64) -> Result<Option<UnlistedBlock>> {
        // The count comes first, so that a change which the games do not show yet makes it differ.
        let Some(changes) = self.read(&searches::STALE_BLOCK, vec![block.into()], Row::integer).await?.pop() else {
            return Ok(None);
        };
        let labels_json =
            self.read(&searches::BLOCK_LABELS, vec![block.into()], |row| Ok(row.text().unwrap_or_default())).await?;
        Ok(Some(UnlistedBlock { block, changes, labels_json }))
    }

    pub(crate) async fn write_lists(&self, blocks: Vec<BlockLists>) -> Result<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        self.fail_if_in_trouble()?;
        self.write(Write::Lists(blocks)).await.map(drop)
    }

    /// The lowest and the highest block, if there are any.
    pub(super) async fn block_span(&self) -> Result<Option<(i64, i64)>> {
        let decode = |row: &mut Row| Ok(row.integer().ok().zip(row.integer().ok()));
        Ok(self.read(&searches::BLOCK_SPAN, Vec::new(), decode).await?.pop().flatten())
    }

    /// Adds to `keys`, which are the first `most` that match among other games, those in blocks that would come among them.
    pub(super) async fn scan_blocks(
        &self,
        pattern: &Pattern<'_>,
        (mut low, mut high): (i64, i64),
        place: Place,
        most: usize,
        keys: &mut Vec<Key>,
    ) -> Result<()> {
        let is_newest_first = place.order == Order::NewestFirst;
        let mut hits_wanted = 1;
        let mut from = place.after >> BLOCK_BITS;
        loop {
            let to = keys.get(most - 1).map(|last| last >> BLOCK_BITS);
            let (first, last) = if is_newest_first { (to, Some(from)) } else { (Some(from), to) };
            low = low.max(first.unwrap_or(low));
            high = high.min(last.unwrap_or(high));
            if low > high {
                return Ok(());
            }
            let window = if is_newest_first {
                (low.max(high - BLOCKS_A_READ), high)
            } else {
                (low, high.min(low + BLOCKS_A_READ))
            };
            let values = vec![
                pattern.name.into(),
                window.0.into(),
                window.1.into(),
                pattern.in_list.as_str().into(),
                hits_wanted.into(),
            ];
            let hits: Vec<i64> = self.read(place.order.pick(&searches::BLOCKS_WITH), values, Row::integer).await?;
            if !hits.is_empty() {
                let values = vec![Value::from(hits.as_slice()), pattern.in_json.as_str().into()];
                keys.extend(self.read(&searches::GAMES_IN_BLOCKS, values, Row::integer::<Key>).await?);
                place.keep_first(most, keys);
            }

            let last_hit = hits.get(hits_wanted as usize - 1).copied();
            from = if is_newest_first { last_hit.unwrap_or(window.0) - 1 } else { last_hit.unwrap_or(window.1) + 1 };
            hits_wanted = MOST_HITS_A_READ.min(2 * hits_wanted);
        }
    }
}

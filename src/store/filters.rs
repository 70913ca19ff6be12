//! Finds the keys of games that match a condition.

use std::ops::Range;

use super::label_blocks::Pattern;
use super::order::Place;
use super::queries;
use super::rows::Row;
use super::searches::{self, ByOrder};
use super::value::Value;
use super::{Key, Result, Store};

/// A prefix is first looked for in the nearest games: so many, or eight for each that is wanted.
const NEAREST_GAMES: usize = 2048;
/// No label's value has more characters of four bytes than this.
const MOST_WIDE_CHARACTERS: usize = 64;

/// One condition on a list of games.
#[derive(Clone, Debug)]
pub(crate) enum Filter {
    All,
    Active,
    Over,
    /// At least one of these names and values.
    AnyLabel(Vec<(String, String)>),
    /// A label of this name, whose value begins so.
    LabelPrefix(String, String),
    /// These very games, lowest first.
    Among(Vec<Key>),
}

/// A condition with no index to walk in the order of a list. It can only be checked on games that a [`Filter`] has found.
pub(crate) enum Sieve {
    EndedIn(Range<i64>),
    Ruleset(&'static str),
    Result(&'static str),
}

impl Store {
    /// The first `most` keys after `place` that match, in their order.
    pub(crate) async fn scan(&self, filter: &Filter, place: Place, most: usize) -> Result<Vec<Key>> {
        let mut keys = match filter {
            Filter::All => self.scan_by(&searches::SCAN_ALL, Vec::new(), place, most).await?,
            Filter::Active => self.scan_by(&searches::SCAN_ACTIVE, Vec::new(), place, most).await?,
            Filter::Over => self.scan_by(&searches::SCAN_OVER, Vec::new(), place, most).await?,
            Filter::AnyLabel(labels) => self.scan_labels(labels, place, most).await?,
            Filter::LabelPrefix(name, start) => self.scan_prefix(name, start, place, most).await?,
            Filter::Among(keys) => keys.clone(),
        };
        place.keep_first(most, &mut keys);
        Ok(keys)
    }

    /// The query takes `values`, the key to go on after, and the most keys to give.
    async fn scan_by(
        &self,
        query: &'static ByOrder,
        mut values: Vec<Value>,
        place: Place,
        most: usize,
    ) -> Result<Vec<Key>> {
        values.extend([place.after.into(), (most as i64).into()]);
        self.read(place.order.pick(query), values, Row::integer).await
    }

    async fn scan_labels(&self, labels: &[(String, String)], place: Place, most: usize) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        for (name, value) in labels {
            keys.extend(
                self.scan_by(&searches::SCAN_LABEL, vec![name.as_str().into(), value.as_str().into()], place, most)
                    .await?,
            );
        }
        place.keep_first(most, &mut keys);
        if let Some(blocks) = self.block_span().await? {
            for (name, value) in labels {
                self.scan_blocks(&Pattern::whole(name, value), blocks, place, most, &mut keys).await?;
            }
        }
        Ok(keys)
    }

    /// The index has a prefix's games in the order of their values, so it must be read for all of them. That is quick only for
    /// a rare prefix. A common one is found sooner in the games themselves.
    async fn scan_prefix(&self, name: &str, start: &str, place: Place, most: usize) -> Result<Vec<Key>> {
        let pattern = Pattern::prefix(name, start);
        let nearest = NEAREST_GAMES.max(8 * most) as i64;
        let values = vec![place.after.into(), nearest.into(), pattern.in_json.as_str().into(), (most as i64).into()];
        let keys = self.read(place.order.pick(&searches::SCAN_NEAREST), values, Row::integer).await?;
        if keys.len() == most {
            return Ok(keys);
        }

        let highest = start.chars().chain([char::MAX; MOST_WIDE_CHARACTERS]).collect::<String>();
        let mut keys =
            self.scan_by(&searches::SCAN_PREFIX, vec![name.into(), start.into(), highest.into()], place, most).await?;
        if let Some(blocks) = self.block_span().await? {
            self.scan_blocks(&pattern, blocks, place, most, &mut keys).await?;
        }
        Ok(keys)
    }

    /// Those of `keys` that match, in any order.
    pub(crate) async fn keep(&self, filter: &Filter, keys: &[Key]) -> Result<Vec<Key>> {
        let (query, mut values) = match filter {
            Filter::All => return Ok(keys.to_vec()),
            Filter::Among(own) => {
                return Ok(keys.iter().copied().filter(|key| own.binary_search(key).is_ok()).collect());
            }
            Filter::Active => (&searches::KEEP_ACTIVE, Vec::new()),
            Filter::Over => (&searches::KEEP_OVER, Vec::new()),
            Filter::LabelPrefix(name, start) => {
                (&searches::KEEP_PREFIX, vec![Pattern::prefix(name, start).in_json.into()])
            }
            Filter::AnyLabel(labels) => {
                let mut kept = Vec::new();
                for (name, value) in labels {
                    let in_json = Pattern::whole(name, value).in_json;
                    let values = vec![name.as_str().into(), value.as_str().into(), in_json.into(), keys.into()];
                    kept.extend(self.read(&searches::KEEP_LABEL, values, Row::integer::<Key>).await?);
                }
                return Ok(kept);
            }
        };
        values.push(keys.into());
        self.read(query, values, Row::integer).await
    }

    /// The games that ended in `span`, unless there are more than `most`.
    pub(crate) async fn ended_in(&self, span: &Range<i64>, most: usize) -> Result<Option<Filter>> {
        let values = vec![span.start.into(), span.end.into(), (most as i64 + 1).into()];
        let mut keys = self.read(&queries::ENDED_BETWEEN, values, Row::integer).await?;
        keys.sort_unstable();
        Ok((keys.len() <= most).then_some(Filter::Among(keys)))
    }

    /// Those of `keys` that pass the sieve, in any order.
    pub(crate) async fn sift(&self, sieve: &Sieve, keys: &[Key]) -> Result<Vec<Key>> {
        let (query, values) = match sieve {
            Sieve::EndedIn(span) => (&searches::KEEP_ENDED, vec![span.start.into(), span.end.into(), keys.into()]),
            Sieve::Ruleset(name) => (&searches::KEEP_RULESET, vec![Value::from(*name), keys.into()]),
            Sieve::Result(name) => (&searches::KEEP_RESULT, vec![Value::from(*name), keys.into()]),
        };
        self.read(query, values, Row::integer).await
    }
}

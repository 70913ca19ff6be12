//! Finds the keys of games that match a condition.

use std::ops::Range;

use super::queries::{self, ByFilter};
use super::rows::Row;
use super::value::Value;
use super::{Key, Result, Store};

/// One condition on a list of games.
#[derive(Clone, Debug)]
pub(crate) enum Filter {
    All,
    Active,
    Over,
    /// At least one of these names and values.
    AnyLabel(Vec<(String, String)>),
    /// These very games, highest first.
    Among(Vec<Key>),
}

/// A condition with no index to walk in the order of a list. It can only be checked on games that a [`Filter`] has found.
pub(crate) enum Sieve {
    EndedIn(Range<i64>),
    Ruleset(&'static str),
    Result(&'static str),
}

impl Store {
    /// The highest keys under `below` that match.
    pub(crate) async fn scan(&self, filter: &Filter, below: Key, most: usize) -> Result<Vec<Key>> {
        let mut keys = match filter {
            Filter::Among(keys) => keys.iter().copied().filter(|key| *key < below).collect(),
            _ => self.matching(&queries::SCAN, filter, &[below.into(), (most as i64).into()]).await?,
        };
        keys.truncate(most);
        Ok(keys)
    }

    /// Those of `keys` that match, highest first.
    pub(crate) async fn keep(&self, filter: &Filter, keys: &[Key]) -> Result<Vec<Key>> {
        match filter {
            Filter::Among(own) => {
                Ok(keys.iter().copied().filter(|key| own.binary_search_by(|own| key.cmp(own)).is_ok()).collect())
            }
            _ => self.matching(&queries::KEEP, filter, &[keys.into()]).await,
        }
    }

    /// The games that ended in `span`, unless there are more than `most`.
    pub(crate) async fn ended_in(&self, span: &Range<i64>, most: usize) -> Result<Option<Filter>> {
        let values = vec![span.start.into(), span.end.into(), (most as i64 + 1).into()];
        let keys = self.read(&queries::ENDED_BETWEEN, values, Row::integer).await?;
        Ok((keys.len() <= most).then(|| Filter::Among(highest_first(keys))))
    }

    /// Those of `keys` that pass the sieve, highest first.
    pub(crate) async fn sift(&self, sieve: &Sieve, keys: &[Key]) -> Result<Vec<Key>> {
        let (query, values) = match sieve {
            Sieve::EndedIn(span) => (&queries::KEEP_ENDED, vec![span.start.into(), span.end.into(), keys.into()]),
            Sieve::Ruleset(name) => (&queries::KEEP_RULESET, vec![Value::from(*name), keys.into()]),
            Sieve::Result(name) => (&queries::KEEP_RESULT, vec![Value::from(*name), keys.into()]),
        };
        self.read(query, values, Row::integer).await
    }

    async fn matching(
        &self,
        [all, active, over, label]: &'static ByFilter,
        filter: &Filter,
        rest: &[Value],
    ) -> Result<Vec<Key>> {
        let query = match filter {
            Filter::All | Filter::Among(_) => all,
            Filter::Active => active,
            Filter::Over => over,
            Filter::AnyLabel(labels) => {
                let mut keys = Vec::new();
                for (name, value) in labels {
                    let values = [&[name.as_str().into(), value.as_str().into()], rest].concat();
                    keys.extend(self.read(label, values, Row::integer::<Key>).await?);
                }
                return Ok(highest_first(keys));
            }
        };
        self.read(query, rest.to_vec(), Row::integer).await
    }
}

fn highest_first(mut keys: Vec<Key>) -> Vec<Key> {
    keys.sort_unstable_by(|one, other| other.cmp(one));
    keys.dedup();
    keys
}

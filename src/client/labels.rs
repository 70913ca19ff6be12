//! Turns repeated `KEY=VALUE` arguments into a request's labels.
//!
//! A request has room for one value a key, so a second would silently take the place of the first.

use std::collections::BTreeMap;

use super::{Failure, Result};

type Labels = BTreeMap<String, String>;

/// Labels that a game is given.
pub(super) fn to_set(given: Vec<(String, String)>) -> Result<Labels> {
    one_value_each(given).map_err(|key| Failure::Input(format!("a game cannot have two values for the label {key}")))
}

/// Labels that a game must have, all of them.
pub(super) fn to_match(given: Vec<(String, String)>) -> Result<Labels> {
    one_value_each(given)
        .map_err(|key| Failure::Input(format!("--label: no game has two values for {key}; use --any-label")))
}

pub(super) fn prefixes(given: Vec<(String, String)>) -> Result<Labels> {
    one_value_each(given).map_err(|key| Failure::Input(format!("--label-prefix: give only one for {key}")))
}

/// Fails with the first key that has two values.
fn one_value_each(given: Vec<(String, String)>) -> std::result::Result<Labels, String> {
    let mut labels = Labels::new();
    for (key, value) in given {
        if labels.get(&key).is_some_and(|earlier| *earlier != value) {
            return Err(key);
        }
        labels.insert(key, value);
    }
    Ok(labels)
}

//! The `name=value` words of the columns `setup` and `details`. What is absent has no word, so most rows have none.

use std::fmt::{Display, Write};
use std::str::FromStr;
use std::time::Duration;

use crate::games::{Error, Result};

#[derive(Default)]
pub(in crate::games) struct Words(pub(in crate::games) String);

impl Words {
    pub(in crate::games) fn put(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            let _ = write!(self.0, "{}{name}={value}", if self.0.is_empty() { "" } else { " " });
        }
    }

    pub(in crate::games) fn put_time(&mut self, name: &str, time: Option<Duration>) {
        self.put(name, time.map(|time| time.as_millis() as u64));
    }
}

pub(in crate::games) fn pairs(words: &str) -> impl Iterator<Item = (&str, &str)> {
    words.split_ascii_whitespace().map(|word| word.split_once('=').unwrap_or((word, "")))
}

pub(in crate::games) fn number<T: FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::Damaged)
}

/// Reads a time that is written in milliseconds.
pub(in crate::games) fn time(text: &str) -> Result<Duration> {
    number(text).map(Duration::from_millis)
}

/// Exactly `N` values, separated by commas.
pub(in crate::games) fn fields<const N: usize>(text: &str) -> Result<[&str; N]> {
    let mut values = text.split(',');
    let fields = std::array::from_fn(|_| values.next().unwrap_or_default());
    if values.next().is_none() { Ok(fields) } else { Err(Error::Damaged) }
}

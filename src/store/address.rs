use std::path::PathBuf;

use crate::text::printable;

/// Where games are kept. It has no `Debug`, because a URL may hold a password.
pub(crate) enum StoreAddress {
    Memory,
    File(PathBuf),
    Postgres(String),
}

impl StoreAddress {
    /// The error never repeats `text`.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        match text.trim() {
            "" => Err("it is empty; give an SQLite file, `memory` or a postgres:// URL"),
            "memory" | ":memory:" => Ok(Self::Memory),
            url if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Ok(Self::Postgres(url.to_owned()))
            }
            // A mistyped URL must not become a file named after its password.
            other
                if ["://", "password=", "host="].iter().any(|mark| other.contains(mark))
                    || other.starts_with("postgres:") =>
            {
                Err("the only URLs it takes start with postgres:// or postgresql://")
            }
            // Absolute, so that SQLite cannot take a name that starts with `file:` for a URI.
            _ => std::path::absolute(text).map(Self::File).map_err(|_| "the current folder cannot be found"),
        }
    }

    /// Safe to log.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Memory => "memory".to_owned(),
            Self::File(path) => printable(&path.display().to_string()),
            Self::Postgres(_) => "PostgreSQL".to_owned(),
        }
    }
}

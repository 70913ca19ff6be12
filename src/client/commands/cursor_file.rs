//! `--cursor-file`: where `feed` keeps its place between runs.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::client::{Failure, Result};
use crate::text::{decode, is_blank};

/// Far more than a cursor takes in any encoding, with whatever blank lines an editor adds.
const MAX_BYTES: u64 = 4096;

pub(in crate::client) struct CursorFile<'a> {
    /// The path as it was given, for messages.
    name: &'a Path,
    /// The path with links followed, since a rename would replace the link and not the file.
    target: PathBuf,
}

impl<'a> CursorFile<'a> {
    /// Also returns the cursor in the file. One that is blank, or does not exist yet, has none.
    pub(in crate::client) fn open(name: &'a Path) -> Result<(Self, Option<String>)> {
        let mut file = Self { name, target: name.to_owned() };
        let found = match fs::metadata(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((file, None)),
            found => found.map_err(|error| file.failure(error))?,
        };
        // Saving would put a file in the place of a device or a pipe.
        if !found.is_file() {
            return Err(file.failure("it is not a regular file"));
        }
        if found.len() > MAX_BYTES {
            return Err(file.failure("it is too long to hold a cursor"));
        }
        file.target = fs::canonicalize(name).map_err(|error| file.failure(error))?;
        let cursor = file.read().map_err(|error| file.failure(error))?;
        Ok((file, Some(cursor).filter(|cursor| !cursor.is_empty())))
    }

    fn read(&self) -> io::Result<String> {
        let mut bytes = Vec::new();
        File::open(&self.target)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Ok(decode(&bytes).trim_matches(is_blank).to_owned())
    }

    /// Replaces the file in one step, so that a kill at any moment leaves a whole cursor in it.
    pub(in crate::client) fn save(&self, cursor: &str) -> Result<()> {
        let draft = self.target.with_added_extension("tmp");
        fs::write(&draft, format!("{cursor}\n"))
            .and_then(|()| fs::rename(&draft, &self.target))
            .map_err(|error| self.failure(format!("it cannot be written: {error}")))
    }

    pub(in crate::client) fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::Input(format!("--cursor-file {}: {cause}", self.name.display()))
    }
}

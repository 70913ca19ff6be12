//! Reads a PGN file that another program may be rewriting.

use std::fs::{File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use crate::client::lines;

/// The file is held in memory, so that all its games are of one version.
const MAX_FILE_BYTES: u64 = 256 << 20;
const READ_TRIES: usize = 10;

/// The whole file. A read that the writer has overtaken could join two versions, so it is then read again.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    if lines::is_standard_input(path) {
        return read_within_limit(io::stdin());
    }
    let stamp = |found: Metadata| found.is_file().then(|| (found.len(), found.modified().ok()));
    for _ in 0..READ_TRIES {
        let file = File::open(path)?;
        let before = stamp(file.metadata()?);
        let bytes = read_within_limit(&file)?;
        if stamp(file.metadata()?) == before {
            return Ok(bytes);
        }
    }
    Err(io::Error::new(io::ErrorKind::ResourceBusy, "it was being written each time that it was read"))
}

/// Whether it is a file that was written less than this long ago.
pub(super) fn may_have_changed_within(path: &Path, time: Duration) -> bool {
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    can_be_read_again(path) && age().is_none_or(|age| age < time)
}

/// Whether it is a file that no longer has the bytes with this [`digest`]. One that cannot be read counts as changed, so
/// that the next read reports the cause.
pub(super) fn has_changed_from(path: &Path, earlier: u64) -> bool {
    can_be_read_again(path) && !read(path).is_ok_and(|bytes| digest(&bytes) == earlier)
}

pub(super) fn digest(bytes: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes)
}

/// A pipe has ended once it has been read.
fn can_be_read_again(path: &Path) -> bool {
    !lines::is_standard_input(path) && path.is_file()
}

fn read_within_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("it passes the limit of {} MiB; store an archive with `import`", MAX_FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

//! Reads a PGN file that another program may be rewriting.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use crate::client::lines;
use crate::notation::pgn::{Fault, Reader, Report};

/// The file is held in memory, so that all its games are of one version.
const MAX_FILE_BYTES: u64 = 256 << 20;
const READ_TRIES: usize = 10;

/// One game of the file.
pub(super) struct Board {
    /// As far as it is legal. It has an error only if it cannot be relayed at all.
    pub(super) game: Report,
    /// The illegal move or unknown token at which it is cut short.
    pub(super) bad_move: Option<Fault>,
}

/// What one version of the file holds.
pub(super) struct Version {
    pub(super) boards: Vec<Board>,
    /// The line where the last game starts, if that is only half written. It is not among `boards`.
    pub(super) half_written: Option<u64>,
}

impl Board {
    /// Whether the two are relayed and reported alike, wherever they stand in their files.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let own = &self.game;
        own.moves == other.game.moves
            && own.clocks == other.game.clocks
            && own.tags == other.game.tags
            && own.result == other.game.result
            && self.complaint() == other.complaint()
    }

    fn complaint(&self) -> Option<&str> {
        self.game.error.as_ref().or(self.bad_move.as_ref()).map(|fault| fault.message.as_str())
    }
}

impl Version {
    pub(super) fn of(bytes: &[u8], encoding: Option<&str>) -> Self {
        let mut reader = encoding.and_then(Reader::for_encoding).unwrap_or_default().with_clocks();
        let mut boards = Vec::new();
        for chunk in bytes.chunks(lines::CHUNK_BYTES).map(Some).chain([None]) {
            reader.push_or_finish(chunk);
            while let Some(mut game) = reader.next_game() {
                let bad_move = game.cut_at_bad_move();
                boards.push(Board { game, bad_move });
            }
        }
        // It may have been cut anywhere, even inside a move, so relaying it could take moves back.
        let half_written = boards.pop_if(|last| !last.game.is_closed).map(|last| last.game.line);
        Self { boards, half_written }
    }
}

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

fn read_within_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("it passes the limit of {} MiB; store an archive with `import`", MAX_FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

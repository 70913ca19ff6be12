//! The PGN files that a command is given: plain, compressed, or in a zip archive. The name says which.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use indicatif::ProgressBar;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use zip::ZipArchive;

use super::lines::{self, CHUNK_BYTES, Unread};
use super::{Failure, Result};
use crate::text::{decode, printable};

const CHUNKS_AHEAD: usize = 2;
/// How much of a file is looked at to tell text from binary.
const SAMPLE_BYTES: usize = 4096;
/// How the files of gzip, Zstandard and zip begin.
const SIGNATURES: [(&[u8], &str); 3] = [(b"\x1f\x8b", "gz"), (b"\x28\xb5\x2f\xfd", "zst"), (b"PK\x03\x04", "zip")];

#[derive(Clone)]
enum Packing {
    Plain,
    Gzip,
    Zstandard,
    /// The entry at this place.
    Zip(Arc<Mutex<ZipArchive<File>>>, usize),
}

#[derive(Clone)]
pub(super) struct PgnFile {
    /// As messages give it.
    pub(super) name: String,
    path: PathBuf,
    packing: Packing,
}

/// A file that is being read.
pub(super) struct Chunks {
    /// It ends early if the file cannot be read.
    pub(super) chunks: mpsc::Receiver<Bytes>,
    pub(super) reading: JoinHandle<Result<()>>,
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Gives `work` each file, and each PGN file in an archive. One that cannot be read is reported, and the rest are still done.
pub(super) async fn for_each(paths: &[PathBuf], mut work: impl AsyncFnMut(&PgnFile) -> Result<()>) -> Result<Unread> {
    let mut unread = Unread::default();
    for path in paths {
        let files = PgnFile::all_in(path);
        for file in files.as_deref().unwrap_or_default() {
            unread.note(work(file).await)?;
        }
        unread.note(files.map(drop))?;
    }
    Ok(unread)
}

impl PgnFile {
    fn all_in(path: &Path) -> Result<Vec<Self>> {
        let whole = |packing| Ok(vec![Self { name: lines::name(path), path: path.to_owned(), packing }]);
        if has_extension(path, "gz") {
            return whole(Packing::Gzip);
        } else if has_extension(path, "zst") {
            return whole(Packing::Zstandard);
        } else if !has_extension(path, "zip") {
            return whole(Packing::Plain);
        }

        let file = File::open(path).map_err(|error| lines::unreadable(path, error))?;
        let damaged = |error| lines::unreadable(path, format_args!("it is damaged, or is no zip archive: {error}"));
        let mut archive = ZipArchive::new(file).map_err(damaged)?;
        let mut entries = Vec::new();
        for place in 0..archive.len() {
            let entry = archive.by_index_raw(place).map_err(damaged)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            // macOS puts a file of its own beside each, with the same ending.
            if has_extension(Path::new(&name), "pgn") && !name.starts_with("__MACOSX/") {
                entries.push((place, format!("{}/{}", lines::name(path), printable(&name))));
            }
        }
        if entries.is_empty() {
            return Err(lines::unreadable(path, "it holds no file whose name ends in .pgn"));
        }
        let archive = Arc::new(Mutex::new(archive));
        let entry = |(place, name)| Self { name, path: path.to_owned(), packing: Packing::Zip(archive.clone(), place) };
        Ok(entries.into_iter().map(entry).collect())
    }

    /// A pipe cannot be.
    pub(super) fn can_be_read_again(&self) -> bool {
        !lines::is_standard_input(&self.path) && self.path.is_file()
    }

    pub(super) fn progress_bar(&self) -> ProgressBar {
        lines::progress_bar(&self.path).with_message(self.name.clone())
    }

    /// Reads a compressed file to its end, where its checksum is. Damage would otherwise show only after its games had been used.
    pub(super) async fn check(&self) -> Result<()> {
        if matches!(self.packing, Packing::Plain) || !self.can_be_read_again() {
            return Ok(());
        }
        let progress = self.progress_bar().with_message(format!("{}: checking", self.name));
        let Chunks { mut chunks, reading } = self.read(progress);
        while chunks.recv().await.is_some() {}
        finished(reading).await
    }

    /// Reads it on a thread of its own.
    pub(super) fn read(&self, progress: ProgressBar) -> Chunks {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
        let file = self.clone();
        Chunks { chunks, reading: tokio::task::spawn_blocking(move || file.send(&progress, &sender)) }
    }

    fn send(&self, progress: &ProgressBar, chunks: &mpsc::Sender<Bytes>) -> Result<()> {
        progress.set_position(0);
        let packed = || lines::open(&self.path).map(|file| progress.wrap_read(file));
        let sent = match &self.packing {
            Packing::Plain => self.send_text(packed()?, chunks),
            Packing::Gzip => self.send_text(flate2::read::MultiGzDecoder::new(packed()?), chunks),
            Packing::Zstandard => zstd::Decoder::new(packed()?).and_then(|text| self.send_text(text, chunks)),
            Packing::Zip(archive, place) => {
                archive.lock().by_index(*place).map_err(io::Error::from).and_then(|entry| {
                    progress.set_length(entry.size());
                    self.send_text(progress.wrap_read(entry), chunks)
                })
            }
        };
        let is_plain = matches!(self.packing, Packing::Plain);
        let cause = match sent {
            Ok(None) => return Ok(()),
            Ok(Some(refusal)) => refusal,
            Err(error) if is_plain || error.raw_os_error().is_some() => error.to_string(),
            Err(error) => format!("it is damaged, or is not compressed as its name says: {error}"),
        };
        Err(Failure::Input(format!("{}: {cause}", self.name)))
    }

    /// Gives why it is not PGN, if it plainly is not.
    fn send_text(&self, mut text: impl Read, chunks: &mpsc::Sender<Bytes>) -> io::Result<Option<String>> {
        let mut is_first = true;
        loop {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            if matches!(self.packing, Packing::Plain) {
                // What a pipe has is passed on at once.
                chunk.resize(CHUNK_BYTES, 0);
                let length = lines::read_some(&mut text, &mut chunk)?.len();
                chunk.truncate(length);
            } else {
                text.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
            }
            if let Some(refusal) = std::mem::take(&mut is_first).then(|| why_not_text(&chunk)).flatten() {
                return Ok(Some(refusal));
            } else if chunk.is_empty() || chunks.blocking_send(chunk.into()).is_err() {
                return Ok(None);
            }
        }
    }
}

/// Waits until the reader has finished, and says whether it got to the end of its file.
pub(super) async fn finished(reading: JoinHandle<Result<()>>) -> Result<()> {
    reading.await.map_err(|error| Failure::Input(error.to_string()))?
}

fn why_not_text(start: &[u8]) -> Option<String> {
    if let Some((_, extension)) = SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)) {
        return Some(format!(
            "it is compressed, and not PGN; to have it unpacked, give it a name that ends in .{extension}"
        ));
    }
    let sample = decode(&start[..start.len().min(SAMPLE_BYTES)]);
    // A crash can leave zeros at the end of a text. One byte in ten of binary data is a control character.
    let sample = sample.trim_end_matches('\0');
    let is_binary = |letter: &char| letter.is_ascii_control() && !letter.is_whitespace() && *letter != '\x1b';
    let [all, binary] = [sample.chars().count(), sample.chars().filter(is_binary).count()];
    // Binary data that begins with a zero is taken for UTF-16, and then has hardly any ASCII at all.
    let is_no_utf16 =
        start.iter().take(2).any(|byte| *byte == 0) && 8 * sample.chars().filter(char::is_ascii).count() < all;
    (is_no_utf16 || binary >= 8 && 32 * binary > all).then(|| "it is binary, and not PGN".to_owned())
}

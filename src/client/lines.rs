//! Opens a file or standard input, and reads it a line at a time, however it was saved.

use std::io::{self, Read};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::wording::counted;
use super::{Failure, Result};
use crate::text::Decoder;

/// How much of a large file is read at a time.
pub(super) const CHUNK_BYTES: usize = 500 << 10;
const MAX_LINE_BYTES: usize = 1 << 20;

pub(super) fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn name(path: &Path) -> String {
    if is_standard_input(path) { "<stdin>".to_owned() } else { crate::text::printable(&path.display().to_string()) }
}

pub(super) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::Input(format!("{}: {cause}", name(path)))
}

pub(super) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_standard_input(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(std::fs::File::open(path).map_err(|error| unreadable(path, error))?))
}

/// A progress bar for reading `file`. It draws on standard error, and only if that is a terminal.
pub(super) fn progress_bar(file: &Path) -> ProgressBar {
    let (bar, template) = match file.metadata().ok().filter(|found| found.is_file() && !is_standard_input(file)) {
        Some(found) => (ProgressBar::new(found.len()), "{msg} {wide_bar} {bytes}/{total_bytes} {eta}"),
        None => (ProgressBar::no_length(), "{msg} {bytes}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// The number of files that could not be read.
#[derive(Default)]
pub(super) struct Unread(u64);

impl Unread {
    /// Reports and counts a file that could not be read. Any other failure is passed on.
    pub(super) fn note(&mut self, done: Result<()>) -> Result<()> {
        let Err(failure @ Failure::Input(_)) = done else { return done };
        failure.report();
        self.0 += 1;
        Ok(())
    }

    pub(super) fn all_read(self) -> Result<()> {
        if self.0 == 0 { Ok(()) } else { Err(Failure::Input(format!("{} could not be read", counted(self.0, "file")))) }
    }
}

/// Reads the bytes that are available. The result is empty only at the end of the input.
pub(super) fn read_some<'a>(source: &mut dyn Read, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => return Ok(&buffer[..read?]),
        }
    }
}

/// Reads decoded lines. A line longer than 1 MiB comes in pieces.
pub(super) struct LineReader {
    source: Box<dyn Read + Send>,
    decoder: Decoder,
    text: String,
    has_ended: bool,
}

impl LineReader {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Ok(Self { source: open(path)?, decoder: Decoder::default(), text: String::new(), has_ended: false })
    }
}

impl Iterator for LineReader {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let is_whole = !self.text.is_empty() && (self.has_ended || self.text.len() > MAX_LINE_BYTES);
            if let Some(length) = self.text.find('\n').map(|end| end + 1).or(is_whole.then_some(self.text.len())) {
                return Some(Ok(self.text.drain(..length).collect()));
            } else if self.has_ended {
                return None;
            }
            match read_some(&mut self.source, &mut [0; 4096]) {
                Ok([]) => {
                    self.decoder.finish(&mut self.text);
                    self.has_ended = true;
                }
                Ok(bytes) => self.decoder.push(bytes, &mut self.text),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

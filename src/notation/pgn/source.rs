//! The part of a file that is in memory, and where in the file it lies.

use std::cell::Cell;

use crate::text::Decoder;

/// How far behind the cursor the text is kept.
pub(super) const LOOK_BEHIND: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Location {
    pub(super) line: u64,
    pub(super) column: u64,
}

/// The text so far is not enough to decide. The reader waits for more and never guesses, so a file reads the same
/// however it is cut into chunks.
pub(super) struct NeedMore;

pub(super) struct Source {
    pub(super) decoder: Decoder,
    pub(super) text: String,
    pub(super) cursor: usize,
    pub(super) ended: bool,
    dropped: u64,
    /// The last offset located. Lines are counted on demand, onward from here.
    mark: Cell<(usize, Location)>,
}

impl Source {
    pub(super) fn new() -> Self {
        let mark = Cell::new((0, Location { line: 1, column: 1 }));
        Self { decoder: Decoder::default(), text: String::new(), cursor: 0, ended: false, dropped: 0, mark }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let here = self.locate(self.cursor);
        let spent = self.text.floor_char_boundary(self.cursor.saturating_sub(LOOK_BEHIND));
        self.text.drain(..spent);
        self.dropped += spent as u64;
        self.cursor -= spent;
        self.mark.set((self.cursor, here));
        self.decoder.push(bytes, &mut self.text);
    }

    /// A copy of the text from `offset` on, which knows its place in the file.
    #[cfg(feature = "server")]
    pub(super) fn rest_from(&self, offset: usize) -> Self {
        let mark = self.mark.get();
        let location = self.locate(offset);
        self.mark.set(mark);
        let text = self.slice(offset, self.text.len()).to_owned();
        Self {
            text,
            ended: self.ended,
            dropped: self.dropped + offset as u64,
            mark: Cell::new((0, location)),
            ..Self::new()
        }
    }

    pub(super) fn finish(&mut self) {
        self.decoder.finish(&mut self.text);
        self.ended = true;
    }

    /// The bytes of text before the cursor, in the whole file.
    pub(super) fn consumed(&self) -> u64 {
        self.dropped + self.cursor as u64
    }

    #[inline]
    pub(super) fn slice(&self, start: usize, end: usize) -> &str {
        self.text.get(start..end).unwrap_or_default()
    }

    /// The byte at `offset`, or `None` at the end of the file.
    #[inline]
    pub(super) fn byte(&self, offset: usize) -> Result<Option<u8>, NeedMore> {
        match self.text.as_bytes().get(offset) {
            None if !self.ended => Err(NeedMore),
            byte => Ok(byte.copied()),
        }
    }

    /// The end of the first of `choices` that stands at `start`, in any letter case.
    pub(super) fn end_of_any(&self, start: usize, choices: &[&str]) -> Result<Option<usize>, NeedMore> {
        let rest = self.text.as_bytes().get(start..).unwrap_or_default();
        for choice in choices.iter().map(|choice| choice.as_bytes()) {
            let known = rest.len().min(choice.len());
            if rest[..known].eq_ignore_ascii_case(&choice[..known]) && self.byte(start + choice.len() - 1)?.is_some() {
                return Ok(Some(start + choice.len()));
            }
        }
        Ok(None)
    }

    /// The first offset from `start` whose byte is not `wanted`, looking at no more than `most`.
    #[inline]
    pub(super) fn skip(&self, start: usize, most: usize, wanted: impl Fn(u8) -> bool) -> Result<usize, NeedMore> {
        let mut offset = start;
        while offset - start < most && self.byte(offset)?.is_some_and(&wanted) {
            offset += 1;
        }
        Ok(offset)
    }

    /// Runs `search` over at most `most` bytes from `start`. `Ok(None)` means that it found nothing in them.
    #[inline]
    pub(super) fn find(
        &self,
        start: usize,
        most: usize,
        search: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<usize>, NeedMore> {
        let rest = self.text.as_bytes().get(start..).unwrap_or_default();
        match search(rest.get(..most).unwrap_or(rest)) {
            None if rest.len() < most && !self.ended => Err(NeedMore),
            found => Ok(found.map(|distance| start + distance)),
        }
    }

    /// Where `offset` is. Offsets must be asked for in order.
    pub(super) fn locate(&self, offset: usize) -> Location {
        let (marked, mut location) = self.mark.get();
        let mut passed = self.slice(marked, offset);
        if let Some(last_break) = memchr::memrchr(b'\n', passed.as_bytes()) {
            let breaks = memchr::memchr_iter(b'\n', passed.as_bytes()).count();
            location = Location { line: location.line + breaks as u64, column: 1 };
            passed = passed.get(last_break + 1..).unwrap_or_default();
        }
        let letters = if passed.is_ascii() {
            passed.len()
        } else {
            passed.chars().filter(|letter| *letter != '\u{feff}').count()
        };
        location.column += letters as u64;
        self.mark.set((offset.max(marked), location));
        location
    }
}

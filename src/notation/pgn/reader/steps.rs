//! Feeds the reader from a file or a text, and takes its games out.

use std::io::{self, BufRead};

use super::Reader;
use crate::notation::pgn::Report;

/// The reader copies what it is given, so it is given little at a time.
pub(crate) const SLICE_BYTES: usize = 16 << 10;

#[expect(clippy::large_enum_variant, reason = "steps are taken one at a time, and never stored")]
pub(crate) enum Step {
    Game(Report),
    /// One more slice has gone into the reader. This is a good time to let other work run.
    SliceRead,
}

impl Reader {
    /// Reads `source` to its end.
    pub(crate) fn steps_through(&mut self, mut source: impl BufRead) -> impl Iterator<Item = io::Result<Step>> {
        let mut has_ended = false;
        std::iter::from_fn(move || {
            if let Some(game) = self.next_game() {
                return Some(Ok(Step::Game(game)));
            } else if has_ended {
                return None;
            }
            match source.fill_buf() {
                Ok([]) => {
                    self.finish();
                    has_ended = true;
                }
                Ok(available) => {
                    let length = available.len().min(SLICE_BYTES);
                    self.push(&available[..length]);
                    source.consume(length);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Some(Err(error)),
            }
            Some(Ok(Step::SliceRead))
        })
    }
}

//! A place in the feed, and the text that a caller is given for it.

use std::fmt;

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::store::Batch;

/// The number, the mark and the count of events, and then a checksum of those.
const FIELD_BYTES: usize = 8 + 8 + 4;
const CHECKSUM_BYTES: usize = 4;
const WHOLE_BATCH: u32 = u32::MAX;

/// It is just after some event of a batch. The batch's mark ties it to one history of one store.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Cursor {
    number: i64,
    mark: i64,
    /// How many of the batch's events it is after. The last has [`WHOLE_BATCH`], so that it outlives its batch.
    events_passed: u32,
}

/// Why the feed cannot go on from a cursor.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CursorError {
    /// Events after it have been dropped.
    Expired,
    /// It is another store's, or this store has lost the history that it names.
    Lost,
}

impl Cursor {
    pub(super) const fn after_batch(number: i64, mark: i64) -> Self {
        Self { number, mark, events_passed: WHOLE_BATCH }
    }

    pub(super) const fn before(batch: &Batch) -> Self {
        Self::after_batch(batch.number - 1, batch.previous_mark)
    }

    pub(super) const fn within(batch: &Batch, events_passed: u32) -> Self {
        Self { number: batch.number, mark: batch.mark, events_passed }
    }

    /// The number of the batch that holds the next event.
    pub(super) const fn next_batch(self) -> i64 {
        if self.events_passed == WHOLE_BATCH { self.number.saturating_add(1) } else { self.number }
    }

    pub(super) const fn is_between_batches(self) -> bool {
        self.events_passed == WHOLE_BATCH
    }

    /// How many of `batch`'s events it has passed. `batch` is the oldest kept that is not before [`Self::next_batch`].
    pub(super) fn place_in(self, batch: &Batch) -> Result<u32, CursorError> {
        if batch.number > self.next_batch() {
            Err(CursorError::Expired)
        } else if self == Self::before(batch) {
            Ok(0)
        } else if self == Self::within(batch, self.events_passed) {
            Ok(self.events_passed)
        } else {
            Err(CursorError::Lost)
        }
    }

    /// Checks it against the feed's `end`, when the store has no batch from [`Self::next_batch`] on.
    pub(super) fn check_at_end(self, end: Self) -> Result<(), CursorError> {
        if self == end {
            Ok(())
        } else if self.number < end.number || (self.number, self.mark) == (end.number, end.mark) {
            Err(CursorError::Expired)
        } else {
            Err(CursorError::Lost)
        }
    }

    /// The checksum makes sure that a cursor with a mistake in it is refused, and not taken for another place.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; FIELD_BYTES + CHECKSUM_BYTES];
        let length = URL_SAFE_NO_PAD.decode_slice(text, &mut bytes).ok()?;
        let (number, rest) = bytes.split_first_chunk()?;
        let (mark, rest) = rest.split_first_chunk()?;
        let cursor = Self {
            number: i64::from_be_bytes(*number),
            mark: i64::from_be_bytes(*mark),
            events_passed: u32::from_be_bytes(*rest.first_chunk()?),
        };
        (length == bytes.len() && cursor.number >= 0 && cursor.to_bytes() == bytes).then_some(cursor)
    }

    fn to_bytes(self) -> [u8; FIELD_BYTES + CHECKSUM_BYTES] {
        let mut bytes = [0; FIELD_BYTES + CHECKSUM_BYTES];
        bytes[..8].copy_from_slice(&self.number.to_be_bytes());
        bytes[8..16].copy_from_slice(&self.mark.to_be_bytes());
        bytes[16..FIELD_BYTES].copy_from_slice(&self.events_passed.to_be_bytes());
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes[..FIELD_BYTES]);
        bytes[FIELD_BYTES..].copy_from_slice(&checksum.sum().to_be_bytes());
        bytes
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Base64Display::new(&self.to_bytes(), &URL_SAFE_NO_PAD).fmt(formatter)
    }
}

//! A segment's bytes. Like values are gathered in streams, because they compress better together.
//!
//! | Part | Is |
//! | --- | --- |
//! | the version | one byte |
//! | the noise | its length, and the times and trace ids, which would not compress |
//! | the other streams | their length in all, and then raw deflate of each one's length and bytes |
//! | a checksum | CRC-32 of all the above, in four bytes, the lowest first |
//!
//! Lengths and numbers are varints, as in protobuf.

use flate2::{Compress, Compression, Crc, Decompress, FlushCompress, FlushDecompress, Status};
use prost::encoding::{decode_varint, encode_varint};

use super::{Damaged, Result};

const VERSION: u8 = 1;
/// Far more than any segment that a server writes. It bounds what a damaged length can allocate.
const MOST_INFLATED_BYTES: usize = 64 << 20;
/// Few segments are longer than this window, and a larger one takes longer to set up than a segment takes to pack.
const WINDOW_BITS: u8 = 12;
/// In deflate, this begins a final block whose bytes are not compressed.
const LAST_STORED_BLOCK: u8 = 1;
const MOST_TEXT_BYTES: usize = 1024;
/// A segment is too short to repeat much of itself, so deflate starts with the texts that most games have.
const DICTIONARY: &[u8] = b"OFFER\nDECLINE\nTAKEBACK\nCLOCK\nLABELS\nRELAY\noffer=DRAW answer=DRAW draw=WHITE quiet=# \
declined=BLACK,DRAW relay=# STALEMATE\nAGREEMENT\nTHREEFOLD_REPETITION\nINSUFFICIENT_MATERIAL\nTIMEOUT\nCHECKMATE\n\
WHITE_WINS\nRECORDED\nmoved=#\nBLACK_WINS\nRESIGNATION\nSTART\n\n\n\n\nclock=#,#,#,#,#,#,#\nEND\nMOVE\nWHITE\n\
ticket:white\n\n\nMOVE\nBLACK\nticket:black\n\n\nclock=#,#,#,#,#,#,# moved=# charged=# lag=#\nKQ -\nkq -\n- -\n";

#[derive(Default)]
pub(super) struct Streams<T> {
    pub(super) texts: T,
    /// One byte for each revision.
    pub(super) shapes: T,
    pub(super) flags: T,
    pub(super) squares: T,
    pub(super) numbers: T,
    pub(super) noise: T,
}

pub(super) struct Output(Vec<u8>);

impl Default for Output {
    /// With room for most games.
    fn default() -> Self {
        Self(Vec::with_capacity(512))
    }
}

pub(super) struct Input<'a>(&'a [u8]);

/// Most times are whole seconds or whole milliseconds. Those are divided by 1000, and the lowest bit is set in all others.
fn shorten(number: u64) -> u64 {
    if number.is_multiple_of(1000) { number / 1000 * 2 } else { number << 1 | 1 }
}

fn lengthen(short: u64) -> u64 {
    if short.is_multiple_of(2) { (short / 2).wrapping_mul(1000) } else { short / 2 }
}

/// The varint that stands for a difference. Its lowest bit is the sign, so it is small if the difference is.
pub(super) fn difference_code(difference: i64) -> u64 {
    shorten(difference.unsigned_abs()) << 1 | u64::from(difference < 0)
}

impl Output {
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub(super) fn number(&mut self, number: u64) {
        encode_varint(number, &mut self.0);
    }

    pub(super) fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    /// Time that has passed, which is never negative.
    pub(super) fn duration(&mut self, duration: i64) {
        self.number(shorten(duration as u64));
    }

    pub(super) fn difference(&mut self, difference: i64) {
        self.number(difference_code(difference));
    }

    /// Texts end in a line break, and not begin with a length, so that the dictionary can match several in a row.
    pub(super) fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
        self.bytes(b"\n");
    }

    fn stream(&mut self, stream: &Self) {
        self.count(stream.0.len());
        self.bytes(&stream.0);
    }
}

impl<'a> Input<'a> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Damaged)
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or(Damaged)
    }

    pub(super) fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        decode_varint(&mut self.0).map_err(|_| Damaged)?.try_into().map_err(|_| Damaged)
    }

    pub(super) fn duration(&mut self) -> Result<i64> {
        Ok(lengthen(self.number()?) as i64)
    }

    pub(super) fn difference(&mut self) -> Result<i64> {
        let code: u64 = self.number()?;
        let size = lengthen(code / 2) as i64;
        Ok(if code.is_multiple_of(2) { size } else { size.wrapping_neg() })
    }

    pub(super) fn text(&mut self) -> Result<String> {
        let length = self.0.iter().take(MOST_TEXT_BYTES).position(|byte| *byte == b'\n').ok_or(Damaged)?;
        let text = str::from_utf8(self.bytes(length)?).map_err(|_| Damaged)?;
        self.byte()?;
        Ok(text.to_owned())
    }

    fn stream(&mut self) -> Result<Self> {
        let length = self.number()?;
        self.bytes(length).map(Self)
    }
}

impl Streams<Output> {
    pub(super) fn into_segment(self) -> Option<Vec<u8>> {
        let mut joined = Output::default();
        for stream in [&self.texts, &self.shapes, &self.flags, &self.squares, &self.numbers] {
            joined.stream(stream);
        }
        // One revision is an imported game. Deflate would save a twentieth of its room, for a seventh of its import's time.
        let is_import = self.shapes.0.len() == 1;
        seal(&self.noise.0, &joined.0, !is_import)
    }
}

/// Makes a segment of its noise and its other streams, which have been joined. Fuzzing calls it, to get past the checksum.
pub(crate) fn seal(noise: &[u8], joined: &[u8], compresses: bool) -> Option<Vec<u8>> {
    let mut segment = Output::default();
    segment.bytes(&[VERSION]);
    segment.count(noise.len());
    segment.bytes(noise);
    segment.count(joined.len());
    let Output(mut segment) = segment;

    // Deflate adds a few bytes for each block that it cannot compress.
    segment.reserve(joined.len() + joined.len() / 8 + 64);
    if let (Ok(length), false) = (u16::try_from(joined.len()), compresses) {
        segment.push(LAST_STORED_BLOCK);
        segment.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        segment.extend(joined);
    } else {
        let mut deflate = Compress::new_with_window_bits(Compression::default(), false, WINDOW_BITS);
        deflate.set_dictionary(DICTIONARY).ok()?;
        deflate
            .compress_vec(joined, &mut segment, FlushCompress::Finish)
            .ok()
            .filter(|end| *end == Status::StreamEnd)?;
    }
    segment.extend(checksum(&segment));
    Some(segment)
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

/// Checks a segment, and gives its streams. `inflated` is where those that were compressed are put.
pub(super) fn open<'a>(segment: &'a [u8], inflated: &'a mut Vec<u8>) -> Result<Streams<Input<'a>>> {
    let (body, _) = segment.split_last_chunk().filter(|(body, sum)| checksum(body) == **sum).ok_or(Damaged)?;
    let mut body = Input(body);
    if body.byte()? != VERSION {
        return Err(Damaged);
    }
    let noise = body.stream()?;
    let length = Some(body.number()?).filter(|length| *length <= MOST_INFLATED_BYTES).ok_or(Damaged)?;

    let mut joined = Input(match body.0 {
        [LAST_STORED_BLOCK, _, _, _, _, stored @ ..] if stored.len() == length => stored,
        deflated => inflate(deflated, length, inflated)?,
    });
    Ok(Streams {
        texts: joined.stream()?,
        shapes: joined.stream()?,
        flags: joined.stream()?,
        squares: joined.stream()?,
        numbers: joined.stream()?,
        noise,
    })
}

fn inflate<'a>(deflated: &[u8], length: usize, inflated: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    inflated.reserve_exact(length);
    let mut inflate = Decompress::new_with_window_bits(false, WINDOW_BITS);
    inflate.set_dictionary(DICTIONARY).map_err(|_| Damaged)?;
    let end = inflate.decompress_vec(deflated, inflated, FlushDecompress::Finish).map_err(|_| Damaged)?;
    if end == Status::StreamEnd && inflated.len() == length { Ok(inflated) } else { Err(Damaged) }
}

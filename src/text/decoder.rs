use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Turns a file's bytes into text with LF line ends, the same however they are cut.
///
/// Unless an encoding is named, UTF-16 is known by its first two bytes. Anything else is UTF-8, in which a byte that does not
/// fit is Windows-1252: archives are often joined from files of both kinds.
#[derive(Default)]
pub(crate) struct Decoder {
    encoding: Detected,
    /// The file's first byte, or the start of a character that a cut has split.
    held: Vec<u8>,
    after_carriage_return: bool,
}

#[derive(Default)]
enum Detected {
    #[default]
    NotYet,
    Utf8,
    Other(encoding_rs::Decoder),
}

impl Decoder {
    /// For the encoding with this WHATWG label, if there is one.
    pub(crate) fn labelled(label: &str) -> Option<Self> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes())?;
        Some(Self { encoding: Detected::Other(encoding.new_decoder()), ..Self::default() })
    }

    pub(crate) fn push(&mut self, bytes: &[u8], text: &mut String) {
        let start = text.len();
        self.decode(bytes, text, false);
        self.unify_line_ends(text, start);
    }

    pub(crate) fn finish(&mut self, text: &mut String) {
        let start = text.len();
        self.decode(&[], text, true);
        self.unify_line_ends(text, start);
    }

    fn unify_line_ends(&mut self, text: &mut String, start: usize) {
        let added = &text.as_bytes()[start..];
        if added.is_empty() || !self.after_carriage_return && memchr::memchr(b'\r', added).is_none() {
            return;
        }
        let added = text.split_off(start);
        let mut from = usize::from(self.after_carriage_return && added.starts_with('\n'));
        for carriage_return in memchr::memchr_iter(b'\r', added.as_bytes()) {
            text.push_str(&added[from..carriage_return]);
            text.push('\n');
            from = carriage_return + 1 + usize::from(added.as_bytes().get(carriage_return + 1) == Some(&b'\n'));
        }
        text.push_str(&added[from..]);
        self.after_carriage_return = added.ends_with('\r');
    }

    fn decode(&mut self, bytes: &[u8], text: &mut String, is_last: bool) {
        let mut joined = std::mem::take(&mut self.held);
        let bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        if matches!(self.encoding, Detected::NotYet) {
            let utf16 = |encoding: &'static Encoding| Detected::Other(encoding.new_decoder_with_bom_removal());
            self.encoding = match bytes {
                [] | [_] if !is_last => return self.held.extend_from_slice(bytes),
                [0xff, 0xfe, ..] | [1..0x80, 0, ..] => utf16(UTF_16LE),
                [0xfe, 0xff, ..] | [0, 1..0x80, ..] => utf16(UTF_16BE),
                _ => Detected::Utf8,
            };
        }
        if let Detected::Other(decoder) = &mut self.encoding {
            text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
            let _ = decoder.decode_to_string(bytes, text, is_last);
        } else {
            self.decode_utf8(bytes, text, is_last);
        }
    }

    fn decode_utf8(&mut self, mut bytes: &[u8], text: &mut String, is_last: bool) {
        loop {
            let error = match str::from_utf8(bytes) {
                Ok(valid) => return text.push_str(valid),
                Err(error) => error,
            };
            let (valid, rest) = bytes.split_at(error.valid_up_to());
            text.push_str(str::from_utf8(valid).unwrap_or_default());
            if error.error_len().is_none() && !is_last {
                return self.held.extend_from_slice(rest);
            }
            let (stray, rest) = rest.split_at(error.error_len().unwrap_or(rest.len()));
            text.push_str(&WINDOWS_1252.decode_without_bom_handling(stray).0);
            bytes = rest;
        }
    }
}

//! Agrees on gzip with a caller. The protocols differ only in the names of the two headers.

use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::rpc::{CallError, Result};

pub(super) struct EncodingHeaders {
    /// Names how messages are compressed.
    pub(super) used: HeaderName,
    /// Lists how they may be compressed.
    pub(super) accepted: HeaderName,
}

/// The headers of HTTP itself, which are about a whole body.
pub(super) static HTTP_ENCODING: EncodingHeaders =
    EncodingHeaders { used: CONTENT_ENCODING, accepted: ACCEPT_ENCODING };

impl EncodingHeaders {
    /// Whether a request says that it is compressed. Any compression but gzip is an error.
    pub(super) fn is_gzipped(&self, request: &HeaderMap) -> Result<bool> {
        match request.get(&self.used).map(HeaderValue::as_bytes) {
            Some(name) if name.eq_ignore_ascii_case(b"gzip") => Ok(true),
            Some(name) if !name.eq_ignore_ascii_case(b"identity") => {
                Err(CallError::unknown_encoding(&self.used, &String::from_utf8_lossy(name)))
            }
            _ => Ok(false),
        }
    }

    /// Whether a caller can read gzip. If its request does not say, it can read what it sent.
    pub(super) fn accepts_gzip(&self, request: &HeaderMap, has_sent_gzip: bool) -> bool {
        let mut lists = request.get_all(&self.accepted).iter().peekable();
        if lists.peek().is_none() {
            return has_sent_gzip;
        }
        lists.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(',')).any(allows_gzip)
    }

    pub(super) fn announce(&self, response: &mut HeaderMap, is_gzipped: bool) {
        if is_gzipped {
            response.insert(&self.used, HeaderValue::from_static("gzip"));
        }
    }
}

/// Reads one item of a list such as `br, gzip;q=0.5`. A weight of zero means no.
fn allows_gzip(coding: &str) -> bool {
    let mut parts = coding.split(';');
    let is_zero_weight =
        |(name, value): (&str, &str)| name.trim().eq_ignore_ascii_case("q") && value.trim().parse() == Ok(0.0);
    parts.next().is_some_and(|name| name.trim().eq_ignore_ascii_case("gzip"))
        && !parts.filter_map(|parameter| parameter.split_once('=')).any(is_zero_weight)
}

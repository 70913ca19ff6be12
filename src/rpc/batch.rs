//! A batch stays encoded but for the item in hand, so it takes no more memory than its bytes, and
//! an item that cannot even be decoded fails alone.

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use prost::encoding::{self, DecodeContext, WireType};

use super::codec::{Incoming, Outgoing};
use super::methods::HISTORY;
use super::{CallError, Result};
use crate::proto::{BatchError, BatchResult, ValidateMoveRequest, ValidateMoveResponse, batch_result};

/// The number of `requests`, and of `results`.
const ITEMS: u32 = 1;

/// A `BatchValidateMovesRequest`.
pub(crate) struct EncodedRequests(Bytes);

/// A `BatchValidateMovesResponse`.
pub(crate) struct EncodedResults(Vec<u8>);

impl Incoming for EncodedRequests {
    fn read(message: Bytes) -> Result<Self> {
        Ok(Self(message))
    }
}

impl Outgoing for EncodedResults {
    fn write(self, out: &mut impl BufMut) {
        out.put_slice(&self.0);
    }
}

impl EncodedRequests {
    pub(super) fn answer(
        &self,
        validate: impl Fn(&ValidateMoveRequest) -> Result<ValidateMoveResponse>,
    ) -> Result<EncodedResults> {
        let (mut rest, mut results) = (&self.0[..], Vec::with_capacity(self.0.len().min(1 << 18) * 3 / 2));
        let mut request = ValidateMoveRequest::default();
        while let Some(item) = next_item(&mut rest)? {
            request.clear();
            let read = HISTORY.check(item).and_then(|()| Ok(request.merge(item)?));
            let result = match read.and_then(|()| validate(&request)) {
                Ok(response) => batch_result::Result::Response(response),
                Err(CallError { reason, message, .. }) => {
                    batch_result::Result::Error(BatchError { reason: reason.to_owned(), message })
                }
            };
            encoding::message::encode(ITEMS, &BatchResult { result: Some(result) }, &mut results);
        }
        Ok(EncodedResults(results))
    }
}

fn next_item<'a>(rest: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
    while rest.has_remaining() {
        let (field, wire_type) = encoding::decode_key(rest)?;
        if field == ITEMS {
            encoding::check_wire_type(WireType::LengthDelimited, wire_type)?;
            let length = prost::decode_length_delimiter(&mut *rest)?;
            return rest
                .split_off(..length)
                .map(Some)
                .ok_or_else(|| CallError::invalid("requests", "the last one is cut off"));
        }
        encoding::skip_field(wire_type, field, rest, DecodeContext::default())?;
    }
    Ok(None)
}

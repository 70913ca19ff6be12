//! A batch stays encoded but for the item in hand, so it takes no more memory than its bytes, and
//! an item that cannot even be decoded fails alone.

use bytes::{Buf, Bytes};
use prost::Message;
use prost::encoding::{self, DecodeContext, WireType};

use super::codec::{Encoded, Incoming};
use super::methods::HISTORY;
use super::{CallError, Result};
use crate::proto::{BatchError, BatchResult, ValidateMoveRequest, ValidateMoveResponse, batch_result};

/// The number of `requests`, and of `results`.
const ITEMS: u32 = 1;
/// Some dozens of ordinary items.
const BYTES_A_TURN: usize = 4 << 10;
/// What an item is taken to cost besides its bytes, so that empty ones count.
const ITEM_BYTES: usize = 16;

/// A `BatchValidateMovesRequest`.
pub(crate) struct EncodedRequests(Bytes);

impl Incoming for EncodedRequests {
    fn read(message: Bytes) -> Result<Self> {
        Ok(Self(message))
    }
}

impl EncodedRequests {
    pub(super) async fn answer(
        &self,
        validate: impl Fn(&ValidateMoveRequest) -> Result<ValidateMoveResponse>,
    ) -> Result<Encoded> {
        let (mut rest, mut results) = (&self.0[..], Vec::with_capacity(self.0.len().min(1 << 18) * 3 / 2));
        let (mut request, mut spent) = (ValidateMoveRequest::default(), 0);
        while let Some(item) = next_item(&mut rest)? {
            if spent > BYTES_A_TURN {
                tokio::task::yield_now().await;
                spent = 0;
            }
            spent += ITEM_BYTES + item.len();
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
        Ok(Encoded(results))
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

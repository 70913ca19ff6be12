//! A batch stays encoded but for the item in hand, so an item that cannot even be decoded fails alone.

use prost::Message;
use prost::encoding;

use super::lists::EncodedList;
use super::methods::HISTORY;
use super::reply::Encoded;
use super::{CallError, Result};
use crate::proto::{
    BatchError, BatchResult, BatchValidateMovesResponse, ValidateMoveRequest, ValidateMoveResponse, batch_result,
};

/// The number of `BatchValidateMovesResponse.results`.
const RESULTS: u32 = 1;
/// This is a few dozen ordinary items.
const BYTES_BETWEEN_YIELDS: usize = 4 << 10;
/// Added to the length of each item, so that a batch of empty ones yields too.
const ITEM_BYTES: usize = 16;

pub(super) async fn answer(
    requests: EncodedList,
    validate: impl Fn(&ValidateMoveRequest) -> Result<ValidateMoveResponse>,
) -> Result<Encoded<BatchValidateMovesResponse>> {
    let mut results = Vec::with_capacity(requests.bytes().min(1 << 18) * 3 / 2);
    let mut request = ValidateMoveRequest::default();
    let mut spent = 0;
    for item in requests.items("requests") {
        let item = item?;
        if spent > BYTES_BETWEEN_YIELDS {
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
        encoding::message::encode(RESULTS, &BatchResult { result: Some(result) }, &mut results);
    }
    Ok(Encoded::new(results))
}

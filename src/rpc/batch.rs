//! A batch's requests stay encoded but for the one in hand, so an item that cannot even be decoded fails alone.

use prost::Message;

use super::lists::EncodedList;
use super::methods::HISTORY;
use super::{CallError, Result};
use crate::proto::{
    BatchError, BatchResult, BatchValidateMovesResponse, ValidateMoveRequest, ValidateMoveResponse, batch_result,
};

/// This is a few dozen ordinary items.
const BYTES_BETWEEN_YIELDS: usize = 4 << 10;
/// Added to the length of each item, so that a batch of empty ones yields too.
const ITEM_BYTES: usize = 16;

pub(super) async fn answer(
    requests: EncodedList,
    validate: impl Fn(&ValidateMoveRequest) -> Result<ValidateMoveResponse>,
) -> Result<BatchValidateMovesResponse> {
    let items = requests.items("requests").collect::<Result<Vec<_>>>()?;
    let mut results = Vec::with_capacity(items.len());
    let mut request = ValidateMoveRequest::default();
    let mut spent = 0;
    for item in items {
        if spent > BYTES_BETWEEN_YIELDS {
            tokio::task::yield_now().await;
            spent = 0;
        }
        spent += ITEM_BYTES + item.len();
        request.clear();
        let read = HISTORY.check::<ValidateMoveRequest>(item).and_then(|()| Ok(request.merge(item)?));
        let result = match read.and_then(|()| validate(&request)) {
            Ok(response) => batch_result::Result::Response(response),
            Err(CallError { reason, message, .. }) => {
                batch_result::Result::Error(BatchError { reason: reason.to_owned(), message })
            }
        };
        results.push(BatchResult { result: Some(result) });
    }
    Ok(BatchValidateMovesResponse { results })
}

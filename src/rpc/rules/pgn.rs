//! `ValidatePgn`.

use super::reports::EncodedReport;
use crate::notation::pgn::Reader;
use crate::proto::validate_pgn_request::Pgn;
use crate::proto::{ValidatePgnRequest, ValidatePgnResponse};
use crate::rpc::reply::Encoded;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, PGN_SLICE_BYTES, Result};
use crate::text::quoted;

const MAX_GAMES: u64 = 1000;

pub(super) fn reader(encoding: &str, include_tree: bool) -> Result<Reader> {
    let unknown = || {
        let cause = format_args!("{} is no WHATWG label, such as windows-1251 or shift_jis", quoted(encoding));
        CallError::invalid("encoding", cause)
    };
    let reader =
        if encoding.is_empty() { Reader::new() } else { Reader::for_encoding(encoding).ok_or_else(unknown)? };
    Ok(if include_tree { reader.with_trees() } else { reader })
}

pub(super) async fn validate(request: ValidatePgnRequest) -> Result<Encoded<ValidatePgnResponse>> {
    let (file, encoding) = match &request.pgn {
        Some(Pgn::Text(text)) => (text.as_bytes(), ""),
        Some(Pgn::Data(data)) => (&data[..], request.encoding.as_str()),
        None => (&[][..], request.encoding.as_str()),
    };
    let too_much = |cause| CallError::over_limit("pgn", format_args!("{cause}; send the file to StreamPgn"));
    let mut reader = reader(encoding, request.include_tree)?;
    let mut reply = Vec::new();
    for slice in file.chunks(PGN_SLICE_BYTES).map(Some).chain([None]) {
        if file.len() > PGN_SLICE_BYTES {
            tokio::task::yield_now().await;
        }
        reader.push_or_finish(slice);
        while let Some(game) = reader.next_game() {
            EncodedReport::of(&game).put(game.index, &mut reply);
            if game.index == MAX_GAMES {
                return Err(too_much(format!("it has more games than the limit of {MAX_GAMES}")));
            } else if reply.len() > MAX_MESSAGE_BYTES {
                return Err(too_much("the reports would pass the limit of 4 MiB on a reply".to_owned()));
            }
        }
    }
    Ok(Encoded::new(reply))
}

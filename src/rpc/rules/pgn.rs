//! `ValidatePgn`.

use prost::encoding::message::encoded_len;

use super::reports::report;
use crate::proto::validate_pgn_request::Pgn;
use crate::proto::{ValidatePgnRequest, ValidatePgnResponse};
use crate::rpc::input::{for_each_game, pgn_reader};
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Result};

const MAX_GAMES: usize = 1000;

pub(super) async fn validate(request: ValidatePgnRequest) -> Result<ValidatePgnResponse> {
    let (file, encoding) = match &request.pgn {
        Some(Pgn::Text(text)) => (text.as_bytes(), ""),
        Some(Pgn::Data(data)) => (&data[..], request.encoding.as_str()),
        None => (&[][..], request.encoding.as_str()),
    };
    let too_much = |cause| CallError::over_limit("pgn", format_args!("{cause}; send the file to StreamPgn"));
    let mut games = Vec::new();
    let mut reply_bytes = 0;
    let add = |game| {
        let report = report(&game);
        // Any field number below 16 takes as much room.
        reply_bytes += encoded_len(1, &report);
        games.push(report);
        if games.len() > MAX_GAMES {
            return Err(too_much(format!("it has more games than the limit of {MAX_GAMES}")));
        } else if reply_bytes > MAX_MESSAGE_BYTES {
            return Err(too_much("the reports would pass the limit of 4 MiB on a reply".to_owned()));
        }
        Ok(())
    };
    for_each_game(pgn_reader(encoding, request.include_tree)?, file, add).await?;
    Ok(ValidatePgnResponse { games })
}

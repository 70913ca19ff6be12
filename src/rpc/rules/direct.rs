//! Calls so small that tonic's layers would cost more than their chess.

use prost::Message;

use super::positions;
use crate::proto::ValidateMoveRequest;
use crate::rpc::{Method, Result};

/// Reads an encoded request, and appends the encoded reply.
type Handler = fn(&[u8], &mut Vec<u8>) -> Result<()>;

pub(crate) fn direct_handler(method: &Method) -> Option<Handler> {
    (method.name == "chessrules.v1.RulesService/ValidateMove").then_some(validate_move)
}

fn validate_move(request: &[u8], reply: &mut Vec<u8>) -> Result<()> {
    positions::validate_move(&ValidateMoveRequest::decode(request)?)?.encode_raw(reply);
    Ok(())
}

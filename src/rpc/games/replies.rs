//! The replies to `Start` and `Move`. Pieces and legal moves are encoded as they come, because making a string of each
//! would cost more than the move.

use prost::Message;
use prost::encoding::{self, bytes, message, string};

use super::output;
use crate::games::Applied;
use crate::notation::append_uci;
use crate::proto;
use crate::rpc::codec::Encoded;
use crate::rpc::output::{board_without_pieces, describe_piece};

const USUAL_BYTES: usize = 1 << 10;
const REPLY_GAME: u32 = 1;
const START_REPLAYED: u32 = 2;
const MOVE_PLAYED: u32 = 2;
const MOVE_REPLAYED: u32 = 3;
const GAME_BOARD: u32 = 5;
const GAME_LEGAL_MOVES: u32 = 8;
const GAME_LAST_MOVE: u32 = 9;
const BOARD_PIECES: u32 = 3;

/// A `StartResponse`.
pub(super) fn started(applied: &Applied) -> Encoded {
    reply(applied, output::last_move(&applied.game).as_ref(), START_REPLAYED)
}

/// A `MoveResponse`.
pub(super) fn moved(
    applied: &Applied,
    last_move: Option<&proto::PlayedMove>,
    played: Option<&proto::PlayedMove>,
) -> Encoded {
    let mut reply = reply(applied, last_move, MOVE_REPLAYED);
    played.inspect(|played| message::encode(MOVE_PLAYED, *played, &mut reply.0));
    reply
}

fn reply(Applied { game, replayed }: &Applied, last_move: Option<&proto::PlayedMove>, replayed_field: u32) -> Encoded {
    let position = game.position();
    let mut board = Vec::with_capacity(USUAL_BYTES);
    let mut piece = proto::Piece::default();
    board_without_pieces(position).encode_raw(&mut board);
    for square in position.board().occupied() {
        describe_piece(&mut piece, position, square);
        message::encode(BOARD_PIECES, &piece, &mut board);
    }

    let mut fields = Vec::with_capacity(USUAL_BYTES);
    let mut text = String::new();
    output::game_without_board_or_moves(game).encode_raw(&mut fields);
    bytes::encode(GAME_BOARD, &board, &mut fields);
    if game.outcome.is_none() {
        for legal in position.legal_moves() {
            text.clear();
            append_uci(&mut text, position.ruleset(), legal);
            string::encode(GAME_LEGAL_MOVES, &text, &mut fields);
        }
    }
    last_move.inspect(|played| message::encode(GAME_LAST_MOVE, *played, &mut fields));

    let mut reply = board;
    reply.clear();
    bytes::encode(REPLY_GAME, &fields, &mut reply);
    if *replayed {
        encoding::bool::encode(replayed_field, replayed, &mut reply);
    }
    Encoded(reply)
}

//! The two PGN calls, on one reader.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use prost::encoding::message::encoded_len;
use tonic::{Status, Streaming};

use crate::notation::pgn::{self, Reader, Report};
use crate::notation::{fen, uci};
use crate::proto::validate_pgn_request::Pgn;
use crate::proto::{PgnError, PgnReport, StreamPgnRequest, StreamPgnResponse, ValidatePgnRequest, ValidatePgnResponse};
use crate::rpc::output::ToWire;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Pool, Replies, Result};

const MAX_GAMES: usize = 1000;
/// The reader copies what it is given, so it is given little at a time.
const SLICE_BYTES: usize = 64 << 10;
/// With the slice, this bounds what a stream holds for a slow caller, and its turn on the pool.
const GAMES_A_TURN: usize = 128;

pub(super) fn validate(request: &ValidatePgnRequest) -> Result<ValidatePgnResponse> {
    let file = match &request.pgn {
        Some(Pgn::Text(text)) => text.as_bytes(),
        Some(Pgn::Data(data)) => data,
        None => &[],
    };
    let too_much = |cause| CallError::over_limit("pgn", format_args!("{cause}; send the file to StreamPgn"));
    let (mut reader, mut games, mut reply_bytes) = (Reader::new(), Vec::new(), 0);
    for slice in file.chunks(SLICE_BYTES).map(Some).chain([None]) {
        match slice {
            Some(slice) => reader.push(slice),
            None => reader.finish(),
        }
        while let Some(game) = reader.next_game().map(report) {
            reply_bytes += encoded_len(1, &game);
            if games.len() == MAX_GAMES {
                return Err(too_much(format!("it has more games than the limit of {MAX_GAMES}")));
            } else if reply_bytes > MAX_MESSAGE_BYTES {
                return Err(too_much("the reports would pass the limit of 4 MiB on a reply".to_owned()));
            }
            games.push(game);
        }
    }
    Ok(ValidatePgnResponse { games })
}

#[derive(Default)]
struct Upload {
    reader: Reader,
    unread: Bytes,
    /// Whether the reader may hold more games without more input.
    has_more_games: bool,
    has_ended: bool,
}

impl Upload {
    fn take_turn(&mut self) -> Vec<PgnReport> {
        if !self.has_more_games && !self.has_ended {
            self.reader.push(&self.unread.split_to(self.unread.len().min(SLICE_BYTES)));
        }
        let games: Vec<_> = std::iter::from_fn(|| self.reader.next_game()).take(GAMES_A_TURN).map(report).collect();
        self.has_more_games = games.len() == GAMES_A_TURN;
        games
    }
}

pub(super) fn stream(chunks: Streaming<StreamPgnRequest>, pool: Pool) -> Replies<StreamPgnResponse> {
    let turns =
        stream::try_unfold((chunks, pool, Box::<Upload>::default()), |(mut chunks, pool, mut upload)| async move {
            if !upload.has_more_games && upload.unread.is_empty() {
                if upload.has_ended {
                    return Ok::<_, Status>(None);
                }
                match chunks.message().await? {
                    Some(chunk) => upload.unread = chunk.data,
                    None => {
                        upload.reader.finish();
                        upload.has_ended = true;
                    }
                }
            }
            let (games, upload) = pool.run(async move { Ok((upload.take_turn(), upload)) }).await?;
            let replies = games.into_iter().map(|game| Ok(StreamPgnResponse { game: Some(game) }));
            Ok(Some((stream::iter(replies), (chunks, pool, upload))))
        });
    turns.try_flatten().boxed()
}

fn report(game: Report) -> PgnReport {
    let warning = |fault: &pgn::Fault| format!("line {}, column {}: {}", fault.line, fault.column, fault.message);
    PgnReport {
        index: game.index as i64,
        line: game.line as i64,
        tags: game.tags.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        ruleset: game.ruleset.to_wire().into(),
        valid: game.error.is_none(),
        initial_fen: game.initial.as_ref().map(fen).unwrap_or_default(),
        moves: game.moves.iter().map(|played| uci(game.ruleset, *played)).collect(),
        fen: game.last.as_ref().map(fen).unwrap_or_default(),
        outcome: game.outcome.map(ToWire::to_wire),
        warnings: game.warnings.iter().map(warning).collect(),
        error: game.error.map(|fault| PgnError {
            line: fault.line as i64,
            column: fault.column.try_into().unwrap_or(i32::MAX),
            ply: fault.ply as i32,
            token: fault.token,
            message: fault.message,
            rejection: fault.rejection.map(ToWire::to_wire),
        }),
    }
}

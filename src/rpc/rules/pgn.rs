//! The two PGN calls, on one reader.

use std::future::poll_fn;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use prost::encoding::message;
use tonic::Status;

use crate::limits::{Caller, Pool};
use crate::notation::pgn::{self, Reader, Report};
use crate::notation::{fen, uci};
use crate::proto::validate_pgn_request::Pgn;
use crate::proto::{PgnError, PgnReport, StreamPgnRequest, StreamPgnResponse, ValidatePgnRequest};
use crate::rpc::codec::Encoded;
use crate::rpc::output::ToWire;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Messages, PGN_SLICE_BYTES, Replies, Result};

const MAX_GAMES: i64 = 1000;
/// The number of `ValidatePgnResponse.games`.
const REPORTED_GAMES: u32 = 1;
/// These two bound the reports that a stream holds for a slow caller.
const SLICES_A_TURN: usize = 4;
const GAMES_A_TURN: usize = 128;

pub(super) async fn validate(request: &ValidatePgnRequest) -> Result<Encoded> {
    let file = match &request.pgn {
        Some(Pgn::Text(text)) => text.as_bytes(),
        Some(Pgn::Data(data)) => data,
        None => &[],
    };
    let too_much = |cause| CallError::over_limit("pgn", format_args!("{cause}; send the file to StreamPgn"));
    let (mut reader, mut reply) = (Reader::new(), Vec::new());
    for slice in file.chunks(PGN_SLICE_BYTES).map(Some).chain([None]) {
        if file.len() > PGN_SLICE_BYTES {
            tokio::task::yield_now().await;
        }
        reader.push_or_finish(slice);
        while let Some(game) = reader.next_game().map(report) {
            message::encode(REPORTED_GAMES, &game, &mut reply);
            if game.index == MAX_GAMES {
                return Err(too_much(format!("it has more games than the limit of {MAX_GAMES}")));
            } else if reply.len() > MAX_MESSAGE_BYTES {
                return Err(too_much("the reports would pass the limit of 4 MiB on a reply".to_owned()));
            }
        }
    }
    Ok(Encoded(reply))
}

/// A file that is being streamed.
struct File {
    chunks: Box<dyn Messages>,
    reader: Reader,
    unread: Bytes,
    /// Whether the reader may hold more games without more input.
    has_more_games: bool,
    has_ended: bool,
}

impl File {
    async fn receive(&mut self) -> Result<()> {
        // An emptied slice would still keep its whole message in memory.
        self.unread = Bytes::new();
        let kept = self.reader.shrink();
        match poll_fn(|cx| self.chunks.poll_next(cx, kept)).await? {
            Some(message) => self.unread = StreamPgnRequest::decode(message)?.data,
            None => {
                self.reader.finish();
                self.has_ended = true;
            }
        }
        Ok(())
    }

    async fn read_games(&mut self) -> Vec<PgnReport> {
        let mut games = Vec::new();
        for _ in 0..SLICES_A_TURN {
            if !self.has_more_games && !self.has_ended {
                self.reader.push(&self.unread.split_to(self.unread.len().min(PGN_SLICE_BYTES)));
            }
            games.extend(std::iter::from_fn(|| self.reader.next_game()).take(GAMES_A_TURN - games.len()).map(report));
            self.has_more_games = games.len() == GAMES_A_TURN;
            if self.has_more_games || self.unread.is_empty() {
                break;
            }
            tokio::task::yield_now().await;
        }
        games
    }
}

pub(super) fn stream(chunks: Box<dyn Messages>, caller: Caller, pool: Pool) -> Replies<StreamPgnResponse> {
    let file = File { chunks, reader: Reader::new(), unread: Bytes::new(), has_more_games: false, has_ended: false };
    let turns = stream::try_unfold((Box::new(file), caller, pool), |(mut file, caller, pool)| async move {
        if !file.has_more_games && file.unread.is_empty() {
            if file.has_ended {
                return Ok::<_, Status>(None);
            }
            file.receive().await?;
        }
        let read = pool.run(&caller, async move { (file.read_games().await, file) }).await;
        let (games, file) = read.map_err(CallError::from)?;
        let replies = games.into_iter().map(|game| Ok(StreamPgnResponse { game: Some(game) }));
        Ok(Some((stream::iter(replies), (file, caller, pool))))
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

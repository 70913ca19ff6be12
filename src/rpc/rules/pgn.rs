//! The two PGN calls, on one reader.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tonic::Status;

use super::reports;
use crate::limits::{Caller, Pool};
use crate::notation::pgn::Reader;
use crate::proto::validate_pgn_request::Pgn;
use crate::proto::{StreamPgnRequest, ValidatePgnRequest};
use crate::rpc::codec::Encoded;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Messages, PGN_SLICE_BYTES, Replies, Result};
use crate::text::quoted;

const MAX_GAMES: u64 = 1000;
/// These three bound the reports that a stream holds for a slow caller.
const SLICES_A_TURN: usize = 4;
const GAMES_A_TURN: usize = 128;
const REPORT_BYTES_A_TURN: usize = 128 << 10;

fn reader(encoding: &str, include_tree: bool) -> Result<Reader> {
    let unknown = || {
        let cause = format_args!("{} is no WHATWG label, such as windows-1251 or shift_jis", quoted(encoding));
        CallError::invalid("encoding", cause)
    };
    let reader =
        if encoding.is_empty() { Reader::new() } else { Reader::for_encoding(encoding).ok_or_else(unknown)? };
    Ok(if include_tree { reader.with_trees() } else { reader })
}

pub(super) async fn validate(request: &ValidatePgnRequest) -> Result<Encoded> {
    let (file, encoding) = match &request.pgn {
        Some(Pgn::Text(text)) => (text.as_bytes(), ""),
        Some(Pgn::Data(data)) => (&data[..], request.encoding.as_str()),
        None => (&[][..], request.encoding.as_str()),
    };
    let too_much = |cause| CallError::over_limit("pgn", format_args!("{cause}; send the file to StreamPgn"));
    let (mut reader, mut reply) = (reader(encoding, request.include_tree)?, Vec::new());
    for slice in file.chunks(PGN_SLICE_BYTES).map(Some).chain([None]) {
        if file.len() > PGN_SLICE_BYTES {
            tokio::task::yield_now().await;
        }
        reader.push_or_finish(slice);
        while let Some(game) = reader.next_game() {
            let index = game.index;
            reports::encode(game, &mut reply);
            if index == MAX_GAMES {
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
    has_begun: bool,
    has_ended: bool,
}

impl File {
    async fn receive(&mut self) -> Result<()> {
        // An emptied slice would still keep its whole message in memory.
        self.unread = Bytes::new();
        let kept = self.reader.shrink();
        match self.chunks.next(kept).await? {
            Some(message) => {
                let request = StreamPgnRequest::decode(message)?;
                if !std::mem::replace(&mut self.has_begun, true) {
                    self.reader = reader(&request.encoding, request.include_tree)?;
                }
                self.unread = request.data;
            }
            None => {
                self.reader.finish();
                self.has_ended = true;
            }
        }
        Ok(())
    }

    async fn read_games(&mut self) -> Vec<Encoded> {
        let (mut games, mut bytes) = (Vec::new(), 0);
        for _ in 0..SLICES_A_TURN {
            if !self.has_more_games && !self.has_ended {
                self.reader.push(&self.unread.split_to(self.unread.len().min(PGN_SLICE_BYTES)));
            }
            self.has_more_games = false;
            while !self.has_more_games
                && let Some(game) = self.reader.next_game()
            {
                let mut reply = Vec::new();
                reports::encode(game, &mut reply);
                bytes += reply.len();
                games.push(Encoded(reply));
                self.has_more_games = games.len() == GAMES_A_TURN || bytes > REPORT_BYTES_A_TURN;
            }
            if self.has_more_games || self.unread.is_empty() {
                break;
            }
            tokio::task::yield_now().await;
        }
        games
    }
}

pub(super) fn stream(chunks: Box<dyn Messages>, caller: Caller, pool: Pool) -> Replies<Encoded> {
    let file = File {
        chunks,
        reader: Reader::new(),
        unread: Bytes::new(),
        has_more_games: false,
        has_begun: false,
        has_ended: false,
    };
    let turns = stream::try_unfold((Box::new(file), caller, pool), |(mut file, caller, pool)| async move {
        if !file.has_more_games && file.unread.is_empty() {
            if file.has_ended {
                return Ok::<_, Status>(None);
            }
            file.receive().await?;
        }
        let read = pool.run(&caller, async move { (file.read_games().await, file) }).await;
        let (games, file) = read.map_err(CallError::from)?;
        Ok(Some((stream::iter(games).map(Ok), (file, caller, pool))))
    });
    turns.try_flatten().boxed()
}

//! `RulesService`. The server runs a handler on the thread pool if its request is long.

mod formatting;
mod helpmates;
mod pgn;
mod pgn_stream;
mod pictures;
mod positions;
mod puzzles;
mod reports;

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::methods::RulesRpc;
use super::{Call, Handler, HandlerInput, Result, batch};
use crate::limits::ThreadPool;
use helpmates::{Question, Searches};

pub(crate) struct RulesService {
    pool: ThreadPool,
    searches: Arc<Searches>,
    room_for_long_games: Arc<Semaphore>,
}

impl RulesService {
    pub(crate) fn new(pool: ThreadPool) -> Self {
        let searches = Arc::new(Searches::new(pool.clone()));
        let room_for_long_games = Arc::new(Semaphore::new(pool.threads()));
        Self { pool, searches, room_for_long_games }
    }

    pub(crate) fn handler(&self, rpc: RulesRpc, call: Call, input: HandlerInput) -> Result<Handler> {
        match rpc {
            RulesRpc::ValidateMove => input.computed(positions::validate_move),
            RulesRpc::AnalyzePosition => input.computed(positions::analyze),
            RulesRpc::CountSafeSquares => input.computed(puzzles::count_safe_squares),
            RulesRpc::PushStone => input.computed(puzzles::push_stone),
            RulesRpc::RenderBoard => input.computed(pictures::render),
            RulesRpc::BatchValidateMoves => input.unary(|requests| batch::answer(requests, positions::validate_move)),
            RulesRpc::ValidatePgn => input.unary(pgn::validate),
            RulesRpc::FormatPgn => {
                let room = self.room_for_long_games.clone();
                input.unary(|games| async move { formatting::format(&games, &room).await })
            }
            RulesRpc::FindHelpmate => input.unary(|request| {
                // This plays the history through, so it belongs with the decoding, which is on the pool if it is long.
                let question = Question::read(&request);
                let searches = self.searches.clone();
                async move { searches.find(&call.caller, question?).await }
            }),
            RulesRpc::StreamPgn => {
                input.bidirectional(|chunks| pgn_stream::stream(chunks, call.caller, self.pool.clone()))
            }
        }
    }
}

//! `RulesService`. `chess-server` runs a handler on the thread pool if its request is long.

mod formatting;
mod helpmates;
mod pgn;
mod pgn_stream;
mod pictures;
mod positions;
mod puzzles;
mod reports;

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::Semaphore;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Streaming};

use super::call::unary;
use super::{Answer, Call, EncodedStream, Messages, Method, batch, decode_each, streaming};
use crate::limits::ThreadPool;
use crate::proto::rules_service_server::RulesService;
use crate::proto::*;
use helpmates::{Question, Searches};

/// The stateless questions. `RulesServiceServer::new(Rules::default())` mounts it in a tonic server.
///
/// Long work runs on the tokio runtime that calls it, and yields often.
#[derive(Clone)]
pub struct Rules {
    pool: ThreadPool,
    searches: Arc<Searches>,
    room_for_long_games: Arc<Semaphore>,
}

impl Default for Rules {
    fn default() -> Self {
        Self::new(ThreadPool::of_host())
    }
}

impl Rules {
    pub(crate) fn new(pool: ThreadPool) -> Self {
        let searches = Arc::new(Searches::new(pool.clone()));
        let room_for_long_games = Arc::new(Semaphore::new(pool.threads()));
        Self { pool, searches, room_for_long_games }
    }

    /// `StreamPgn`, for requests that come in any protocol.
    pub(crate) fn read_pgn(&self, call: Call, chunks: Messages<StreamPgnRequest>) -> Messages<StreamPgnResponse> {
        pgn_stream::stream(chunks, call, self.pool.clone())
    }
}

#[tonic::async_trait]
impl RulesService for Rules {
    async fn validate_move(&self, request: Request<ValidateMoveRequest>) -> Answer<ValidateMoveResponse> {
        Ok(Response::new(positions::validate_move(request.get_ref())?))
    }

    async fn batch_validate_moves(
        &self,
        request: Request<BatchValidateMovesRequest>,
    ) -> Answer<BatchValidateMovesResponse> {
        let validate_each =
            async |call: Call, list| batch::answer(call.into_list(list)?, positions::validate_move).await;
        unary(request, validate_each).await
    }

    async fn analyze_position(&self, request: Request<AnalyzePositionRequest>) -> Answer<AnalyzePositionResponse> {
        Ok(Response::new(positions::analyze(request.get_ref())?))
    }

    async fn find_helpmate(&self, request: Request<FindHelpmateRequest>) -> Answer<FindHelpmateResponse> {
        let find = async |call: Call, request| self.searches.find(&call.caller, Question::read(request)?).await;
        unary(request, find).await
    }

    async fn count_safe_squares(&self, request: Request<CountSafeSquaresRequest>) -> Answer<CountSafeSquaresResponse> {
        Ok(Response::new(puzzles::count_safe_squares(request.get_ref())?))
    }

    async fn push_stone(&self, request: Request<PushStoneRequest>) -> Answer<PushStoneResponse> {
        Ok(Response::new(puzzles::push_stone(request.get_ref())?))
    }

    async fn validate_pgn(&self, request: Request<ValidatePgnRequest>) -> Answer<ValidatePgnResponse> {
        Ok(Response::new(pgn::validate(request.into_inner()).await?))
    }

    async fn stream_pgn(&self, request: Request<Streaming<StreamPgnRequest>>) -> Answer<BoxStream<StreamPgnResponse>> {
        let encoded = request.extensions().get().and_then(EncodedStream::take);
        let (call, decoded) = Call::of_method(request, Method::taking::<StreamPgnRequest>)?;
        let chunks = encoded.map_or_else(|| decoded.err_into().boxed(), decode_each);
        let is_mounted = call.is_mounted;
        streaming(Ok(self.read_pgn(call, chunks).into()), is_mounted)
    }

    async fn format_pgn(&self, request: Request<FormatPgnRequest>) -> Answer<FormatPgnResponse> {
        let format =
            async |call: Call, list| formatting::format(&call.into_list(list)?, &self.room_for_long_games).await;
        unary(request, format).await
    }

    async fn render_board(&self, request: Request<RenderBoardRequest>) -> Answer<RenderBoardResponse> {
        Ok(Response::new(pictures::render(request.get_ref())?))
    }
}

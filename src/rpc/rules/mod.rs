//! `RulesService`. The server has already moved a call with a long request to the pool.

mod direct;
mod formatting;
mod helpmates;
mod pgn;
mod pgn_stream;
mod pictures;
mod positions;
mod puzzles;
mod reports;

use tokio::sync::Semaphore;
use tonic::{Request, Response, Streaming};

use super::codec::Encoded;
use super::lists::EncodedList;
use super::stubs::rules_service_server;
use super::{CallError, Replies, Reply, Upload, batch};
use crate::limits::{Caller, ThreadPool};
use crate::proto;
pub(crate) use direct::direct_handler;
use helpmates::Searches;

pub(crate) struct RulesService {
    pool: ThreadPool,
    searches: Searches,
    room_for_long_games: Semaphore,
}

impl RulesService {
    pub(crate) fn new(pool: ThreadPool) -> Self {
        Self { searches: Searches::new(pool.clone()), room_for_long_games: Semaphore::new(pool.threads()), pool }
    }
}

#[tonic::async_trait]
impl rules_service_server::RulesService for RulesService {
    type StreamPgnStream = Replies<Encoded>;

    async fn validate_move(&self, request: Request<proto::ValidateMoveRequest>) -> Reply<proto::ValidateMoveResponse> {
        Ok(Response::new(positions::validate_move(request.get_ref())?))
    }

    async fn batch_validate_moves(&self, request: Request<EncodedList>) -> Reply<Encoded> {
        Ok(Response::new(batch::answer(request.get_ref(), positions::validate_move).await?))
    }

    async fn analyze_position(
        &self,
        request: Request<proto::AnalyzePositionRequest>,
    ) -> Reply<proto::AnalyzePositionResponse> {
        Ok(Response::new(positions::analyze(request.get_ref())?))
    }

    async fn find_helpmate(
        &self,
        mut request: Request<proto::FindHelpmateRequest>,
    ) -> Reply<proto::FindHelpmateResponse> {
        let caller: Caller = request.extensions_mut().remove().ok_or_else(CallError::panicked)?;
        Ok(Response::new(self.searches.find(&caller, request.into_inner()).await?))
    }

    async fn count_safe_squares(
        &self,
        request: Request<proto::CountSafeSquaresRequest>,
    ) -> Reply<proto::CountSafeSquaresResponse> {
        Ok(Response::new(puzzles::count_safe_squares(request.get_ref())?))
    }

    async fn push_stone(&self, request: Request<proto::PushStoneRequest>) -> Reply<proto::PushStoneResponse> {
        Ok(Response::new(puzzles::push_stone(request.get_ref())?))
    }

    async fn validate_pgn(&self, request: Request<proto::ValidatePgnRequest>) -> Reply<Encoded> {
        Ok(Response::new(pgn::validate(request.get_ref()).await?))
    }

    async fn stream_pgn(
        &self,
        mut request: Request<Streaming<proto::StreamPgnRequest>>,
    ) -> Reply<Self::StreamPgnStream> {
        let (caller, messages) = Upload::of(&mut request)?;
        Ok(Response::new(pgn_stream::stream(messages, caller, self.pool.clone())))
    }

    async fn format_pgn(&self, request: Request<EncodedList>) -> Reply<proto::FormatPgnResponse> {
        Ok(Response::new(formatting::format(request.get_ref(), &self.room_for_long_games).await?))
    }

    async fn render_board(&self, request: Request<proto::RenderBoardRequest>) -> Reply<proto::RenderBoardResponse> {
        Ok(Response::new(pictures::render(request.get_ref())?))
    }
}

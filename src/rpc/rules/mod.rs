//! `RulesService`. The server has already moved a call with a long request to the pool.

mod helpmates;
mod pgn;
mod positions;
mod puzzles;

use tonic::{Request, Response, Streaming};

use super::batch::EncodedRequests;
use super::codec::Encoded;
use super::stubs::rules_service_server;
use super::{CallError, Replies, Reply, Upload};
use crate::limits::{Caller, Pool};
use crate::proto;
use helpmates::Searches;

pub(crate) struct RulesService {
    pool: Pool,
    searches: Searches,
}

impl RulesService {
    pub(crate) fn new(pool: Pool) -> Self {
        Self { searches: Searches::new(pool.clone()), pool }
    }
}

#[tonic::async_trait]
impl rules_service_server::RulesService for RulesService {
    type StreamPgnStream = Replies<proto::StreamPgnResponse>;

    async fn validate_move(&self, request: Request<proto::ValidateMoveRequest>) -> Reply<proto::ValidateMoveResponse> {
        Ok(Response::new(positions::validate_move(request.get_ref())?))
    }

    async fn batch_validate_moves(&self, request: Request<EncodedRequests>) -> Reply<Encoded> {
        Ok(Response::new(request.get_ref().answer(positions::validate_move).await?))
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
        Ok(Response::new(pgn::stream(messages, caller, self.pool.clone())))
    }
}

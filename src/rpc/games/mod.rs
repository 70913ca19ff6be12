//! `GameService`.

mod call_log;
mod input;
mod new_game;
mod output;
mod pgn;
mod queues;
mod reads;
mod replies;
mod writes;

use std::sync::Arc;

use tokio_util::task::TaskTracker;
use tonic::{Request, Response};

use super::codec::Encoded;
use super::stubs::game_service_server;
use super::{Call, CallError, Cost, Replies, Reply};
use crate::games::{Arrival, Games};
use crate::limits::ThreadPool;
use crate::proto;
use call_log::CallLog;
pub(crate) use queues::StoreLimits;
use queues::{StoreQueues, run_with_permit};

struct Shared {
    games: Arc<Games>,
    pool: ThreadPool,
}

pub(crate) struct GameService {
    shared: Arc<Shared>,
    queues: StoreQueues,
    writes: TaskTracker,
}

impl GameService {
    /// Every write under way is a task of `writes`.
    pub(crate) fn new(games: Arc<Games>, pool: ThreadPool, limits: StoreLimits, writes: TaskTracker) -> Self {
        Self { shared: Arc::new(Shared { games, pool }), queues: StoreQueues::new(limits), writes }
    }

    async fn serve<T, R: Send + 'static, F>(
        &self,
        request: Request<T>,
        handle: impl FnOnce(Arc<Shared>, CallLog, T) -> F,
    ) -> Reply<R>
    where
        F: Future<Output = super::Result<R>> + Send + 'static,
    {
        let (call, message) = split(request)?;
        if call.is_on_pool {
            // The request is decoded, so the pipeline takes the call back to its connection's thread.
            tokio::task::yield_now().await;
        }
        let cost = call.cost;
        let permit = self.queues.acquire(cost, &call.caller).await.map_err(CallError::from)?;
        // Boxed at once, because each wrapper would copy this large future.
        let work = run_with_permit(cost, permit, Box::pin(handle(self.shared.clone(), CallLog::new(call), message)));
        // A write that has begun runs to its end, even if its caller gives up.
        let done =
            if cost == Cost::Write { self.writes.spawn(work).await.map_err(CallError::from)? } else { work.await };
        Ok(Response::new(done?))
    }

    async fn serve_checked<T>(&self, request: Request<T>) -> Reply<T::Response>
    where
        T: writes::Checked<Response: Send + 'static> + Send + 'static,
    {
        let arrival = Arrival::now();
        self.serve(request, |shared, log, message| writes::checked(shared, log, message, arrival)).await
    }
}

fn split<T>(mut request: Request<T>) -> super::Result<(Call, T)> {
    Ok((request.extensions_mut().remove().ok_or_else(CallError::panicked)?, request.into_inner()))
}

#[tonic::async_trait]
impl game_service_server::GameService for GameService {
    type WatchStream = Replies<proto::WatchResponse>;

    async fn start(&self, request: Request<proto::StartRequest>) -> Reply<Encoded> {
        self.serve(request, writes::start).await
    }

    async fn r#move(&self, request: Request<proto::MoveRequest>) -> Reply<Encoded> {
        let arrival = self.shared.games.move_arrives(&request.get_ref().game_id);
        self.serve(request, |shared, log, message| writes::play(shared, log, message, arrival)).await
    }

    async fn end(&self, request: Request<proto::EndRequest>) -> Reply<proto::EndResponse> {
        let arrival = Arrival::now();
        self.serve(request, |shared, log, message| writes::end(shared, log, message, arrival)).await
    }

    async fn offer(&self, request: Request<proto::OfferRequest>) -> Reply<proto::OfferResponse> {
        self.serve_checked(request).await
    }

    async fn answer_offer(&self, request: Request<proto::AnswerOfferRequest>) -> Reply<proto::AnswerOfferResponse> {
        self.serve_checked(request).await
    }

    async fn take_back(&self, request: Request<proto::TakeBackRequest>) -> Reply<proto::TakeBackResponse> {
        self.serve_checked(request).await
    }

    async fn adjust_clock(&self, request: Request<proto::AdjustClockRequest>) -> Reply<proto::AdjustClockResponse> {
        self.serve_checked(request).await
    }

    async fn delete(&self, request: Request<proto::DeleteRequest>) -> Reply<proto::DeleteResponse> {
        self.serve(request, writes::delete).await
    }

    async fn status(&self, mut request: Request<proto::StatusRequest>) -> Reply<proto::StatusReply> {
        if (request.get_ref().include_moves || request.get_ref().include_positions)
            && let Some(call) = request.extensions_mut().get_mut::<Call>()
        {
            call.cost = Cost::LargeRead;
        }
        self.serve(request, reads::status).await
    }

    async fn watch(&self, request: Request<proto::WatchRequest>) -> Reply<Self::WatchStream> {
        self.serve(request, reads::watch).await
    }

    async fn list_games(&self, request: Request<proto::ListGamesRequest>) -> Reply<Encoded> {
        self.serve(request, reads::list).await
    }

    async fn export_pgn(&self, request: Request<proto::ExportPgnRequest>) -> Reply<proto::ExportPgnResponse> {
        self.serve(request, reads::export).await
    }
}

//! `GameService`.

mod call_log;
mod input;
mod output;
mod reads;
mod writes;

use std::sync::Arc;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tonic::{Request, Response};
use tracing::Span;

use super::stubs::game_service_server;
use super::{CallError, Method, Pool, Replies, Reply};
use crate::games::Games;
use crate::proto;
use crate::telemetry::Limit;
use call_log::CallLog;

/// Reads whose size the request does not show. Each can take some MiB while it runs.
const LARGE_READS_AT_ONCE: usize = 16;

/// What the server knows of a call, among its request's extensions.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) method: &'static Method,
    pub(crate) caller: String,
    pub(crate) trace_id: String,
    pub(crate) span: Span,
    /// Of the thread that serves its connection. The store's sockets and timers must not be on the pool.
    pub(crate) runtime: Handle,
}

struct Shared {
    games: Arc<Games>,
    pool: Pool,
    large_reads: Semaphore,
}

pub(crate) struct GameService {
    shared: Arc<Shared>,
    waiting_writes: Arc<Semaphore>,
    writes: TaskTracker,
}

impl GameService {
    /// Every write under way is a task of `writes`.
    pub(crate) fn new(games: Arc<Games>, pool: Pool, max_waiting_writes: usize, writes: TaskTracker) -> Self {
        let shared = Arc::new(Shared { games, pool, large_reads: Semaphore::new(LARGE_READS_AT_ONCE) });
        Self { shared, waiting_writes: Arc::new(Semaphore::new(max_waiting_writes)), writes }
    }

    /// A write runs to its end, and is logged and announced, even if its caller gives up.
    async fn write<T: Send + 'static, R: Send + 'static, F>(
        &self,
        request: Request<T>,
        handle: impl FnOnce(Arc<Shared>, CallLog, T) -> F,
    ) -> Reply<R>
    where
        F: Future<Output = super::Result<R>> + Send + 'static,
    {
        let (call, message) = split(request)?;
        let place =
            self.waiting_writes.clone().try_acquire_owned().map_err(|_| CallError::overloaded(Limit::WaitingWrites))?;
        let runtime = call.runtime.clone();
        let work = handle(self.shared.clone(), CallLog::new(call), message);
        let task = self.writes.spawn_on(work.inspect(move |_| drop(place)), &runtime);
        Ok(Response::new(task.await.map_err(CallError::from)??))
    }

    async fn read<T: Send + 'static, R: Send + 'static, F>(
        &self,
        request: Request<T>,
        handle: impl FnOnce(Arc<Shared>, CallLog, T) -> F,
    ) -> Reply<R>
    where
        F: Future<Output = super::Result<R>> + Send + 'static,
    {
        let (call, message) = split(request)?;
        let task = call.runtime.clone().spawn(handle(self.shared.clone(), CallLog::new(call), message));
        Ok(Response::new(AbortOnDropHandle::new(task).await.map_err(CallError::from)??))
    }
}

fn split<T>(mut request: Request<T>) -> super::Result<(Call, T)> {
    Ok((request.extensions_mut().remove().ok_or_else(CallError::panicked)?, request.into_inner()))
}

#[tonic::async_trait]
impl game_service_server::GameService for GameService {
    type WatchStream = Replies<proto::WatchResponse>;

    async fn start(&self, request: Request<proto::StartRequest>) -> Reply<proto::StartResponse> {
        self.write(request, writes::start).await
    }

    async fn r#move(&self, request: Request<proto::MoveRequest>) -> Reply<proto::MoveResponse> {
        self.write(request, writes::play).await
    }

    async fn end(&self, request: Request<proto::EndRequest>) -> Reply<proto::EndResponse> {
        self.write(request, writes::end).await
    }

    async fn delete(&self, request: Request<proto::DeleteRequest>) -> Reply<proto::DeleteResponse> {
        self.write(request, writes::delete).await
    }

    async fn status(&self, request: Request<proto::StatusRequest>) -> Reply<proto::StatusReply> {
        self.read(request, reads::status).await
    }

    async fn watch(&self, request: Request<proto::WatchRequest>) -> Reply<Self::WatchStream> {
        self.read(request, reads::watch).await
    }

    async fn list_games(&self, request: Request<proto::ListGamesRequest>) -> Reply<proto::ListGamesResponse> {
        self.read(request, reads::list).await
    }

    async fn export_pgn(&self, request: Request<proto::ExportPgnRequest>) -> Reply<proto::ExportPgnResponse> {
        self.read(request, reads::export).await
    }
}

//! `GameService`.

mod attempt;
mod call_log;
mod export_stream;
mod feed;
mod import;
mod import_stream;
mod input;
mod new_game;
mod output;
mod pgn;
mod queues;
mod reads;
mod shared_game;
mod tickets;
mod view;
mod watch;
mod witness;
mod writes;

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use prost::Name;
use tokio::sync::Semaphore;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tonic::codegen::BoxStream;
use tonic::{Request, Streaming};
use tracing::Instrument;

use super::call::unary;
use super::{
    Answer, Call, Cost, EncodedStream, Messages, Method, ReplySource, Result, TicketSigner, decode_all, streaming,
};
use crate::games::{Arrival, GameKeeper};
use crate::limits::{ThreadPool, Waiter, Waiting};
use crate::proto::game_service_server::GameService;
use crate::proto::*;
use crate::telemetry;
use attempt::ChangeRequest;
use call_log::CallLog;
pub(crate) use feed::FeedReply;
pub(crate) use input::{check_label, is_game_id};
pub(crate) use queues::StoreLimits;
use queues::{StoreQueues, run_with_permit};
pub(crate) use watch::WatchReply;
pub(crate) use witness::Witness;

/// What the handlers share.
struct Shared {
    games: Arc<GameKeeper>,
    pool: ThreadPool,
    queues: StoreQueues,
    writes: TaskTracker,
    tickets: TicketSettings,
    room_for_long_games: Semaphore,
    /// Imports commit one at a time, so that however many there are, a move waits behind one.
    import_turns: Semaphore,
}

#[derive(Default)]
pub(crate) struct TicketSettings {
    pub(crate) signer: Option<TicketSigner>,
    pub(crate) public_labels: view::PublicLabels,
}

/// The stored games. `GameServiceServer::new(Games::open("games.db").await?)` mounts it in a tonic server.
///
/// Its clones share one store. Flags fall and the feed runs until the last of them is dropped.
#[derive(Clone)]
pub struct Games {
    shared: Arc<Shared>,
    /// `chess-server` has none here, since it runs the background work by its flags.
    pub(crate) background_work: Option<Arc<AbortOnDropHandle<()>>>,
}

#[tonic::async_trait]
impl GameService for Games {
    async fn start(&self, request: Request<StartRequest>) -> Answer<StartResponse> {
        let start = |call: Call, request| {
            let arrival = Arrival::now(waiting(&call));
            self.queued(call, Cost::Write, request, |shared, log, request| writes::start(shared, log, request, arrival))
        };
        unary(request, start).await
    }

    async fn r#move(&self, request: Request<MoveRequest>) -> Answer<MoveResponse> {
        let play = |call: Call, request: MoveRequest| {
            // Noted before the call queues, so that the wait is not charged to the player's clock.
            let attempt = request.r#move.as_ref().map(|played| (request.expected_revision, played));
            let attempt = attempt.filter(|(expected_revision, _)| *expected_revision > 0);
            let arrival = self.shared.games.move_arrives(&request.game_id, attempt, waiting(&call));
            self.witnessed(call, request, |shared, log, request| writes::play(shared, log, request, arrival))
        };
        unary(request, play).await
    }

    async fn status(&self, request: Request<StatusRequest>) -> Answer<StatusReply> {
        let read = |call, request: StatusRequest| {
            let cost = if request.include_moves || request.include_positions { Cost::LargeRead } else { Cost::Read };
            self.queued(call, cost, request, reads::status)
        };
        unary(request, read).await
    }

    async fn end(&self, request: Request<EndRequest>) -> Answer<EndResponse> {
        self.change(request, writes::end).await
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Answer<BoxStream<WatchResponse>> {
        let (call, request) = Call::of(request)?;
        let is_mounted = call.is_mounted;
        let replies = self.follow_game(call, request).await;
        streaming(replies.map(|replies| replies.map(|reply| reply.message())), is_mounted)
    }

    async fn watch_games(&self, request: Request<WatchGamesRequest>) -> Answer<BoxStream<WatchGamesResponse>> {
        let (call, request) = Call::of(request)?;
        let is_mounted = call.is_mounted;
        let replies = self.follow_feed(call, request).await;
        streaming(replies.map(|replies| replies.map(|reply| reply.message())), is_mounted)
    }

    async fn list_games(&self, request: Request<ListGamesRequest>) -> Answer<ListGamesResponse> {
        unary(request, |call, request| self.queued(call, Cost::LargeRead, request, reads::list)).await
    }

    async fn export_pgn(&self, request: Request<ExportPgnRequest>) -> Answer<ExportPgnResponse> {
        unary(request, |call, request| self.queued(call, Cost::LargeRead, request, reads::export)).await
    }

    async fn delete(&self, request: Request<DeleteRequest>) -> Answer<DeleteResponse> {
        self.change(request, writes::delete).await
    }

    async fn offer(&self, request: Request<OfferRequest>) -> Answer<OfferResponse> {
        self.change(request, writes::at_revision).await
    }

    async fn answer_offer(&self, request: Request<AnswerOfferRequest>) -> Answer<AnswerOfferResponse> {
        self.change(request, writes::at_revision).await
    }

    async fn take_back(&self, request: Request<TakeBackRequest>) -> Answer<TakeBackResponse> {
        self.change(request, writes::at_revision).await
    }

    async fn adjust_clock(&self, request: Request<AdjustClockRequest>) -> Answer<AdjustClockResponse> {
        self.change(request, writes::at_revision).await
    }

    async fn set_labels(&self, request: Request<SetLabelsRequest>) -> Answer<SetLabelsResponse> {
        self.change(request, writes::set_labels).await
    }

    async fn relay(&self, request: Request<RelayRequest>) -> Answer<RelayResponse> {
        self.change(request, writes::relay).await
    }

    async fn create_ticket(&self, request: Request<CreateTicketRequest>) -> Answer<CreateTicketResponse> {
        let signer = self.shared.tickets.signer.clone();
        unary(request, |call, request| tickets::create(signer, self.log(call), request)).await
    }

    async fn check_in(&self, request: Request<CheckInRequest>) -> Answer<CheckInResponse> {
        let check_in = |call: Call, request| {
            let arrival = Arrival::now(waiting(&call));
            self.queued(call, Cost::Read, request, |shared, log, request| {
                writes::check_in(shared, log, request, arrival)
            })
        };
        unary(request, check_in).await
    }

    async fn overrule(&self, request: Request<OverruleRequest>) -> Answer<OverruleResponse> {
        self.change(request, writes::overrule).await
    }

    async fn list_refusals(&self, request: Request<ListRefusalsRequest>) -> Answer<ListRefusalsResponse> {
        unary(request, |call, request| self.queued(call, Cost::LargeRead, request, reads::refusals)).await
    }

    async fn import_pgn(&self, request: Request<Streaming<ImportPgnRequest>>) -> Answer<BoxStream<ImportPgnResponse>> {
        let encoded = request.extensions().get().and_then(EncodedStream::take);
        let (call, decoded) = Call::of_method(request, Method::taking::<ImportPgnRequest>)?;
        let chunks = encoded.map_or_else(|| decoded.err_into().boxed(), decode_all);
        let is_mounted = call.is_mounted;
        streaming(Ok(self.import(call, chunks).into()), is_mounted)
    }

    async fn export_games(&self, request: Request<ExportGamesRequest>) -> Answer<BoxStream<ExportGamesResponse>> {
        let (call, request) = Call::of(request)?;
        let is_mounted = call.is_mounted;
        streaming(self.export(call, request).await, is_mounted)
    }
}

impl Games {
    /// Every write under way is a task of `writes`, so that a server that is stopping can wait for them.
    pub(crate) fn new(
        games: Arc<GameKeeper>,
        pool: ThreadPool,
        limits: StoreLimits,
        writes: TaskTracker,
        tickets: TicketSettings,
    ) -> Self {
        let shared = Shared {
            games,
            room_for_long_games: Semaphore::new(pool.threads()),
            import_turns: Semaphore::new(1),
            pool,
            queues: StoreQueues::new(limits),
            writes,
            tickets,
        };
        Self { shared: Arc::new(shared), background_work: None }
    }

    pub(crate) fn keeper(&self) -> Arc<GameKeeper> {
        self.shared.games.clone()
    }

    /// `Watch`, with replies that share their JSON with other watchers'.
    pub(crate) async fn follow_game(&self, call: Call, request: WatchRequest) -> Result<ReplySource<WatchReply>> {
        self.queued(call, Cost::Read, request, watch::watch).await
    }

    /// `WatchGames`, with replies that share their JSON with other readers'.
    pub(crate) async fn follow_feed(&self, call: Call, request: WatchGamesRequest) -> Result<ReplySource<FeedReply>> {
        self.queued(call, Cost::Read, request, feed::watch).await
    }

    /// `ImportPgn`, for requests that come in any protocol.
    pub(crate) fn import(&self, call: Call, chunks: Messages<ImportPgnRequest>) -> Messages<ImportPgnResponse> {
        let kept_bytes = call.kept_bytes.clone().unwrap_or_default();
        let span = call.span.clone();
        import_stream::import(self.shared.clone(), &self.log(call), kept_bytes, span, chunks)
    }

    /// `ExportGames`, likewise.
    pub(crate) async fn export(
        &self,
        call: Call,
        request: ExportGamesRequest,
    ) -> Result<ReplySource<ExportGamesResponse>> {
        self.queued(call, Cost::Read, request, export_stream::export).await
    }

    fn log(&self, call: Call) -> CallLog {
        CallLog::new(call, &self.shared.tickets.public_labels)
    }

    /// Answers a change to a game that exists, other than a move.
    async fn change<Q, R, F>(
        &self,
        request: Request<Q>,
        handle: impl FnOnce(Arc<Shared>, CallLog, Q, Arrival) -> F,
    ) -> Answer<R>
    where
        Q: Name + ChangeRequest,
        R: Send + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let write = |call: Call, request| {
            let arrival = Arrival::now(waiting(&call));
            self.witnessed(call, request, |shared, log, request| handle(shared, log, request, arrival))
        };
        unary(request, write).await
    }

    /// Queues a change, and tells its witness what it asks for. Where no layer of ours has made a witness, this does.
    async fn witnessed<Q, R, F>(
        &self,
        mut call: Call,
        request: Q,
        handle: impl FnOnce(Arc<Shared>, CallLog, Q) -> F,
    ) -> Result<R>
    where
        Q: ChangeRequest,
        R: Send + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let witness = call.is_mounted.then(|| {
            Box::new(Witness {
                inbox: self.shared.games.refusal_inbox(),
                method: call.method,
                caller: call.caller.clone(),
                ticket: None,
                trace_id: call.trace_id.clone(),
                span: call.span.clone(),
                arrived: call.arrived.into_std(),
                attempt: call.attempt.insert(Arc::default()).clone(),
                has_finished: false,
            })
        });
        if let Some(attempt) = &call.attempt {
            attempt.get_or_init(|| request.attempt());
        }
        let done = self.queued(call, Cost::Write, request, handle).await;
        if let Some(mut witness) = witness {
            witness.finish(done.as_ref().err());
        }
        done
    }

    /// Runs `handle` once the call has come to the front of the store's queue for `cost`.
    async fn queued<Q, R, F>(
        &self,
        mut call: Call,
        cost: Cost,
        request: Q,
        handle: impl FnOnce(Arc<Shared>, CallLog, Q) -> F,
    ) -> Result<R>
    where
        R: Send + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        // The waiter stays here, so that it is dropped when the caller gives up.
        let _waiter = call.waiter.take();
        if call.begins_on_pool {
            // The pool's threads have a low priority. After a yield, the connection's thread goes on with the call.
            tokio::task::yield_now().await;
        }
        let in_queue = telemetry::queue_span(&call.span);
        let permit = self.shared.queues.acquire(cost, &call.caller).await?;
        drop(in_queue);
        let span = call.span.clone();
        // The future is large, so it is boxed before any wrapper can copy it.
        let handling = Box::pin(handle(self.shared.clone(), self.log(call), request));
        let work = run_with_permit(cost, permit, handling.instrument(span));
        if cost == Cost::Write {
            // As a task of its own, a write that has begun runs to its end even if its caller gives up.
            self.shared.writes.spawn(work).await?
        } else {
            work.await
        }
    }
}

fn waiting(call: &Call) -> Waiting {
    call.waiter.as_ref().map(Waiter::waiting).unwrap_or_default()
}

//! `GameService`.

mod call_log;
mod feed;
mod import;
mod input;
mod new_game;
mod output;
mod pgn;
mod queues;
mod reads;
mod tickets;
mod watch;
mod writes;

use std::sync::Arc;

use tokio_util::task::TaskTracker;

use super::handler::Decode;
use super::methods::GamesRpc;
use super::{Call, Cost, Handler, HandlerInput, Reply, Result, TicketSigner};
use crate::games::{Arrival, Games};
use crate::limits::ThreadPool;
use crate::proto;
use call_log::CallLog;
pub(crate) use feed::FeedReply;
pub(crate) use input::{check_label, is_game_id};
pub(crate) use queues::StoreLimits;
use queues::{StoreQueues, run_with_permit};
pub(crate) use watch::WatchReply;

/// What the handlers share.
struct Shared {
    games: Arc<Games>,
    pool: ThreadPool,
    queues: StoreQueues,
    writes: TaskTracker,
    ticket_signer: Option<TicketSigner>,
}

pub(crate) struct GameService(Arc<Shared>);

impl GameService {
    /// Every write under way is a task of `writes`, so that a server that is stopping can wait for them.
    pub(crate) fn new(
        games: Arc<Games>,
        pool: ThreadPool,
        limits: StoreLimits,
        writes: TaskTracker,
        ticket_signer: Option<TicketSigner>,
    ) -> Self {
        Self(Arc::new(Shared { games, pool, queues: StoreQueues::new(limits), writes, ticket_signer }))
    }

    pub(crate) fn handler(&self, rpc: GamesRpc, call: Call, input: HandlerInput) -> Result<Handler> {
        let shared = self.0.clone();
        let cost = call.method.cost;
        match rpc {
            GamesRpc::Start => change(shared, call, input, writes::start),
            GamesRpc::Move => input.unary(|request: proto::MoveRequest| {
                // Noted before the call queues, so that the wait is not charged to the player's clock.
                let attempt = request.r#move.as_ref().map(|played| (request.expected_revision, played));
                let attempt = attempt.filter(|(expected_revision, _)| *expected_revision > 0);
                let arrival = shared.games.move_arrives(&request.game_id, attempt, call.waiting.clone());
                queued(shared, call, cost, request, |shared, log, request| writes::play(shared, log, request, arrival))
            }),
            GamesRpc::End => change(shared, call, input, writes::end),
            GamesRpc::Offer => change(shared, call, input, writes::checked::<proto::OfferRequest>),
            GamesRpc::AnswerOffer => change(shared, call, input, writes::checked::<proto::AnswerOfferRequest>),
            GamesRpc::TakeBack => change(shared, call, input, writes::checked::<proto::TakeBackRequest>),
            GamesRpc::AdjustClock => change(shared, call, input, writes::checked::<proto::AdjustClockRequest>),
            GamesRpc::SetLabels => change(shared, call, input, writes::set_labels),
            GamesRpc::Relay => change(shared, call, input, writes::relay),
            GamesRpc::CreateTicket => {
                input.unary(|request| tickets::create(shared.ticket_signer.clone(), CallLog::new(call), request))
            }
            GamesRpc::Delete => change(shared, call, input, writes::delete),
            GamesRpc::Status => input.unary(|request: proto::StatusRequest| {
                let cost = if request.include_moves || request.include_positions { Cost::LargeRead } else { cost };
                queued(shared, call, cost, request, reads::status)
            }),
            GamesRpc::Watch => input.server_streaming(|request| queued(shared, call, cost, request, watch::watch)),
            GamesRpc::WatchGames => input.server_streaming(|request| queued(shared, call, cost, request, feed::watch)),
            GamesRpc::ListGames => input.unary(|request| queued(shared, call, cost, request, reads::list)),
            GamesRpc::ExportPgn => input.unary(|request| queued(shared, call, cost, request, reads::export)),
        }
    }
}

/// The handler of a change other than a move.
fn change<Q, R, F>(
    shared: Arc<Shared>,
    call: Call,
    input: HandlerInput,
    handle: impl FnOnce(Arc<Shared>, CallLog, Q, Arrival) -> F + Send + 'static,
) -> Result<Handler>
where
    Q: Decode + Send + 'static,
    R: Reply,
    F: Future<Output = Result<R>> + Send + 'static,
{
    input.unary(|request| {
        let arrival = Arrival::now(call.waiting.clone());
        queued(shared, call, Cost::Write, request, |shared, log, request| handle(shared, log, request, arrival))
    })
}

/// Runs `handle` once the call has come to the front of the store's queue for `cost`.
async fn queued<Q, R, F>(
    shared: Arc<Shared>,
    call: Call,
    cost: Cost,
    request: Q,
    handle: impl FnOnce(Arc<Shared>, CallLog, Q) -> F,
) -> Result<R>
where
    R: Send + 'static,
    F: Future<Output = Result<R>> + Send + 'static,
{
    let permit = shared.queues.acquire(cost, &call.caller).await?;
    // The future is large, so it is boxed before any wrapper can copy it.
    let work = run_with_permit(cost, permit, Box::pin(handle(shared.clone(), CallLog::new(call), request)));
    if cost == Cost::Write {
        // As a task of its own, a write that has begun runs to its end even if its caller gives up.
        shared.writes.spawn(work).await?
    } else {
        work.await
    }
}

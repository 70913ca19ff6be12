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

use super::methods::GamesRpc;
use super::{Call, Cost, Handler, HandlerInput, Result, TicketSigner};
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
            GamesRpc::Start => input.unary(|request| queued(shared, call, cost, request, writes::start)),
            GamesRpc::Move => input.unary(|request: proto::MoveRequest| {
                // Noted before the call queues, so that the wait is not charged to the player's clock.
                let arrival = shared.games.move_arrives(&request.game_id);
                queued(shared, call, cost, request, |shared, log, request| writes::play(shared, log, request, arrival))
            }),
            GamesRpc::End => input.unary(|request| {
                let arrival = Arrival::now();
                queued(shared, call, cost, request, |shared, log, request| writes::end(shared, log, request, arrival))
            }),
            GamesRpc::Offer => checked_change::<proto::OfferRequest>(shared, call, input),
            GamesRpc::AnswerOffer => checked_change::<proto::AnswerOfferRequest>(shared, call, input),
            GamesRpc::TakeBack => checked_change::<proto::TakeBackRequest>(shared, call, input),
            GamesRpc::AdjustClock => checked_change::<proto::AdjustClockRequest>(shared, call, input),
            GamesRpc::SetLabels => input.unary(|request| {
                let arrival = Arrival::now();
                queued(shared, call, cost, request, |shared, log, request| {
                    writes::set_labels(shared, log, request, arrival)
                })
            }),
            GamesRpc::Relay => input.unary(|request| queued(shared, call, cost, request, writes::relay)),
            GamesRpc::CreateTicket => {
                input.unary(|request| tickets::create(shared.ticket_signer.clone(), CallLog::new(call), request))
            }
            GamesRpc::Delete => input.unary(|request| queued(shared, call, cost, request, writes::delete)),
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

fn checked_change<Q: writes::Checked>(shared: Arc<Shared>, call: Call, input: HandlerInput) -> Result<Handler> {
    input.unary(|request: Q| {
        let arrival = Arrival::now();
        queued(shared, call, Cost::Write, request, |shared, log, request| {
            writes::checked(shared, log, request, arrival)
        })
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

//! Gives each RPC to the service that handles it.

use std::sync::Arc;

use tokio_util::task::TaskTracker;

use super::health::Health;
use super::openapi;
use super::reflection::Reflection;
use crate::games::Games;
use crate::limits::ThreadPool;
use crate::rpc::{self, Call, GameService, Handler, HandlerInput, Rpc, RulesService, StoreLimits, TicketSigner};

/// Every write under way is a task of `writes`.
pub(super) fn dispatcher(
    games: Arc<Games>,
    health: Health,
    pool: &ThreadPool,
    limits: StoreLimits,
    writes: TaskTracker,
    ticket_signer: Option<TicketSigner>,
) -> Result<impl Fn(Call, HandlerInput) -> rpc::Result<Handler> + Send + Sync + use<>, String> {
    let rules = RulesService::new(pool.clone());
    let games = GameService::new(games, pool.clone(), limits, writes, ticket_signer);
    let reflection = Reflection::new()?;
    Ok(move |call: Call, input: HandlerInput| match call.method.rpc {
        Rpc::Rules(rpc) => rules.handler(rpc, call, input),
        Rpc::Games(rpc) => games.handler(rpc, call, input),
        Rpc::HealthCheck => input.unary(|request| std::future::ready(health.check(&request))),
        Rpc::HealthWatch => input.server_streaming(|request| std::future::ready(Ok(health.watch(request).into()))),
        Rpc::Reflection => input.bidirectional(|questions| reflection.answer_each(questions)),
        Rpc::OpenApi => input.computed(|(): &()| Ok(openapi::Document)),
    })
}

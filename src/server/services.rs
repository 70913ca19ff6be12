//! Puts the four services together.

use std::sync::Arc;

use tokio_util::task::TaskTracker;
use tonic_health::pb::health_server::HealthServer;

use super::call::{Routes, route};
use super::health::Health;
use super::reflection;
use crate::games::Games;
use crate::limits::ThreadPool;
use crate::rpc::{GameService, GameServiceServer, RulesService, RulesServiceServer, StoreLimits};

/// Every write under way is a task of `writes`.
pub(super) fn routes(
    games: Arc<Games>,
    health: Health,
    pool: &ThreadPool,
    limits: StoreLimits,
    writes: TaskTracker,
) -> Result<Routes, String> {
    Ok(Routes {
        rules: route(RulesServiceServer::new(RulesService::new(pool.clone()))),
        games: route(GameServiceServer::new(GameService::new(games, pool.clone(), limits, writes))),
        health: route(HealthServer::new(health)),
        reflection: reflection::service()?,
    })
}

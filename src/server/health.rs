//! Health for each service. Only `GameService` depends on the store.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::watch;
use tonic::{Request, Response, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_server};

use crate::games::Games;
use crate::telemetry::METRICS;
use crate::text::quoted;

const RULES: &str = "chessrules.v1.RulesService";
const GAMES: &str = "chessrules.v1.GameService";
const INTERVAL: Duration = Duration::from_millis(500);
/// A store that is down must not hold up `RulesService`.
const FIRST_CHECK_TIME: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
struct State {
    is_stopping: bool,
    /// `None` until the first check.
    store_is_writable: Option<bool>,
}

impl State {
    fn of(self, service: &str) -> ServingStatus {
        let is_serving = match service {
            "" | RULES => !self.is_stopping,
            GAMES => !self.is_stopping && self.store_is_writable == Some(true),
            _ => return ServingStatus::ServiceUnknown,
        };
        if is_serving { ServingStatus::Serving } else { ServingStatus::NotServing }
    }
}

#[derive(Clone)]
pub(super) struct Health {
    state: watch::Sender<State>,
    games: Arc<Games>,
}

impl Health {
    pub(super) async fn start(games: Arc<Games>) -> Self {
        let health = Self { state: watch::Sender::default(), games };
        let _ = tokio::time::timeout(FIRST_CHECK_TIME, health.check_store()).await;
        health
    }

    /// Runs until it is dropped.
    pub(super) async fn follow_store(&self) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.check_store().await;
        }
    }

    async fn check_store(&self) {
        let checked = self.games.store().check().await;
        let was_writable = self.state.borrow().store_is_writable;
        match (&checked, was_writable) {
            _ if was_writable == Some(checked.is_ok()) => return,
            (Err(cause), _) => tracing::warn!(cause = cause.to_string(), "the store cannot be written"),
            (Ok(()), Some(_)) => tracing::info!("the store can be written again"),
            (Ok(()), None) => {}
        }
        METRICS.store_writable.set(checked.is_ok().into());
        self.state.send_modify(|state| state.store_is_writable = Some(checked.is_ok()));
    }

    pub(super) fn fail(&self) {
        self.state.send_modify(|state| state.is_stopping = true);
    }
}

/// tonic-health's own service ends the watch of an unknown service, which the protocol says must stay open.
#[tonic::async_trait]
impl health_server::Health for Health {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Result<Response<HealthCheckResponse>, Status> {
        let service = request.into_inner().service;
        match self.state.borrow().of(&service) {
            ServingStatus::ServiceUnknown => {
                Err(Status::not_found(format!("there is no service {}", quoted(&service))))
            }
            status => Ok(Response::new(HealthCheckResponse { status: status.into() })),
        }
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let start = (self.state.subscribe(), request.into_inner().service, None);
        let changes = stream::unfold(start, |(mut states, service, sent)| async move {
            let status = states.wait_for(|state| Some(state.of(&service)) != sent).await.ok()?.of(&service);
            Some((Ok(HealthCheckResponse { status: status.into() }), (states, service, Some(status))))
        });
        Ok(Response::new(changes.boxed()))
    }
}

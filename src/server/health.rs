//! Health for each service. Only `GameService` depends on the store.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tonic::codegen::BoxStream;
use tonic::{Code, Request, Response};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse, health_server};

use crate::games::GameKeeper;
use crate::rpc::{self, Answer, CallError, ReplySource, streaming};
use crate::telemetry::METRICS;
use crate::text::quoted;

const RULES: &str = "chessrules.v1.RulesService";
const GAMES: &str = "chessrules.v1.GameService";
const INTERVAL: Duration = Duration::from_millis(500);
/// A store that is down must not hold up `RulesService`.
const FIRST_CHECK_TIME: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
struct Condition {
    is_stopping: bool,
    /// `None` until the first check.
    store_is_writable: Option<bool>,
}

impl Condition {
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
    state: watch::Sender<Condition>,
    games: Arc<GameKeeper>,
}

impl Health {
    pub(super) async fn start(games: Arc<GameKeeper>) -> Self {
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

    pub(super) fn status(&self, request: &HealthCheckRequest) -> rpc::Result<HealthCheckResponse> {
        match self.state.borrow().of(&request.service) {
            ServingStatus::ServiceUnknown => {
                let message = format_args!("there is no service {}", quoted(&request.service));
                Err(CallError::of_protocol(Code::NotFound, message))
            }
            status => Ok(reply(status)),
        }
    }

    pub(super) fn changes(&self, request: HealthCheckRequest) -> ReplySource<HealthCheckResponse> {
        let start = (self.state.subscribe(), request.service, None);
        let changes = stream::unfold(start, |(mut states, service, sent)| async move {
            let status = states.wait_for(|state| Some(state.of(&service)) != sent).await.ok()?.of(&service);
            Some((Ok(reply(status)), (states, service, Some(status))))
        });
        changes.boxed().into()
    }
}

/// tonic-health's own implementation ends the watch of an unknown service, which the protocol says must stay open.
#[tonic::async_trait]
impl health_server::Health for Health {
    type WatchStream = BoxStream<HealthCheckResponse>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Answer<HealthCheckResponse> {
        Ok(Response::new(self.status(request.get_ref())?))
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Answer<Self::WatchStream> {
        streaming(Ok(self.changes(request.into_inner())), false)
    }
}

fn reply(status: ServingStatus) -> HealthCheckResponse {
    HealthCheckResponse { status: status.into() }
}

//! Health for each service. Only `GameService` depends on the store.

use std::sync::Arc;
use std::time::Duration;

use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::games::Games;
use crate::telemetry::METRICS;

const RULES: &str = "chessrules.v1.RulesService";
const GAMES: &str = "chessrules.v1.GameService";
const INTERVAL: Duration = Duration::from_millis(500);
/// A store that is down must not hold up `RulesService`.
const FIRST_CHECK_TIME: Duration = Duration::from_millis(250);

pub(super) struct Health {
    reporter: HealthReporter,
    games: Arc<Games>,
    is_writable: Option<bool>,
}

impl Health {
    pub(super) async fn start(games: Arc<Games>) -> Self {
        let mut health = Self { reporter: HealthReporter::new(), games, is_writable: None };
        health.reporter.set_service_status(RULES, ServingStatus::Serving).await;
        health.reporter.set_service_status(GAMES, ServingStatus::NotServing).await;
        let _ = tokio::time::timeout(FIRST_CHECK_TIME, health.check_store()).await;
        health
    }

    pub(super) fn reporter(&self) -> HealthReporter {
        self.reporter.clone()
    }

    /// Runs until it is dropped.
    pub(super) async fn follow_store(&mut self) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.check_store().await;
        }
    }

    async fn check_store(&mut self) {
        let checked = self.games.store().check().await;
        let was_writable = self.is_writable.replace(checked.is_ok());
        match (&checked, was_writable) {
            _ if was_writable == self.is_writable => return,
            (Err(cause), _) => tracing::warn!(cause = cause.to_string(), "the store cannot be written"),
            (Ok(()), Some(_)) => tracing::info!("the store can be written again"),
            (Ok(()), None) => {}
        }
        METRICS.store_writable.set(checked.is_ok().into());
        let status = if checked.is_ok() { ServingStatus::Serving } else { ServingStatus::NotServing };
        self.reporter.set_service_status(GAMES, status).await;
    }

    pub(super) async fn fail(&self) {
        for service in ["", RULES, GAMES] {
            self.reporter.set_service_status(service, ServingStatus::NotServing).await;
        }
    }
}

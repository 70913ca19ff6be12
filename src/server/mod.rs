//! The two services, [`Rules`] and [`Games`], for any tonic server; and `chess-server` around them: settings, listener, TLS,
//! tokens, limits, telemetry and shutdown.

mod access;
mod call;
mod copying;
mod health;
mod in_process;
mod mounting;
mod openapi;
mod protocols;
mod reflection;
mod services;
mod settings;
mod sparing;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::games::GameKeeper;
use crate::limits::WatchPlaces;
pub use crate::rpc::{Games, Rules};
use crate::rpc::{StoreLimits, TicketSettings};
use crate::store::StoreAddress;
use crate::telemetry::{self, Telemetry};
use access::{Access, tls};
use call::ServerContext;
use health::Health;
pub use in_process::Local;
use protocols::Origins;
use services::Services;
use settings::Command;
pub use settings::Settings;
use transport::threads::{self, Threads};
use transport::{Connections, listener, serve_metrics};

/// With the store's and telemetry's own limits, these keep a stop within 10 s.
const DRAIN_TIME: Duration = Duration::from_secs(7);
const LAST_REFUSALS_TIME: Duration = Duration::from_millis(400);
const STORE_CLOSE_TIME: Duration = Duration::from_secs(1);

/// Why the server cannot start. Its `Display` is a sentence that names the setting, and holds no secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<String> for Error {
    fn from(sentence: String) -> Self {
        Self(sentence)
    }
}

/// Serves until SIGTERM or Ctrl-C. It takes over the process's logging and signals, so call it once.
///
/// If the settings have the command `copy`, it makes that copy instead.
pub fn run(settings: &Settings) -> Result<(), Error> {
    let runtime = threads::single_threaded()?;
    if let Some(Command::Copy(stores)) = &settings.command {
        return runtime.block_on(copying::copy(stores));
    }
    let served = runtime.block_on(async {
        let stop = stop_signal().map_err(|error| format!("cannot listen for signals: {error}"))?;
        let telemetry = Telemetry::start(settings.log_format)?;
        let served = serve(settings, &telemetry, stop).await;
        telemetry.flush().await;
        served
    });
    runtime.shutdown_background();
    served
}

async fn serve(settings: &Settings, telemetry: &Telemetry, stop: impl Future<Output = ()>) -> Result<(), Error> {
    // Everything that can be refused comes before the store, so that a wrong flag creates no file.
    let address = StoreAddress::parse(&settings.store).map_err(|cause| format!("--store: {cause}"))?;
    let access = Access::load(settings)?;
    let tls = tls::load(settings)?;
    let listener = listener::bind_calls(&settings.listen, settings.may_leave_loopback()).await?;
    let metrics = listener::bind_if_asked("--metrics-listen", settings.metrics_listen.as_deref()).await?;
    let probes = listener::bind_if_asked("--health-listen", settings.health_listen.as_deref()).await?;
    let port = listener.local_addr().map_err(|error| format!("--listen: {error}"))?.port();
    let name = settings.server_name.clone();
    telemetry::name_server(name.unwrap_or_else(|| format!("{}:{port}", telemetry::host_name())));
    let threads = Threads::start(settings.threads, settings.max_queue_time)?;
    tokio::task::spawn_blocking(crate::openings::Opening::load);
    let store = address.describe();
    let games = GameKeeper::open(settings.store_at(address), threads.pool()).await;
    let games = Arc::new(games.map_err(|cause| format!("--store {store}: {cause}"))?);

    let stopping = CancellationToken::new();
    let tasks = TaskTracker::new();
    let health = Health::start(games.clone()).await;
    let limits = StoreLimits { waiting_writes: settings.max_waiting_writes, large_reads: settings.max_large_reads };
    let signer = access.as_ref().and_then(Access::ticket_signer);
    let tickets = TicketSettings { signer, public_labels: settings.public_label.as_slice().into() };
    let game_service = Games::new(games.clone(), threads.pool(), limits, tasks.clone(), tickets);
    let server = ServerContext {
        services: Services::new(Rules::new(threads.pool()), game_service, health.clone())?,
        access,
        watch_places: WatchPlaces::new(settings.max_watchers, settings.max_connections),
        pool: threads.pool(),
        refusals: games.refusal_inbox(),
        trace_url: settings.trace_url.clone(),
        tracer: telemetry.tracer(),
        stopping: stopping.clone(),
    };
    let origins = Origins::new(&settings.cors_origin, settings.tokens_file.is_some(), !settings.may_leave_loopback());
    let connections = Arc::new(Connections::new(server, origins, tls, settings.connection_limits()));

    tracing::info!(address = address_of(&listener), store, version = env!("CARGO_PKG_VERSION"), "listening");
    metrics.iter().for_each(|metrics| tracing::info!(metrics = address_of(metrics), "serving /metrics"));
    probes.iter().for_each(|probes| tracing::info!(health = address_of(probes), "serving health"));
    let upkeep = async {
        let expiry =
            OptionFuture::from(settings.retain.map(|retain| games.expire_after(retain, settings.sparing_labels())));
        let abandoning = OptionFuture::from(settings.abandon_after.map(|idle| games.abandon_after(idle)));
        let scrapes =
            OptionFuture::from(metrics.map(|metrics| serve_metrics(metrics, games.clone(), telemetry.metrics_page())));
        let probes = OptionFuture::from(probes.map(|probes| listener::accept_probes(probes, &connections)));
        tokio::join!(
            health.follow_store(),
            games.run_background_work(settings.retention()),
            expiry,
            abandoning,
            scrapes,
            probes
        );
    };
    tokio::select! {
        () = listener::accept(listener, settings.max_connections, &connections, &threads, &tasks) => {}
        () = upkeep => {}
        () = stop => {}
    }

    tracing::info!("stopping");
    health.fail();
    stopping.cancel();
    tasks.close();
    if timeout(DRAIN_TIME, tasks.wait()).await.is_err() {
        tracing::warn!(open = tasks.len(), "cutting off connections that did not finish");
    }
    if timeout(LAST_REFUSALS_TIME, games.flush_refusals(settings.retention().refusals)).await.is_err() {
        tracing::warn!("the last refusals could not be written in time");
    }
    let _ = timeout(STORE_CLOSE_TIME, games.store().close()).await;
    Ok(())
}

fn address_of(listener: &TcpListener) -> Option<String> {
    listener.local_addr().ok().map(|address| address.to_string())
}

/// Listens from now on, not from its first poll: a signal during start-up must stop the server cleanly too.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // SIGXFSZ: a file at its size limit must fail the write, as a full disk does, and not kill the server.
    drop(signal(SignalKind::from_raw(25))?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

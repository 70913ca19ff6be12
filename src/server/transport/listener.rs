//! Binds addresses, and hands each new connection to a thread.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio_util::task::TaskTracker;

use super::connection::Connections;
use super::threads::Threads;
use crate::server::call::Admission;
use crate::telemetry::Limit;
use crate::text::quoted;

const BACKLOG: u32 = 4096;
/// Connections past the limit are told so, and may ask about health. Any more close the oldest of these.
const SPARE_CONNECTIONS: usize = 128;
/// An accept fails again at once while file descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

async fn resolve(flag: &str, address: &str) -> Result<SocketAddr, String> {
    // "localhost" may name both families, and callers default to 127.0.0.1.
    let found = tokio::net::lookup_host(address).await.ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| format!("{flag} {}: it is not an address and port such as 127.0.0.1:50051", quoted(address)))
}

fn listen(flag: &str, address: SocketAddr) -> Result<TcpListener, String> {
    let open = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    open().map_err(|error| format!("{flag} {address}: {error}"))
}

pub(in crate::server) async fn bind_if_asked(flag: &str, address: Option<&str>) -> Result<Option<TcpListener>, String> {
    let Some(address) = address else { return Ok(None) };
    listen(flag, resolve(flag, address).await?).map(Some)
}

pub(in crate::server) async fn bind_calls(address: &str, may_leave_loopback: bool) -> Result<TcpListener, String> {
    let address = resolve("--listen", address).await?;
    if !may_leave_loopback && !address.ip().to_canonical().is_loopback() {
        return Err(format!(
            "--listen {address}: anyone on the network could change and delete games; \
             give --tokens-file or --tls-client-ca, or else --allow-anonymous"
        ));
    }
    listen("--listen", address)
}

pub(in crate::server) async fn next_connection(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                return stream;
            }
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// Accepts until it is dropped. Every open connection is a task of `tasks`.
pub(in crate::server) async fn accept(
    listener: TcpListener,
    most: usize,
    connections: &Arc<Connections>,
    threads: &Threads,
    tasks: &TaskTracker,
) {
    // The usual soft limit of 1,024 is below our default.
    if let Ok(files) = rlimit::increase_nofile_limit(u64::MAX)
        && files < (most + 2 * SPARE_CONNECTIONS) as u64
    {
        tracing::warn!(files, "the limit on open files is too low for --max-connections");
    }
    let places = Arc::new(Semaphore::new(most));
    let mut spares = Spares::default();
    loop {
        let stream = next_connection(&listener).await;
        let place = places.clone().try_acquire_owned().ok();
        let admission = if place.is_some() { Admission::Admitted } else { Admission::OverLimit };
        let (Ok(stream), Some(thread)) = (stream.into_std(), threads.least_busy()) else { continue };
        let connections = connections.clone();
        let runtime = thread.runtime().clone();
        let serve = async move {
            if let Ok(stream) = TcpStream::from_std(stream) {
                connections.serve(stream, admission).await;
            }
            drop((place, thread));
        };
        let task = tasks.spawn_on(serve, &runtime);
        if admission == Admission::OverLimit && spares.add(task.abort_handle()) {
            Limit::Connections.count_shed();
        }
    }
}

/// Serves health alone, on this thread, until it is dropped.
pub(in crate::server) async fn accept_probes(listener: TcpListener, connections: &Arc<Connections>) {
    let mut spares = Spares::default();
    loop {
        let stream = next_connection(&listener).await;
        let connections = connections.clone();
        let task = tokio::spawn(async move { connections.serve(stream, Admission::HealthOnly).await });
        spares.add(task.abort_handle());
    }
}

/// Connections that may only ask about health. The oldest is closed to make room for a new one, so a probe, which needs
/// only a moment, gets through however many idle connections there are.
#[derive(Default)]
struct Spares(VecDeque<AbortHandle>);

impl Spares {
    /// Adds a connection, and returns whether the oldest had to be closed for it.
    fn add(&mut self, connection: AbortHandle) -> bool {
        self.0.retain(|open| !open.is_finished());
        self.0.push_back(connection);
        let is_full = self.0.len() > SPARE_CONNECTIONS;
        if is_full && let Some(oldest) = self.0.pop_front() {
            oldest.abort();
        }
        is_full
    }
}

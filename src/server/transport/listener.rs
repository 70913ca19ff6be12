//! Binds addresses, and hands each new connection to a thread.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::connection::Connections;
use super::threads::Threads;
use crate::server::call::Admission;
use crate::telemetry::Limit;
use crate::text::quoted;

const BACKLOG: u32 = 4096;
/// Connections past the limit that are told so. Any more are closed unanswered.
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

pub(in crate::server) async fn bind(flag: &str, address: &str) -> Result<TcpListener, String> {
    listen(flag, resolve(flag, address).await?)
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
            Ok((stream, _)) => return stream,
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
    connections: Arc<Connections>,
    threads: &Threads,
    tasks: &TaskTracker,
) {
    // The usual soft limit of 1,024 is below our default.
    if let Ok(files) = rlimit::increase_nofile_limit(u64::MAX)
        && files < (most + 2 * SPARE_CONNECTIONS) as u64
    {
        tracing::warn!(files, "the limit on open files is too low for --max-connections");
    }
    let (places, spares) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(SPARE_CONNECTIONS)));
    loop {
        let stream = next_connection(&listener).await;
        let admitted = places.clone().try_acquire_owned().map(|place| (place, Admission::Admitted));
        let Ok((place, admission)) =
            admitted.or_else(|_| spares.clone().try_acquire_owned().map(|spare| (spare, Admission::OverLimit)))
        else {
            Limit::Connections.count_shed();
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (Ok(stream), Some(thread)) = (stream.into_std(), threads.least_busy()) else { continue };
        let (connections, held) = (connections.clone(), (place, thread.clone()));
        let serve = async move {
            if let Ok(stream) = TcpStream::from_std(stream) {
                connections.serve(stream, admission).await;
            }
            drop(held);
        };
        tasks.spawn_on(serve, &thread);
    }
}

//! One connection, from its handshake to its close.

use std::error::Error;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::TryFutureExt;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::cork::Corked;
use super::half_close::ReadAhead;
use super::pacing::Paced;
use crate::limits::{Account, Budgets, Caller, SpectatorConnection};
use crate::server::access::Reloaded;
use crate::server::call::{
    Admission, Delivery, Outbox, Peer, STREAM_WINDOW_BYTES, ServerContext, UnreadErrors, with_send_timeout,
};
use crate::server::protocols::{Origins, route};
use crate::server::settings::ConnectionLimits;
use crate::telemetry::METRICS;

/// For TLS and the first bytes together.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30);
const KEEPALIVE_TIME: Duration = Duration::from_secs(20);
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// More than a stream's, so that one stream that is not being read leaves room for the others.
const CONNECTION_WINDOW: u32 = 2 << 20;
const BUFFER_BYTES: usize = 64 << 10;
/// Clients cancel calls in bursts; hyper's default would close their connection at 20.
const UNSEEN_RESETS: usize = 1024;
/// How long a connection past the limit stays open to be told so.
const OVER_LIMIT_TIME: Duration = Duration::from_secs(1);
/// Once a closing connection has no calls, how long its peer gets to read the last of them.
const LINGER: Duration = Duration::from_millis(500);

/// Serves connections, each in the task that calls [`Connections::serve`].
pub(in crate::server) struct Connections {
    server: Arc<ServerContext>,
    budgets: Arc<Budgets>,
    unread_errors: UnreadErrors,
    origins: Arc<Origins>,
    tls: Option<Arc<Reloaded<ServerConfig>>>,
    send_timeout: Duration,
    http: Builder<CallSpawner>,
}

/// hyper starts a task for each HTTP/2 call through this.
#[derive(Clone)]
struct CallSpawner {
    send_timeout: Duration,
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for CallSpawner {
    fn execute(&self, call: F) {
        tokio::spawn(with_send_timeout(self.send_timeout, call));
    }
}

impl Connections {
    pub(in crate::server) fn new(
        server: ServerContext,
        origins: Origins,
        tls: Option<Arc<Reloaded<ServerConfig>>>,
        limits: ConnectionLimits,
    ) -> Self {
        let send_timeout = limits.send_timeout;
        let mut http = Builder::new(CallSpawner { send_timeout });
        http.http1()
            .timer(TokioTimer::new())
            .header_read_timeout(KEEPALIVE_INTERVAL)
            .max_buf_size(BUFFER_BYTES)
            .half_close(true);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(KEEPALIVE_INTERVAL)
            .keep_alive_timeout(KEEPALIVE_TIME)
            .max_concurrent_streams(limits.streams)
            .max_pending_accept_reset_streams(UNSEEN_RESETS)
            .initial_stream_window_size(STREAM_WINDOW_BYTES as u32)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_send_buf_size(BUFFER_BYTES)
            .auto_date_header(false);
        let budgets = Arc::new(Budgets::new(limits.request_bytes));
        Self {
            server: Arc::new(server),
            budgets,
            unread_errors: UnreadErrors::default(),
            origins: Arc::new(origins),
            tls,
            send_timeout,
            http,
        }
    }

    pub(in crate::server) async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        admission: Admission,
    ) {
        let _counted = Counted::new();
        let deadline =
            Instant::now() + if admission == Admission::OverLimit { OVER_LIMIT_TIME } else { HANDSHAKE_TIME };
        let served = match self.tls.as_ref().filter(|_| admission != Admission::HealthOnly) {
            None => self.serve_http(stream, admission, deadline).await,
            Some(config) => match self.in_time(deadline, TlsAcceptor::from(config.current()).accept(stream)).await {
                Ok(stream) => self.serve_http(stream, admission, deadline).await,
                Err(error) => Err(error),
            },
        };
        if let Err(error) = served {
            tracing::debug!(error = crate::text::printable(&error.to_string()), "connection failed");
        }
    }

    async fn in_time<T>(&self, deadline: Instant, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let done = self.server.stopping.run_until_cancelled(timeout_at(deadline, step)).await;
        done.ok_or(io::ErrorKind::Interrupted)??
    }

    async fn serve_http(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        admission: Admission,
        deadline: Instant,
    ) -> io::Result<()> {
        let opening = self.in_time(deadline, read_opening(&mut stream)).await?;
        let is_http1 = !opening.starts_with(HTTP2_PREFACE);
        let (reader, writer) = tokio::io::split(stream);
        let reader = ReadAhead::new(io::Cursor::new(opening).chain(reader));
        let writer = Corked::new(writer);
        let calls_begun = Arc::new(AtomicUsize::new(0));
        let stream = TokioIo::new(tokio::io::join(Paced::new(reader.clone(), calls_begun.clone()), writer.clone()));

        let peer = Arc::new(Peer {
            server: self.server.clone(),
            admission,
            account: Arc::new(Account::new(self.budgets.clone())),
            anonymous_caller: Caller::anonymous(),
            half_closed: CancellationToken::new(),
            spectator_place: SpectatorConnection::default(),
            closing: self.server.stopping.child_token(),
        });
        let outbox = Outbox::new(self.unread_errors.clone());
        let service = service_fn(|request| {
            calls_begun.fetch_add(1, Relaxed);
            let delivery = Delivery::new(outbox.clone());
            route(&self.origins, peer.clone(), request, delivery.clone()).map_ok(|response| delivery.track(response))
        });
        let mut connection = pin!(self.http.serve_connection(stream, service));
        let mut neglected = pin!(outbox.until_neglected(self.send_timeout));
        // This ends only if the connection breaks.
        let watch_for_half_close = async {
            reader.closed().await?;
            peer.half_closed.cancel();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            served = self.drive(connection.as_mut(), &writer) => return served,
            () = &mut neglected => return Err(unread()),
            broken = watch_for_half_close, if is_http1 => return broken,
            () = peer.closing.cancelled() => {}
            () = sleep(OVER_LIMIT_TIME), if admission == Admission::OverLimit => {}
        }

        connection.as_mut().graceful_shutdown();
        // hyper would wait for the peer to answer a ping, which an idle client may not do for seconds.
        tokio::select! {
            served = self.drive(connection, &writer) => served,
            () = neglected => Err(unread()),
            () = until_quiet(&peer) => Ok(()),
        }
    }

    /// Runs hyper's connection, and sends what it writes.
    async fn drive(
        &self,
        connection: Pin<&mut impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>>>,
        writer: &Corked<impl AsyncWrite + Unpin>,
    ) -> io::Result<()> {
        let served = with_send_timeout(self.send_timeout, writer.send_after_each_poll(connection)).await;
        served.ok_or_else(unread)??.map_err(io::Error::other)
    }
}

fn unread() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "its client does not read its replies")
}

/// Waits until a closing connection has had no call for [`LINGER`]. One that is past the limit gets only that long.
async fn until_quiet(peer: &Peer) {
    loop {
        let was_idle = peer.account.is_idle();
        sleep(LINGER).await;
        if was_idle && peer.account.is_idle() || peer.admission == Admission::OverLimit {
            return;
        }
    }
}

/// Reads enough bytes to tell HTTP/2 from HTTP/1. That is done here because hyper would wait for them for ever.
async fn read_opening(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut opening = Vec::with_capacity(HTTP2_PREFACE.len());
    while opening.len() < HTTP2_PREFACE.len() && HTTP2_PREFACE.starts_with(&opening) {
        if stream.read_buf(&mut opening).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(opening)
}

/// Counts a connection as open in the metrics until it is dropped, however its task ends.
struct Counted;

impl Counted {
    fn new() -> Self {
        METRICS.connections.inc();
        Self
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        METRICS.connections.dec();
    }
}

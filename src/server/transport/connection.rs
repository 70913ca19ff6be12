//! One connection, from its handshake to its close.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_rustls::TlsAcceptor;

use super::cork::Corked;
use super::pacing::Paced;
use super::protocol::Protocols;
use crate::limits::{Account, Budgets, Caller};
use crate::server::access::Reloaded;
use crate::server::call::{Admission, Peer, Pipeline, STREAM_WINDOW_BYTES};
use crate::server::settings::Settings;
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

pub(in crate::server) struct Connections {
    pipeline: Arc<Pipeline>,
    budgets: Arc<Budgets>,
    protocols: Protocols,
    tls: Option<Arc<Reloaded<ServerConfig>>>,
    http: Builder<TokioExecutor>,
}

impl Connections {
    pub(in crate::server) fn new(
        pipeline: Pipeline,
        tls: Option<Arc<Reloaded<ServerConfig>>>,
        settings: &Settings,
    ) -> Self {
        Self {
            tls,
            protocols: Protocols::new(&settings.cors_origin, !settings.may_leave_loopback()),
            ..Self::plain(pipeline, settings.max_request_bytes, settings.max_streams)
        }
    }

    pub(in crate::server) fn plain(pipeline: Pipeline, max_request_bytes: usize, max_streams: u32) -> Self {
        let mut http = Builder::new(TokioExecutor::new());
        http.http1().timer(TokioTimer::new()).header_read_timeout(KEEPALIVE_INTERVAL).max_buf_size(BUFFER_BYTES);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(KEEPALIVE_INTERVAL)
            .keep_alive_timeout(KEEPALIVE_TIME)
            .max_concurrent_streams(max_streams)
            .max_pending_accept_reset_streams(UNSEEN_RESETS)
            .initial_stream_window_size(STREAM_WINDOW_BYTES as u32)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_send_buf_size(BUFFER_BYTES)
            .auto_date_header(false);
        Self {
            pipeline: Arc::new(pipeline),
            budgets: Arc::new(Budgets::new(max_request_bytes)),
            protocols: Protocols::new(&[], false),
            tls: None,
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
        let done = self.pipeline.stopping.run_until_cancelled(timeout_at(deadline, step)).await;
        done.ok_or(io::ErrorKind::Interrupted)??
    }

    async fn serve_http(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        admission: Admission,
        deadline: Instant,
    ) -> io::Result<()> {
        let opening = self.in_time(deadline, read_opening(&mut stream)).await?;
        let (reader, writer) = tokio::io::split(stream);
        let begun = Arc::new(AtomicUsize::new(0));
        let reader = Paced::new(io::Cursor::new(opening).chain(reader), begun.clone());
        let writer = Corked::new(writer);
        let stream = TokioIo::new(tokio::io::join(reader, writer.clone()));

        let account = Arc::new(Account::new(self.budgets.clone()));
        let caller = Caller::anonymous();
        let peer = Arc::new(Peer { pipeline: self.pipeline.clone(), account: account.clone(), admission, caller });
        let mut connection = pin!(self.http.serve_connection(stream, self.protocols.service(peer, begun)));
        tokio::select! {
            biased;
            served = writer.around(connection.as_mut()) => return served?.map_err(io::Error::other),
            () = self.pipeline.stopping.cancelled() => {}
            () = sleep(OVER_LIMIT_TIME), if admission == Admission::OverLimit => {}
        }
        connection.as_mut().graceful_shutdown();
        // hyper waits for the peer to answer a ping, which an idle client may not do for seconds.
        let is_quiet = async {
            loop {
                let was_idle = account.is_idle();
                sleep(LINGER).await;
                if was_idle && account.is_idle() || admission == Admission::OverLimit {
                    break;
                }
            }
        };
        tokio::select! {
            served = writer.around(connection) => served?.map_err(io::Error::other),
            () = is_quiet => Ok(()),
        }
    }
}

/// Enough bytes to tell HTTP/2 from HTTP/1. hyper would wait for them for ever.
async fn read_opening(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut opening = Vec::with_capacity(HTTP2_PREFACE.len());
    while opening.len() < HTTP2_PREFACE.len() && HTTP2_PREFACE.starts_with(&opening) {
        if stream.read_buf(&mut opening).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(opening)
}

/// An open connection in the metrics, however its task ends.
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

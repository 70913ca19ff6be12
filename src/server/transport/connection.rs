//! One connection, from its handshake to its close.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_rustls::TlsAcceptor;

use super::protocol::Protocols;
use crate::server::access::Reloaded;
use crate::server::call::{Account, Admission, Budgets, Peer, Pipeline};
use crate::server::settings::Settings;
use crate::telemetry::METRICS;

/// For TLS and the first bytes together.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30);
const KEEPALIVE_TIME: Duration = Duration::from_secs(20);
/// As long as HTTP/2's preface, and shorter than any HTTP/1 request.
const OPENING_BYTES: usize = 24;
/// Less than the connection's, so that one stream that is not being read leaves room for the others.
const STREAM_WINDOW: u32 = 512 << 10;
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
            protocols: Protocols::new(&settings.cors_origin),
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
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_send_buf_size(BUFFER_BYTES)
            .auto_date_header(false);
        Self {
            pipeline: Arc::new(pipeline),
            budgets: Arc::new(Budgets::new(max_request_bytes)),
            protocols: Protocols::new(&[]),
            tls: None,
            http,
        }
    }

    pub(in crate::server) async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        admission: Admission,
    ) {
        METRICS.connections.inc();
        let deadline = Instant::now() + if admission == Admission::Admitted { HANDSHAKE_TIME } else { OVER_LIMIT_TIME };
        let served = match &self.tls {
            None => self.serve_http(stream, admission, deadline).await,
            Some(config) => match self.in_time(deadline, TlsAcceptor::from(config.current()).accept(stream)).await {
                Ok(stream) => self.serve_http(stream, admission, deadline).await,
                Err(error) => Err(error),
            },
        };
        if let Err(error) = served {
            tracing::debug!(error = crate::text::printable(&error.to_string()), "connection failed");
        }
        METRICS.connections.dec();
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
        // hyper would wait for ever to learn which HTTP this is.
        let mut opening = [0; OPENING_BYTES];
        self.in_time(deadline, stream.read_exact(&mut opening)).await?;
        let (reader, writer) = tokio::io::split(stream);
        let stream = TokioIo::new(tokio::io::join(io::Cursor::new(opening).chain(reader), writer));

        let account = Arc::new(Account::new(self.budgets.clone()));
        let peer = Arc::new(Peer { pipeline: self.pipeline.clone(), account: account.clone(), admission });
        let mut connection = pin!(self.http.serve_connection(stream, self.protocols.service(peer)));
        tokio::select! {
            biased;
            served = &mut connection => return served.map_err(io::Error::other),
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
            served = connection => served.map_err(io::Error::other),
            () = is_quiet => Ok(()),
        }
    }
}

//! Tells whether a connection has a PostgreSQL session to itself.

use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::Client;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

/// What stands between the server and PostgreSQL.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Pooling {
    /// Take any pooler to be in transaction mode
    Auto,
    /// Each connection keeps its session
    Session,
    /// Sessions are shared with other clients
    Transaction,
}

impl Pooling {
    /// PostgreSQL greets a client with its process id. A pooler must make one up, since it has no one process.
    pub(super) async fn shares_sessions(self, client: &Client, backend_pid: i32) -> bool {
        self == Self::Transaction || self == Self::Auto && greeting_pid(client).await != Some(backend_pid)
    }
}

/// tokio-postgres shows the id only in a request to cancel, which ends with the id and a key. So one is written to
/// memory, with a TLS that does nothing. It is never sent.
async fn greeting_pid(client: &Client) -> Option<i32> {
    let mut written = Vec::new();
    let agrees_to_tls = tokio::io::join(&b"S"[..], &mut written);
    client.cancel_token().cancel_query_raw(agrees_to_tls, Unencrypted(())).await.ok()?;
    written.last_chunk::<8>()?.first_chunk().copied().map(i32::from_be_bytes)
}

struct Unencrypted<S>(S);

impl<S: AsyncWrite + Unpin> TlsConnect<S> for Unencrypted<()> {
    type Stream = Unencrypted<S>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Stream>>;

    fn connect(self, stream: S) -> Self::Future {
        ready(Ok(Unencrypted(stream)))
    }
}

impl<S: AsyncWrite + Unpin> TlsStream for Unencrypted<S> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl<S: AsyncWrite + Unpin> AsyncRead for Unencrypted<S> {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, _: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Unencrypted<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

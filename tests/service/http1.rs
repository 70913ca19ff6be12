//! HTTP/1.1 on a bare socket, for clients that half-close, hang up or read slowly.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use crate::support::PATIENCE;

/// One request, and what has been read of its response.
pub struct Exchange {
    socket: TcpStream,
    received: Vec<u8>,
}

impl Exchange {
    pub async fn get(address: &str, path: &str) -> Self {
        Self::send(address, &format!("GET {path} HTTP/1.1\r\n"), &[]).await
    }

    pub async fn post(address: &str, path: &str, content_type: &str, body: &[u8]) -> Self {
        let head =
            format!("POST {path} HTTP/1.1\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\n", body.len());
        Self::send(address, &head, body).await
    }

    async fn send(address: &str, head: &str, body: &[u8]) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        // Otherwise the kernel would take in megabytes for a client that reads nothing.
        socket.set_recv_buffer_size(64 << 10).unwrap();
        let mut socket = socket.connect(address.parse().unwrap()).await.unwrap();
        socket.write_all(&[head.as_bytes(), b"host: localhost\r\n\r\n", body].concat()).await.unwrap();
        Self { socket, received: Vec::new() }
    }

    pub async fn half_close(&mut self) {
        self.socket.shutdown().await.unwrap();
    }

    /// Returns how many more bytes it has read: 0 if the server has closed the connection.
    pub async fn read_some(&mut self) -> usize {
        self.received.reserve(64 << 10);
        timeout(PATIENCE, self.socket.read_buf(&mut self.received))
            .await
            .expect("the response went silent")
            .unwrap_or(0)
    }

    /// Reads until `text` has come. It fails if the response ends first.
    pub async fn expect(&mut self, text: &str) {
        while memchr::memmem::find(&self.received, text.as_bytes()).is_none() {
            assert!(self.read_some().await > 0, "no {text:?} in {:.500}", String::from_utf8_lossy(&self.received));
        }
    }

    /// Reads until the server closes the connection, and returns the length of all that came.
    pub async fn read_to_end(&mut self) -> usize {
        while self.read_some().await > 0 {}
        self.received.len()
    }
}

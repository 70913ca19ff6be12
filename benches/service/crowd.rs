//! Thousands of `EventSource`s, each on a connection of its own.

use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use crate::support::PATIENCE;

/// Each event has this once, at its end.
const END_OF_EVENT: &[u8] = b"\"serverTime\"";

/// They hang up when this is dropped.
pub struct Crowd {
    size: usize,
    arrivals: Receiver<Instant>,
    _stop: oneshot::Sender<()>,
}

impl Crowd {
    /// Returns once every response has begun.
    pub fn gather(address: &str, path: &str, size: usize) -> Self {
        let request = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\naccept: text/event-stream\r\n\r\n");
        let address = address.to_owned();
        let (arrived, arrivals) = channel();
        let (stop, stopped) = oneshot::channel();
        let listen = async move {
            for _ in 0..size {
                let mut socket = TcpStream::connect(&address).await.unwrap();
                socket.write_all(request.as_bytes()).await.unwrap();
                let mut unread = Vec::with_capacity(4096);
                socket.read_buf(&mut unread).await.unwrap();
                assert!(unread.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(&unread));
                arrived.send(Instant::now()).unwrap();
                let arrived = arrived.clone();
                tokio::spawn(read_events(socket, unread, move || _ = arrived.send(Instant::now())));
            }
            let _ = stopped.await;
        };
        std::thread::spawn(|| {
            // Real spectators have their own processors, so these must not take one from the server or the players.
            rustix::process::nice(19).unwrap();
            crate::block_on(listen);
        });
        let crowd = Self { size, arrivals, _stop: stop };
        crowd.next_event();
        crowd
    }

    /// Waits until there has been one more event for each, and gives the times at which they came.
    pub fn next_event(&self) -> Vec<Instant> {
        // Waking for each arrival would take the processor from those who are being measured.
        let deadline = Instant::now() + PATIENCE;
        let mut arrivals = Vec::new();
        while arrivals.len() < self.size {
            assert!(Instant::now() < deadline, "only {} spectators got the event", arrivals.len());
            std::thread::sleep(std::time::Duration::from_millis(5));
            arrivals.extend(self.arrivals.try_iter().take(self.size - arrivals.len()));
        }
        arrivals
    }
}

async fn read_events(mut socket: TcpStream, mut unread: Vec<u8>, on_event: impl Fn()) {
    loop {
        while let Some(place) = memchr::memmem::find(&unread, END_OF_EVENT) {
            unread.drain(..place + END_OF_EVENT.len());
            on_event();
        }
        unread.reserve(2048);
        if socket.read_buf(&mut unread).await.unwrap_or(0) == 0 {
            return;
        }
    }
}

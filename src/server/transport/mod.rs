//! From a socket to an HTTP request: the listener, its threads, and each connection.

mod connection;
mod cork;
mod half_close;
pub(super) mod listener;
mod pacing;
mod scrapes;
pub(super) mod threads;

pub(super) use connection::Connections;
pub(super) use scrapes::serve_metrics;

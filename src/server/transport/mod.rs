//! From a socket to a call: the listener, its threads, each connection, and the protocols on it.

mod connection;
mod cork;
mod lingering;
pub(super) mod listener;
mod pacing;
mod protocol;
mod scrapes;
mod sorting;
pub(super) mod threads;

pub(super) use connection::Connections;
pub(super) use scrapes::serve_metrics;

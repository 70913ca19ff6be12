//! Finds and reaches a database the way that libpq does, so that what works in psql works here.
//!
//! tokio-postgres reads no variables or files, knows half the parameters, times only TCP's handshake, and never tries
//! again with or without TLS. So it is given one address and one way of connecting at a time.

mod connector;
mod files;
mod parameters;
mod tls;

pub(super) use connector::{Connector, Link};

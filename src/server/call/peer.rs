//! What a call knows of the server and of its own connection.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::services::Services;
use crate::games::RefusalInbox;
use crate::limits::{Account, Caller, SpectatorConnection, ThreadPool, WatchPlaces};
use crate::server::access::Access;
use crate::telemetry::Tracer;

/// What the calls of all connections share.
pub(in crate::server) struct ServerContext {
    pub(in crate::server) services: Box<dyn Services>,
    /// With `None`, no call needs a token.
    pub(in crate::server) access: Option<Access>,
    pub(in crate::server) watch_places: WatchPlaces,
    pub(in crate::server) pool: ThreadPool,
    pub(in crate::server) refusals: Arc<RefusalInbox>,
    /// For the inspector's links.
    pub(in crate::server) trace_url: Option<String>,
    pub(in crate::server) tracer: Tracer,
    pub(in crate::server) stopping: CancellationToken,
}

/// Which calls a connection may make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Admission {
    Admitted,
    /// It is past `--max-connections`. Health is still answered, or a busy server would be taken for a dead one.
    OverLimit,
    /// It came in on `--health-listen`, where no other method exists.
    HealthOnly,
}

/// What the calls of one connection share.
pub(in crate::server) struct Peer {
    pub(in crate::server) server: Arc<ServerContext>,
    pub(in crate::server) admission: Admission,
    pub(in crate::server) account: Arc<Account>,
    /// Calls without a token are charged to this caller.
    pub(in crate::server) anonymous_caller: Caller,
    /// Cancelled once an HTTP/1 client has closed its sending side. It may still be reading, or it may be gone.
    pub(in crate::server) half_closed: CancellationToken,
    pub(in crate::server) spectator_place: SpectatorConnection,
    /// Cancelling it closes the connection, once its open calls have ended. A server that stops cancels it too.
    pub(in crate::server) closing: CancellationToken,
}

impl Peer {
    /// Spectators who are turned away would otherwise keep their connections, and so keep players out.
    pub(super) fn close_if_spectators_have_no_place(&self) {
        if !self.spectator_place.has_place() {
            self.closing.cancel();
        }
    }
}

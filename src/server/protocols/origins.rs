//! Keeps the pages of other sites from calling the server through a visitor's browser.

use std::net::IpAddr;
use std::time::Duration;

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderName, HeaderValue, Method, Request};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::classify::is_get;
use crate::rpc::{CallError, REASON_TRAILER, Result};

const EXPOSED_HEADERS: [&str; 7] = [
    "grpc-status",
    "grpc-message",
    "grpc-status-details-bin",
    REASON_TRAILER,
    "grpc-encoding",
    "grpc-accept-encoding",
    "connect-content-encoding",
];
const PREFLIGHT_LIFE: Duration = Duration::from_secs(3600);

pub(in crate::server) struct Origins {
    allowed: Vec<String>,
    /// Set if being on loopback is all that guards the server.
    needs_loopback_host: bool,
    /// It allows every origin, so it is only for requests that have passed [`Origins::check`].
    pub(super) cors: CorsLayer,
}

impl Origins {
    pub(in crate::server) fn new(allowed: &[String], needs_loopback_host: bool) -> Self {
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static))
            .max_age(PREFLIGHT_LIFE);
        Self { allowed: allowed.to_vec(), needs_loopback_host, cors }
    }

    pub(super) fn check<B>(&self, request: &Request<B>, is_health_check: bool) -> Result<()> {
        let is_allowed = |origin: &HeaderValue| self.allowed.iter().any(|allowed| allowed == "*" || origin == allowed);
        if !request.headers().get_all(ORIGIN).iter().all(is_allowed) {
            return Err(CallError::foreign_origin());
        }
        // A site can point its own name at 127.0.0.1. Its page's GET then has no `Origin`, but `Host` gives it away.
        if self.needs_loopback_host && is_get(request) && !is_health_check && !names_loopback(request) {
            return Err(CallError::foreign_host());
        }
        Ok(())
    }
}

fn names_loopback<B>(request: &Request<B>) -> bool {
    match (request.uri().authority(), request.headers().get(HOST)) {
        (Some(authority), _) => is_loopback(authority),
        (None, Some(host)) => Authority::try_from(host.as_bytes()).is_ok_and(|authority| is_loopback(&authority)),
        // A browser always names a host.
        (None, None) => true,
    }
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
    host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
        || host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
}

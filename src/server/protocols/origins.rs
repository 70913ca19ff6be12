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
    has_tokens: bool,
    /// Set if being on loopback is all that guards the server.
    needs_loopback_host: bool,
    /// It allows every origin, so it is only for requests that have passed [`Origins::check`].
    pub(super) cors: CorsLayer,
}

impl Origins {
    pub(in crate::server) fn new(allowed: &[String], has_tokens: bool, needs_loopback_host: bool) -> Self {
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED_HEADERS.map(HeaderName::from_static))
            .max_age(PREFLIGHT_LIFE);
        Self { allowed: allowed.to_vec(), has_tokens, needs_loopback_host, cors }
    }

    pub(super) fn check<B>(&self, request: &Request<B>, is_health_check: bool) -> Result<()> {
        let is_listed = |origin: &HeaderValue| self.allowed.iter().any(|allowed| allowed == "*" || origin == allowed);
        // A site can point its own name at this server, and its pages then have the server's origin. They have no token.
        let trusts_own = self.has_tokens || names_loopback(request);
        let is_allowed = |origin: &HeaderValue| is_listed(origin) || trusts_own && is_own(origin, request);
        if !request.headers().get_all(ORIGIN).iter().all(is_allowed) {
            return Err(CallError::foreign_origin());
        }
        // The GET of such a page has no `Origin`, but `Host` gives it away.
        if self.needs_loopback_host && is_get(request) && !is_health_check && !names_loopback(request) {
            return Err(CallError::foreign_host());
        }
        Ok(())
    }
}

/// The host and the port that a request is addressed to.
fn addressee<B>(request: &Request<B>) -> Option<&[u8]> {
    let authority = request.uri().authority().map(|authority| authority.as_str().as_bytes());
    authority.or_else(|| Some(request.headers().get(HOST)?.as_bytes()))
}

/// Either scheme will do, since a proxy may have ended TLS.
fn is_own<B>(origin: &HeaderValue, request: &Request<B>) -> bool {
    let origin = origin.as_bytes();
    let authority = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
    authority.zip(addressee(request)).is_some_and(|(origin, own)| origin.eq_ignore_ascii_case(own))
}

/// A request that names no host is no browser's, and passes.
fn names_loopback<B>(request: &Request<B>) -> bool {
    addressee(request).is_none_or(|host| Authority::try_from(host).is_ok_and(|authority| is_loopback(&authority)))
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
    host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
        || host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
}

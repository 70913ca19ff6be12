//! How a call travels.

use http::HeaderName;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};

use crate::rpc::Method;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Protocol {
    /// gRPC-Web too, which is gRPC by the time that it gets here.
    Grpc,
    ConnectPost,
    ConnectGet,
    ConnectStream,
    /// `Watch` as server-sent events.
    Events,
    /// `RenderBoard` as an image.
    Picture,
    /// The health of this service, as an HTTP status.
    Probe(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) struct Wire {
    pub(in crate::server) protocol: Protocol,
    pub(in crate::server) is_json: bool,
}

impl Wire {
    pub(in crate::server) const GRPC: Self = Self { protocol: Protocol::Grpc, is_json: false };

    pub(in crate::server) const fn json(protocol: Protocol) -> Self {
        Self { protocol, is_json: true }
    }

    /// The RPC that a page stands for.
    pub(super) const fn page_path(self) -> Option<&'static str> {
        match self.protocol {
            Protocol::Events => Some("/chessrules.v1.GameService/Watch"),
            Protocol::Picture => Some("/chessrules.v1.RulesService/RenderBoard"),
            Protocol::Probe(_) => Some("/grpc.health.v1.Health/Check"),
            _ => None,
        }
    }

    pub(in crate::server) fn method(self, path: &str) -> Option<&'static Method> {
        Method::at(self.page_path().unwrap_or(path))
    }

    pub(super) const fn has_frames(self) -> bool {
        matches!(self.protocol, Protocol::Grpc | Protocol::ConnectStream)
    }

    pub(super) const fn is_get(self) -> bool {
        !self.has_frames() && !matches!(self.protocol, Protocol::ConnectPost)
    }

    /// The header that names how messages are compressed.
    pub(super) const fn encoding_header(self) -> HeaderName {
        match self.protocol {
            Protocol::Grpc => const { HeaderName::from_static("grpc-encoding") },
            Protocol::ConnectStream => const { HeaderName::from_static("connect-content-encoding") },
            _ => CONTENT_ENCODING,
        }
    }

    /// The header that names how they may be.
    pub(super) const fn accept_header(self) -> HeaderName {
        match self.protocol {
            Protocol::Grpc => const { HeaderName::from_static("grpc-accept-encoding") },
            Protocol::ConnectStream => const { HeaderName::from_static("connect-accept-encoding") },
            _ => ACCEPT_ENCODING,
        }
    }

    pub(super) const fn content_type(self) -> &'static str {
        match (self.protocol, self.is_json) {
            (Protocol::Grpc, _) => "application/grpc",
            (Protocol::ConnectPost | Protocol::ConnectGet, true) => "application/json",
            (Protocol::ConnectPost | Protocol::ConnectGet, false) => "application/proto",
            (Protocol::ConnectStream, true) => "application/connect+json",
            (Protocol::ConnectStream, false) => "application/connect+proto",
            (Protocol::Events, _) => "text/event-stream",
            (Protocol::Picture, _) => "image/svg+xml",
            (Protocol::Probe(_), _) => "text/plain; charset=utf-8",
        }
    }
}

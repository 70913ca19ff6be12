//! Tells from a request's head what it is.

use http::header::{CONTENT_TYPE, HOST};
use http::uri::Authority;
use http::{HeaderValue, Method, Request, StatusCode, Version};

use crate::rpc::Shape;
use crate::server::call::{Protocol, Wire};

const UNKNOWN: &str = "This is chess-server. It speaks gRPC, gRPC-Web, and JSON by the Connect protocol. Try:\n\n  \
                       curl HOST/chessrules.v1.RulesService/ValidateMove --json '{\"move\": {\"text\": \"e4\"}}'\n\n\
                       A call is application/json or application/proto; a stream is application/connect+json or\n\
                       application/connect+proto; a GET has ?encoding=json&message=. /openapi.json has the rest.\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Call(Wire),
    /// With its media type, which says whether the messages are in base64.
    GrpcWeb(&'static str),
    OpenApi,
    /// With the methods that are allowed.
    WrongMethod(&'static str),
    Refused(StatusCode, &'static str),
}

impl Kind {
    pub(super) fn of<B>(request: &Request<B>) -> Self {
        let is_post = request.method() == Method::POST;
        let is_get = matches!(*request.method(), Method::GET | Method::HEAD);
        if let Some(page) = Self::page(request.uri().path()) {
            return if is_get { page } else { Self::WrongMethod("GET, HEAD, OPTIONS") };
        }
        let content_type = request.headers().get(CONTENT_TYPE);
        let method = || crate::rpc::Method::at(request.uri().path());
        let is_http2 = request.version() == Version::HTTP_2;
        match (Self::of_query(request).filter(|_| is_get).or(content_type.and_then(Self::named)), is_post) {
            (None, _) if is_get && method().is_none() => Self::Refused(StatusCode::NOT_FOUND, UNKNOWN),
            (Some(Self::Call(Wire::GRPC)), _) if !is_http2 => {
                Self::Refused(StatusCode::UNSUPPORTED_MEDIA_TYPE, UNKNOWN)
            }
            (Some(Self::Call(wire)), _) if wire.protocol == Protocol::ConnectGet => match method() {
                Some(method) if !method.only_reads() => Self::WrongMethod("POST, OPTIONS"),
                _ => Self::Call(wire),
            },
            (Some(_), false) => Self::WrongMethod("POST, OPTIONS"),
            (Some(Self::Call(wire)), true) if wire != Wire::GRPC => match method().map(|method| method.shape) {
                Some(shape) if (shape == Shape::Unary) != (wire.protocol == Protocol::ConnectPost) => {
                    Self::Refused(StatusCode::UNSUPPORTED_MEDIA_TYPE, UNKNOWN)
                }
                Some(Shape::StreamsBoth) if !is_http2 => Self::Refused(
                    StatusCode::HTTP_VERSION_NOT_SUPPORTED,
                    "A call that streams both ways needs HTTP/2.\n",
                ),
                _ => Self::Call(wire),
            },
            (Some(kind), true) => kind,
            (None, _) => Self::Refused(StatusCode::UNSUPPORTED_MEDIA_TYPE, UNKNOWN),
        }
    }

    fn page(path: &str) -> Option<Self> {
        Some(Self::Call(Wire::json(match path {
            "/events" => Protocol::Events,
            "/board.svg" => Protocol::Picture,
            "/healthz" => Protocol::Probe(""),
            "/readyz" => Protocol::Probe("chessrules.v1.GameService"),
            "/openapi.json" => return Some(Self::OpenApi),
            _ => return None,
        })))
    }

    fn of_query<B>(request: &Request<B>) -> Option<Self> {
        let (_, format) =
            form_urlencoded::parse(request.uri().query()?.as_bytes()).find(|(name, _)| name == "encoding")?;
        let is_json = format == "json";
        (is_json || format == "proto").then_some(Self::Call(Wire { protocol: Protocol::ConnectGet, is_json }))
    }

    /// In any letter case, and with any parameters.
    pub(super) fn named(media_type: &HeaderValue) -> Option<Self> {
        const fn binary(protocol: Protocol) -> Kind {
            Kind::Call(Wire { protocol, is_json: false })
        }
        const WEB: Kind = Kind::GrpcWeb("application/grpc-web");
        const WEB_TEXT: Kind = Kind::GrpcWeb("application/grpc-web-text");
        const TYPES: [(&str, Kind); 10] = [
            ("application/grpc", Kind::Call(Wire::GRPC)),
            ("application/json", Kind::Call(Wire::json(Protocol::ConnectPost))),
            ("application/proto", binary(Protocol::ConnectPost)),
            ("application/grpc+proto", Kind::Call(Wire::GRPC)),
            ("application/connect+json", Kind::Call(Wire::json(Protocol::ConnectStream))),
            ("application/connect+proto", binary(Protocol::ConnectStream)),
            ("application/grpc-web", WEB),
            ("application/grpc-web+proto", WEB),
            ("application/grpc-web-text", WEB_TEXT),
            ("application/grpc-web-text+proto", WEB_TEXT),
        ];
        let essence = media_type.as_bytes().split(|byte| *byte == b';').next()?.trim_ascii();
        TYPES.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(essence)).map(|(_, kind)| *kind)
    }
}

/// A page that has had its own name pointed at 127.0.0.1 still sends that name.
pub(super) fn names_loopback<B>(request: &Request<B>) -> bool {
    let named = request.headers().get(HOST).map(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(authority) = request.uri().authority().cloned().map(Some).or(named) else { return true };
    authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        let is_address = host.parse().is_ok_and(|address: std::net::IpAddr| address.to_canonical().is_loopback());
        is_address || host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
    })
}

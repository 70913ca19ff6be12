//! Tells from a request's head which protocol it is in.

use http::header::{ALLOW, CONTENT_TYPE};
use http::{HeaderValue, Method as HttpMethod, Request, Response, StatusCode, Version};

use super::board_svg::BoardSvg;
use super::connect::{ConnectGet, ConnectPost, ConnectStream};
use super::events::Events;
use super::openapi_json::OpenApiJson;
use super::plain_http::{TEXT, find_media_type, response, uncached};
use super::{grpc_web, probes, query};
use crate::rpc::{Method, Shape};
use crate::server::call::{Format, Protocol, ResponseBody};

const HELP: &str = "This is chess-server. It speaks gRPC, gRPC-Web, and JSON by the Connect protocol. Try:\n\n  \
                    curl HOST/chessrules.v1.RulesService/ValidateMove --json '{\"move\": {\"text\": \"e4\"}}'\n\n\
                    A call is application/json or application/proto; a stream is application/connect+json or\n\
                    application/connect+proto; a GET has ?encoding=json&message=. /openapi.json has the rest.\n\
                    To look at games, open /ui/ in a browser.\n";

/// What is to be done with a request.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Grpc,
    GrpcWeb,
    /// A Connect call or a page.
    PlainHttp(&'static dyn Protocol),
    Inspector,
    NoCall(HttpError),
}

/// Why a request is no call in any protocol.
#[derive(Clone, Copy)]
pub(super) enum HttpError {
    UnknownPath,
    UnknownMediaType,
    WrongMethod { allowed: &'static str },
    NeedsHttp2,
}

/// What a POST's content type announces.
#[derive(Clone, Copy)]
enum PostKind {
    Grpc,
    ConnectUnary(&'static ConnectPost),
    ConnectStream(&'static ConnectStream),
}

const POST_MEDIA_TYPES: [(&str, PostKind); 6] = [
    ("application/grpc", PostKind::Grpc),
    ("application/grpc+proto", PostKind::Grpc),
    ("application/json", PostKind::ConnectUnary(&ConnectPost(Format::Json))),
    ("application/proto", PostKind::ConnectUnary(&ConnectPost(Format::Protobuf))),
    ("application/connect+json", PostKind::ConnectStream(&ConnectStream(Format::Json))),
    ("application/connect+proto", PostKind::ConnectStream(&ConnectStream(Format::Protobuf))),
];

pub(super) fn classify<B>(request: &Request<B>) -> Route {
    let route = match page_of(request) {
        Some(page) if is_get(request) => Ok(Route::PlainHttp(page)),
        Some(_) => Err(HttpError::WrongMethod { allowed: "GET, HEAD, OPTIONS" }),
        None if is_get(request) && is_for_inspector(request) => Ok(Route::Inspector),
        None if request.method() == HttpMethod::POST => classify_post(request),
        None => classify_other(request),
    };
    route.unwrap_or_else(Route::NoCall)
}

/// HEAD is answered as GET is, but without the body.
pub(super) fn is_get<B>(request: &Request<B>) -> bool {
    matches!(*request.method(), HttpMethod::GET | HttpMethod::HEAD)
}

fn page_of<B>(request: &Request<B>) -> Option<&'static dyn Protocol> {
    match request.uri().path() {
        "/events" => Some(&Events::OfOneGame),
        "/feed" => Some(&Events::OfAllGames),
        "/board.svg" => Some(BoardSvg::for_request(request.headers())),
        "/healthz" => Some(&probes::LIVENESS),
        "/readyz" => Some(&probes::READINESS),
        "/openapi.json" => Some(&OpenApiJson),
        _ => None,
    }
}

/// An RPC that does not exist gets through, so that it is refused in the caller's own protocol.
fn classify_post<B>(request: &Request<B>) -> Result<Route, HttpError> {
    let content_type = request.headers().get(CONTENT_TYPE).ok_or(HttpError::UnknownMediaType)?;
    let is_http2 = request.version() == Version::HTTP_2;
    let shape = || Method::at(request.uri().path()).map(|method| method.shape);
    match find_media_type(&POST_MEDIA_TYPES, content_type) {
        Some(PostKind::Grpc) if is_http2 => Ok(Route::Grpc),
        Some(PostKind::ConnectUnary(protocol)) if matches!(shape(), None | Some(Shape::Unary)) => {
            Ok(Route::PlainHttp(protocol))
        }
        Some(PostKind::ConnectStream(protocol)) => match shape() {
            Some(Shape::Unary) => Err(HttpError::UnknownMediaType),
            Some(Shape::StreamsBoth) if !is_http2 => Err(HttpError::NeedsHttp2),
            _ => Ok(Route::PlainHttp(protocol)),
        },
        None if find_media_type(&grpc_web::MEDIA_TYPES, content_type).is_some() => Ok(Route::GrpcWeb),
        _ => Err(HttpError::UnknownMediaType),
    }
}

/// For any method but POST, on a path that is no page.
fn classify_other<B>(request: &Request<B>) -> Result<Route, HttpError> {
    let method = Method::at(request.uri().path());
    match method {
        Some(method) if !method.only_reads() => return Err(HttpError::WrongMethod { allowed: "POST, OPTIONS" }),
        Some(_) if !is_get(request) => return Err(HttpError::WrongMethod { allowed: "GET, HEAD, POST, OPTIONS" }),
        _ => {}
    }
    match query::parameter(request.uri(), "encoding").as_deref() {
        Some(b"json") => Ok(Route::PlainHttp(&ConnectGet(Format::Json))),
        Some(b"proto") => Ok(Route::PlainHttp(&ConnectGet(Format::Protobuf))),
        _ if method.is_some() => Err(HttpError::UnknownMediaType),
        _ => Err(HttpError::UnknownPath),
    }
}

impl HttpError {
    pub(super) fn into_response(self) -> Response<ResponseBody> {
        let text = |status, text: &str| uncached(response(status, TEXT, ResponseBody::of_bytes(text.to_owned())));
        match self {
            Self::UnknownPath => text(StatusCode::NOT_FOUND, HELP),
            Self::UnknownMediaType => text(StatusCode::UNSUPPORTED_MEDIA_TYPE, HELP),
            Self::NeedsHttp2 => {
                text(StatusCode::HTTP_VERSION_NOT_SUPPORTED, "A call that streams both ways needs HTTP/2.\n")
            }
            Self::WrongMethod { allowed } => {
                let mut response =
                    text(StatusCode::METHOD_NOT_ALLOWED, &format!("The methods allowed here are {allowed}.\n"));
                response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
                response
            }
        }
    }
}

/// Whether a GET is for the inspector. At `/`, only a browser is sent there.
fn is_for_inspector<B>(request: &Request<B>) -> bool {
    let wants_html = |accept: &http::HeaderValue| accept.to_str().is_ok_and(|types| types.contains("text/html"));
    match request.uri().path() {
        "/" => request.headers().get(http::header::ACCEPT).is_some_and(wants_html),
        path => path == "/ui" || path.starts_with("/ui/"),
    }
}

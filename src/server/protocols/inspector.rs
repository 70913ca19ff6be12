//! `/ui/`: the files of the inspector, which are in `src/inspector/`. The page reads games through the API, like any caller.

use std::sync::LazyLock;

use http::header::{CONTENT_SECURITY_POLICY, LOCATION, REFERRER_POLICY};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use serde_json::json;

use super::classify::HttpError;
use super::connect;
use super::plain_http::{JSON, TEXT, response, uncached};
use crate::picture;
use crate::proto::ListRefusalsRequest;
use crate::rpc::{Method, Result};
use crate::server::access::Bearer;
use crate::server::call::{Admission, Peer, ResponseBody};
use crate::telemetry::Limit;

/// The page shows text that strangers have sent, so nothing but its own files may run, load or be called.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml";

macro_rules! files {
    ($($name:literal => $media_type:expr,)+) => {
        &[$(($name, $media_type, include_str!(concat!("../../inspector/", $name))),)+]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "index.html" => "text/html; charset=utf-8",
    "style.css" => "text/css; charset=utf-8",
    "api.js" => SCRIPT,
    "board.js" => SCRIPT,
    "chart.js" => SCRIPT,
    "dom.js" => SCRIPT,
    "game-page.js" => SCRIPT,
    "home-page.js" => SCRIPT,
    "long-list.js" => SCRIPT,
    "main.js" => SCRIPT,
    "record.js" => SCRIPT,
    "story.js" => SCRIPT,
    "time.js" => SCRIPT,
    "try-move.js" => SCRIPT,
    "words.js" => SCRIPT,
};

static PIECES: LazyLock<String> = LazyLock::new(|| picture::PieceSheet.to_string());

pub(super) fn answer<B>(peer: &Peer, request: &Request<B>) -> Response<ResponseBody> {
    let file = |media_type, text: &'static str| response(StatusCode::OK, media_type, ResponseBody::of_bytes(text));
    let mut answer = match (peer.admission, request.uri().path().strip_prefix("/ui/")) {
        (Admission::HealthOnly, _) => HttpError::UnknownPath.into_response(),
        (Admission::OverLimit, _) => connect::error_response(&Limit::Connections.into()),
        (_, None) => redirect(),
        (_, Some("pieces.svg")) => file(SVG, &PIECES),
        (_, Some("settings.json")) => {
            settings(peer, request.headers()).unwrap_or_else(|error| connect::error_response(&error))
        }
        (_, Some(name)) => {
            let name = if name.is_empty() { "index.html" } else { name };
            match FILES.iter().find(|(own, ..)| *own == name) {
                Some((_, media_type, text)) => file(media_type, text),
                None => HttpError::UnknownPath.into_response(),
            }
        }
    };
    answer.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    answer.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    uncached(answer)
}

/// The address is relative, so that it holds behind a proxy that adds a prefix.
fn redirect() -> Response<ResponseBody> {
    let mut answer = response(StatusCode::FOUND, TEXT, ResponseBody::default());
    answer.headers_mut().insert(LOCATION, HeaderValue::from_static("ui/"));
    answer
}

/// The address of a tracing system is not for strangers, so it takes what the record of refusals does.
fn settings(peer: &Peer, headers: &HeaderMap) -> Result<Response<ResponseBody>> {
    if let Some(access) = &peer.server.access {
        access
            .authorize(&access.authenticate(&Bearer::InHeaders(headers))?, Method::taking::<ListRefusalsRequest>()?)?;
    }
    let settings = json!({ "traceUrl": peer.server.trace_url });
    Ok(response(StatusCode::OK, JSON, ResponseBody::of_bytes(settings.to_string())))
}

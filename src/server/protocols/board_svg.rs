//! `/board.svg`: `RenderBoard` as an image.

use http::header::{ACCEPT, CACHE_CONTROL, CONTENT_SECURITY_POLICY, VARY};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Response, StatusCode};

use super::compression::HTTP_ENCODING;
use super::plain_http::{TEXT, response, uncached};
use super::{connect, query};
use crate::proto::RenderBoardResponse;
use crate::rpc::{CallError, Method, Reply, Result};
use crate::server::call::{CallFormat, Protocol, ResponseBody};

pub(in crate::server) const RENDER_BOARD: &str = "/chessrules.v1.RulesService/RenderBoard";

pub(super) struct BoardSvg {
    media_type: &'static str,
}

impl BoardSvg {
    /// The same bytes are also offered as text, because some client generators will not take an image.
    pub(super) fn for_request(headers: &HeaderMap) -> &'static Self {
        if headers.get(ACCEPT).is_some_and(|accepted| accepted == "text/plain") {
            &Self { media_type: TEXT }
        } else {
            &Self { media_type: "image/svg+xml" }
        }
    }
}

impl Protocol for BoardSvg {
    fn method(&self, _: &str) -> Option<&'static Method> {
        Method::at(RENDER_BOARD)
    }

    fn negotiate(&self, method: &'static Method, head: &Parts) -> Result<CallFormat> {
        let request = query::request_fields(method, &head.uri)?;
        Ok(query::page_call(request, HTTP_ENCODING.accepts_gzip(&head.headers, false)))
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(reply.downcast::<RenderBoardResponse>()?.svg.as_bytes());
        Ok(())
    }

    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody> {
        let mut response = uncached(response(StatusCode::OK, self.media_type, body));
        let headers = response.headers_mut();
        HTTP_ENCODING.announce(headers, is_gzipped);
        // Unlike other replies, a picture depends on its request alone, so a browser may keep it.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("private, max-age=3600"));
        headers.append(VARY, HeaderValue::from_static("accept"));
        headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'"));
        response
    }

    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        uncached(connect::error_response(&error))
    }
}

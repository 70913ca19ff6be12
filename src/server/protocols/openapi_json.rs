//! `/openapi.json`. It is answered like a Connect GET in JSON, but takes no request.

use http::Response;
use http::request::Parts;

use super::compression::HTTP_ENCODING;
use super::connect::ConnectGet;
use crate::rpc::{CallError, Method, Reply, Result};
use crate::server::call::{CallFormat, Format, Payload, Protocol, RequestSource, ResponseBody};

const AS_CONNECT: ConnectGet = ConnectGet(Format::Json);

pub(super) struct OpenApiJson;

impl Protocol for OpenApiJson {
    fn negotiate(&self, _: &'static Method, head: &Parts) -> Result<CallFormat> {
        let may_gzip_replies = HTTP_ENCODING.accepts_gzip(&head.headers, false);
        Ok(CallFormat { source: RequestSource::Url(Payload::default()), format: Format::Protobuf, may_gzip_replies })
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        AS_CONNECT.write_reply(reply, out)
    }

    fn success(&self, body: ResponseBody, is_gzipped: bool) -> Response<ResponseBody> {
        AS_CONNECT.success(body, is_gzipped)
    }

    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        AS_CONNECT.failure(error)
    }
}

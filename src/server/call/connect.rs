//! A call's ending, as the protocols other than gRPC give it. It is made from gRPC's, so they cannot differ.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use prost::Message;
use serde_json::{Value, json};
use tonic::{Code, Status};

use super::frames::{self, END};
use super::wire::{Protocol, Wire};
use crate::rpc::json::describe;
use crate::rpc::{REASON_TRAILER, code_name};

pub(in crate::server) fn http_status(code: Code) -> StatusCode {
    match code {
        Code::Ok => StatusCode::OK,
        Code::Cancelled => StatusCode::from_u16(499).unwrap_or_default(),
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unknown | Code::Internal | Code::DataLoss => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
    }
}

/// As Connect spells it.
pub(in crate::server) fn wire_name(code: Code) -> String {
    if code == Code::Cancelled { "canceled".to_owned() } else { code_name(code).to_ascii_lowercase() }
}

/// `None` if the call succeeded.
pub(super) fn failure(trailers: &HeaderMap) -> Option<Status> {
    trailers.get(Status::GRPC_STATUS).filter(|code| *code != "0").and_then(|_| Status::from_header_map(trailers))
}

pub(super) fn error(status: &Status) -> Value {
    let detail = |any: prost_types::Any| {
        let name = any.type_url.rsplit('/').next().unwrap_or_default();
        json!({ "type": name, "value": STANDARD_NO_PAD.encode(&any.value), "debug": describe(name, &any.value) })
    };
    let details = tonic_types::pb::Status::decode(status.details()).unwrap_or_default().details;
    json!({ "code": wire_name(status.code()), "message": status.message(), "details": Value::from_iter(details.into_iter().map(detail)) })
}

/// The last bytes of a stream.
pub(super) fn stream_end(wire: Wire, failure: Option<&Status>) -> Bytes {
    match (wire.protocol, failure) {
        (Protocol::Events, None) => Bytes::new(),
        (Protocol::Events, Some(status)) => format!("event: failure\ndata: {}\n\n", error(status)).into(),
        (_, None) => frames::around(END, b"{}"),
        (_, Some(status)) => {
            let reason = status.metadata().get(REASON_TRAILER).and_then(|reason| reason.to_str().ok());
            let end = json!({ "error": error(status), "metadata": { REASON_TRAILER: reason.as_slice() } });
            frames::around(END, end.to_string().as_bytes())
        }
    }
}

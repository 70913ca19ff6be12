//! `/healthz` and `/readyz`: gRPC's health check as an HTTP status.

use http::request::Parts;
use http::{Response, StatusCode};
use serde_json::json;
use tonic_health::pb::HealthCheckResponse;
use tonic_health::pb::health_check_response::ServingStatus;

use super::plain_http::{TEXT, response, uncached};
use super::{connect, query};
use crate::rpc::{CallError, Method, Reply, Result, StandardReply};
use crate::server::call::{CallFormat, Protocol, ResponseBody};

pub(super) const LIVENESS: Probe = Probe { service: "" };
pub(super) const READINESS: Probe = Probe { service: "chessrules.v1.GameService" };

pub(super) struct Probe {
    service: &'static str,
}

fn serving_status(reply: &dyn Reply) -> Result<ServingStatus> {
    Ok(reply.downcast::<StandardReply<HealthCheckResponse>>()?.message.status())
}

impl Protocol for Probe {
    fn method(&self, _: &str) -> Option<&'static Method> {
        Method::at("/grpc.health.v1.Health/Check")
    }

    fn negotiate(&self, _: &'static Method, _: &Parts) -> Result<CallFormat> {
        Ok(query::page_call(json!({ "service": self.service }), false))
    }

    fn write_reply(&self, reply: &dyn Reply, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(serving_status(reply)?.as_str_name().as_bytes());
        out.push(b'\n');
        Ok(())
    }

    fn status(&self, reply: &dyn Reply) -> StatusCode {
        match serving_status(reply) {
            Ok(ServingStatus::Serving) => StatusCode::OK,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    fn success(&self, body: ResponseBody, _: bool) -> Response<ResponseBody> {
        uncached(response(StatusCode::OK, TEXT, body))
    }

    /// Whatever has failed, a probe is told that the server is not well.
    fn failure(&self, error: CallError) -> Response<ResponseBody> {
        let mut response = uncached(connect::error_response(&error));
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        response
    }
}

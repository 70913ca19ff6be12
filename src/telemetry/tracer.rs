//! A call's span and trace id, by OpenTelemetry's conventions for gRPC.

use std::sync::Arc;

use http::HeaderMap;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::TraceContextExt;
use opentelemetry::{Context, TraceId};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tonic::Code;
use tracing::Span;
use tracing::field::Empty;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::exporter::Queue;

pub(super) const TARGET: &str = "chess_rules::call";

/// With no exporter it makes no spans, so that they cost nothing.
#[derive(Clone, Default)]
pub(crate) struct Tracer(Option<Arc<Queue>>);

impl Tracer {
    pub(super) fn new(queue: Option<Arc<Queue>>) -> Self {
        Self(queue)
    }

    /// `method` is `package.Service/Method`.
    pub(crate) fn span(&self, method: &'static str, headers: &HeaderMap) -> Span {
        if !self.0.as_ref().is_some_and(|queue| queue.has_room_or_drops()) {
            return Span::none();
        }
        let (service, name) = method.split_once('/').unwrap_or_default();
        let span = tracing::info_span!(
            target: TARGET,
            parent: None,
            "call",
            otel.name = method,
            otel.kind = "server",
            otel.status_code = Empty,
            rpc.system = "grpc",
            rpc.service = service,
            rpc.method = name,
            rpc.grpc.status_code = Empty,
            game_id = Empty,
            revision = Empty,
            caller = Empty,
            uci = Empty,
            reason = Empty,
            ending = Empty,
        );
        let _ = span.set_parent(parent(headers));
        span
    }
}

/// The span's, or else the caller's, or else a new one.
pub(crate) fn trace_id(span: &Span, headers: &HeaderMap) -> TraceId {
    let context = if span.is_none() { parent(headers) } else { span.context() };
    match context.span().span_context().trace_id() {
        TraceId::INVALID => TraceId::from(rand::random::<u128>()),
        known => known,
    }
}

pub(crate) fn record_code(span: &Span, code: Code) {
    span.record("rpc.grpc.status_code", code as i64);
    // The other codes, a refused move among them, are the caller's errors.
    if matches!(
        code,
        Code::Unknown
            | Code::DeadlineExceeded
            | Code::Unimplemented
            | Code::Internal
            | Code::Unavailable
            | Code::DataLoss
    ) {
        span.record("otel.status_code", "error");
    }
}

fn parent(headers: &HeaderMap) -> Context {
    TraceContextPropagator::new().extract_with_context(&Context::new(), &Headers(headers))
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|name| name.as_str()).collect()
    }
}

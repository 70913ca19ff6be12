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

use super::exporter::SpanQueue;
use super::otlp::variable;
use super::server_name;

pub(super) const TARGET: &str = "chess_rules::call";

/// With no exporter it makes no spans, so that they cost nothing.
#[derive(Clone, Default)]
pub(crate) struct Tracer {
    queue: Option<Arc<SpanQueue>>,
    /// The old and the stable conventions both have `rpc.method`, and only the stable one puts the service in it.
    names_methods_in_full: bool,
}

impl Tracer {
    pub(super) fn new(queue: Option<Arc<SpanQueue>>) -> Self {
        let opted_in = variable("OTEL_SEMCONV_STABILITY_OPT_IN").unwrap_or_default();
        Self {
            queue,
            names_methods_in_full: opted_in.split(',').any(|choice| matches!(choice.trim(), "rpc" | "rpc/dup")),
        }
    }

    /// `method` is `package.Service/Method`.
    pub(crate) fn span(&self, method: &'static str, headers: &HeaderMap) -> Span {
        if !self.queue.as_ref().is_some_and(|queue| queue.has_room_or_counts_a_drop()) {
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
            rpc.system.name = "grpc",
            rpc.method = if self.names_methods_in_full { method } else { name },
            rpc.response.status_code = Empty,
            "error.type" = Empty,
            rpc.grpc.status_code = Empty,
            server = server_name(),
            game_id = Empty,
            revision = Empty,
            caller = Empty,
            subject = Empty,
            uci = Empty,
            reason = Empty,
            ending = Empty,
            change = Empty,
        );
        let _ = span.set_parent(parent(headers));
        span
    }
}

/// Lasts while a call waits for its turn at the store.
pub(crate) fn queue_span(call: &Span) -> Span {
    if call.is_none() { Span::none() } else { tracing::info_span!(target: TARGET, parent: call, "queue") }
}

/// Lasts for one read or write of the current call's. Background work has no span, and gets none.
pub(crate) fn store_span(operation: &'static str) -> Span {
    let call = Span::current();
    if call.is_none() { call } else { tracing::info_span!(target: TARGET, parent: &call, "store", operation) }
}

/// For what the server does to a game by itself: a span, if any are sent, and its trace id.
pub(crate) fn own_span(name: &'static str, game_id: &str) -> (Span, String) {
    let span = tracing::info_span!(target: TARGET, parent: None, "own", otel.name = name, server = server_name(), game_id, revision = Empty, change = Empty, ending = Empty);
    let trace_id = trace_id(&span, &HeaderMap::new()).to_string();
    (span, trace_id)
}

/// The trace id of the span. With no span it is the one that the caller sent, and failing that a new one.
pub(crate) fn trace_id(span: &Span, headers: &HeaderMap) -> TraceId {
    let context = if span.is_none() { parent(headers) } else { span.context() };
    match context.span().span_context().trace_id() {
        TraceId::INVALID => TraceId::from(rand::random::<u128>()),
        known => known,
    }
}

/// The same under a span of another program's, which need not be one of OpenTelemetry's.
pub(crate) fn host_trace_id(span: &Span, headers: &HeaderMap) -> TraceId {
    match span.context().span().span_context().trace_id() {
        TraceId::INVALID => trace_id(&Span::none(), headers),
        known => known,
    }
}

pub(crate) fn record_code(span: &Span, code: Code, code_name: &str) {
    span.record("rpc.grpc.status_code", code as i64).record("rpc.response.status_code", code_name);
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
        span.record("otel.status_code", "error").record("error.type", code_name);
    }
}

fn parent(headers: &HeaderMap) -> Context {
    TraceContextPropagator::new().extract_with_context(&Context::new(), &Headers(headers))
}

/// Checks the header against W3C's fixed numbers of lower-case hex digits. The SDK would accept any length, and a sign.
fn is_traceparent(value: &str) -> bool {
    let mut fields = value.split('-');
    let is_hex = |field: &str| field.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    let has_four =
        [2, 32, 16, 2].iter().all(|digits| fields.next().is_some_and(|field| field.len() == *digits && is_hex(field)));
    has_four && (fields.next().is_none() || !value.starts_with("00"))
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        let value = self.0.get(name)?.to_str().ok()?;
        (name != "traceparent" || is_traceparent(value) && self.0.get_all(name).iter().count() == 1).then_some(value)
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|name| name.as_str()).collect()
    }
}

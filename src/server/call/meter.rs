//! Times and counts one call, closes its span, and logs it.

use http::HeaderMap;
use opentelemetry::TraceId;
use prometheus::{Histogram, IntCounter};
use tokio::time::Instant;
use tonic::Code;
use tracing::{Level, Span};

use crate::limits::Caller;
use crate::rpc::{CallError, Method, Witness, code_name};
use crate::telemetry::{self, Defect, METRICS, Tracer};
use crate::text::printable;

/// It records its call when it is dropped. If that comes before [`Meter::finish`], the call was cancelled.
pub(super) struct Meter {
    method: Option<&'static Method>,
    started: Instant,
    span: Span,
    /// `None` if neither the log nor the store would show it.
    trace_id: Option<TraceId>,
    /// `None` unless the call has shown a known token or a genuine ticket.
    caller: Option<Caller>,
    code: Code,
    reason: Option<&'static str>,
    /// `GameService` writes a line of its own, which names the game.
    is_logged_by_service: bool,
    pub(super) witness: Option<Box<Witness>>,
}

impl Meter {
    pub(super) fn of_unknown_method() -> Self {
        Self::started_at(Instant::now())
    }

    fn started_at(started: Instant) -> Self {
        Self {
            method: None,
            started,
            span: Span::none(),
            trace_id: None,
            caller: None,
            code: Code::Cancelled,
            reason: None,
            is_logged_by_service: false,
            witness: None,
        }
    }

    pub(super) fn start(
        method: &'static Method,
        started: Instant,
        caller: Option<Caller>,
        headers: &HeaderMap,
        tracer: &Tracer,
    ) -> Self {
        let mut meter = Self::started_at(started);
        meter.method = Some(method);
        meter.caller = caller;
        // Probes would outnumber the real calls, so health and reflection get no span.
        if !method.is_open() {
            meter.span = tracer.span(method.name, headers);
        }
        if method.is_of_game_service() || tracing::event_enabled!(Level::DEBUG) {
            meter.trace_id = Some(telemetry::trace_id(&meter.span, headers));
        }
        meter
    }

    pub(super) fn span(&self) -> Span {
        self.span.clone()
    }

    /// Empty if neither the log nor the store would show it.
    pub(super) fn trace_id(&self) -> String {
        self.trace_id.map(|id| id.to_string()).unwrap_or_default()
    }

    pub(super) fn finish(mut self, error: Option<&CallError>) {
        self.code = error.map_or(Code::Ok, |error| error.code);
        self.reason = error.map(|error| error.reason);
        let is_recorded = self.witness.as_mut().is_some_and(|witness| witness.finish(error));
        self.is_logged_by_service = is_recorded
            || self.method.is_some_and(Method::is_of_game_service) && error.is_none_or(|error| error.is_logged);
        if self.code == Code::DataLoss {
            Defect::Damage.count();
        }
        if let Some(bug) = error.and_then(|error| error.bug.as_deref()) {
            Defect::Bug.count();
            let trace_id = self.trace_id.unwrap_or_else(|| telemetry::trace_id(&self.span, &HeaderMap::new()));
            tracing::error!(
                method = self.short_name(),
                caller = self.caller_name(),
                cause = printable(bug),
                trace_id = trace_id.to_string(),
                "call met a bug"
            );
        }
    }

    fn short_name(&self) -> &'static str {
        self.method.map_or("unknown", Method::short_name)
    }

    fn caller_name(&self) -> &str {
        self.caller.as_ref().map_or("", Caller::name)
    }

    fn count(&self, seconds: f64) {
        let look_up = || -> (IntCounter, Histogram) {
            let labels = [self.method.map_or("unknown", |method| method.name), code_name(self.code)];
            (METRICS.calls.with_label_values(&labels), METRICS.call_seconds.with_label_values(&labels))
        };
        let (calls, latency) = match self.method {
            Some(method) if self.code == Code::Ok => method.successes.get_or_init(look_up),
            _ => &look_up(),
        };
        calls.inc();
        latency.observe(seconds);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        self.count(seconds);
        if !self.span.is_none() {
            self.span.record("caller", self.caller_name()).record("reason", self.reason);
            telemetry::record_code(&self.span, self.code, code_name(self.code));
        }
        if !self.is_logged_by_service {
            tracing::debug!(
                method = self.short_name(),
                code = code_name(self.code),
                reason = self.reason,
                caller = self.caller_name(),
                seconds,
                trace_id = self.trace_id.map(|id| id.to_string()),
                "call finished"
            );
        }
    }
}

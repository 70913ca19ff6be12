//! Times and counts one call, and closes its span.

use http::HeaderMap;
use opentelemetry::TraceId;
use prometheus::{Histogram, IntCounter};
use tokio::time::Instant;
use tonic::Code;
use tracing::{Level, Span};

use crate::limits::Caller;
use crate::rpc::{Call, Method, REASON_TRAILER, Service, code_name};
use crate::telemetry::{self, METRICS, Tracer};

/// A call that is dropped before it is closed was cancelled.
pub(in crate::server) struct Meter {
    method: Option<&'static Method>,
    started: Instant,
    span: Span,
    /// Worked out only if something will show it.
    trace_id: Option<TraceId>,
    /// Only one with a token.
    caller: Option<Caller>,
    code: Code,
    /// `GameService` writes a line of its own, which knows the game.
    is_logged_elsewhere: bool,
    reason: Option<String>,
}

impl Meter {
    pub(in crate::server) fn of_unknown_method() -> Self {
        Self {
            method: None,
            started: Instant::now(),
            span: Span::none(),
            trace_id: None,
            caller: None,
            code: Code::Cancelled,
            is_logged_elsewhere: false,
            reason: None,
        }
    }

    pub(in crate::server) fn begin(method: &'static Method, headers: &HeaderMap, tracer: &Tracer) -> Self {
        let mut meter = Self::of_unknown_method();
        meter.method = Some(method);
        // Probes would drown the calls, so health and reflection get no span.
        if !method.is_open() {
            meter.span = tracer.span(method.name, headers);
        }
        if method.service == Service::Games || tracing::event_enabled!(Level::DEBUG) {
            meter.trace_id = Some(telemetry::trace_id(&meter.span, headers));
        }
        meter
    }

    pub(in crate::server) fn started(&self) -> Instant {
        self.started
    }

    pub(in crate::server) fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref()
    }

    pub(in crate::server) fn name_caller(&mut self, caller: &Caller) {
        self.caller = Some(caller.clone());
    }

    /// What `GameService` needs to trace the call itself.
    pub(in crate::server) fn hand_over(&mut self, method: &'static Method, caller: Caller, is_on_pool: bool) -> Call {
        self.is_logged_elsewhere = true;
        Call {
            method,
            cost: method.cost,
            caller,
            trace_id: self.trace_id.map(|id| id.to_string()).unwrap_or_default(),
            span: self.span.clone(),
            is_on_pool,
        }
    }

    pub(in crate::server) fn close(mut self, code: Code, trailers: &HeaderMap) {
        self.code = code;
        if code != Code::Ok {
            self.reason = trailers.get(REASON_TRAILER).and_then(|reason| reason.to_str().ok()).map(str::to_owned);
        }
    }
}

fn series(method: &str, code: Code) -> (IntCounter, Histogram) {
    let labels = [method, code_name(code)];
    (METRICS.calls.with_label_values(&labels), METRICS.call_seconds.with_label_values(&labels))
}

impl Drop for Meter {
    fn drop(&mut self) {
        let (name, seconds) =
            (self.method.map_or("unknown", |method| method.name), self.started.elapsed().as_secs_f64());
        let (calls, latency) = match self.method {
            Some(method) if self.code == Code::Ok => method.successes.get_or_init(|| series(name, Code::Ok)),
            _ => &series(name, self.code),
        };
        calls.inc();
        latency.observe(seconds);
        let caller = self.caller.as_ref().map_or("", Caller::name);
        if !self.span.is_none() {
            telemetry::record_code(
                self.span.record("caller", caller).record("reason", &self.reason),
                self.code,
                code_name(self.code),
            );
        }
        if !self.is_logged_elsewhere {
            tracing::debug!(
                method = self.method.map_or("unknown", |method| method.short_name()),
                code = code_name(self.code),
                reason = self.reason,
                caller,
                seconds,
                trace_id = self.trace_id.map(|id| id.to_string()),
                "call finished"
            );
        }
    }
}

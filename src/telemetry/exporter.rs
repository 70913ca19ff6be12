//! Sends spans to OTLP, and counts those that are lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use opentelemetry::Context;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{BatchSpanProcessor, SdkTracerProvider, Span, SpanData, SpanExporter, SpanProcessor};
use prometheus::IntCounter;
use tokio::runtime::Handle;

use super::metrics::METRICS;
use super::otlp::{exporter, otlp_variable, resource, variable};

/// The SDK's own default.
const QUEUED_SPANS: usize = 2048;

/// `None` unless the variables name an endpoint.
pub(super) fn start() -> Result<Option<(SdkTracerProvider, Arc<SpanQueue>)>, String> {
    // The crates read neither of these.
    let is = |name, value: &str| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
    let Some(endpoint) = otlp_variable("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };

    let most = variable("OTEL_BSP_MAX_QUEUE_SIZE").and_then(|size| size.parse().ok()).unwrap_or(QUEUED_SPANS);
    let queue = Arc::new(SpanQueue {
        most,
        length: AtomicUsize::new(0),
        dropped: METRICS.dropped.with_label_values(&["span"]),
    });
    let resource = resource();
    let mut otlp = exporter(&endpoint)?;
    otlp.set_resource(&resource);
    let exporter = Exporter { otlp: Arc::new(otlp), queue: queue.clone(), runtime: Handle::current() };
    let processor = Counting { batches: BatchSpanProcessor::builder(exporter).build(), queue: queue.clone() };
    Ok(Some((SdkTracerProvider::builder().with_resource(resource).with_span_processor(processor).build(), queue)))
}

/// Tracks the length of the SDK's queue, which would drop spans without a word when it is full.
#[derive(Debug)]
pub(super) struct SpanQueue {
    most: usize,
    length: AtomicUsize,
    dropped: IntCounter,
}

impl SpanQueue {
    pub(super) fn has_room_or_counts_a_drop(&self) -> bool {
        let has_room = self.length.load(Relaxed) < self.most;
        if !has_room {
            self.dropped.inc();
        }
        has_room
    }
}

#[derive(Debug)]
struct Counting {
    batches: BatchSpanProcessor,
    queue: Arc<SpanQueue>,
}

impl SpanProcessor for Counting {
    fn on_start(&self, _: &mut Span, _: &Context) {}

    fn on_end(&self, span: SpanData) {
        if span.span_context.is_sampled() && self.queue.has_room_or_counts_a_drop() {
            self.queue.length.fetch_add(1, Relaxed);
            self.batches.on_end(span);
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.batches.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.batches.shutdown_with_timeout(timeout)
    }
}

#[derive(Debug)]
struct Exporter {
    otlp: Arc<opentelemetry_otlp::SpanExporter>,
    queue: Arc<SpanQueue>,
    /// The SDK exports from a plain thread, and both protocols need tokio.
    runtime: Handle,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        let otlp = self.otlp.clone();
        self.queue.length.fetch_sub(spans, Relaxed);
        let sent = self.runtime.spawn(async move { otlp.export(batch).await }).await;
        if let Err(error) = sent.unwrap_or(Err(OTelSdkError::AlreadyShutdown)) {
            self.queue.dropped.inc_by(spans as u64);
            let cause = if matches!(error, OTelSdkError::Timeout(_)) {
                "it did not answer"
            } else {
                "it is down, refused them, or differs about the protocol or TLS; check OTEL_EXPORTER_OTLP_PROTOCOL, \
                 the endpoint's scheme and its certificate"
            };
            tracing::warn!(spans, cause, "dropped spans for the OTLP collector");
        }
        Ok(())
    }
}

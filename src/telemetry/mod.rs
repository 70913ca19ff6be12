//! Logs, spans and metrics. What cannot be written is dropped and counted, never waited for.

mod exporter;
mod http_client;
mod logs;
mod metrics;
mod otlp;
mod tracer;

use std::sync::OnceLock;
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

pub(crate) use logs::LogFormat;
use logs::Logs;
pub(crate) use metrics::{Defect, Limit, METRICS};
pub(crate) use tracer::{Tracer, host_trace_id, own_span, queue_span, record_code, store_span, trace_id};

const FLUSH_TIME: Duration = Duration::from_millis(750);

static SERVER_NAME: OnceLock<String> = OnceLock::new();

/// Gives this process the name that its spans and refusals carry. Only the first call counts.
pub(crate) fn name_server(name: String) {
    SERVER_NAME.get_or_init(|| name);
}

/// Where the services are mounted, that is the host's name.
pub(crate) fn server_name() -> &'static str {
    SERVER_NAME.get_or_init(host_name)
}

pub(crate) fn host_name() -> String {
    whoami::hostname().unwrap_or_else(|_| "localhost".to_owned())
}

pub(crate) struct Telemetry {
    logs: Logs,
    spans: Option<SdkTracerProvider>,
    tracer: Tracer,
}

impl Telemetry {
    pub(crate) fn start(format: Option<LogFormat>) -> Result<Self, String> {
        let (logs, log_layer) = Logs::start(format)?;
        let (spans, queue) = exporter::start()?.unzip();
        let span_layer = spans.as_ref().map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer(env!("CARGO_PKG_NAME")));
            let layer =
                layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
            let calls = filter_fn(|what| what.is_span() && what.target() == tracer::TARGET);
            layer.with_filter(calls.with_max_level_hint(tracing::Level::INFO)).boxed()
        });
        // The layers go in a list, because a layer that is `None` would enable every span, and h2 opens several a frame.
        let subscriber = tracing_subscriber::registry().with(Vec::from_iter([log_layer].into_iter().chain(span_layer)));
        subscriber.try_init().map_err(|error| format!("cannot start logging: {error}"))?;
        // The default hook writes to standard error itself, and would wait for it.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(cause = crate::text::printable(&panic.to_string()), "panic")
        }));
        Ok(Self { logs, spans, tracer: Tracer::new(queue) })
    }

    pub(crate) fn tracer(&self) -> Tracer {
        self.tracer.clone()
    }

    /// Gives the metrics' page each time that it is called.
    pub(crate) fn metrics_page(&self) -> impl Fn() -> String + Clone + Send + Sync + use<> {
        let count_dropped_lines = self.logs.drop_counter();
        move || {
            count_dropped_lines();
            METRICS.render()
        }
    }

    /// Writes what is waiting, if that can be done soon.
    pub(crate) async fn flush(self) {
        let Self { logs, spans, .. } = self;
        let spans =
            tokio::task::spawn_blocking(move || spans.map(|provider| provider.shutdown_with_timeout(FLUSH_TIME)));
        let _ = tokio::time::timeout(FLUSH_TIME, spans).await;
        let _ = tokio::time::timeout(FLUSH_TIME, tokio::task::spawn_blocking(move || drop(logs))).await;
    }
}

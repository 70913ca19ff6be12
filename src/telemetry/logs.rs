//! Log lines go to standard error through a bounded queue and a thread of their own.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{FilterExt, filter_fn};
use tracing_subscriber::{EnvFilter, Layer, Registry};

use super::metrics::METRICS;

const QUEUED_LINES: usize = 16_384;
/// A pipe keeps a write of this size whole, even if other processes share it.
const WRITE_BYTES: usize = 4096;
/// The writer sleeps this long whenever its queue is empty. Lines gather meanwhile, and no call has to wake it.
const REST: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

pub(super) struct Logs {
    dropped: ErrorCounter,
    _writer: WorkerGuard,
}

impl Logs {
    pub(super) fn start(format: Option<LogFormat>) -> Result<(Self, Box<dyn Layer<Registry> + Send + Sync>), String> {
        let wanted = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env();
        let filter = wanted.map_err(|error| format!("RUST_LOG: {error}"))?.and(filter_fn(is_safe_event));
        let (writer, guard) = NonBlockingBuilder::default()
            .buffered_lines_limit(QUEUED_LINES)
            .thread_name("log")
            .finish(Stderr::default());
        let logs = Self { dropped: writer.error_counter(), _writer: guard };

        let is_terminal = io::stderr().is_terminal();
        let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false).log_internal_errors(false);
        let layer = match format.unwrap_or(if is_terminal { LogFormat::Text } else { LogFormat::Json }) {
            LogFormat::Text => lines.with_ansi(is_terminal && std::env::var_os("NO_COLOR").is_none()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
        };
        Ok((logs, layer.with_filter(filter).boxed()))
    }

    /// Adds to the metric the lines that found the queue full since it was last called.
    pub(super) fn drop_counter(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let dropped = self.dropped.clone();
        let counted = Arc::new(AtomicUsize::new(0));
        move || {
            let total = dropped.dropped_lines();
            count_dropped(total.saturating_sub(counted.fetch_max(total, Ordering::Relaxed)));
        }
    }
}

/// Below INFO, libraries log headers and statements, and with them tokens and passwords.
fn is_safe_event(what: &Metadata<'_>) -> bool {
    what.is_event() && (*what.level() <= Level::INFO || what.target().starts_with(env!("CARGO_CRATE_NAME")))
}

fn count_dropped(lines: usize) {
    METRICS.dropped.with_label_values(&["log"]).inc_by(lines as u64);
}

/// Each write to it is one line. It sends several lines at once, and counts those that standard error refuses.
#[derive(Default)]
struct Stderr {
    lines: Vec<u8>,
}

impl Stderr {
    fn send(&mut self) {
        if io::stderr().write_all(&self.lines).is_err() {
            count_dropped(memchr::memchr_iter(b'\n', &self.lines).count());
        }
        self.lines.clear();
    }
}

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.lines.len() + line.len() > WRITE_BYTES {
            self.send();
        }
        self.lines.write(line)
    }

    /// Called whenever the queue is empty.
    fn flush(&mut self) -> io::Result<()> {
        self.send();
        std::thread::sleep(REST);
        Ok(())
    }
}

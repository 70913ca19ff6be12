//! The process's Prometheus metrics. Every label comes from a fixed set.

use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::{
    Counter, Gauge, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry,
    TextEncoder,
};

const SECONDS: [f64; 16] =
    [0.00001, 0.000025, 0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];
const FLAG_SECONDS: [f64; 9] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];
const LAG_SECONDS: [f64; 9] = [0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 10.0, 60.0, 3600.0];
const CHANGES: [f64; 9] = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 256.0, 1024.0];

pub(crate) static METRICS: LazyLock<Metrics> =
    LazyLock::new(|| Metrics::new().expect("the metrics' names and buckets are constants"));

pub(crate) struct Metrics {
    registry: Registry,
    pub(crate) calls: IntCounterVec,
    pub(crate) call_seconds: HistogramVec,
    pub(crate) refusals: IntCounterVec,
    pub(crate) games_started: IntCounterVec,
    pub(crate) games_ended: IntCounterVec,
    pub(crate) changes: IntCounterVec,
    pub(crate) flag_delay_seconds: Histogram,
    pub(crate) credited_seconds: Counter,
    pub(crate) feed_lag_seconds: Gauge,
    pub(crate) feed_oldest_event_age_seconds: Gauge,
    pub(crate) feed_reader_lag_seconds: Histogram,
    pub(crate) feed_reads: IntCounter,
    pub(crate) games_active: IntGauge,
    pub(crate) games_packed: IntCounter,
    pub(crate) store_bytes: IntGauge,
    pub(crate) reload_failures: IntCounterVec,
    pub(crate) connections: IntGauge,
    pub(crate) watchers: IntGauge,
    pub(crate) store_writable: IntGauge,
    pub(crate) commit_seconds: Histogram,
    pub(crate) commit_changes: Histogram,
    pub(crate) shed: IntCounterVec,
    pub(crate) dropped: IntCounterVec,
    defects: IntCounterVec,
    pub(crate) sweep_failures: IntCounterVec,
}

impl Metrics {
    fn new() -> prometheus::Result<Self> {
        fn registered<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
            registry.register(Box::new(collector.clone())).map(|()| collector)
        }
        let registry = Registry::new_custom(Some("chess".to_owned()), None)?;
        let counter =
            |name, help, labels: &[&str]| registered(&registry, IntCounterVec::new(Opts::new(name, help), labels)?);
        let gauge = |name, help| registered(&registry, IntGauge::new(name, help)?);
        let seconds = |name, help| registered(&registry, Gauge::new(name, help)?);
        let buckets = |name, help, buckets: &[f64]| HistogramOpts::new(name, help).buckets(buckets.to_vec());
        let histogram = |options| registered(&registry, Histogram::with_opts(options)?);
        let call_seconds = buckets("call_duration_seconds", "How long calls took.", &SECONDS);
        let metrics = Self {
            calls: counter("calls_total", "Calls finished.", &["method", "code"])?,
            call_seconds: registered(&registry, HistogramVec::new(call_seconds, &["method", "code"])?)?,
            refusals: counter("move_refusals_total", "Moves refused, stored or stateless.", &["reason"])?,
            games_started: counter("games_started_total", "Games started.", &["ruleset"])?,
            games_ended: counter("games_ended_total", "Games ended.", &["ending"])?,
            changes: counter("changes_total", "Revisions stored.", &["kind"])?,
            flag_delay_seconds: histogram(buckets("flag_delay_seconds", "How late flags were stored.", &FLAG_SECONDS))?,
            credited_seconds: registered(
                &registry,
                Counter::new("outage_credit_seconds_total", "Time given back to players.")?,
            )?,
            feed_lag_seconds: seconds("feed_lag_seconds", "How long the oldest change has waited to enter the feed.")?,
            feed_oldest_event_age_seconds: seconds(
                "feed_oldest_event_age_seconds",
                "The age of the oldest event kept.",
            )?,
            feed_reader_lag_seconds: histogram(buckets(
                "feed_reader_lag_seconds",
                "How old events were when a reader got them.",
                &LAG_SECONDS,
            ))?,
            feed_reads: registered(&registry, IntCounter::new("feed_reads_total", "Store reads made for the feed.")?)?,
            games_active: gauge("games_active", "Games in the store that have not ended.")?,
            games_packed: registered(
                &registry,
                IntCounter::new("games_packed_total", "Games that this server has packed.")?,
            )?,
            store_bytes: gauge("store_size_bytes", "The size of the store's tables and indexes.")?,
            reload_failures: counter("reload_failures_total", "Changed files that could not be loaded.", &["what"])?,
            connections: gauge("connections", "Open connections.")?,
            watchers: gauge("watchers", "Open Watch and WatchGames streams.")?,
            store_writable: gauge("store_writable", "1 while the store takes writes.")?,
            commit_seconds: histogram(buckets(
                "commit_duration_seconds",
                "How long writes took, with their waits and retries.",
                &SECONDS,
            ))?,
            commit_changes: histogram(buckets("commit_group_size", "Changes committed together.", &CHANGES))?,
            shed: counter("shed_total", "Calls and connections refused as OVERLOADED.", &["limit"])?,
            dropped: counter("dropped_total", "Log lines, spans and refusals that could not be written.", &["kind"])?,
            defects: counter("server_errors_total", "Calls that met a bug or a damaged game.", &["kind"])?,
            sweep_failures: counter("sweep_failures_total", "Failures of background work.", &["sweep"])?,
            registry,
        };
        // An alert on a rate needs its series from the start.
        for limit in Limit::ALL {
            metrics.shed.with_label_values(&[limit.name()]);
        }
        for kind in ["log", "span", "refusal"] {
            metrics.dropped.with_label_values(&[kind]);
        }
        for defect in [Defect::Bug, Defect::Damage] {
            metrics.defects.with_label_values(&[defect.name()]);
        }
        for what in ["tokens", "ticket keys", "certificates"] {
            metrics.reload_failures.with_label_values(&[what]);
        }
        Ok(metrics)
    }

    /// Prometheus' text format.
    pub(crate) fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}

/// An error that no caller can bring about. The code `INTERNAL` does not tell, since gRPC gives it to some bad requests.
#[derive(Clone, Copy)]
pub(crate) enum Defect {
    Bug,
    Damage,
}

impl Defect {
    const fn name(self) -> &'static str {
        match self {
            Self::Bug => "bug",
            Self::Damage => "damage",
        }
    }

    pub(crate) fn count(self) {
        METRICS.defects.with_label_values(&[self.name()]).inc();
    }
}

/// A limit on what the server does at once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    Connections,
    Watchers,
    RequestBytes,
    WaitingWrites,
    LargeReads,
    QueueTime,
    /// The bytes that health and reflection hold. It has no flag.
    ProbeBytes,
    /// The calls a second of one seat's tickets. Like the next two, it has no flag of its own.
    SeatCalls,
    SeatWatches,
    Spectators,
}

impl Limit {
    const ALL: [Self; 10] = [
        Self::Connections,
        Self::Watchers,
        Self::RequestBytes,
        Self::WaitingWrites,
        Self::LargeReads,
        Self::QueueTime,
        Self::ProbeBytes,
        Self::SeatCalls,
        Self::SeatWatches,
        Self::Spectators,
    ];

    /// Its metric label, and its flag after `--max-`.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Connections => "connections",
            Self::Watchers => "watchers",
            Self::RequestBytes => "request-bytes",
            Self::WaitingWrites => "waiting-writes",
            Self::LargeReads => "large-reads",
            Self::QueueTime => "queue-time",
            Self::ProbeBytes => "probe-bytes",
            Self::SeatCalls => "seat-calls",
            Self::SeatWatches => "seat-watches",
            Self::Spectators => "spectators",
        }
    }

    pub(crate) fn count_shed(self) {
        METRICS.shed.with_label_values(&[self.name()]).inc();
    }
}

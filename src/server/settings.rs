use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};

use super::sparing::SparingParser;
use crate::games::{Retention, SparingLabel};
use crate::rpc::{StoreLimits, check_label};
use crate::store::{Pooling, StoreAddress, StoreSettings};
use crate::telemetry::LogFormat;
use crate::text::is_printable;

const DEFAULT_PACK_AFTER: &str = "10m";
const DEFAULT_FEED_RETAIN: &str = "7d";
const DEFAULT_REFUSAL_RETAIN: &str = "30d";
const MAX_SERVER_NAME_BYTES: usize = 128;
pub(super) const DEFAULT_POSTGRES_CONNECTIONS: usize = 16;
pub(super) const DEFAULT_MAX_WATCHERS: usize = 10_000;
pub(super) const DEFAULT_STORE_LIMITS: StoreLimits = StoreLimits { waiting_writes: 1024, large_reads: 16 };
pub(super) const DEFAULT_CONNECTION_LIMITS: ConnectionLimits = ConnectionLimits {
    request_bytes: 64 << 20,
    // This is enough for every watcher to share one connection with other calls.
    streams: 16_384,
    send_timeout: Duration::from_secs(30),
};

/// The flags that apply to every connection.
#[derive(Clone, Copy)]
pub(super) struct ConnectionLimits {
    pub(super) request_bytes: usize,
    pub(super) streams: u32,
    pub(super) send_timeout: Duration,
}

/// Validates chess moves, says why one is illegal, and keeps games. Call it in JSON, gRPC or gRPC-Web.
#[derive(Parser)]
#[command(
    name = "chess-server",
    version,
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    after_help = "RUST_LOG filters the log. The OTEL_* variables send spans to OTLP."
)]
pub struct Settings {
    #[command(subcommand)]
    pub(super) command: Option<Command>,

    /// Where to serve gRPC, gRPC-Web and JSON over HTTP; port 0 picks a free one
    #[arg(long, env = "CHESS_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:50051")]
    pub(super) listen: String,

    /// An SQLite file, `memory`, or a postgres:// URL
    #[arg(long, env = "CHESS_STORE", hide_env_values = true, value_name = "WHERE", default_value = "chess-games.db")]
    pub(super) store: String,

    /// Delete games that ended longer ago than this, such as 30d [default: keep for ever]
    #[arg(long, env = "CHESS_RETAIN", value_name = "DURATION", value_parser = age)]
    pub(super) retain: Option<Duration>,

    /// Spare the games with this label from --retain; repeatable, and the variable takes several with commas
    #[arg(long, env = "CHESS_RETAIN_EXCEPT", value_name = "KEY[=VALUE]", value_parser = SparingParser)]
    retain_except: Vec<Box<[SparingLabel]>>,

    /// Pack games that have been over for this long; no caller can tell
    #[arg(long, env = "CHESS_PACK_AFTER", value_name = "DURATION", default_value = DEFAULT_PACK_AFTER, value_parser = duration)]
    pack_after: Duration,

    /// Empty a game's trace ids when it is packed; they are most of its size
    #[arg(long, env = "CHESS_FORGET_TRACES", value_parser = BoolishValueParser::new())]
    forget_traces: bool,

    /// Drop the feed's events once they are older than this
    #[arg(long, env = "CHESS_FEED_RETAIN", value_name = "DURATION", default_value = DEFAULT_FEED_RETAIN, value_parser = feed_age)]
    feed_retain: Duration,

    /// Forget a game's refused calls once they are older than this
    #[arg(long, env = "CHESS_REFUSAL_RETAIN", value_name = "DURATION", default_value = DEFAULT_REFUSAL_RETAIN, value_parser = refusal_age)]
    refusal_retain: Duration,

    /// Stop untimed games that have not changed for this long, such as 14d [default: never]
    #[arg(long, env = "CHESS_ABANDON_AFTER", value_name = "DURATION", value_parser = age)]
    pub(super) abandon_after: Option<Duration>,

    /// How to log to standard error [default: text on a terminal, else json]
    #[arg(long, env = "CHESS_LOG_FORMAT", value_name = "FORMAT", ignore_case = true)]
    pub(super) log_format: Option<LogFormat>,

    /// What refusals and spans call this server [default: the host's name and the port]
    #[arg(long, env = "CHESS_SERVER_NAME", value_name = "NAME", value_parser = server_name)]
    pub(super) server_name: Option<String>,

    /// Where the inspector links a trace id to, such as https://jaeger.example/trace/{trace_id}
    #[arg(long, env = "CHESS_TRACE_URL", value_name = "TEMPLATE", value_parser = trace_url)]
    #[allow(rustdoc::bare_urls)]
    pub(super) trace_url: Option<String>,

    /// Where to serve Prometheus /metrics
    #[arg(long, env = "CHESS_METRICS_LISTEN", value_name = "ADDR")]
    pub(super) metrics_listen: Option<String>,

    /// Where to serve health alone, in gRPC and at /healthz and /readyz, with no TLS
    #[arg(long, env = "CHESS_HEALTH_LISTEN", value_name = "ADDR")]
    pub(super) health_listen: Option<String>,

    /// Serve TLS with this PEM certificate chain
    #[arg(long, env = "CHESS_TLS_CERT", value_name = "FILE", requires = "tls_key", help_heading = "Access")]
    pub(super) tls_cert: Option<PathBuf>,

    /// Its PEM private key
    #[arg(
        long,
        env = "CHESS_TLS_KEY",
        hide_env_values = true,
        value_name = "FILE",
        requires = "tls_cert",
        help_heading = "Access"
    )]
    pub(super) tls_key: Option<PathBuf>,

    /// Admit only clients with a certificate from this CA
    #[arg(long, env = "CHESS_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert", help_heading = "Access")]
    pub(super) tls_client_ca: Option<PathBuf>,

    /// Admit only these callers, one a line: NAME SCOPES TOKEN, with scopes among rules,read,write,admin,tickets
    #[arg(long, env = "CHESS_TOKENS_FILE", value_name = "FILE", help_heading = "Access")]
    pub(super) tokens_file: Option<PathBuf>,

    /// Sign and verify tickets with these keys, one a line: NAME SECRET; the first signs
    #[arg(long, env = "CHESS_TICKET_KEYS_FILE", value_name = "FILE", help_heading = "Access")]
    pub(super) ticket_keys_file: Option<PathBuf>,

    /// Show the holders of tickets this label too, beside those that begin with a capital; repeatable
    #[arg(long, env = "CHESS_PUBLIC_LABEL", value_name = "KEY", value_delimiter = ',', value_parser = label_key, help_heading = "Access")]
    pub(super) public_label: Vec<String>,

    /// Listen beyond loopback with neither tokens nor a client CA
    #[arg(long, env = "CHESS_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new(), help_heading = "Access")]
    pub(super) allow_anonymous: bool,

    /// A browser origin that may call, such as https://app.example; repeatable
    #[arg(long, env = "CHESS_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin, help_heading = "Access")]
    #[allow(rustdoc::bare_urls)]
    pub(super) cors_origin: Vec<String>,

    /// Open connections
    #[arg(long, env = "CHESS_MAX_CONNECTIONS", value_name = "N", default_value_t = 4096, value_parser = count(1 << 24), help_heading = "Limits")]
    pub(super) max_connections: usize,

    /// Open Watch and WatchGames streams
    #[arg(long, env = "CHESS_MAX_WATCHERS", value_name = "N", default_value_t = DEFAULT_MAX_WATCHERS, value_parser = count(1 << 24), help_heading = "Limits")]
    pub(super) max_watchers: usize,

    /// Bytes of requests being received or served, and as many of unread replies
    #[arg(long, env = "CHESS_MAX_REQUEST_BYTES", value_name = "N", default_value_t = DEFAULT_CONNECTION_LIMITS.request_bytes, value_parser = count(1 << 40), help_heading = "Limits")]
    pub(super) max_request_bytes: usize,

    /// Changes waiting for the store
    #[arg(long, env = "CHESS_MAX_WAITING_WRITES", value_name = "N", default_value_t = DEFAULT_STORE_LIMITS.waiting_writes, value_parser = count(1 << 16), help_heading = "Limits")]
    pub(super) max_waiting_writes: usize,

    /// Lists, exports and Status with moves, under way at once
    #[arg(long, env = "CHESS_MAX_LARGE_READS", value_name = "N", default_value_t = DEFAULT_STORE_LIMITS.large_reads, value_parser = count(1 << 16), help_heading = "Limits")]
    pub(super) max_large_reads: usize,

    /// The wait that a caller's long requests, such as batches, may expect once more than 16 are queued
    #[arg(long, env = "CHESS_MAX_QUEUE_TIME", value_name = "DURATION", default_value = "100ms", value_parser = humantime::parse_duration, help_heading = "Limits")]
    pub(super) max_queue_time: Duration,

    /// Drop a reply once its caller has read nothing of it for this long
    #[arg(long, env = "CHESS_SEND_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = time_limit, help_heading = "Limits")]
    pub(super) send_timeout: Duration,

    /// Calls at once on one connection; a client queues the rest
    #[arg(long, env = "CHESS_MAX_STREAMS", value_name = "N", default_value_t = DEFAULT_CONNECTION_LIMITS.streams, value_parser = clap::value_parser!(u32).range(1..), help_heading = "Limits")]
    pub(super) max_streams: u32,

    /// Threads for connections, and as many again for long work [default: one a core]
    #[arg(long, env = "CHESS_THREADS", value_name = "N", value_parser = count(1024), help_heading = "Limits")]
    pub(super) threads: Option<usize>,

    /// Connections to PostgreSQL, besides one for notifications
    #[arg(long, env = "CHESS_POSTGRES_CONNECTIONS", value_name = "N", default_value_t = DEFAULT_POSTGRES_CONNECTIONS, value_parser = count(4096), help_heading = "Limits")]
    pub(super) postgres_connections: usize,

    /// The mode of a pooler in front of PostgreSQL
    #[arg(
        long,
        env = "CHESS_POSTGRES_POOLING",
        value_name = "MODE",
        default_value = "auto",
        ignore_case = true,
        help_heading = "Limits"
    )]
    pub(super) postgres_pooling: Pooling,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Copy a store into one that has no games, such as from SQLite to PostgreSQL; stop its servers first
    Copy(CopiedStores),
}

#[derive(Args)]
pub(super) struct CopiedStores {
    /// The SQLite file or postgres:// URL to read; it is not written to
    #[arg(long, env = "CHESS_COPY_FROM", hide_env_values = true, value_name = "STORE")]
    pub(super) from: String,

    /// The SQLite file or postgres:// URL to fill
    #[arg(long, env = "CHESS_COPY_TO", hide_env_values = true, value_name = "STORE")]
    pub(super) to: String,
}

impl Settings {
    /// Reads the flags and `CHESS_*` variables. On `--help`, `--version` or a mistake, it prints and exits.
    pub fn from_command_line() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            // clap repeats what it cannot place, and a database URL holds a password.
            let is_unplaced = matches!(
                error.kind(),
                ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand | ErrorKind::ArgumentConflict
            );
            if is_unplaced && error.to_string().contains("://") {
                let advice = "a URL stands alone; give it as --store URL, or to `copy` as --from URL or --to URL";
                Self::command().error(error.kind(), advice).exit();
            }
            error.exit()
        })
    }
}

fn count(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

fn age(text: &str) -> Result<Duration, String> {
    above_zero(text, "zero would apply to every game at once; leave the flag out to leave games alone")
}

fn feed_age(text: &str) -> Result<Duration, String> {
    above_zero(text, "zero would drop events before a reader could get them")
}

fn refusal_age(text: &str) -> Result<Duration, String> {
    above_zero(text, "zero would forget refusals before anyone could read them")
}

fn time_limit(text: &str) -> Result<Duration, String> {
    above_zero(text, "zero would drop every reply that is not read at once")
}

fn above_zero(text: &str, why_not_zero: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|duration| !duration.is_zero()).ok_or_else(|| why_not_zero.to_owned())
}

fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| format!("{error}; write it like 30d, 12h or 45s"))
}

fn server_name(text: &str) -> Result<String, String> {
    let is_name = (1..=MAX_SERVER_NAME_BYTES).contains(&text.len()) && text.chars().all(is_printable);
    is_name
        .then(|| text.to_owned())
        .ok_or_else(|| format!("a name is 1 to {MAX_SERVER_NAME_BYTES} bytes of plain text"))
}

fn trace_url(text: &str) -> Result<String, &'static str> {
    let is_template = (text.starts_with("http://") || text.starts_with("https://")) && text.contains("{trace_id}");
    is_template.then(|| text.to_owned()).ok_or("it is an http:// or https:// address with {trace_id} in it")
}

fn label_key(text: &str) -> Result<String, String> {
    check_label("it is no label's key", text.trim(), "").map(|()| text.trim().to_owned()).map_err(|error| error.message)
}

/// Rewrites an origin as a browser sends it: in lower case, and with no default port.
fn origin(text: &str) -> Result<String, &'static str> {
    let origin = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_host = |host: &str| !host.contains(['*', '@']) && host.parse::<http::uri::Authority>().is_ok();
    match origin.split_once("://") {
        None if origin == "*" => Ok(origin),
        Some((scheme, host)) if !scheme.is_empty() && is_host(host) => {
            let default_port = if scheme == "https" { ":443" } else { ":80" };
            Ok(origin.strip_suffix(default_port).unwrap_or(&origin).to_owned())
        }
        _ => Err("an origin is a scheme and a host with no path, such as https://app.example; or * for any"),
    }
}

pub(super) fn default_retention() -> Result<Retention, String> {
    Ok(Retention {
        rows: duration(DEFAULT_PACK_AFTER)?,
        events: duration(DEFAULT_FEED_RETAIN)?,
        refusals: duration(DEFAULT_REFUSAL_RETAIN)?,
    })
}

impl Settings {
    pub(super) fn retention(&self) -> Retention {
        Retention { rows: self.pack_after, events: self.feed_retain, refusals: self.refusal_retain }
    }

    pub(super) fn connection_limits(&self) -> ConnectionLimits {
        ConnectionLimits {
            request_bytes: self.max_request_bytes,
            streams: self.max_streams,
            send_timeout: self.send_timeout,
        }
    }

    pub(super) fn store_at(&self, address: StoreAddress) -> StoreSettings {
        StoreSettings {
            address,
            postgres_connections: self.postgres_connections,
            postgres_pooling: self.postgres_pooling,
            forgets_traces: self.forget_traces,
        }
    }

    pub(super) fn sparing_labels(&self) -> Vec<SparingLabel> {
        self.retain_except.concat()
    }

    pub(super) fn may_leave_loopback(&self) -> bool {
        self.tokens_file.is_some() || self.tls_client_ca.is_some() || self.allow_anonymous
    }
}

//! The two programs, run as processes.
//!
//! The ignored tests need PostgreSQL, pgbouncer, nginx, openssl, faketime, sqlite3, strace, jq, grpcurl or Prometheus. `FULL_SIZE=1` gives the fault tests their long form.

mod access;
mod archive;
mod berserk;
mod brief;
mod cases;
mod certificates;
mod cleaning;
mod client;
mod client_feed;
mod clocks;
mod console;
mod crashes;
mod credits;
mod crowds;
mod curl;
mod dashboard;
mod deploy;
mod evidence;
mod fairness;
mod feed;
mod flags;
mod formats;
mod games;
mod given_up;
mod gzip;
mod hang_ups;
mod helpmates;
mod hold_ups;
mod http1;
mod import_details;
mod importing;
mod imports;
mod json;
mod labels;
mod large_games;
mod large_postgres;
mod libpq;
mod limits;
mod list_filters;
mod listing;
mod model;
mod mounted;
mod neighbours;
mod offers;
mod outages;
mod overruling;
mod pages;
mod pgn;
mod pictures;
mod probes;
mod proxies;
mod races;
mod raw;
mod readme;
mod recovery;
mod refusals;
mod relay;
mod replication;
mod retries;
mod rules;
mod settings;
mod spans;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
mod telemetry;
mod terminal;
mod tickets;
mod tls;
mod trees;
mod variants;
mod wall_clock;
mod watching;
mod web;

fn size(short: usize, full: usize) -> usize {
    if std::env::var_os("FULL_SIZE").is_some() { full } else { short }
}

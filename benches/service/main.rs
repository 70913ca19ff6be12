//! Real servers under load on loopback. It needs Linux and two cores; `benches/run` sets up the peers.

mod abuse;
mod archive;
mod clocks;
mod crowd;
mod durable;
mod fairness;
mod feed;
mod feed_reader;
mod growth;
mod http2;
mod load;
mod machine;
mod nchan;
mod peers;
mod pgn;
mod pgn_archive;
mod refusals;
mod relay;
#[path = "../rounds/mod.rs"]
mod rounds;
#[path = "../peers/rust.rs"]
mod rust_peers;
mod searches;
mod seats;
mod stalling;
#[path = "../../tests/support/mod.rs"]
mod support;
mod tickets;
mod transfer;
mod upgrade;
mod validation;
mod watching;

const BENCHMARKS: &[(&str, fn())] = &[
    ("idle", growth::idle),
    ("unary", validation::unary),
    ("json", validation::json),
    ("batch", validation::batch),
    ("cores", validation::cores),
    ("sqlite", durable::sqlite),
    ("postgres", durable::postgres),
    ("disk", archive::disk),
    ("backlog", archive::backlog),
    ("packed-status", archive::status),
    ("scid", transfer::against_scid),
    ("million", transfer::at_size),
    ("transfer-move", transfer::beside_moves),
    ("copy", transfer::copy),
    ("pgn-file", pgn::large_file),
    ("trees", pgn::trees),
    ("timed", clocks::timed_moves),
    ("flags", clocks::flags),
    ("closed-flags", clocks::closed_flags),
    ("migration", upgrade::migration),
    ("earlier", upgrade::earlier),
    ("watch", watching::across_servers),
    ("watchers", watching::idle_watchers),
    ("deliveries", tickets::deliveries),
    ("spectators", tickets::spectators),
    ("ticket-move", tickets::moves),
    ("check-ins", seats::check_ins),
    ("subject-disk", seats::disk),
    ("refusal-flood", refusals::beside_a_flood),
    ("refusal-memory", refusals::while_the_store_is_away),
    ("feed-move", feed::moves_with_a_feed),
    ("feed-latency", feed::latency),
    ("feed-catch-up", feed::catch_up),
    ("feed-readers", feed::readers),
    ("feed-disk", feed::disk),
    ("relay", relay::broadcast),
    ("relay-disk", relay::disk),
    ("long-input", growth::long_input),
    ("full-store", growth::full_store),
    ("fairness", fairness::fairness),
    ("searches", searches::searches),
    ("hostile", abuse::hostile),
    ("snapshot", feed::under_a_snapshot),
    ("overload", abuse::overload),
    ("blocked", abuse::blocked_telemetry),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [role, kind, address] = words.as_slice()
        && role == "peer"
    {
        return rust_peers::serve(kind, address);
    }
    // The peers, the fixtures and any file that the user names are found from the project's root.
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap();
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name)) {
        println!("{name}");
        machine::pin(machine::BOTH_CORES);
        run();
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

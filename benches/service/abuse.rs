//! The server under hostile calls, too many calls, and telemetry that is not being taken.

use std::io::Write;
use std::time::Instant;

use bytes::Bytes;
use chess_rules::proto::*;

use crate::load::{Caller, Content, Load, framed};
use crate::machine::{LOAD_CORE, SERVER_CORE, peak_mib, pin, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{validation, words};
use crate::support::server::Server;
use crate::support::store::Store;
use crate::validation::{Asker, BATCH, UNARY, print, questions};

const NEARLY_4_MIB: usize = (4 << 20) - 1024;

/// Any answer will do, and so will a refusal.
pub struct Flood(pub Bytes);

impl Caller for Flood {
    fn request(&mut self) -> Option<Bytes> {
        Some(self.0.clone())
    }

    fn check(&mut self, _: &[u8]) {}
}

fn hostile_calls() -> [(&'static str, &'static str, Bytes); 7] {
    let pgn = |unit: &str| {
        framed(&ValidatePgnRequest {
            pgn: Some(validate_pgn_request::Pgn::Text(unit.repeat(NEARLY_4_MIB / unit.len()))),
            ..Default::default()
        })
    };
    let batch = |item: ValidateMoveRequest, count| framed(&BatchValidateMovesRequest { requests: vec![item; count] });
    let with_history = |history| ValidateMoveRequest { history, ..validation("", "e4") };
    let long_game = "Nf3 Nf6 Ng1 Ng8 ".repeat(5000);
    [
        (
            "empty batch items",
            "RulesService/BatchValidateMoves",
            batch(ValidateMoveRequest::default(), NEARLY_4_MIB / 2),
        ),
        ("long histories", "RulesService/BatchValidateMoves", batch(with_history(words(&long_game)), 41)),
        (
            "empty history items",
            "RulesService/ValidateMove",
            framed(&with_history(vec![String::new(); NEARLY_4_MIB / 2])),
        ),
        ("long games", "RulesService/ValidatePgn", pgn(&(long_game + "*\n"))),
        ("open variations", "RulesService/ValidatePgn", pgn("1. e4 (")),
        ("open comments", "RulesService/ValidatePgn", pgn("{")),
        (
            "endless games",
            "RulesService/StreamPgn",
            framed(&StreamPgnRequest { data: "e4 *\n".repeat(NEARLY_4_MIB / 5).into(), ..Default::default() }),
        ),
    ]
}

fn hostile_trees() -> [(&'static str, &'static str, Bytes); 2] {
    let data = format!("1. e4 {}*\n", "(d4)".repeat(50_000)).repeat(20).into();
    let nodes = vec![PgnNode { san: "e4".to_owned(), ..Default::default() }; 100_000];
    let games = vec![PgnGame { nodes, ..Default::default() }; 6];
    [
        (
            "large trees",
            "RulesService/StreamPgn",
            framed(&StreamPgnRequest { data, include_tree: true, ..Default::default() }),
        ),
        ("trees to write", "RulesService/FormatPgn", framed(&FormatPgnRequest { games })),
    ]
}

fn hostile_json() -> [(&'static str, &'static str, Bytes); 5] {
    let list = |item: &str, count| vec![item; count].join(",");
    let history = format!(r#"{{"history":[{}]}}"#, list(r#""""#, 19_000));
    let trees = format!("1. e4 {}*", "(d4)".repeat(45_000));
    [
        ("JSON lists", "RulesService/ValidateMove", format!(r#"{{"history":[{}]}}"#, list(r#""""#, NEARLY_4_MIB / 3))),
        ("JSON values", "RulesService/BatchValidateMoves", format!(r#"{{"requests":[{}]}}"#, list(&history, 26))),
        (
            "JSON objects",
            "RulesService/FormatPgn",
            format!(r#"{{"games":[{{"nodes":[{}]}}]}}"#, list(r#"{"san":"e4"}"#, 100_000)),
        ),
        ("JSON nesting", "RulesService/ValidateMove", format!(r#"{{"move":{}"#, "[".repeat(NEARLY_4_MIB))),
        ("trees in JSON", "RulesService/ValidatePgn", format!(r#"{{"text":"{trees}","includeTree":true}}"#)),
    ]
    .map(|(name, method, json)| (name, method, json.into()))
}

fn hostile_gzip() -> [(&'static str, &'static str, Bytes); 2] {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let compressed = |gzip: Vec<u8>| [&[1][..], &(gzip.len() as u32).to_be_bytes(), &gzip].concat().into();
    let [_, (_, method, long_histories), ..] = hostile_calls();
    [
        ("gzip of 4 GB", "RulesService/ValidatePgn", compressed(gzip(&[0; 1 << 20]).repeat(3900))),
        ("gzip of 4 MiB", method, compressed(gzip(&long_histories[5..]))),
    ]
}

pub fn hostile() {
    let asked = questions(1);
    let kinds = [
        (Content::Grpc, &hostile_calls()[..]),
        (Content::Grpc, &hostile_trees()),
        (Content::Json, &hostile_json()),
        (Content::GzippedGrpc, &hostile_gzip()),
    ];
    for (content, (name, method, request)) in
        kinds.iter().flat_map(|(content, calls)| calls.iter().map(|call| (*content, call)))
    {
        let server = start_server(&mut Server::command(&[]));
        let (flood, small) = std::thread::scope(|scope| {
            let flood = scope.spawn(|| {
                Load { method, connections: 16, streams: 4, seconds: 3.0, content, ..UNARY }
                    .run(&server.address, |_| Flood(request.clone()))
            });
            let small = Load { connections: 2, streams: 1, seconds: 3.0, ..UNARY }
                .serve(&server.address, |number| Asker(&asked, number));
            (flood.join().unwrap(), small)
        });
        let peak = peak_mib(server.pid()).unwrap();
        let refused = flood.refused;
        println!("  64 calls of {name:<20} {peak:>4.0} MiB; small calls p99 {:.1} ms; {refused} refused", small.p99_ms);
    }
    crate::stalling::strangers();
    crate::stalling::large_games();
}

/// The server has one core, so that the other can outrun it.
pub fn overload() {
    pin(SERVER_CORE);
    let server = start_server(&mut Server::command(&[]));
    pin(LOAD_CORE);
    let asked = questions(1000);
    let capacity = || BATCH.serve(&server.address, |number| Asker(&asked, number)).rate;
    let rounds = Rounds::run(5, 1, |_| {
        let before = capacity();
        let flood = Load { streams: 4000, seconds: 5.0, pace: 5.0 * before, ..BATCH };
        let flooded = flood.run(&server.address, |number| Asker(&asked, number));
        ((before + capacity()) / 2.0, flooded)
    });
    let usual = rounds.median(0, |(usual, _)| *usual);
    let share = 100.0 * rounds.median(0, |(usual, flooded)| flooded.rate / usual);
    let p99_ms = rounds.median(0, |(_, flooded)| flooded.p99_ms);
    println!(
        "  serves {usual:.0} batches/s; offered five times that, answers {share:.0}% as many (p99 {p99_ms:.0} ms)"
    );
    println!("  the server's peak: {:.0} MiB", peak_mib(server.pid()).unwrap());
}

/// Beside a server with no collector whose log is being read.
pub fn blocked_telemetry() {
    let hung = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let stores = [Store::sqlite(), Store::sqlite()];
    let [mut blocked, mut plain] = stores.each_ref().map(|store| Server::command(&["--store", &store.location()]));
    let (blocked, _unread) = Server::spawn_unread(
        blocked.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", hung.local_addr().unwrap())),
    );
    let mut servers = [blocked, start_server(&mut plain)];
    let asked = questions(1);
    let rounds = Rounds::run(5, 2, |contender| crate::durable::moves(&servers[contender]));
    print(&rounds, &["blocked Move", "plain Move"], 1);
    let rounds =
        Rounds::run(7, 2, |contender| UNARY.serve(&servers[contender].address, |number| Asker(&asked, number)));
    print(&rounds, &["blocked ValidateMove", "plain ValidateMove"], 1);
    let started = Instant::now();
    servers[0].stop();
    println!("  exits in {:.1} s", started.elapsed().as_secs_f64());
}

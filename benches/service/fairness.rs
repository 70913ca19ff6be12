//! A polite caller beside a greedy one, against the same caller beside another polite one.

use std::time::Duration;

use bytes::Bytes;
use chess_rules::proto::*;

use crate::abuse::Flood;
use crate::load::{Content, Load, Measure, framed};
use crate::machine::{STORES, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{new_game, validation};
use crate::support::server::Server;

const POLITE: Load =
    Load { method: "", connections: 1, streams: 1, seconds: 1.0, pace: f64::INFINITY, content: Content::Grpc };
/// The neighbour has this long to get going, and goes on for as long afterwards.
const LEAD: f64 = 0.3;

type Request = (&'static str, Bytes);

fn beside(server: &Server, polite: &Request, neighbour: &Request, in_flight: usize) -> Measure {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let load = Load { method: neighbour.0, streams: in_flight, seconds: POLITE.seconds + 2.0 * LEAD, ..POLITE };
            load.run(&server.address, |_| Flood(neighbour.1.clone()))
        });
        std::thread::sleep(Duration::from_secs_f64(LEAD));
        Load { method: polite.0, ..POLITE }.serve(&server.address, |_| Flood(polite.1.clone()))
    })
}

/// `serve` fails if the polite caller is ever shed.
pub fn fairness() {
    let batch = |size| {
        let requests = vec![validation(crate::support::positions::KIWIPETE, "e5f7"); size];
        ("RulesService/BatchValidateMoves", framed(&BatchValidateMovesRequest { requests }))
    };
    let start = ("GameService/Start", framed(&new_game("")));
    let list = ("GameService/ListGames", framed(&ListGamesRequest::default()));
    let status = ("GameService/Status", framed(&StatusRequest { game_id: "g".into(), ..Default::default() }));
    let small_batch = batch(100);
    let large_batch = batch(5000);
    for (kind, new_store) in STORES {
        let store = new_store();
        let server = start_server(&mut Server::command(&["--store", &store.location()]));
        crate::block_on(async { server.games().start(new_game("g")).await }).unwrap();
        for (name, polite, greedy, in_flight) in [
            ("Start beside 2,000 Starts", &start, &start, 2000),
            ("Status beside 2,000 Starts", &status, &start, 2000),
            ("ListGames beside 1,000 ListGames", &list, &list, 1000),
            ("Start beside 1,000 ListGames", &start, &list, 1000),
            ("a batch of 100 beside 16 of 5,000", &small_batch, &large_batch, 16),
            ("Start beside 16 batches of 5,000", &start, &large_batch, 16),
        ] {
            let rounds = Rounds::run(3, 2, |contender| match contender {
                0 => beside(&server, polite, greedy, in_flight),
                _ => beside(&server, polite, polite, 1),
            });
            let [greedy, calm] = [0, 1].map(|contender| rounds.median(contender, |measure| measure.p99_ms));
            let ratio = rounds.ratio(1, |measure| measure.p99_ms);
            println!("  {kind:<10} {name:<34} p99 {greedy:>6.2} ms against {calm:.2} ms: {ratio:.1}x");
        }
    }
}

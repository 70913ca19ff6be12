//! A polite caller beside a greedy one, against the same caller beside another polite one.

use std::time::Duration;

use bytes::Bytes;
use chess_rules::proto::*;
use prost::Message;

use crate::abuse::Flood;
use crate::load::{Caller, Content, Load, Measure, framed};
use crate::machine::{STORES, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{move_in, new_game, validation};
use crate::support::crowds::long_crazyhouse;
use crate::support::server::Server;

const POLITE: Load =
    Load { method: "", connections: 1, streams: 1, seconds: 1.0, pace: f64::INFINITY, content: Content::Grpc };
/// The neighbour has this long to get going, and goes on for as long afterwards.
const LEAD: f64 = 0.3;

type Request = (&'static str, Bytes);

/// Measures `polite` while a neighbour keeps so many of its request in flight.
fn beside(server: &Server, neighbour: &Request, in_flight: usize, polite: impl FnOnce() -> Measure) -> Measure {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let load = Load { method: neighbour.0, streams: in_flight, seconds: POLITE.seconds + 2.0 * LEAD, ..POLITE };
            load.run(&server.address, |_| Flood(neighbour.1.clone()))
        });
        std::thread::sleep(Duration::from_secs_f64(LEAD));
        polite()
    })
}

fn print(kind: &str, name: &str, rounds: &Rounds<Measure>) {
    let [greedy, calm] = [0, 1].map(|contender| rounds.median(contender, |measure| measure.p99_ms));
    let ratio = rounds.ratio(1, |measure| measure.p99_ms);
    println!("  {kind:<10} {name:<34} p99 {greedy:>6.2} ms against {calm:.2} ms: {ratio:.1}x");
}

/// Makes each of these calls once.
struct Script(std::vec::IntoIter<Bytes>);

impl Caller for Script {
    fn request(&mut self) -> Option<Bytes> {
        self.0.next()
    }

    fn check(&mut self, reply: &[u8]) {
        assert!(!MoveResponse::decode(reply).unwrap().replayed);
    }
}

/// Starts Crazyhouse games that are just long enough for each move to read their whole past, and gives moves in them.
fn crazyhouse_moves(server: &Server) -> Vec<Bytes> {
    let pawn_moves = "a3 a6 b3 b6 c3 c6 d3 d6 g3 g6 h3 h6 a4 a5 b4 b5 h4 h5 g4 g5";
    crate::block_on(async {
        let games = server.games();
        let mut moves = Vec::new();
        for _ in 0..50 {
            let id = games.play_out(long_crazyhouse("", 160), "").await.game_id;
            moves.extend(pawn_moves.split(' ').map(|text| framed(&move_in(&id, text, 0))));
        }
        moves
    })
}

/// The neighbour's moves are illegal. Each still has the game's whole past read, and the game stays as it is.
fn long_crazyhouse_games(kind: &str, server: &Server) {
    crate::block_on(async {
        server.games().start(long_crazyhouse("long", 19_000)).await.unwrap();
        server.games().start(long_crazyhouse("short", 160)).await.unwrap();
    });
    let rounds = Rounds::run(3, 2, |contender| {
        let moves = crazyhouse_moves(server);
        let (id, in_flight) = [("long", 200), ("short", 1)][contender];
        let neighbour = ("GameService/Move", framed(&move_in(id, "Ke3", 0)));
        beside(server, &neighbour, in_flight, || {
            Load { method: "GameService/Move", ..POLITE }.serve(&server.address, |_| Script(moves.clone().into_iter()))
        })
    });
    print(kind, "Move beside 200 in long Crazyhouse", &rounds);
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
            let measure = || Load { method: polite.0, ..POLITE }.serve(&server.address, |_| Flood(polite.1.clone()));
            let rounds = Rounds::run(3, 2, |contender| match contender {
                0 => beside(&server, greedy, in_flight, measure),
                _ => beside(&server, polite, 1, measure),
            });
            print(kind, name, &rounds);
        }
        long_crazyhouse_games(kind, &server);
    }
}

//! Durable `Start` and `Move` in 64 games at once, beside what the disk or the database can do alone.

use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, Instant};

use bytes::Bytes;
use chess_rules::engine::{Game, Ruleset};
use chess_rules::notation::uci;
use chess_rules::proto::StartRequest;
use prost::Message;

use crate::load::{Caller, Content, Load, Measure, framed};
use crate::machine::{BOTH_CORES, LOAD_CORE, SERVER_CORE, pin, sqlite_on_disk, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{move_in, new_game};
use crate::support::positions::{random_game, seeded};
use crate::support::server::Server;
use crate::validation::{Asker, UNARY, print, questions};

const GAMES_AT_ONCE: usize = 64;
const START: Load = Load {
    method: "GameService/Start",
    connections: 4,
    streams: 16,
    seconds: 2.0,
    pace: f64::INFINITY,
    content: Content::Grpc,
};
pub const MOVE: Load = Load { method: "GameService/Move", ..START };
/// Long enough to play all of a [`Round`].
pub const EVERY_MOVE: Load = Load { seconds: 600.0, ..MOVE };
/// More than a caller gets through in a round.
const GAMES_A_CALLER: usize = 40;

/// The part of a reply's game that is checked; decoding the rest would take the server's time.
#[derive(Message)]
struct Reply {
    #[prost(message, tag = 1)]
    game: Option<Revision>,
}

#[derive(Message)]
struct Revision {
    #[prost(int32, tag = 3)]
    revision: i32,
}

/// Requests, each with the revision that its reply must show.
pub struct Script<I>(pub I, pub i32);

impl<I: Iterator<Item = (Bytes, i32)>> Caller for Script<I> {
    fn request(&mut self) -> Option<Bytes> {
        let request;
        (request, self.1) = self.0.next()?;
        Some(request)
    }

    fn check(&mut self, reply: &[u8]) {
        assert_eq!(Reply::decode(reply).unwrap().game.unwrap().revision, self.1);
    }
}

pub fn starts(server: &Server) -> Measure {
    START.serve(&server.address, |_| Script(std::iter::repeat((framed(&new_game("")), 1)), 0))
}

pub fn statuses(server: &Server) -> Measure {
    let id = |caller| format!("read-{caller}");
    start_all(server, &new_game(""), |caller| std::iter::once(id(caller)));
    Load { method: "GameService/Status", seconds: 1.0, ..START }.serve(&server.address, |caller| {
        let request = chess_rules::proto::StatusRequest { game_id: id(caller), ..Default::default() };
        Script(std::iter::repeat((framed(&request), 1)), 0)
    })
}

/// Each is `like`, but for its id.
pub fn start_all<I: Iterator<Item = String>>(server: &Server, like: &StartRequest, ids: impl Fn(usize) -> I) {
    Load { seconds: 600.0, ..START }.serve(&server.address, |caller| {
        Script(ids(caller).map(|game_id| (framed(&StartRequest { game_id, ..like.clone() }), 1)), 0)
    });
}

/// Seeded games that stop short of any ending.
fn games() -> Vec<Vec<String>> {
    let mut rng = seeded(1);
    let game = |_| {
        let (initial, moves) = random_game(Ruleset::Standard, 80, &mut rng);
        let mut game = Game::new(initial);
        let goes_on = |played: &_| {
            game.play(*played);
            game.outcome().is_none()
        };
        moves.into_iter().take_while(goes_on).map(|played| uci(Ruleset::Standard, played)).collect()
    };
    (0..GAMES_AT_ONCE + GAMES_A_CALLER).map(game).collect()
}

pub fn moves(server: &Server) -> Measure {
    moves_in(server, &new_game(""))
}

pub fn moves_in(server: &Server, like: &StartRequest) -> Measure {
    Round::start(server, like).play(server, &MOVE)
}

/// Games that have been started, and the moves to play in them.
pub struct Round {
    number: usize,
    games: Vec<Vec<String>>,
}

impl Round {
    pub const GAMES: usize = GAMES_AT_ONCE * GAMES_A_CALLER;

    pub fn start(server: &Server, like: &StartRequest) -> Self {
        thread_local!(static ROUNDS: Cell<usize> = const { Cell::new(0) });
        let round = Self { number: ROUNDS.replace(ROUNDS.get() + 1), games: games() };
        start_all(server, like, |caller| round.ids(caller));
        round
    }

    pub fn ids(&self, caller: usize) -> impl Iterator<Item = String> {
        (0..GAMES_A_CALLER).map(move |game| format!("{}-{caller}-{game}", self.number))
    }

    /// The caller with this number, who plays its games one after another.
    pub fn player(&self, caller: usize) -> impl Caller {
        let plies = self.ids(caller).zip(&self.games[caller..]).flat_map(|(id, moves)| {
            (1..).zip(moves).map(move |(revision, text)| (framed(&move_in(&id, text, revision)), revision + 1))
        });
        Script(plies, 0)
    }

    pub fn play(&self, server: &Server, load: &Load) -> Measure {
        load.serve(&server.address, |caller| self.player(caller))
    }
}

fn bare_syncs(path: &str) -> Measure {
    let mut file = std::fs::File::create(path).unwrap();
    let started = Instant::now();
    let mut latencies = Vec::new();
    while started.elapsed() < Duration::from_secs(1) {
        let began = Instant::now();
        file.write_all(&[b'x'; 256]).and_then(|()| file.sync_data()).unwrap();
        latencies.push(began.elapsed());
    }
    Measure::of(latencies, started.elapsed(), 0)
}

pub fn sqlite() {
    let store = sqlite_on_disk();
    let asked = questions(1);
    let server = start_server(&mut Server::command(&["--store", &store.location()]));
    pin(SERVER_CORE);
    let on_one_core = start_server(&mut Server::command(&[]));
    for (name, ours) in [("Start", starts as fn(&Server) -> Measure), ("Move", moves)] {
        let rounds = Rounds::run(5, 3, |contender| {
            pin(if contender == 2 { LOAD_CORE } else { BOTH_CORES });
            match contender {
                0 => ours(&server),
                1 => bare_syncs(&(store.location() + ".bare")),
                _ => UNARY.serve(&on_one_core.address, |number| Asker(&asked, number)),
            }
        });
        print(&rounds, &[name, "append and fdatasync", "ValidateMove, one core"], 1);
    }
}

pub fn postgres() {
    let cluster = crate::support::postgres::Cluster::start();
    // pgbench's statements are planned as the server's are.
    cluster.sql("ALTER DATABASE postgres SET plan_cache_mode = force_generic_plan; ALTER DATABASE postgres SET enable_seqscan = off");
    let server = start_server(&mut Server::command(&["--store", &cluster.url()]));
    start_all(&server, &new_game(""), |caller| std::iter::once(caller.to_string()));
    let pgbench = |script: &str, clients: &str| {
        let report = cluster.client(
            "pgbench",
            &["--no-vacuum", "--protocol=prepared", "--time=2", "--client", clients, "--file", script],
        );
        Measure {
            rate: report.split_once("tps = ").unwrap().1.split(' ').next().unwrap().parse().unwrap(),
            ..Measure::default()
        }
    };
    for (name, ours, script) in [
        ("Start", starts as fn(&Server) -> Measure, "benches/peers/start.sql"),
        ("Move", moves, "benches/peers/move.sql"),
    ] {
        let rounds = Rounds::run(5, 3, |contender| match contender {
            0 => ours(&server),
            1 => pgbench(script, "64"),
            _ => pgbench(script, "16"),
        });
        print(&rounds, &[name, "pgbench, 64 clients", "pgbench, 16 clients"], 1);
    }
}

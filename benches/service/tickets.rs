//! Players and spectators who call the server themselves.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use chess_rules::proto::{MoveRequest, Ruleset, StartRequest};
use prost::Message;

use crate::crowd::Crowd;
use crate::durable::{MOVE, Round};
use crate::load::{Caller, Load, Measure};
use crate::machine::{LOAD_CORE, SERVER_CORE, STORES, peak_mib, pin, processor_time, sqlite_on_disk, start_server};
use crate::nchan::Nchan;
use crate::rounds::Rounds;
use crate::support::calls::new_game;
use crate::support::feed::labels;
use crate::support::server::{Server, http};
use crate::support::store::Store;
use crate::support::tickets::{AccessFiles, TOKEN, claims, signed, ticket};
use crate::support::{built_program, command};
use crate::validation::print;

/// A server that takes tickets, and has room for 10,000 spectators.
pub struct Site {
    pub server: Server,
    pub store: Store,
    program: String,
    _files: AccessFiles,
}

impl Site {
    pub fn start(store: Store) -> Self {
        Self::of_program(&built_program("chess-server"), store)
    }

    fn of_program(program: &str, store: Store) -> Self {
        let files = AccessFiles::new();
        let mut command = command(program);
        command.args(["--listen", "127.0.0.1:0", "--store", &store.location()]);
        command.args(files.flags()).args(["--max-watchers", "20000", "--max-connections", "20000"]);
        Self { server: start_server(&mut command), store, program: program.to_owned(), _files: files }
    }

    /// Games are started through a server of their own, which needs no token.
    pub fn starter(&self) -> Server {
        start_server(command(&self.program).args(["--listen", "127.0.0.1:0", "--store", &self.store.location()]))
    }

    /// A game in which the knights go out and back for ever. The one called `labelled` has private labels.
    fn endless_game(&self, id: &'static str) -> EndlessGame<'_> {
        let private = labels("email=someone@example.org account=4711");
        let labels = if id == "labelled" { private } else { Default::default() };
        let request = StartRequest { ruleset: Ruleset::KingCapture.into(), labels, ..new_game(id) };
        let starter = self.starter();
        crate::block_on(async { starter.games().start(request).await }).unwrap();
        EndlessGame { address: &self.server.address, id, plies: 0 }
    }
}

struct EndlessGame<'a> {
    address: &'a str,
    id: &'static str,
    plies: usize,
}

impl EndlessGame<'_> {
    fn events_path(&self) -> String {
        format!("/events?game_id={}&after_revision={}&ticket={}", self.id, self.plies + 1, ticket(self.id, "spectator"))
    }

    /// Plays the next move with its player's ticket, and gives how long the reply took.
    fn play(&mut self) -> Duration {
        let (seat, text) = [("white", "Nf3"), ("black", "Nf6"), ("white", "Ng1"), ("black", "Ng8")][self.plies % 4];
        self.plies += 1;
        let headers = ["content-type: application/json", &format!("authorization: Bearer {}", ticket(self.id, seat))];
        let body = format!(r#"{{"gameId": "{}", "move": {{"text": "{text}"}}}}"#, self.id);
        let sent = Instant::now();
        let response = http(self.address, "POST /chessrules.v1.GameService/Move", &headers, body.as_bytes());
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
        sent.elapsed()
    }

    /// The data of the latest move's event.
    fn last_event(&self) -> String {
        let query = format!("game_id={}&after_revision={}&until_current", self.id, self.plies);
        let header = format!("authorization: Bearer {TOKEN}");
        let response = http(self.address, &format!("GET /events?{query}"), &[&header], &[]);
        response.lines().find_map(|line| line.strip_prefix("data: ")).unwrap().to_owned()
    }
}

/// The processor time of one delivery to 3,000 spectators. Each server has one core, and the spectators the other.
pub fn deliveries() {
    const SPECTATORS: usize = 3000;
    const EVENTS: usize = 40;
    pin(SERVER_CORE);
    let Some(nchan) = Nchan::start() else { return println!("  set NCHAN_ROOT to run it") };
    let site = Site::start(sqlite_on_disk());
    pin(LOAD_CORE);
    let mut games = ["watched", "labelled"].map(|id| site.endless_game(id));
    games.iter_mut().for_each(|game| _ = game.play());
    let event = games[0].last_event();
    let crowds = [
        Crowd::gather(&site.server.address, &games[0].events_path(), SPECTATORS),
        Crowd::gather(&site.server.address, &games[1].events_path(), SPECTATORS),
        Crowd::gather(&nchan.address, "/events", SPECTATORS),
    ];

    let rounds = Rounds::run(7, 3, |contender| {
        let process = if contender < games.len() { site.server.pid() } else { nchan.worker() };
        let before = processor_time(process);
        for _ in 0..EVENTS {
            match games.get_mut(contender) {
                Some(game) => _ = game.play(),
                None => nchan.publish(&event),
            }
            crowds[contender].next_event();
        }
        (processor_time(process) - before).as_secs_f64() * 1e6 / (EVENTS * SPECTATORS) as f64
    });
    let [ours, theirs] = [0, 2].map(|contender| rounds.median(contender, |micros| *micros));
    let [to_labelled, to_nchan] = [1, 2].map(|contender| rounds.ratio(contender, |micros| *micros));
    println!("  {} bytes: {ours:.2} µs a delivery, against Nchan's {theirs:.2}: {to_nchan:.2}x", event.len());
    println!("  with private labels, against none: {:.2}x", 1.0 / to_labelled);
}

/// 10,000 spectators of one game: how soon they have a move, and what they cost the players.
pub fn spectators() {
    for (kind, new_store) in STORES {
        let site = Site::start(new_store());
        let mut games = [site.endless_game("watched"), site.endless_game("unwatched")];
        let crowd = Crowd::gather(&site.server.address, &games[0].events_path(), 10_000);

        let mut delays = Vec::new();
        for _ in 0..40 {
            let sent = Instant::now();
            games[0].play();
            delays.extend(crowd.next_event().into_iter().map(|came| came - sent));
        }
        let Measure { p50_ms, p99_ms, .. } = Measure::of(delays, Duration::from_secs(1), 0);
        println!("  {kind}: p50 {p50_ms:.0} ms and p99 {p99_ms:.0} ms from the move");

        let rounds = Rounds::run(5, 2, |contender| {
            beside_a_bullet_game(&site, &mut games[contender], Some(&crowd).filter(|_| contender == 0))
        });
        for (who, name) in ["its players", "another game"].into_iter().enumerate() {
            let [watched, alone] = [0, 1].map(|contender| rounds.median(contender, |both| both[who].p99_ms));
            let ratio = rounds.ratio(1, |both| both[who].p99_ms);
            println!("    Move by {name}: p99 {watched:.2} ms, against {alone:.2} ms with no crowd: {ratio:.1}x");
        }
        println!("    {:.0} MiB", peak_mib(site.server.pid()).unwrap());
    }
}

/// Measures the players of `game`, and one caller in other games. Every second move of `game` is a premove, which
/// arrives while the one before it is being sent to the crowd.
fn beside_a_bullet_game(site: &Site, game: &mut EndlessGame<'_>, crowd: Option<&Crowd>) -> [Measure; 2] {
    let round = Round::start(&site.starter(), &new_game(""));
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let other_games = scope.spawn(|| {
            let polite = Load { connections: 1, streams: 1, pace: 200.0, seconds: 4.0, ..MOVE };
            let measure = polite.serve(&site.server.address, |caller| Bearing::tickets(&round, caller));
            is_over.store(true, Relaxed);
            measure
        });
        let mut latencies = Vec::new();
        while !is_over.load(Relaxed) {
            let next_pair = Instant::now() + Duration::from_millis(500);
            latencies.extend([game.play(), game.play()]);
            crowd.inspect(|crowd| drop([crowd.next_event(), crowd.next_event()]));
            std::thread::sleep(next_pair.saturating_duration_since(Instant::now()));
        }
        [Measure::of(latencies, Duration::from_secs(1), 0), other_games.join().unwrap()]
    })
}

const PERSONS: [&str; 2] = ["7c9e6679-7425-40de-944b-e07fc1f90ae7", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"];

/// A game whose labels say whose its seats are.
pub fn seated(start: StartRequest) -> StartRequest {
    StartRequest { labels: labels(&format!("ticket.white={} ticket.black={}", PERSONS[0], PERSONS[1])), ..start }
}

/// A game with labels as large as those of [`seated`], but whose seats take a ticket that names nobody.
fn unseated(start: StartRequest) -> StartRequest {
    StartRequest { labels: labels(&format!("player.white={} player.black={}", PERSONS[0], PERSONS[1])), ..start }
}

pub fn ticket_of_person(id: &str, seat: &str) -> String {
    signed(&claims(id, seat, serde_json::json!({ "sub": PERSONS[usize::from(seat == "black")] })))
}

/// A caller that shows a token or a ticket with each move.
pub struct Bearing<'a> {
    player: Box<dyn Caller + 'a>,
    /// White's and Black's, for each game.
    bearers: HashMap<String, [String; 2]>,
    last: MoveRequest,
}

impl<'a> Bearing<'a> {
    fn new(round: &'a Round, caller: usize, bearer: fn(&str, &str) -> String) -> Self {
        let of_game = |id: String| (id.clone(), ["white", "black"].map(|seat| bearer(&id, seat)));
        let bearers = round.ids(caller).map(of_game).collect();
        Self { player: Box::new(round.player(caller)), bearers, last: MoveRequest::default() }
    }

    pub fn tickets(round: &'a Round, caller: usize) -> Self {
        Self::new(round, caller, ticket)
    }

    /// Tickets that name the persons in [`seated`].
    pub fn persons(round: &'a Round, caller: usize) -> Self {
        Self::new(round, caller, ticket_of_person)
    }

    fn token(round: &'a Round, caller: usize) -> Self {
        Self::new(round, caller, |_, _| TOKEN.to_owned())
    }
}

impl Caller for Bearing<'_> {
    fn request(&mut self) -> Option<Bytes> {
        let request = self.player.request()?;
        self.last = MoveRequest::decode(&request[5..]).unwrap();
        Some(request)
    }

    fn bearer(&self) -> Option<&str> {
        Some(&self.bearers[&self.last.game_id][(self.last.expected_revision as usize + 1) % 2])
    }

    fn check(&mut self, reply: &[u8]) {
        self.player.check(reply);
    }
}

/// `Move` in 64 games at once, each seat with its own ticket, against the same with one token.
pub fn moves() {
    for (kind, new_store) in STORES {
        let site = Site::start(new_store());
        let rounds = Rounds::run(7, 2, |contender| {
            let round = Round::start(&site.starter(), &new_game(""));
            MOVE.serve(&site.server.address, |caller| [Bearing::tickets, Bearing::token][contender](&round, caller))
        });
        print(&rounds, &[&format!("{kind}, tickets"), "a token"], 1);

        // With no `EARLIER_SERVER`, the tickets with no person go to this build too.
        let earlier = std::env::var("EARLIER_SERVER").unwrap_or_else(|_| built_program("chess-server"));
        let sites = [Site::start(new_store()), Site::of_program(&earlier, new_store())];
        let rounds = Rounds::run(7, 2, |contender| {
            let start = [seated, unseated][contender](new_game(""));
            let round = Round::start(&sites[contender].starter(), &start);
            let bearing = [Bearing::persons, Bearing::tickets][contender];
            MOVE.serve(&sites[contender].server.address, |caller| bearing(&round, caller))
        });
        print(&rounds, &[&format!("{kind}, with persons"), "without"], 1);
    }
}

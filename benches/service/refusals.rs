//! What the record of refusals costs those who play.

use bytes::Bytes;

use crate::durable::{MOVE, Round, start_all};
use crate::load::{Caller, Load, Measure, framed};
use crate::machine::{STORES, resident_mib};
use crate::rounds::Rounds;
use crate::support::calls::{move_in, new_game};
use crate::support::server::Server;
use crate::tickets::{Bearing, Site, seated, ticket_of_person};

const SEATS: usize = 100;
const CALLS_A_SECOND_OF_A_SEAT: f64 = 20.0;
/// It is sent in the initial position.
const ILLEGAL: &str = "Bc4";

/// A caller whose every tenth call is an illegal move in a game of its own.
struct Clumsy<C> {
    player: C,
    illegal: Bytes,
    calls: usize,
}

impl<C: Caller> Caller for Clumsy<C> {
    fn request(&mut self) -> Option<Bytes> {
        self.calls += 1;
        if self.calls.is_multiple_of(10) { Some(self.illegal.clone()) } else { self.player.request() }
    }

    fn check(&mut self, reply: &[u8]) {
        self.player.check(reply);
    }
}

/// `Move`, with one call in ten refused by the rules.
pub fn moves_with_refusals(server: &Server) -> Measure {
    let round = Round::start(server, &new_game(""));
    let id = |caller| format!("clumsy-{caller}");
    start_all(server, &new_game(""), |caller| std::iter::once(id(caller)));
    let measure = MOVE.run(&server.address, |caller| Clumsy {
        player: round.player(caller),
        illegal: framed(&move_in(&id(caller), ILLEGAL, 1)),
        calls: 0,
    });
    assert!((8..12).contains(&(measure.answered / measure.refused)));
    measure
}

/// Sends a refused move for each of its seats in turn.
struct Flooder<'a> {
    seats: &'a [(Bytes, String)],
    calls: usize,
}

impl Caller for Flooder<'_> {
    fn request(&mut self) -> Option<Bytes> {
        self.calls += 1;
        Some(self.seats[self.calls % self.seats.len()].0.clone())
    }

    fn bearer(&self) -> Option<&str> {
        Some(&self.seats[self.calls % self.seats.len()].1)
    }

    fn check(&mut self, _: &[u8]) {
        panic!("a move that should be refused was played");
    }
}

/// Starts a game for each seat, and gives each seat's request and ticket.
fn seats(site: &Site, count: usize, text: &str) -> Vec<(Bytes, String)> {
    let ids: Vec<_> = (0..count).map(|number| format!("flooded-{number}")).collect();
    let callers = MOVE.connections * MOVE.streams;
    start_all(&site.starter(), &seated(new_game("")), |caller| ids.iter().skip(caller).step_by(callers).cloned());
    ids.iter().map(|id| (framed(&move_in(id, text, 1)), ticket_of_person(id, "white"))).collect()
}

/// `Move` at 2,500 a second, beside 100 seats that send illegal moves as fast as they may, and alone.
pub fn beside_a_flood() {
    const SECONDS: f64 = 5.0;
    let flood = Load {
        connections: 4,
        streams: SEATS / 4,
        pace: SEATS as f64 * CALLS_A_SECOND_OF_A_SEAT,
        seconds: SECONDS,
        ..MOVE
    };
    for (kind, new_store) in STORES {
        let site = Site::start(new_store());
        let address = &site.server.address;
        let seats = &seats(&site, SEATS, ILLEGAL);
        let rounds = Rounds::run(5, 2, |contender| {
            let round = Round::start(&site.starter(), &seated(new_game("")));
            std::thread::scope(|scope| {
                if contender == 0 {
                    scope.spawn(move || flood.run(address, |caller| Flooder { seats, calls: caller }));
                }
                Load { pace: 2500.0, seconds: SECONDS, ..MOVE }
                    .serve(address, |caller| Bearing::persons(&round, caller))
            })
        });
        assert_eq!(site.store.integer("SELECT count(*) FROM chess_refusals"), SEATS as i64);
        let [beside, alone] = [0, 1].map(|contender| rounds.median(contender, |moves| moves.p99_ms));
        println!(
            "  {kind}: Move p99 {beside:.2} ms, against {alone:.2} ms: {:.2}x",
            rounds.ratio(1, |moves| moves.p99_ms)
        );
    }
}

/// A minute of refusals from 5,000 seats, while the store is locked. Their moves are malformed, and so are refused at once.
pub fn while_the_store_is_away() {
    let flood = Load { pace: 20_000.0, seconds: 10.0, ..MOVE };
    for (kind, new_store) in STORES {
        let site = Site::start(new_store());
        let seats = &seats(&site, 5000, "?");
        let sizes = crate::block_on(async {
            let _lock = site.store.lock_tables().await;
            let flooding = || flood.run(&site.server.address, |caller| Flooder { seats, calls: caller * 79 });
            let after_a_round = |_| {
                std::thread::scope(|scope| drop(scope.spawn(flooding)));
                format!("{:.0}", resident_mib(site.server.pid()).unwrap())
            };
            (0..6).map(after_a_round).collect::<Vec<_>>()
        });
        println!("  {kind}, every 10 s: {} MiB", sizes.join(", "));
    }
}

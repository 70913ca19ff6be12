//! What it costs that a seat is a person: check-ins, and the room that subjects take.

use std::time::Duration;

use bytes::Bytes;
use chess_rules::proto::{CheckInRequest, EndReason, TimeControl};

use crate::durable::{EVERY_MOVE, MOVE, Round, start_all};
use crate::load::{Caller, Load, framed};
use crate::machine::{STORES, sqlite_on_disk, start_server};
use crate::rounds::Rounds;
use crate::support::calls::end_of;
use crate::support::clocks::{control, ms, stage, timed};
use crate::support::server::Server;
use crate::tickets::{Bearing, Site, seated, ticket_of_person};

const CALLERS: usize = MOVE.connections * MOVE.streams;
/// With two seats each, that makes a little over 20,000.
const GAMES_A_CALLER: usize = 157;
const SEATS: usize = 2 * CALLERS * GAMES_A_CALLER;
const LEAVE_TIME: Duration = Duration::from_secs(30);
/// A check-in is written once in half a `leave_time`, so a round of that length has its full share of writes.
const ROUND_SECONDS: f64 = 15.0;

/// A caller who checks in for each of its seats in turn.
struct CheckingIn<'a> {
    /// The request and the ticket of each.
    seats: &'a [(Bytes, String)],
    calls: usize,
}

impl Caller for CheckingIn<'_> {
    fn request(&mut self) -> Option<Bytes> {
        self.calls += 1;
        Some(self.seats[self.calls % self.seats.len()].0.clone())
    }

    fn bearer(&self) -> Option<&str> {
        Some(&self.seats[self.calls % self.seats.len()].1)
    }

    fn check(&mut self, reply: &[u8]) {
        assert!(
            <chess_rules::proto::CheckInResponse as prost::Message>::decode(reply).unwrap().desertion_time.is_some()
        );
    }
}

/// `Move` at 2,500 a second, beside 20,000 seats that each check in every 3 s, and alone. Nobody moves in those seats' games,
/// so half of the seats write as often as a seat ever does.
pub fn check_ins() {
    let ids = |caller| (0..GAMES_A_CALLER).map(move |game| format!("thinking-{caller}-{game}"));
    let of_game = |game_id: String| {
        let request = framed(&CheckInRequest { game_id: game_id.clone(), ..Default::default() });
        ["white", "black"].map(|seat| (request.clone(), ticket_of_person(&game_id, seat)))
    };
    let seats: Vec<Vec<_>> = (0..CALLERS).map(|caller| ids(caller).flat_map(of_game).collect()).collect();
    let slow = TimeControl { leave_time: ms(LEAVE_TIME.as_millis() as i64), ..control(&[stage(3_600_000)]) };
    let start = seated(timed("", slow));
    let check_ins = Load { method: "GameService/CheckIn", pace: SEATS as f64 / 3.0, seconds: ROUND_SECONDS, ..MOVE };

    for (kind, new_store) in STORES {
        let site = Site::start(new_store());
        let address = &site.server.address;
        start_all(&site.starter(), &start, ids);
        let rounds = Rounds::run(3, 2, |contender| {
            let round = Round::start(&site.starter(), &start);
            std::thread::scope(|scope| {
                let checking_in = |caller: usize| CheckingIn { seats: &seats[caller], calls: 0 };
                let beside = (contender == 0).then(|| scope.spawn(move || check_ins.serve(address, checking_in)));
                let moves = Load { pace: 2500.0, seconds: ROUND_SECONDS, ..MOVE };
                let moves = moves.serve(address, |caller| Bearing::persons(&round, caller));
                (moves, beside.map(|beside| beside.join().unwrap()).unwrap_or_default())
            })
        });
        let [beside, alone] = [0, 1].map(|contender| rounds.median(contender, |(moves, _)| moves.p99_ms));
        let ratio = rounds.ratio(1, |(moves, _)| moves.p99_ms);
        let rate = rounds.median(0, |(_, check_ins)| check_ins.rate);
        println!(
            "  {kind}: {rate:.0} check-ins a second, none shed; Move p99 {beside:.2} ms, against {alone:.2} ms: {ratio:.2}x"
        );
    }
}

/// The segment of a game on a clock, whose players' tickets name them by UUIDs, against one whose tickets name nobody.
pub fn disk() {
    let [with, without] = [true, false].map(|names_persons| {
        let site = Site::start(sqlite_on_disk());
        let start = timed("", control(&[stage(3_600_000)]));
        let round = Round::start(&site.starter(), &start);
        let bearing = if names_persons { Bearing::persons } else { Bearing::tickets };
        // A seat may make only so many calls a second.
        Load { pace: 20_000.0, ..EVERY_MOVE }.serve(&site.server.address, |caller| bearing(&round, caller));
        let packer = start_server(&mut Server::command(&["--store", &site.store.location(), "--pack-after", "0s"]));
        crate::block_on(async {
            for id in (0..CALLERS).flat_map(|caller| round.ids(caller)) {
                packer.games().end(end_of(&id, EndReason::Stop, Default::default())).await.unwrap();
            }
            crate::support::eventually(async || site.store.integer("SELECT count(*) FROM chess_revisions") == 0).await;
        });
        site.store.integer("SELECT sum(length(bytes)) FROM chess_segments") / Round::GAMES as i64
    });
    println!("  {with} B with both subjects, against {without} B");
}

//! The feed: what it costs a move, how soon and how fast it is read, and the room that it takes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytes::Bytes;
use chess_rules::proto::{Color, EndReason, EventKind, WatchGamesRequest};
use prost::Message;

use crate::block_on;
use crate::durable::{EVERY_MOVE, MOVE, Round, moves};
use crate::feed_reader::{FeedReader, Revision};
use crate::load::{Caller, Load, Measure, framed};
use crate::machine::{STORES, resident_mib, start_server};
use crate::rounds::Rounds;
use crate::support::calls::{end_of, new_game};
use crate::support::feed::{after, from_start};
use crate::support::postgres::outsider;
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{command, free_port};
use crate::validation::print;

/// A busy site's moves.
const STEADY: Load = Load { pace: 5000.0, seconds: 10.0, ..MOVE };

fn serve(store: &Store, flags: &[&str]) -> Server {
    start_server(Server::command(flags).args(["--store", &store.location()]))
}

/// A brief feed that begins after every change so far.
fn open_at_head(server: &Server) -> FeedReader {
    let cursor = block_on(async { server.games().bookmark().await });
    FeedReader::open(&server.address, &WatchGamesRequest { brief: true, ..after(&cursor) })
}

/// Deletes a game, which tells the readers of [`moves_read`] that they have had everything.
fn mark_the_end(server: &Server) {
    block_on(async {
        let games = server.games();
        games.start(new_game("end")).await.unwrap();
        games.delete("end").await.unwrap();
    });
}

/// The revision of each move, up to [`mark_the_end`].
fn moves_read(reader: FeedReader) -> impl Iterator<Item = Revision> {
    let events = reader.take_while(|event| event.kind() != EventKind::Deleted);
    events.filter(|event| event.kind() == EventKind::Changed).map(|event| event.game.unwrap())
}

/// Readers at the head, each of which counts moves on a thread of its own.
struct Followers(Vec<JoinHandle<usize>>);

impl Followers {
    fn begin(server: &Server, feeds: usize) -> Self {
        let follow = |reader| std::thread::spawn(move || moves_read(reader).count());
        Self((0..feeds).map(|_| follow(open_at_head(server))).collect())
    }

    /// Waits until each has had all the moves that were played.
    fn finish(self, server: &Server, played: usize) {
        mark_the_end(server);
        for reader in self.0 {
            assert_eq!(reader.join().unwrap(), played);
        }
    }
}

/// The time runs until the reader has had the last move, so a server gains nothing by letting its feed fall behind.
fn followed_moves(server: &Server) -> Measure {
    let round = Round::start(server, &new_game(""));
    let followers = Followers::begin(server, 1);
    let started = Instant::now();
    let played = round.play(server, &MOVE);
    followers.finish(server, played.answered);
    Measure { rate: played.answered as f64 / started.elapsed().as_secs_f64(), ..played }
}

/// `Move` with one feed open, against this build with none, and against the build that `EARLIER_SERVER` names.
pub fn moves_with_a_feed() {
    let earlier = std::env::var("EARLIER_SERVER").ok();
    if earlier.is_none() {
        println!("  set EARLIER_SERVER to compare with a release too");
    }
    for (kind, new_store) in STORES {
        // Each has a store of its own, so that all grow alike.
        let stores = [new_store(), new_store(), new_store()];
        let mut servers = vec![serve(&stores[0], &[]), serve(&stores[1], &[])];
        if let Some(program) = &earlier {
            let flags = ["--listen", "127.0.0.1:0", "--store", &stores[2].location()];
            servers.push(start_server(command(program).args(flags)));
        }
        let rounds = Rounds::run(7, servers.len(), |contender| match contender {
            0 => followed_moves(&servers[0]),
            _ => moves(&servers[contender]),
        });
        print(&rounds, &[&format!("{kind}, one feed"), "no feed", "earlier"][..servers.len()], 1);
    }
}

/// The replies of `Move` and `End` both begin so.
#[derive(Message)]
struct ChangeReply {
    #[prost(message, tag = 1)]
    game: Option<Revision>,
}

/// A caller that notes when each of its replies came.
struct Timed<'a, C> {
    caller: C,
    replies: &'a RefCell<Vec<(Revision, Instant)>>,
}

impl<C: Caller> Caller for Timed<'_, C> {
    fn request(&mut self) -> Option<Bytes> {
        self.caller.request()
    }

    fn check(&mut self, reply: &[u8]) {
        self.replies.borrow_mut().push((ChangeReply::decode(reply).unwrap().game.unwrap(), Instant::now()));
        self.caller.check(reply);
    }
}

/// From a move's reply on one server to its event on another.
pub fn latency() {
    for (kind, new_store) in STORES {
        let store = new_store();
        print_latency(kind, &serve(&store, &[]), &serve(&store, &[]));
    }
}

/// What three hours of a busy site leave behind while a snapshot is held: its notes, and the versions of the feed's head.
const DEAD_ROWS: &str = "INSERT INTO chess_notes (events) SELECT '0123456789' FROM generate_series(1, 12000000);
    DELETE FROM chess_notes;
    ALTER TABLE chess_feed DROP CONSTRAINT chess_feed_pkey;
    INSERT INTO chess_feed SELECT 1, -1, 0 FROM generate_series(1, 324000);
    DELETE FROM chess_feed WHERE number = -1;
    ALTER TABLE chess_feed ADD PRIMARY KEY (id)";

/// The same in PostgreSQL, while a backup's snapshot keeps the deleted rows.
pub fn under_a_snapshot() {
    let store = Store::postgres();
    serve(&store, &[]).stop();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let backup = runtime.block_on(outsider(&store.location()));
    runtime.block_on(backup.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")).unwrap();
    store.execute(DEAD_ROWS);
    store.execute("CHECKPOINT");

    // On a real site the floor would have risen along with the notes.
    let started = Instant::now();
    let servers = [serve(&store, &[]), serve(&store, &[])];
    while store.integer("SELECT floor FROM chess_note_floor") < 12_000_000 {
        std::thread::sleep(Duration::from_millis(200));
    }
    println!("  servers that start now pass the dead notes in {:.0} s", started.elapsed().as_secs_f64());
    print_latency("12 million dead notes", &servers[0], &servers[1]);
}

fn print_latency(name: &str, mover: &Server, followed: &Server) {
    let round = Round::start(mover, &new_game(""));
    let reader = open_at_head(followed);
    let reading = std::thread::spawn(|| moves_read(reader).map(|revision| (revision, Instant::now())).collect());

    let replies = RefCell::default();
    let load = STEADY.serve(&mover.address, |caller| Timed { caller: round.player(caller), replies: &replies });
    mark_the_end(mover);
    let events: Vec<(Revision, Instant)> = reading.join().unwrap();
    assert_eq!(events.len(), load.answered);

    let replies: HashMap<Revision, Instant> = replies.take().into_iter().collect();
    // An event that overtakes its reply counts as no delay.
    let delays = events.iter().map(|(revision, came)| came.saturating_duration_since(replies[revision]));
    let Measure { p50_ms, p99_ms, .. } = Measure::of(delays.collect(), Duration::from_secs(1), 0);
    println!("  {name}: p50 {p50_ms:.0} ms, p99 {p99_ms:.0} ms, at {:.0} moves a second", load.rate);
}

/// A caller that resigns each of some games.
struct Resigner<I>(I);

impl<I: Iterator<Item = String>> Caller for Resigner<I> {
    fn request(&mut self) -> Option<Bytes> {
        Some(framed(&end_of(&self.0.next()?, EndReason::Resignation, Color::White)))
    }

    fn check(&mut self, reply: &[u8]) {
        assert!(ChangeReply::decode(reply).unwrap().game.is_some());
    }
}

/// Whole games of about 80 plies, read from the start, beside the rate at which their moves were stored.
pub fn catch_up() {
    for (kind, new_store) in STORES {
        let store = new_store();
        let mover = serve(&store, &[]);
        let round = Round::start(&mover, &new_game(""));
        let stored = round.play(&mover, &EVERY_MOVE);
        Load { method: "GameService/End", ..EVERY_MOVE }.serve(&mover.address, |caller| Resigner(round.ids(caller)));
        let events = stored.answered + 2 * Round::GAMES;
        println!("  {kind}: {events} events, whose moves were stored at {:.0} a second", stored.rate);

        let brief = WatchGamesRequest { brief: true, until_current: true, ..from_start() };
        let endings = WatchGamesRequest { kinds: vec![EventKind::Ended.into()], ..brief.clone() };
        let readings = [("brief", brief, events), ("ENDED alone", endings, Round::GAMES)];
        let rounds = Rounds::run(5, readings.len(), |reading| {
            let (_, request, expected) = &readings[reading];
            // A new server has none of it in memory. The bookmark waits until it has reached the store.
            let server = serve(&store, &[]);
            block_on(async { server.games().bookmark().await });
            let started = Instant::now();
            let sent = FeedReader::open(&server.address, request).filter(|event| event.game.is_some()).count();
            assert_eq!(sent, *expected);
            events as f64 / started.elapsed().as_secs_f64()
        });
        for (reading, (name, ..)) in readings.iter().enumerate() {
            let rate = rounds.median(reading, |rate| *rate);
            println!("    {name:<12} passes {rate:>9.0} events a second: {:.1}x", rate / stored.rate);
        }
    }
}

pub fn readers() {
    for (kind, new_store) in STORES {
        let store = new_store();
        store_reads(kind, &store);
        stopped_reader(kind, &store);
    }
}

/// The pace is one at which two cores can send every event a hundred times, so that all feeds stay at the head.
fn store_reads(kind: &str, store: &Store) {
    let load = Load { pace: 1000.0, seconds: 4.0, ..MOVE };
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = serve(store, &["--metrics-listen", &metrics]);
    let [one, hundred] = [1, 100].map(|feeds| {
        let round = Round::start(&server, &new_game(""));
        let followers = Followers::begin(&server, feeds);
        let before = metric(&metrics, "chess_feed_reads_total");
        let played = round.play(&server, &load);
        followers.finish(&server, played.answered);
        metric(&metrics, "chess_feed_reads_total") - before
    });
    println!("  {kind}: {hundred} store reads for 100 feeds, and {one} for one: {:.2}x", hundred / one);
}

/// The reader's server takes no moves, so all that it could grow by is what it holds for the reader.
fn stopped_reader(kind: &str, store: &Store) {
    let mover = serve(store, &[]);
    let followed = serve(store, &["--send-timeout", "1h"]);
    let reader = open_at_head(&followed);
    let mut behind = 0;
    for _ in 0..4 {
        behind += moves(&mover).answered;
        println!("  {kind}: {:.1} MiB with a reader {behind} moves behind", resident_mib(followed.pid()).unwrap());
    }
    mark_the_end(&mover);
    assert_eq!(moves_read(reader).count(), behind);
}

/// With its indexes.
fn table_bytes(store: &Store, table: &str) -> i64 {
    store.integer(&match store {
        Store::Sqlite(_) => {
            format!("SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name = '{table}'")
        }
        Store::Postgres(_) => format!("SELECT pg_total_relation_size('{table}')"),
    })
}

/// The batches are what is kept. The rows of the other two tables are soon removed, and their room is used again.
pub fn disk() {
    for (kind, new_store) in STORES {
        let store = new_store();
        let server = serve(&store, &[]);
        let round = Round::start(&server, &new_game(""));
        let followers = Followers::begin(&server, 1);
        let before = table_bytes(&store, "chess_batches");
        let played = round.play(&server, &Load { seconds: 15.0, ..STEADY });
        followers.finish(&server, played.answered);
        let kept = (table_bytes(&store, "chess_batches") - before) as f64 / played.answered as f64;
        let reused = (table_bytes(&store, "chess_notes") + table_bytes(&store, "chess_feed")) / 1000;
        println!(
            "  {kind}: {kept:.1} bytes an event at {:.0} moves a second, and {reused} KB that is reused",
            played.rate
        );
    }
}

//! Packing: the room that it saves, its speed, and what it costs those who play and read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use chess_rules::engine::{Game, Move, Position, Ruleset};
use chess_rules::notation::pgn::Reader;
use chess_rules::notation::uci;
use chess_rules::proto::{Color, EndReason, StartRequest, StatusRequest, TimeStage};
use rand::RngExt;

use crate::durable::{EVERY_MOVE, MOVE, Script, moves};
use crate::load::{Load, framed};
use crate::machine::{STORES, start_measured_server};
use crate::rounds::{Rounds, median};
use crate::support::calls::{end_of, move_in};
use crate::support::clocks::{control, ms, stage, timed};
use crate::support::feed::labels;
use crate::support::positions::{random_game, seeded};
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::validation::print;

const PLIES: usize = 80;
/// A start, the moves and a resignation.
const REVISIONS: i32 = PLIES as i32 + 2;
const CALLERS: usize = MOVE.connections * MOVE.streams;
/// Each caller goes round its games, so that a game's moves are a tenth of a second apart or more. Their times then take
/// as much room as those of a real game.
const GAMES_A_CALLER: usize = 48;
const GAMES_A_WAVE: usize = CALLERS * GAMES_A_CALLER;
const PACKED: &str = "chess_games_packed_total";

/// The first 80 plies of games that go on beyond them: those of `PGN_FILE`, or else seeded ones.
fn lines() -> Vec<Vec<String>> {
    let initial = Position::initial(Ruleset::Standard);
    let games: Vec<Vec<Move>> = if let Ok(path) = std::env::var("PGN_FILE") {
        let mut reader = Reader::new();
        reader.push(&std::fs::read(path).unwrap());
        reader.finish();
        std::iter::from_fn(|| reader.next_game()).map(|game| game.moves).collect()
    } else {
        let mut rng = seeded(1);
        (0..200).map(|_| random_game(Ruleset::Standard, PLIES, &mut rng).1).collect()
    };
    let line = |moves: Vec<Move>| {
        let mut game = Game::new(initial);
        let play = |played: &Move| {
            game.play(*played);
            game.outcome().is_none().then(|| uci(Ruleset::Standard, *played))
        };
        moves.get(..PLIES)?.iter().map(play).collect()
    };
    games.into_iter().filter_map(line).collect()
}

/// Games on a clock, each with three labels and a random UUID for its id.
struct Wave {
    ids: Vec<String>,
    /// How many games were played in a second.
    rate: f64,
}

impl Wave {
    fn play(server: &Server, seed: u64) -> Self {
        let mut rng = seeded(seed);
        let uuid = |_| {
            let digits = format!("{:032x}", rng.random::<u128>());
            [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
        };
        let ids: Vec<String> = (0..GAMES_A_WAVE).map(uuid).collect();
        let lines = lines();
        let started = Instant::now();
        let call_for_each_game = |method, revisions: std::ops::Range<i32>, request: &dyn Fn(usize, i32) -> Bytes| {
            Load { method, ..EVERY_MOVE }.serve(&server.address, |caller| {
                let games = caller * GAMES_A_CALLER..(caller + 1) * GAMES_A_CALLER;
                let calls = revisions.clone().flat_map(move |revision| games.clone().map(move |game| (game, revision)));
                Script(calls.map(|(game, revision)| (request(game, revision), revision)), 0)
            });
        };
        call_for_each_game("GameService/Start", 1..2, &|game, _| {
            let labels =
                labels(&format!("White=player-{} Black=player-{} Event=blitz", game * 7 % 5000, game * 13 % 5000));
            let blitz = control(&[TimeStage { increment: ms(2000), ..stage(180_000) }]);
            framed(&StartRequest { labels, ..timed(&ids[game], blitz) })
        });
        call_for_each_game("GameService/Move", 2..REVISIONS, &|game, revision| {
            framed(&move_in(&ids[game], &lines[game % lines.len()][revision as usize - 2], revision - 1))
        });
        call_for_each_game("GameService/End", REVISIONS..REVISIONS + 1, &|game, _| {
            framed(&end_of(&ids[game], EndReason::Resignation, Color::White))
        });
        Self { rate: GAMES_A_WAVE as f64 / started.elapsed().as_secs_f64(), ids }
    }
}

pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Starts a server that packs one wave. Gives it, and the games that it packed in a second.
fn pack_wave(store: &Store, flags: &[&str]) -> (Server, f64) {
    let (server, metrics) = start_measured_server(store, &[&["--pack-after", "0s"], flags].concat());
    let started = Instant::now();
    wait_until(|| metric(&metrics, PACKED) == GAMES_A_WAVE as f64);
    (server, GAMES_A_WAVE as f64 / started.elapsed().as_secs_f64())
}

/// Tables and indexes, with the room that is free in them. PostgreSQL is vacuumed first, as it would do by itself.
pub fn store_bytes(store: &Store) -> f64 {
    let sql = match store {
        Store::Sqlite(_) => "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        Store::Postgres(cluster) => {
            // An index's empty pages can be used again only after a later transaction and a second vacuum.
            for sql in ["VACUUM", "SELECT txid_current()", "VACUUM"] {
                cluster.sql(sql);
            }
            "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname LIKE 'chess%'"
        }
    };
    store.integer(sql) as f64
}

/// The bytes of each of PostgreSQL's tables and indexes.
fn relation_bytes(store: &Store) -> BTreeMap<String, f64> {
    let Store::Postgres(_) = store else { return BTreeMap::new() };
    let sql = "SELECT relname || ' ' || pg_table_size(oid) FROM pg_class WHERE relkind IN ('r', 'i') AND relname LIKE 'chess%'";
    let read = |line: &String| line.split_once(' ').map(|(name, bytes)| (name.to_owned(), bytes.parse().unwrap()));
    store.texts(sql).iter().filter_map(read).collect()
}

/// Plays waves of games and packs each. The room that one wave's rows leave is used by the next, as on a site that keeps
/// running, so a game's size is what the store grows by from the second wave on.
pub fn disk() {
    const MEASURED_WAVES: usize = 2;
    let forgetful = ["--forget-traces", "--feed-retain", "1s"];
    for (kind, new_store) in STORES {
        for (what, flags) in [("whole, with its events", &[][..]), ("with no traces or events", &forgetful)] {
            let store = new_store();
            let mut sizes = Vec::new();
            let mut relations = Vec::new();
            let mut rates = Vec::new();
            for seed in 0..=MEASURED_WAVES as u64 {
                let wave = Wave::play(&start_measured_server(&store, &[]).0, seed);
                if seed == 0 && flags.is_empty() {
                    println!("  {kind}, a game not yet packed: {:.0} B", store_bytes(&store) / GAMES_A_WAVE as f64);
                }
                let (_server, packing_rate) = pack_wave(&store, flags);
                if !flags.is_empty() {
                    wait_until(|| store.integer("SELECT count(*) FROM chess_batches") == 0);
                }
                rates.push((packing_rate, wave.rate));
                sizes.push(store_bytes(&store));
                relations.push(relation_bytes(&store));
            }
            let growth = (sizes[MEASURED_WAVES] - sizes[0]) / (MEASURED_WAVES * GAMES_A_WAVE) as f64;
            let packed = median(rates.iter().map(|(packed, _)| *packed));
            let played = median(rates.iter().map(|(_, played)| *played));
            let ratio = median(rates.iter().map(|(packed, played)| packed / played));
            println!("  {kind}, {what}: {growth:.0} B; {packed:.0} games/s packed, {played:.0} played: {ratio:.1}x");
            for (name, bytes) in &relations[MEASURED_WAVES] {
                let growth = (bytes - relations[0][name]) / (MEASURED_WAVES * GAMES_A_WAVE) as f64;
                if growth >= 10.0 {
                    println!("    {name}: {growth:.0} B");
                }
            }
        }
    }
}

pub fn status() {
    for (kind, new_store) in STORES {
        let stores = [new_store(), new_store()];
        let waves = stores.each_ref().map(|store| Wave::play(&start_measured_server(store, &[]).0, 1));
        let servers = [pack_wave(&stores[0], &[]).0, start_measured_server(&stores[1], &[]).0];
        let rounds = Rounds::run(7, 2, |contender| {
            Load { method: "GameService/Status", seconds: 1.0, ..MOVE }.serve(&servers[contender].address, |caller| {
                let ids = waves[contender].ids[caller * GAMES_A_CALLER..][..GAMES_A_CALLER].iter().cycle();
                let request =
                    |id: &String| StatusRequest { game_id: id.clone(), include_moves: true, ..Default::default() };
                Script(ids.map(move |id| (framed(&request(id)), REVISIONS)), 0)
            })
        });
        print(&rounds, &[&format!("{kind}, packed"), "as rows"], 1);
    }
}

/// Foreign keys are not checked, which saves minutes when a million games are made in SQL.
pub fn execute_unchecked(store: &Store, sql: &str) {
    let unchecked = match store {
        Store::Sqlite(_) => "PRAGMA foreign_keys = OFF",
        Store::Postgres(_) => "SET session_replication_role = replica",
    };
    store.execute(&format!("{unchecked}; {sql}"));
}

/// Makes copies of a store's one game, which is packed, until it has `games`. One in a hundred has the label `event=7`.
pub fn add_packed_games(store: &Store, games: usize) {
    execute_unchecked(store, &format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {games})
         INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, setup, end_time, packed_revision, packed_result)
         SELECT CAST(n AS TEXT), ruleset, initial_fen, random_setup, '{{\"event\":\"' || (n % 100) || '\"}}', created, setup,
             end_time, packed_revision, packed_result FROM numbers, chess_games;
         INSERT INTO chess_labels (name, value, game) SELECT 'event', CAST(key % 100 AS TEXT), key FROM chess_games WHERE key > 1;
         INSERT INTO chess_segments SELECT key, last_revision, bytes FROM chess_games, chess_segments WHERE key > 1 AND game = 1"
    ));
}

/// The oldest games of the backlog, which are more than the benchmark gets to pack, have all their rows. To spare 20 GB,
/// the others have none.
const WHOLE_GAMES: usize = 6 * GAMES_A_WAVE;

/// Makes copies of a store's one wave, with their rows mingled as the wave's are, until it has a million games.
fn add_backlog(store: &Store) {
    let columns = "revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending, base_fen, window_moves, moves, details";
    let mut sql = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT {GAMES_A_WAVE} + 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
         INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, setup, end_time)
         SELECT CAST(n AS TEXT), ruleset, initial_fen, random_setup, labels, created, setup,
             end_time + CASE WHEN n > {WHOLE_GAMES} THEN 5000000 ELSE 0 END
         FROM numbers JOIN chess_games ON key = (n - 1) % {GAMES_A_WAVE} + 1 ORDER BY numbers.n;"
    );
    for first_key in (GAMES_A_WAVE..WHOLE_GAMES).step_by(GAMES_A_WAVE) {
        sql += &format!(
            "INSERT INTO chess_revisions (game, {columns}) SELECT game + {first_key}, {columns} FROM chess_revisions
             WHERE game <= {GAMES_A_WAVE} ORDER BY time;"
        );
    }
    execute_unchecked(store, &sql);
    if let Store::Postgres(cluster) = store {
        cluster.sql("VACUUM ANALYZE");
        cluster.sql("CHECKPOINT");
    }
}

pub fn backlog() {
    for (kind, new_store) in STORES {
        let store = new_store();
        Wave::play(&start_measured_server(&store, &[]).0, 1);
        add_backlog(&store);
        let mut packed = Vec::new();
        let rounds = Rounds::run(7, 2, |contender| {
            let (mut server, metrics) =
                start_measured_server(&store, &["--pack-after", ["0s", "1000years"][contender]]);
            let started = Instant::now();
            let measure = moves(&server);
            if contender == 0 {
                packed.push((metric(&metrics, PACKED), started.elapsed().as_secs_f64()));
            }
            server.stop();
            measure
        });
        assert!(packed.iter().map(|(games, _)| games).sum::<f64>() < WHOLE_GAMES as f64, "the backlog ran out");
        let copies_packed = format!("SELECT count(*) FROM chess_segments WHERE game > {GAMES_A_WAVE}");
        assert!(2 * store.integer(&copies_packed) > store.integer("SELECT count(*) FROM chess_segments"));
        print(&rounds, &[&format!("{kind}, packing"), "not packing"], 1);
        let rate = median(packed.iter().map(|(games, seconds)| games / seconds));
        println!(
            "  its p99 is {:.2}x; {rate:.0} games/s are packed meanwhile",
            rounds.ratio(1, |measure| measure.p99_ms)
        );
    }
}

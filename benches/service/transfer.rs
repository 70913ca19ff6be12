//! Whole archives on the move: `import` and `export` beside Scid's, and `copy`.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use chess_rules::engine::Ruleset;
use chess_rules::proto::StartRequest;
use rand::RngExt;

use crate::archive::{add_packed_games, store_bytes};
use crate::machine::{STORES, run_with_peak, sqlite_on_disk, start_measured_server};
use crate::pgn::file_of;
use crate::rounds::Rounds;
use crate::support::calls::new_game;
use crate::support::positions::{random_game, seeded};
use crate::support::relay::Board;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{built_program, command};

const FILE_MEGABYTES: usize = 40;

/// With the tags that Lichess's database has, and a clock after each move.
fn lichess_like_games() -> String {
    let mut rng = seeded(1);
    let game = |number: u32| {
        let (initial, moves) = random_game(Ruleset::Standard, rng.random_range(30..100), &mut rng);
        let mut number_in = |range: std::ops::Range<u32>| rng.random_range(range);
        let tags = [
            ("Event", "Rated Blitz game".to_owned()),
            ("Site", format!("https://chess.example/{:06x}", number_in(0..1 << 24))),
            ("Date", "2025.05.01".to_owned()),
            ("Round", "-".to_owned()),
            ("White", format!("player{}", number_in(0..100_000))),
            ("Black", format!("player{}", number_in(0..100_000))),
            ("UTCDate", "2025.05.01".to_owned()),
            ("UTCTime", format!("00:{:02}:{:02}", number / 1200, number / 20 % 60)),
            ("WhiteElo", number_in(800..2400).to_string()),
            ("BlackElo", number_in(800..2400).to_string()),
            ("WhiteRatingDiff", format!("+{}", number_in(1..12))),
            ("BlackRatingDiff", format!("-{}", number_in(1..12))),
            ("ECO", format!("C{}", number_in(10..100))),
            ("Opening", format!("Some Defense: Variation {}", number_in(0..500))),
            ("TimeControl", "300+0".to_owned()),
            ("Termination", "Normal".to_owned()),
        ];
        let clocks = (0..).map(|ply| Some(Duration::from_secs(u64::from(300 - 3 * ply + number_in(0..6)))));
        let tags = tags.map(|(name, value)| (name.to_owned(), value)).into();
        Board { tags, initial, moves: moves.into_iter().zip(clocks).collect(), result: "1-0" }.pgn()
    };
    (0..20_000).map(game).collect()
}

fn games_in(file: &Path) -> usize {
    memchr::memmem::find_iter(&std::fs::read(file).unwrap(), b"[Event ").count()
}

fn seconds_of(command: &mut Command, output: impl Into<Stdio>) -> f64 {
    let started = Instant::now();
    let status = command.stdout(output).status().unwrap();
    assert!(status.success(), "{command:?}: {status}");
    started.elapsed().as_secs_f64()
}

/// One file into an empty archive, and out again.
struct RoundTrip {
    import_seconds: f64,
    export_seconds: f64,
    bytes: f64,
}

/// Each direction has a new server. Otherwise the export would at first be held to its share, for the importer's sake.
fn through_a_server(store: &Store, file: &Path, exported: &Path) -> RoundTrip {
    let client_of = |server: &Server| {
        let mut client = command(&built_program("chess-client"));
        client.args(["--server", &server.address]);
        client
    };
    let (mut server, _) = start_measured_server(store, &[]);
    let empty = store_bytes(store);
    let import_seconds = seconds_of(client_of(&server).arg("import").arg(file), Stdio::null());
    server.stop();
    let (server, _) = start_measured_server(store, &[]);
    let export_seconds =
        seconds_of(client_of(&server).args(["export", "--state", "over"]), File::create(exported).unwrap());
    RoundTrip { import_seconds, export_seconds, bytes: store_bytes(store) - empty }
}

/// Scid does not wait for the disk, and we do.
fn through_scid(file: &Path, exported: &Path) -> RoundTrip {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let base = folder.path().join("games");
    seconds_of(Command::new("tkscid").arg("benches/peers/new_scid_base.tcl").arg(&base), Stdio::null());
    RoundTrip {
        import_seconds: seconds_of(Command::new("sc_import").arg(&base).arg(file), Stdio::null()),
        export_seconds: seconds_of(Command::new("scidpgn").arg(&base), File::create(exported).unwrap()),
        bytes: folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len() as f64).sum(),
    }
}

pub fn against_scid() {
    if Command::new("scidpgn").output().is_err() {
        return println!("  install Debian's scid to run it");
    }
    let file = file_of(lichess_like_games, FILE_MEGABYTES);
    let games = games_in(file.path());
    let exported = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for (kind, new_store) in STORES {
        let rounds = Rounds::run(3, 2, |contender| {
            let trip = match contender {
                0 => through_a_server(&new_store(), file.path(), exported.path()),
                _ => through_scid(file.path(), exported.path()),
            };
            assert_eq!(games_in(exported.path()), games);
            trip
        });
        let print = |what: &str, figure: &dyn Fn(&RoundTrip) -> f64| {
            let [ours, scids] = [0, 1].map(|contender| rounds.median(contender, figure));
            println!("  {kind}, {what}: {ours:.0}, and Scid {scids:.0}: {:.2}x", rounds.ratio(1, figure));
        };
        print("games imported a second", &|trip| games as f64 / trip.import_seconds);
        print("games exported a second", &|trip| games as f64 / trip.export_seconds);
        print("bytes a game", &|trip| trip.bytes / games as f64);
    }
}

pub fn copy() {
    let pgn = Board { result: "1-0", ..crate::relay::boards(1).remove(0) }.pgn();
    for games in [100_000, 1_000_000] {
        let stores = [sqlite_on_disk(), Store::postgres(), sqlite_on_disk()];
        let (mut server, _) = start_measured_server(&stores[0], &[]);
        crate::block_on(async { server.games().start(StartRequest { pgn: pgn.clone(), ..new_game("1") }).await })
            .unwrap();
        server.stop();
        add_packed_games(&stores[0], games);
        for (direction, ends) in ["to PostgreSQL", "back to SQLite"].into_iter().zip(stores.windows(2)) {
            let started = Instant::now();
            let mut copy = Server::command(&["copy", "--from", &ends[0].location(), "--to", &ends[1].location()]);
            let (said, peak) = run_with_peak(copy.stderr(Stdio::null()));
            assert!(said.starts_with(&format!("copied {games} games")), "{said}");
            println!("  {games} games {direction}: {:.1} s, {peak:.0} MiB", started.elapsed().as_secs_f64());
        }
    }
}

//! Whole archives on the move: `import` and `export` beside Scid's, at size, and beside live games; and `copy`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use chess_rules::proto::{ListGamesRequest, StartRequest};
use tempfile::NamedTempFile;

use crate::archive::{add_packed_games, store_bytes, wait_until};
use crate::durable::{MOVE, Round};
use crate::load::Load;
use crate::machine::{STORES, peak_mib, run_with_peak, sqlite_on_disk, start_measured_server, wait_with_peak};
use crate::pgn_archive::file_of_games;
use crate::rounds::{Rounds, median};
use crate::support::calls::new_game;
use crate::support::feed::labels;
use crate::support::relay::Board;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{built_program, command};

const GAMES_AGAINST_SCID: usize = 50_000;

fn games_in(file: &Path) -> usize {
    let lines = BufReader::new(File::open(file).unwrap()).split(b'\n');
    lines.filter(|line| line.as_ref().unwrap().starts_with(b"[Event ")).count()
}

fn scratch_file() -> NamedTempFile {
    NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// A program that has been run to its end.
struct Run {
    seconds: f64,
    peak_mib: f64,
}

fn run(command: &mut Command, output: impl Into<Stdio>) -> Run {
    let started = Instant::now();
    let mut child = command.stdout(output).spawn().unwrap();
    let peak_mib = wait_with_peak(&mut child);
    assert!(child.wait().unwrap().success(), "{command:?}");
    Run { seconds: started.elapsed().as_secs_f64(), peak_mib }
}

fn client_of(server: &Server) -> Command {
    let mut client = command(&built_program("chess-client"));
    client.args(["--server", &server.address]);
    client
}

fn import(server: &Server, file: &Path) -> Run {
    run(client_of(server).arg("import").arg(file).stderr(Stdio::null()), Stdio::null())
}

/// Another caller lists a game a hundred times a second meanwhile.
fn export(server: &Server, exported: &Path) -> Run {
    let is_done = AtomicBool::new(false);
    let ask_politely = async || {
        let games = server.games();
        while !is_done.load(Relaxed) {
            games.list(ListGamesRequest { page_size: 1, ..Default::default() }).await.unwrap();
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| crate::block_on(ask_politely()));
        let export = run(client_of(server).arg("export"), File::create(exported).unwrap());
        is_done.store(true, Relaxed);
        export
    })
}

fn wait_for_label_lists(store: &Store) {
    wait_until(|| store.integer("SELECT count(*) FROM chess_blocks WHERE changes <> listed_changes") == 0);
}

/// One file into an empty archive, and out again.
struct RoundTrip {
    import: Run,
    second_import: Option<Run>,
    export: Run,
    bytes: f64,
}

fn through_a_server(store: &Store, file: &Path, exported: &Path) -> RoundTrip {
    let (server, _) = start_measured_server(store, &[]);
    let empty = store_bytes(store);
    let first_import = import(&server, file);
    wait_for_label_lists(store);
    RoundTrip {
        import: first_import,
        second_import: Some(import(&server, file)),
        export: export(&server, exported),
        bytes: store_bytes(store) - empty,
    }
}

/// Scid imports on two threads, and at times the system keeps both on one core. So it gets the best of three tries.
fn best_through_scid(file: &Path, exported: &Path) -> RoundTrip {
    let tries = (0..3).map(|_| through_scid(file, exported));
    tries.min_by(|one, other| one.import.seconds.total_cmp(&other.import.seconds)).unwrap()
}

/// Scid does not wait for the disk, and we do.
fn through_scid(file: &Path, exported: &Path) -> RoundTrip {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let base = folder.path().join("games");
    run(Command::new("tkscid").arg("benches/peers/new_scid_base.tcl").arg(&base), Stdio::null());
    RoundTrip {
        import: run(Command::new("sc_import").arg(&base).arg(file), Stdio::null()),
        second_import: None,
        export: run(Command::new("scidpgn").arg(&base), File::create(exported).unwrap()),
        bytes: folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len() as f64).sum(),
    }
}

pub fn against_scid() {
    if Command::new("scidpgn").output().is_err() {
        return println!("  install Debian's scid to run it");
    }
    let file = file_of_games(GAMES_AGAINST_SCID);
    let games = GAMES_AGAINST_SCID as f64;
    let exported = scratch_file();
    for (kind, new_store) in STORES {
        let rounds = Rounds::run(3, 2, |contender| {
            let trip = match contender {
                0 => through_a_server(&new_store(), file.path(), exported.path()),
                _ => best_through_scid(file.path(), exported.path()),
            };
            // A sample may have a game twice.
            assert!(games_in(exported.path()) * 100 >= GAMES_AGAINST_SCID * 99);
            trip
        });
        let print = |what: &str, figure: &dyn Fn(&RoundTrip) -> f64| {
            let [ours, scids] = [0, 1].map(|contender| rounds.median(contender, figure));
            println!("  {kind}, {what}: {ours:.0}, and Scid {scids:.0}: {:.2}x", rounds.ratio(1, figure));
        };
        print("games imported a second", &|trip| games / trip.import.seconds);
        print("games exported a second", &|trip| games / trip.export.seconds);
        print("bytes a game", &|trip| trip.bytes / games);
        let again = rounds.median(0, |trip| trip.import.seconds / trip.second_import.as_ref().unwrap().seconds);
        println!("  {kind}, a second import: {again:.2}x the rate of the first");
    }
}

/// The median time of a page of 50 games.
fn page_milliseconds(server: &Server, prefixes: &str) -> f64 {
    let request = ListGamesRequest { label_prefixes: labels(prefixes), ..Default::default() };
    median((0..5).map(|_| {
        let started = Instant::now();
        let page = crate::block_on(async { server.games().list(request.clone()).await }).unwrap();
        assert!(!page.games.is_empty(), "{prefixes}");
        started.elapsed().as_secs_f64() * 1e3
    }))
}

pub fn at_size() {
    let exported = scratch_file();
    for games in [100_000, 1_000_000] {
        let file = file_of_games(games);
        for (kind, new_store) in STORES {
            let store = new_store();
            let (server, _) = start_measured_server(&store, &[]);
            let print = |what: &str, Run { seconds, peak_mib: client }| {
                let (rate, server) = (games as f64 / seconds, peak_mib(server.pid()).unwrap());
                println!(
                    "  {kind}, {what} of {games}: {rate:.0} games/s; client {client:.0} MiB, server {server:.0} MiB"
                );
            };
            print("import", import(&server, file.path()));
            wait_for_label_lists(&store);
            print("export", export(&server, exported.path()));
            let [rare, common] = ["White=Rare", "ECO=C"].map(|prefixes| page_milliseconds(&server, prefixes));
            println!("  {kind}, a page by a prefix: {rare:.1} ms for a rare one, {common:.1} ms for a common one");
        }
    }
}

/// `Move` at 2,500 a second, during an import, during an export, and alone.
pub fn beside_moves() {
    let file = file_of_games(200_000);
    let moves = Load { pace: 2500.0, seconds: 1.5, ..MOVE };
    for (kind, new_store) in STORES {
        let store = new_store();
        let (server, _) = start_measured_server(&store, &[]);
        import(&server, file.path());
        let mut imports = 0;
        let rounds = Rounds::run(5, 3, |contender| {
            let round = Round::start(&server, &new_game(""));
            wait_for_label_lists(&store);
            let mut client = client_of(&server);
            client.stdout(Stdio::null()).stderr(Stdio::null());
            imports += 1;
            let mut transfer = match contender {
                0 => return round.play(&server, &moves),
                1 => {
                    client.arg("import").arg(file.path()).args(["--label", &format!("copy={imports}")]).spawn().unwrap()
                }
                _ => client.arg("export").spawn().unwrap(),
            };
            let measure = round.play(&server, &moves);
            assert!(transfer.try_wait().unwrap().is_none(), "it ended before the moves did");
            transfer.kill().unwrap();
            transfer.wait().unwrap();
            measure
        });
        let alone = rounds.median(0, |moves| moves.p99_ms);
        for (contender, what) in [(1, "an import"), (2, "an export")] {
            let (p99, ratio) =
                (rounds.median(contender, |moves| moves.p99_ms), 1.0 / rounds.ratio(contender, |moves| moves.p99_ms));
            println!("  {kind}, Move p99 during {what}: {p99:.2} ms, against {alone:.2} ms: {ratio:.2}x");
        }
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

//! Large PGN files through the server: seeded games, or copies of `PGN_FILE`.

use std::io::{Read, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use chess_rules::engine::{Position, Ruleset};
use chess_rules::notation::pgn::{Reader, Tree, write_tree};
use chess_rules::notation::uci;
use chess_rules::proto::StreamPgnRequest;
use tempfile::NamedTempFile;

use crate::load::Measure;
use crate::machine::{peak_mib, run_with_peak, start_server};
use crate::rounds::Rounds;
use crate::support::positions::{random_game, random_pgn, seeded};
use crate::support::server::Server;

const CHUNK_BYTES: usize = 64 << 10;

pub fn file_of(seeded: fn() -> String, megabytes: usize) -> NamedTempFile {
    let piece = std::env::var("PGN_FILE").map_or_else(|_| seeded().into_bytes(), |path| std::fs::read(path).unwrap());
    let mut file = NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    (0..(megabytes * 1_000_000).div_ceil(piece.len())).for_each(|_| file.write_all(&piece).unwrap());
    file
}

fn chunks(file: &NamedTempFile) -> impl Iterator<Item = Vec<u8>> + use<> {
    let source = file.reopen().unwrap();
    std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        ((&source).take(CHUNK_BYTES as u64).read_to_end(&mut chunk).unwrap() > 0).then_some(chunk)
    })
}

fn valid_in_process(file: &NamedTempFile) -> usize {
    let mut reader = Reader::new();
    let mut valid = 0;
    for chunk in chunks(file).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => reader.push(&chunk),
            None => reader.finish(),
        }
        valid += std::iter::from_fn(|| reader.next_game()).filter(|game| game.error.is_none()).count();
    }
    valid
}

/// Also gives the client's peak.
fn valid_by_client(server: &Server, file: &NamedTempFile) -> (usize, f64) {
    let mut command = crate::support::command(&crate::support::built_program("chess-client"));
    let (said, peak) = run_with_peak(command.args(["--server", &server.address, "pgn"]).arg(file.path()));
    (said.rsplit_once(" valid").unwrap().0.rsplit(' ').next().unwrap().parse().unwrap(), peak)
}

pub fn games_file(megabytes: usize) -> NamedTempFile {
    file_of(|| random_pgn(1000), megabytes)
}

/// The rate at which `chess-client pgn` gets through the games of `file`.
pub fn games_checked(server: &Server, file: &NamedTempFile) -> Measure {
    let started = Instant::now();
    let (games, _) = valid_by_client(server, file);
    Measure { rate: games as f64 / started.elapsed().as_secs_f64(), ..Measure::default() }
}

/// Both must give the same count. Prints their times, and how much faster the first is.
fn race(names: [&str; 2], rounds: usize, mut count: impl FnMut(usize) -> usize) {
    let rounds = Rounds::run(rounds, 2, |contender| {
        let started = Instant::now();
        (count(contender), started.elapsed().as_secs_f64())
    });
    assert!(rounds.0.iter().all(|round| round[0].0 == round[1].0 && round[0].0 > 0), "{:?}", rounds.0);
    let [ours, theirs] = [0, 1].map(|contender| rounds.median(contender, |(_, seconds)| *seconds));
    let ratio = rounds.ratio(1, |(_, seconds)| 1.0 / seconds);
    println!("  {}: {ours:.2} s; {}: {theirs:.2} s; {ratio:.2}x", names[0], names[1]);
}

pub fn large_file() {
    let server = start_server(&mut Server::command(&[]));
    let file = games_file(100);
    race(["100 MB by chess-client pgn", "in process"], 5, |contender| match contender {
        0 => valid_by_client(&server, &file).0,
        _ => valid_in_process(&file),
    });
    let file = games_file(1000);
    let started = Instant::now();
    let client = valid_by_client(&server, &file).1;
    let seconds = started.elapsed().as_secs_f64();
    println!("  1 GB: {seconds:.1} s; client {client:.0} MiB, server {:.0} MiB", peak_mib(server.pid()).unwrap());
}

/// With a clock after each move, as Lichess writes its games.
fn commented_games() -> String {
    let mut rng = seeded(1);
    let game = |_| {
        let mut tree = Tree::new(Position::initial(Ruleset::Standard));
        for (parent, played) in random_game(Ruleset::Standard, 80, &mut rng).1.into_iter().enumerate() {
            tree.add(parent, &uci(Ruleset::Standard, played))
                .unwrap()
                .add_clock(Duration::from_secs(300 - parent as u64));
        }
        write_tree([("Event", "Rated blitz game")], &tree, None).unwrap()
    };
    (0..200).map(game).collect()
}

/// Every tree is decoded.
fn nodes_by_server(server: &Server, file: &NamedTempFile) -> usize {
    let requests =
        chunks(file).map(|chunk| StreamPgnRequest { data: chunk.into(), include_tree: true, ..Default::default() });
    crate::block_on(async {
        let mut reports = server.rules().stream_pgn(futures_util::stream::iter(requests)).await.unwrap().into_inner();
        let mut nodes = 0;
        while let Some(response) = reports.message().await.unwrap() {
            nodes += response.game.unwrap().tree.unwrap().nodes.len();
        }
        nodes
    })
}

fn nodes_by_python_chess(file: &NamedTempFile) -> usize {
    let mut python = Command::new(std::env::var("PEER_PYTHON").expect("use benches/run"));
    let output = python.arg("benches/peers/python_chess_trees.py").arg(file.path()).output().unwrap();
    str::from_utf8(&output.stdout).unwrap().trim().parse().unwrap()
}

pub fn trees() {
    let server = start_server(&mut Server::command(&[]));
    let file = file_of(commented_games, 5);
    race(["5 MB of trees by StreamPgn", "python-chess"], 3, |contender| match contender {
        0 => nodes_by_server(&server, &file),
        _ => nodes_by_python_chess(&file),
    });
    let before = peak_mib(server.pid()).unwrap();
    let file = file_of(commented_games, 1000);
    let started = Instant::now();
    let nodes = nodes_by_server(&server, &file);
    let seconds = started.elapsed().as_secs_f64();
    let after = peak_mib(server.pid()).unwrap();
    println!("  1 GB, {nodes} nodes: {seconds:.0} s; the server's peak goes from {before:.0} to {after:.0} MiB");
}

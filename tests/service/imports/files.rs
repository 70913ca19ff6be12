//! The files that `chess-client import` and `pgn` read, and what `import` and `export` print.

use std::io::Write;

use serde_json::Value;

use super::{export, rounds};
use crate::client::{Ran, run, run_at};
use crate::support::server::Server;

fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn zstandard(text: &str) -> Vec<u8> {
    let mut packer = zstd::Encoder::new(Vec::new(), 3).unwrap();
    packer.include_checksum(true).unwrap();
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn zipped(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn run_on(server: &Server, command: &str, name: &str, content: &[u8]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    std::fs::write(&file, content).unwrap();
    run(&["--server", &server.address, command, file.to_str().unwrap()], "")
}

/// Each has the same 4,000 games, in two parts.
fn packed_files() -> [(&'static str, Vec<u8>); 3] {
    let [first, second] = [rounds(0..2000), rounds(2000..4000)];
    let entries = [("a.pgn", &*first), ("notes.txt", "x"), ("__MACOSX/._a.pgn", "\0"), ("more/B.PGN", &second)];
    [
        ("games.pgn.gz", [gzipped(&first), gzipped(&second)].concat()),
        ("games.pgn.zst", [zstandard(&first), zstandard(&second)].concat()),
        ("GAMES.ZIP", zipped(&entries)),
    ]
}

#[test]
fn compressed_files_are_read_by_their_names() {
    let server = Server::start(&[]);
    for (place, (name, content)) in packed_files().iter().enumerate() {
        let said = if place == 0 { "4000 imported, 0 already" } else { "0 imported, 4000 already" };
        let ran = run_on(&server, "import", name, content);
        assert!(ran.status == 0 && ran.out.contains(said), "{name}: {}{}", ran.out, ran.err);
        let ran = run_on(&server, "pgn", name, content);
        assert!(ran.status == 0 && ran.out.contains("4000 valid"), "{name}: {}{}", ran.out, ran.err);
    }
    let ran = run_on(&server, "import", "x.zip", &zipped(&[("a\x1b.pgn", "1. e5 *")]));
    assert!(ran.status == 1 && ran.out.contains(".pgn:1:4: ") && !ran.out.contains('\x1b'), "{}", ran.out);
}

#[tokio::test]
async fn a_damaged_or_binary_file_is_refused_and_nothing_of_it_is_stored() {
    let server = Server::start(&[]);
    let refused = |name: &str, content: &[u8], cause: &str| {
        for command in ["import", "pgn"] {
            let ran = run_on(&server, command, name, content);
            assert!(
                ran.status == 2 && ran.err.contains(name) && ran.err.contains(cause),
                "{command} {name}: {}",
                ran.err
            );
        }
    };
    for (name, content) in packed_files() {
        let mut flipped = content.clone();
        flipped[content.len() / 4] ^= 0x10;
        refused(name, &content[..content.len() - 9], "damaged");
        refused(name, b"1. e4 *", "damaged");
        refused("games.pgn", &content, "not PGN");
        if !name.ends_with("ZIP") {
            refused(name, &flipped, "damaged");
        }
    }
    refused("games.zip", &zipped(&[("games.cbv", "x")]), "no file whose name ends in .pgn");
    refused("games.cbh", &(0..=255).cycle().take(100_000).collect::<Vec<u8>>(), "not PGN");
    assert_eq!(export(&server.games()).await, []);
}

#[test]
fn json_has_a_line_for_each_game() {
    let server = Server::start(&[]);
    let lines = |ran: Ran| ran.out.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    let imported = lines(run(&["--server", &server.address, "--json", "import", "-"], rounds(0..3) + "1. e5 *"));
    let statuses: Vec<_> = imported.iter().map(|game| game["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, [&["IMPORT_STATUS_STORED"; 3][..], &["IMPORT_STATUS_REFUSED"]].concat());
    let ids =
        |games: &[Value]| games.iter().map(|game| game["gameId"].as_str().unwrap().to_owned()).collect::<Vec<_>>();
    let stored = ids(&imported[..3]);

    let exported = lines(run_at(&server, "export --json --positions --label-prefix White=Ho"));
    assert_eq!(ids(&exported), stored);
    let last_move = &exported[0]["moves"][1];
    assert_eq!(last_move["fen"], "rnbqkbnr/pppp1ppp/8/4p3/4P3/8/PPPP1PPP/RNBQKBNR w KQkq - 0 2", "{last_move}");
    assert_eq!(lines(run_at(&server, &format!("export --json --positions {}", stored[0])))[0], exported[0]);
    assert!(ids(&lines(run_at(&server, "export --json --newest-first"))).iter().eq(stored.iter().rev()));
    assert_eq!(run_at(&server, "export --positions").status, 2);

    let ran = run_at(&server, &format!("delete {} unknown {}", stored[0], stored[2]));
    assert!(ran.status == 2 && ran.err.contains("GAME_NOT_FOUND"), "{}", ran.err);
    assert_eq!(ids(&lines(run_at(&server, "export --json"))), stored[1..2]);
}

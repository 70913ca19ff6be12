//! An acknowledged move is on the disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rand::RngExt;
use rand::seq::IndexedRandom;
use tokio::task::JoinSet;

use crate::size;
use crate::support::calls::{Games, move_in, new_game, retrying};
use crate::support::positions::seeded;
use crate::support::server::connect;
use crate::support::store::Store;
use crate::support::{eventually, free_port};

crate::on_both_stores!(kills_lose_no_move_and_double_none);

#[derive(Default)]
struct Load {
    acknowledged: AtomicUsize,
    is_over: AtomicBool,
}

/// Gives each game's id and the moves that were acknowledged.
async fn play(games: Games, seed: u64, load: Arc<Load>) -> Vec<(String, Vec<String>)> {
    let mut rng = seeded(seed);
    let mut models = Vec::new();
    while !load.is_over.load(Relaxed) {
        let id = format!("{seed}-{}", models.len());
        let mut model = Vec::new();
        let mut game = retrying(|| games.start(new_game(&id))).await.unwrap().game.unwrap();
        while let Some(chosen) = game.legal_moves.choose(&mut rng).cloned().filter(|_| !load.is_over.load(Relaxed)) {
            game = retrying(|| games.play(move_in(&id, &chosen, game.revision))).await.unwrap().game.unwrap();
            model.push(chosen);
            assert_eq!(game.ply as usize, model.len());
            load.acknowledged.fetch_add(1, Relaxed);
        }
        models.push((id, model));
    }
    models
}

async fn kills_lose_no_move_and_double_none(store: Store) {
    let address = format!("127.0.0.1:{}", free_port());
    let load = Arc::<Load>::default();
    let mut rng = seeded(0);
    let games = Games(connect(&address));
    let players: JoinSet<_> = (1..=16).map(|seed| play(games.clone(), seed, load.clone())).collect();
    for _ in 0..size(8, 100) {
        let server = store.serve(&["--listen", &address]);
        let kill_after = load.acknowledged.load(Relaxed) + rng.random_range(20..100);
        eventually(async || load.acknowledged.load(Relaxed) > kill_after).await;
        drop(server);
    }
    let _server = store.serve(&["--listen", &address]);
    load.is_over.store(true, Relaxed);
    for (id, model) in players.join_all().await.into_iter().flatten() {
        assert_eq!(games.moves(&id).await, model);
    }
}

/// A kill leaves the page cache behind, so only the order of system calls can show this.
#[tokio::test]
#[ignore = "needs strace"]
async fn the_sync_precedes_the_reply() {
    let store = Store::sqlite();
    let trace = tempfile::NamedTempFile::new().unwrap();
    let mut traced = crate::support::command("strace");
    traced
        .args(["--daemonize", "-f", "-y", "-s4096", "-etrace=pwrite64,fsync,fdatasync,write,writev,sendto", "-o"])
        .arg(trace.path());
    traced.args([env!("CARGO_BIN_EXE_chess-server"), "--listen", "127.0.0.1:0", "--store", &store.location()]);
    let mut server = crate::support::server::Server::spawn(&mut traced);
    let games = server.games();
    let mut states = vec![games.play_out(new_game("g"), "").await];
    for text in ["e4", "e5", "Nf3", "Nc6", "Bb5", "a6"] {
        states.extend(games.play(move_in("g", text, 0)).await.unwrap().game);
    }
    server.stop();

    let read = || std::fs::read_to_string(trace.path()).unwrap();
    eventually(async || read().contains("+++ exited")).await;
    let calls = read();
    let is_sync = |line: &&str| {
        (line.contains("sync(") && line.contains("games.db-wal>") || line.contains("sync resumed>"))
            && line.ends_with("= 0")
    };
    // The feed writes to the log too, so a change's own write and its reply are known by its trace id.
    for trace_id in states.into_iter().map(|game| game.last_change.unwrap().trace_id) {
        let is_write = |line: &&str| line.contains("games.db-wal>") && line.contains(&trace_id);
        let is_reply = |line: &&str| line.contains("<socket:") && line.contains(&trace_id);
        let from_write: Vec<_> = calls.lines().skip_while(|line| !is_write(line)).collect();
        let reply = from_write.iter().position(is_reply).expect("a reply left before its write");
        assert!(from_write[..reply].iter().any(is_sync), "a reply left before its sync: {}", from_write[reply]);
    }
}

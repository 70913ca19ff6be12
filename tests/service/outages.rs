//! A store that fails gives a clear error, and the server recovers by itself.

use tonic::Code;

use crate::support::calls::{assert_fault, assert_unavailable, move_in, new_game, retrying, validation};
use crate::support::postgres::Cluster;
use crate::support::server::{GAME_SERVICE, Server, metric};
use crate::support::store::Store;
use crate::support::{eventually, free_port};

/// Between `break_store` and `mend`, moves fail whole, and only `GameService` is unhealthy.
async fn rides_out(server: &Server, break_store: impl FnOnce(), mend: impl FnOnce()) {
    let games = server.games();
    games.play_out(new_game("g"), "e4").await;
    break_store();
    assert_fault(games.play(move_in("g", "e5", 2)).await, Code::Unavailable, "STORE_UNAVAILABLE");
    eventually(async || !server.is_serving(GAME_SERVICE).await).await;
    assert!(server.is_serving("").await && server.is_serving("chessrules.v1.RulesService").await);
    assert!(server.rules().validate_move(validation("", "e4")).await.unwrap().into_inner().legal);
    mend();
    eventually(async || server.is_serving(GAME_SERVICE).await).await;
    assert_eq!(games.moves("g").await, ["e2e4"]);
    assert!(!retrying(|| games.play(move_in("g", "d5", 2))).await.unwrap().replayed);
}

#[cfg(target_os = "linux")]
mod full_disk {
    use rustix::process::{Resource, Rlimit, prlimit};

    use super::*;

    fn limit_files(server: &Server, current: Option<u64>) {
        prlimit(Some(server.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    }

    fn log_bytes(store: &Store) -> u64 {
        std::fs::metadata(store.location() + "-wal").unwrap().len()
    }

    #[tokio::test]
    async fn is_ridden_out() {
        let store = Store::sqlite();
        let server = store.serve(&[]);
        rides_out(&server, || limit_files(&server, Some(log_bytes(&store) + 100)), || limit_files(&server, None)).await;
    }

    #[tokio::test]
    async fn is_not_forgotten_after_a_write_of_nothing() {
        let store = Store::sqlite();
        // It sweeps four times a second.
        let server = store.serve(&["--retain", "2s"]);
        server.games().start(new_game("g")).await.unwrap();
        limit_files(&server, Some(log_bytes(&store) + 100));
        assert_unavailable(server.games().play(move_in("g", "e4", 1)).await, "disk");
        eventually(async || !server.is_serving(GAME_SERVICE).await).await;
        let games = server.games();
        games.wait_for_server_time("g", games.server_time("g").await + 2000).await;
        assert!(!server.is_serving(GAME_SERVICE).await && server.lines("the store can be written again").is_empty());
    }

    #[tokio::test]
    async fn does_not_stop_a_killed_server_from_starting_and_reading() {
        let store = Store::sqlite();
        store.serve(&[]).games().play_out(new_game("g"), "e4 e5 Nf3").await;
        // 32 KiB: room for the index of the log, but not to add to the log or to fold it into the file.
        let limited = "ulimit -S -f 64 && exec \"$@\"";
        let mut command = crate::support::command("sh");
        command.args(["-c", limited, "sh", env!("CARGO_BIN_EXE_chess-server"), "--listen", "127.0.0.1:0"]);
        let server = Server::spawn(command.env("CHESS_STORE", store.location()));
        let games = server.games();
        assert!(server.rules().validate_move(validation("", "e4")).await.is_ok());
        assert_eq!(games.moves("g").await.len(), 3);
        assert!(!server.is_serving(GAME_SERVICE).await);
        assert_unavailable(games.play(move_in("g", "Nc6", 4)).await, "disk");
        // What the killed server wrote may not be synced, so it cannot be vouched for yet.
        assert_unavailable(games.play(move_in("g", "Nf3", 3)).await, "disk");
        limit_files(&server, None);
        eventually(async || server.is_serving(GAME_SERVICE).await).await;
        assert!(games.play(move_in("g", "Nf3", 3)).await.unwrap().replayed);
        games.play(move_in("g", "Nc6", 4)).await.unwrap();
    }
}

#[tokio::test]
async fn a_change_that_is_stored_after_its_caller_was_told_otherwise_is_logged_and_counted() {
    eventually(mates_in_a_locked_store).await;
}

/// Returns whether the mate was stored late. It is not if background work meets the lock before the health check does,
/// since the mate then waits behind both, and is dropped at its deadline.
async fn mates_in_a_locked_store() -> bool {
    let store = Store::sqlite();
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = store.serve(&["--metrics-listen", &metrics]);
    let games = server.games();
    games.play_out(new_game("g"), "f3 e5 g4").await;
    // The moves must be in the feed, or publishing them would wait for the lock too.
    games.bookmark().await;
    let other = rusqlite::Connection::open(store.location()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    // By then the health check is waiting for the lock, so the move begins its own wait late.
    games.wait_for_server_time("g", games.server_time("g").await + 2000).await;
    assert_unavailable(games.play(move_in("g", "Qh4", 4)).await, "locked");
    other.execute_batch("ROLLBACK").unwrap();
    let retried = retrying(|| games.play(move_in("g", "Qh4", 4))).await.unwrap();
    eventually(async || server.lines("move played").iter().any(|line| line["ending"] == "CHECKMATE")).await;
    assert_eq!(server.lines("move played").len(), 4);
    assert_eq!(metric(&metrics, "chess_games_ended_total{ending=\"CHECKMATE\"}"), 1.0);
    retried.replayed
}

#[tokio::test]
async fn a_lock_is_named_even_if_the_feed_has_met_it_first() {
    let store = Store::sqlite();
    let server = store.serve(&[]);
    let games = server.games();
    // The last move is still waiting for its batch when the lock is taken.
    games.play_out(new_game("g"), "e4 e5").await;
    let other = rusqlite::Connection::open(store.location()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    games.wait_for_server_time("g", games.server_time("g").await + 200).await;
    assert_unavailable(games.play(move_in("g", "Nf3", 3)).await, "locked");
}

#[tokio::test]
async fn a_file_that_another_program_has_locked() {
    let store = Store::sqlite();
    let server = store.serve(&[]);
    let other = rusqlite::Connection::open(store.location()).unwrap();
    rides_out(&server, || other.execute_batch("BEGIN IMMEDIATE").unwrap(), || other.execute_batch("ROLLBACK").unwrap())
        .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_database_that_is_down_at_start_up_and_crashes_later() {
    let cluster = Cluster::create();
    let server = Server::start(&["--store", &cluster.url().replace("postgres@", "postgres:hunter2@")]);
    assert!(server.is_serving("").await && !server.is_serving(GAME_SERVICE).await);
    cluster.resume();
    eventually(async || server.is_serving(GAME_SERVICE).await).await;
    rides_out(&server, || cluster.crash(), || cluster.resume()).await;
    assert!(!server.log_text().contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_database_that_becomes_read_only() {
    let cluster = Cluster::start();
    let server = Server::start(&["--store", &cluster.url()]);
    let read_only = |value| cluster.set("default_transaction_read_only", value);
    rides_out(&server, || read_only("on"), || read_only("off")).await;
}

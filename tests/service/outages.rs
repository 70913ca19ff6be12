//! A store that fails gives a clear error, and the server recovers by itself.

use tonic::Code;

use crate::support::calls::{assert_fault, move_in, new_game, retrying, validation};
use crate::support::eventually;
use crate::support::postgres::Cluster;
use crate::support::server::{GAME_SERVICE, Server};
use crate::support::store::Store;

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
#[tokio::test]
async fn a_full_disk() {
    use rustix::process::{Resource, Rlimit, prlimit};
    let store = Store::sqlite();
    let server = store.serve(&[]);
    let limit_files =
        |current| assert!(prlimit(Some(server.pid()), Resource::Fsize, Rlimit { current, maximum: None }).is_ok());
    let log_bytes = || std::fs::metadata(store.location() + "-wal").unwrap().len();
    rides_out(&server, || limit_files(Some(log_bytes() + 100)), || limit_files(None)).await;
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
    let read_only = |setting: &str| {
        cluster.configure(&format!("default_transaction_read_only = {setting}"));
        cluster.sql("SELECT pg_reload_conf()");
        while cluster.sql("SHOW default_transaction_read_only") != setting {}
    };
    rides_out(&server, || read_only("on"), || read_only("off")).await;
}

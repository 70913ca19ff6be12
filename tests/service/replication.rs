//! PostgreSQL with a standby: one that is away, and one that takes over.

use tonic::Code;

use crate::support::calls::{assert_fault, assert_unavailable, move_in, new_game, next_of, retrying};
use crate::support::eventually;
use crate::support::postgres::Cluster;
use crate::support::server::{GAME_SERVICE, Server};

const BACKENDS: &str = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'chess-server'";
const WAITING: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn while_the_standby_is_away_the_pool_is_bounded_and_reads_go_on() {
    let cluster = Cluster::start();
    let server = Server::start(&["--store", &cluster.url(), "--postgres-connections", "4"]);
    let games = server.games();
    games.play_out(new_game("g"), "e4").await;
    cluster.set("synchronous_standby_names", "absent");
    let mut starts = Vec::new();
    let began = games.server_time("g").await;
    // Calls keep coming for longer than any one of them waits.
    for number in 1..=40 {
        let writer = games.clone();
        starts.push(tokio::spawn(async move { writer.start(new_game("")).await }));
        games.wait_for_server_time("g", began + 200 * number).await;
        assert_eq!(games.status("g").await.unwrap().moves.len(), 1);
    }
    assert!(cluster.sql(BACKENDS).parse::<usize>().unwrap() <= 5);
    for start in starts {
        assert_unavailable(start.await.unwrap(), "synchronous standby");
    }
    assert!(!server.is_serving(GAME_SERVICE).await);

    cluster.set("synchronous_standby_names", "");
    eventually(async || server.is_serving(GAME_SERVICE).await).await;
    games.play(move_in("g", "e5", 2)).await.unwrap();
    let stored = games.list_all(Default::default()).await.len();
    assert!(stored > 1);
    eventually(async || server.lines("game started").len() == stored).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_commit_whose_wait_is_cut_short_is_not_acknowledged_even_on_a_retry() {
    for cut_short in ["pg_cancel_backend", "pg_terminate_backend"] {
        let cluster = Cluster::start();
        let server = Server::start(&["--store", &cluster.url()]);
        let games = server.games();
        games.start(new_game("g")).await.unwrap();
        cluster.set("client_min_messages", "error");
        cluster.set("synchronous_standby_names", "absent");
        let cut = eventually(async || cluster.sql(&format!("SELECT {cut_short}(pid) {WAITING}")) == "t");
        let (played, ()) = tokio::join!(games.play(move_in("g", "e4", 1)), cut);
        assert_unavailable(played, "synchronous standby");
        assert_eq!(games.moves("g").await, ["e2e4"]);
        assert_unavailable(games.play(move_in("g", "e4", 1)).await, "synchronous standby");
        assert_eq!(server.lines("move played").len(), 1);

        cluster.set("synchronous_standby_names", "");
        assert!(retrying(|| games.play(move_in("g", "e4", 1))).await.unwrap().replayed);
    }
}

fn url_of_both(first: &Cluster, second: &Cluster) -> String {
    format!("postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres", first.port, second.port)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_host_that_hangs_is_passed_over() {
    let primary = Cluster::start();
    let standby = primary.standby();
    primary.set("synchronous_standby_names", "*");
    let url = url_of_both(&primary, &standby);
    let running = Server::start(&["--store", &url]);
    running.games().play_out(new_game("g"), "e4").await;
    let _frozen = primary.freeze();
    standby.promote();
    // Its handshake may take longer than any call waits.
    let fresh = Server::start(&["--store", &format!("{url}?connect_timeout=6")]);
    for (server, text, revision) in [(&running, "e5", 2), (&fresh, "Nf3", 3)] {
        let games = server.games();
        retrying(|| games.play(move_in("g", text, revision))).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_failover_that_loses_moves_aborts_their_watchers() {
    let primary = Cluster::start();
    let standby = primary.standby();
    let server = Server::start(&["--store", &url_of_both(&primary, &standby)]);
    let games = server.games();
    games.play_out(new_game("g"), "e4").await;
    let has_caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
    eventually(async || primary.sql(has_caught_up) == "t").await;
    standby.crash();
    games.play(move_in("g", "e5", 2)).await.unwrap();
    let mut watch = games.watch("g", 2, false).await.unwrap();
    assert_eq!(next_of(&mut watch).await.unwrap().unwrap().revision, 3);
    // After one poll of the watched games, the watch has no read under way that the crash would fail.
    games.wait_for_server_time("g", games.server_time("g").await + 1500).await;
    primary.crash();
    standby.resume();
    standby.promote();
    assert_fault(next_of(&mut watch).await, Code::Aborted, "REVISION_MISMATCH");
}

//! Faults that lose nothing: every reader must get every change, once and in order.

use std::time::{Duration, Instant};

use chess_rules::proto::EventKind;
use rand::RngExt;

use super::history::Event;
use super::workload::Workload;
use crate::size;
use crate::support::calls::{assert_unavailable, move_in};
use crate::support::positions::seeded;
use crate::support::postgres::{Cluster, outsider};
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{eventually, free_port};

crate::on_both_stores!(servers_are_killed);

fn two_servers(url: &str) -> [Server; 2] {
    [(); 2].map(|()| Server::start(&["--store", url]))
}

/// When a commit that is held back from now on may be let go. Only the long form holds it for more than it must.
fn end_of_hold() -> Instant {
    Instant::now() + Duration::from_secs(size(0, 150) as u64)
}

async fn advance_until(workload: &Workload, time: Instant) {
    workload.advance(200).await;
    while Instant::now() < time {
        workload.advance(200).await;
    }
}

async fn servers_are_killed(store: Store) {
    let addresses = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let serve = |address: &String| store.serve(&["--listen", address]);
    let mut servers: Vec<Server> = addresses.iter().map(serve).collect();
    let workload = Workload::start("g", &servers);
    let mut rng = seeded(0);
    for round in 0..size(6, 100) {
        workload.advance(rng.random_range(20..100)).await;
        // One server is killed, or at times both, so that nobody is left to publish what they had committed.
        let killed = if round % 3 == 2 { 2 } else { 1 };
        let freed: Vec<String> = servers.drain(..killed).map(|server| server.address.clone()).collect();
        servers.extend(freed.iter().map(serve));
    }
    assert!(workload.failed_calls() > 0);
    workload.verify().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn the_database_crashes() {
    let cluster = Cluster::start();
    let servers = two_servers(&cluster.url());
    let workload = Workload::start("g", &servers);
    for _ in 0..size(2, 20) {
        workload.advance(100).await;
        cluster.crash();
        cluster.resume();
    }
    assert!(workload.failed_calls() > 0);
    workload.verify().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn commits_wait_for_a_standby_that_is_away() {
    let cluster = Cluster::start();
    let servers = two_servers(&cluster.url());
    let workload = Workload::start("g", &servers);
    workload.advance(100).await;
    let failed_before = workload.failed_calls();
    cluster.set("synchronous_standby_names", "absent");
    let end = end_of_hold();
    eventually(async || workload.failed_calls() > failed_before).await;
    // The length of the hold is what is tested.
    tokio::time::sleep_until(end.into()).await;
    assert_ne!(cluster.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"), "0");
    cluster.set("synchronous_standby_names", "");
    workload.verify().await;
}

/// Holds the second revision of the game `late` at its commit, after its statement has run, until `gate` has a row.
const HOLD_AT_COMMIT: &str = "CREATE TABLE gate ();
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NEW.game = (SELECT key FROM chess_games WHERE id = 'late') AND NOT EXISTS (SELECT FROM gate) LOOP
            BEGIN PERFORM pg_sleep(0.1); EXCEPTION WHEN query_canceled THEN NULL; END;
        END LOOP;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON chess_revisions INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.revision = 2) EXECUTE FUNCTION hold()";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn one_move_commits_long_after_later_ones() {
    let cluster = Cluster::start();
    let servers = two_servers(&cluster.url());
    // The move has a server to itself, so that it shares its commit with no other.
    let stuck = Server::start(&["--store", &cluster.url()]);
    stuck.games().bookmark().await;
    cluster.sql(HOLD_AT_COMMIT);
    let workload = Workload::start("g", &servers);
    workload.change(&stuck.games(), &Event::new("late", EventKind::Started, 1)).await;

    let late = Event::new("late", EventKind::Changed, 2);
    workload.begin_call(&late);
    let games = stuck.games();
    let call = tokio::spawn(async move { games.play(move_in("late", "e4", 1)).await });
    let held = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    eventually(async || cluster.sql(held) == "1").await;
    // A snapshot is held too, and so many notes go by that the search for them would gladly begin past the late one.
    let backup = outsider(&cluster.url()).await;
    backup.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM chess_games").await.unwrap();
    cluster.sql("SELECT nextval('chess_notes_id_seq') FROM generate_series(1, 1000)");
    eventually(async || cluster.sql("SELECT seen > 1000 FROM chess_note_floor") == "t").await;
    advance_until(&workload, end_of_hold().max(Instant::now() + Duration::from_secs(2))).await;
    let released = Instant::now();
    cluster.sql("INSERT INTO gate DEFAULT VALUES");
    if call.await.unwrap().is_ok() {
        workload.acknowledge(&late);
    }
    eventually(async || servers[0].games().moves("late").await == ["e2e4"]).await;
    eventually(async || cluster.sql("SELECT floor > 1000 FROM chess_note_floor") == "t").await;

    for reading in workload.verify().await.readings {
        assert!(reading.received.iter().any(|received| received.event == late && received.time > released));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn another_program_has_a_long_transaction_and_a_lock_on_one_game() {
    let cluster = Cluster::start();
    let servers = two_servers(&cluster.url());
    let workload = Workload::start("g", &servers);
    let games = servers[0].games();
    workload.change(&games, &Event::new("held", EventKind::Started, 1)).await;
    let writer = outsider(&cluster.url()).await;
    writer.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE TABLE theirs AS SELECT 1").await.unwrap();
    let locker = outsider(&cluster.url()).await;
    locker.batch_execute("BEGIN; SELECT FROM chess_games WHERE id = 'held' FOR UPDATE").await.unwrap();

    let blocked = Event::new("held", EventKind::Changed, 2);
    workload.begin_call(&blocked);
    let (played, ()) = tokio::join!(games.play(move_in("held", "e4", 1)), advance_until(&workload, end_of_hold()));
    assert_unavailable(played, "lock on this game");
    locker.batch_execute("ROLLBACK").await.unwrap();
    workload.change(&games, &blocked).await;
    workload.verify().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs and pgbouncer"]
async fn servers_are_behind_a_pooler() {
    let cluster = Cluster::start();
    let pooler = cluster.pooler(3);
    let servers = two_servers(&pooler.url);
    let workload = Workload::start("g", &servers);
    for _ in 0..size(1, 20) {
        workload.advance(300).await;
        cluster.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
        );
    }
    workload.verify().await;
}

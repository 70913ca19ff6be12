//! The feed as an operator sees it: its limits, its metrics, and what it writes.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{Games, assert_fault, new_game, retrying};
use crate::support::feed::*;
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{eventually, free_port};

crate::on_both_stores!(
    an_idle_server_writes_nothing,
    a_slow_reader_only_falls_behind,
    metrics_show_the_reads_and_the_oldest_event
);

#[tokio::test]
async fn a_feed_counts_as_one_watcher_and_ends_with_its_server() {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--max-watchers", "2", "--metrics-listen", &metrics]);
    let games = server.games();
    for id in ["a", "b", "c"] {
        games.start(new_game(id)).await.unwrap();
    }
    let feed = games.feed(from_start()).await.unwrap();
    assert_eq!(metric(&metrics, "chess_watchers"), 1.0);
    let _watch = games.watch("a", 0, false).await.unwrap();
    assert_fault(games.feed(from_start()).await, Code::ResourceExhausted, "OVERLOADED");
    assert_fault(games.watch("b", 0, false).await, Code::ResourceExhausted, "OVERLOADED");
    drop(feed);

    let cursor = games.bookmark().await;
    let mut feed = retrying(|| games.feed(after(&cursor))).await.unwrap();
    server.signal(rustix::process::Signal::TERM);
    assert_eq!(next_event(&mut feed).await.unwrap_err().code(), Code::Unavailable);
}

async fn an_idle_server_writes_nothing(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("g"), "e4").await;
    let cursor = games.bookmark().await;
    // Each of these moves on with any write, even one that leaves the rows as they were.
    let writes = || match &store {
        Store::Sqlite(_) => std::fs::read(store.location() + "-wal").unwrap(),
        Store::Postgres(cluster) => cluster.sql("SELECT pg_snapshot_xmax(pg_current_snapshot())").into_bytes(),
    };
    if let Store::Postgres(cluster) = &store {
        cluster.set("autovacuum", "off");
    }
    let before = writes();
    let mut feed = games.feed(after(&cursor)).await.unwrap();
    assert_eq!(games.events(from_start()).await.unwrap().len(), 2);
    // The second bookmark comes after 5 s.
    for _ in 0..2 {
        assert!(is_bookmark(&next_message(&mut feed).await.unwrap().unwrap()));
    }
    assert!(writes() == before);
    games.start(new_game("")).await.unwrap();
    assert!(writes() != before);
}

async fn a_slow_reader_only_falls_behind(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    // A small window, so that the server feels the stall.
    let endpoint = tonic::transport::Endpoint::from_shared(format!("http://{}", server.address)).unwrap();
    let mut slow = Games(endpoint.initial_stream_window_size(1000).connect_lazy()).feed(from_start()).await.unwrap();
    let mut quick = games.feed(from_start()).await.unwrap();
    let mut heard = Vec::new();
    for _ in 0..25 {
        futures_util::future::try_join_all((0..30).map(|_| games.start(new_game("")))).await.unwrap();
        for _ in 0..30 {
            heard.push(next_event(&mut quick).await.unwrap());
        }
    }
    for event in heard {
        assert_eq!(outline(&next_event(&mut slow).await.unwrap()), outline(&event));
    }
}

async fn metrics_show_the_reads_and_the_oldest_event(store: Store) {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = store.serve(&["--metrics-listen", &metrics]);
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    games.bookmark().await;
    store.execute("UPDATE chess_batches SET time = time - 3600000000");
    eventually(async || (3600.0..3700.0).contains(&metric(&metrics, "chess_feed_oldest_event_age_seconds"))).await;

    let reads = metric(&metrics, "chess_feed_reads_total");
    assert_eq!(games.events(from_start()).await.unwrap().len(), 1);
    assert!(metric(&metrics, "chess_feed_reads_total") > reads);
    assert!(metric(&metrics, "chess_feed_reader_lag_seconds_sum") >= 3600.0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn while_events_cannot_be_published_the_lag_grows_and_no_feed_claims_to_be_current() {
    let store = Store::postgres();
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = store.serve(&["--metrics-listen", &metrics]);
    let games = server.games();
    let mut feed = games.feed(from_start()).await.unwrap();
    let other = crate::support::postgres::outsider(&store.location()).await;
    other.batch_execute("BEGIN; SELECT FROM chess_feed FOR UPDATE").await.unwrap();
    games.start(new_game("g")).await.unwrap();
    assert_fault(games.events(WatchGamesRequest::default()).await, Code::Unavailable, "STORE_UNAVAILABLE");
    eventually(async || metric(&metrics, "chess_feed_lag_seconds") > 1.0).await;

    other.batch_execute("ROLLBACK").await.unwrap();
    assert_eq!(outline(&next_event(&mut feed).await.unwrap()), "STARTED g 1");
    eventually(async || metric(&metrics, "chess_feed_lag_seconds") == 0.0).await;
}

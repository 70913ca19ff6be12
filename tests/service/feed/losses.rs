//! Restores and failovers that take history away. A cursor either goes on with nothing amiss, or says that it is lost.

use std::time::Instant;

use chess_rules::proto::WatchGamesRequest;
use rustix::process::Signal;
use tonic::Code;

use super::history::{History, Reading};
use super::workload::{Workload, whole_feed};
use super::{model, newest_batch};
use crate::size;
use crate::support::calls::{Games, assert_fault, new_game, retrying};
use crate::support::eventually;
use crate::support::feed::{Feed, after, next_event, next_message, outline};
use crate::support::postgres::Cluster;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(a_backup_is_restored, an_open_feed_notices_that_the_store_went_back);

/// What was seen of a store before it lost its newest changes.
struct Loss {
    history: History,
    /// Whatever had been acknowledged or read by then has survived.
    safe_until: Instant,
    last_batch: i64,
}

impl Loss {
    /// Writes to the store that is left until its feed is longer than the lost one. Returns the calls of both.
    async fn write_past(&self, store: &Store, servers: &[Server]) -> (History, Instant) {
        let resumed = Instant::now();
        let workload = Workload::start("after", servers);
        while newest_batch(store) <= self.last_batch {
            workload.advance(100).await;
        }
        let mut history = workload.finish().await;
        history.calls.extend(self.history.calls.clone());
        (history, resumed)
    }

    /// Resumes from cursors all along what one reader had. Each that works must give that reader a sound history.
    async fn verify(&self, store: &Store, servers: &[Server]) {
        let games = servers[0].games();
        let old = &self.history.readings[0].received;
        let lost = after(&old.last().unwrap().cursor);
        assert_fault(retrying(|| games.events(lost.clone())).await, Code::FailedPrecondition, "CURSOR_LOST");

        let (mut history, resumed) = self.write_past(store, servers).await;
        let is_safe = |time: Instant| time < self.safe_until || time > resumed;
        let fates = history.fates(&games, |call| call.acknowledged.is_some_and(is_safe)).await;

        // The cursors that matter most are on either side of the last event that survived.
        let kept = whole_feed(&games).await;
        let border = old.iter().rposition(|old| kept.received.iter().any(|new| new.cursor == old.cursor)).unwrap();
        let spread = (0..old.len()).step_by(old.len() / size(4, 30));
        for place in spread.chain([border, border + 1, old.len() - 1]) {
            let games = servers[place % servers.len()].games();
            let request = WatchGamesRequest { brief: true, ..after(&old[place].cursor) };
            match retrying(|| games.events(request.clone())).await {
                Ok(rest) => {
                    let received = [&old[..=place], &Reading::of(rest).received].concat();
                    history.readings.push(Reading { received, catch_ups: Vec::new() });
                }
                refused => {
                    assert!(place > border && old[place].time > self.safe_until, "{refused:?}");
                    assert_fault(refused, Code::FailedPrecondition, "CURSOR_LOST");
                }
            }
        }
        assert_eq!(model::check(&history, &fates), Ok(()));
    }
}

/// As the docs say to. On PostgreSQL it goes into a new cluster.
fn back_up(store: &Store, empty: &Store) {
    match (store, empty) {
        (Store::Postgres(from), Store::Postgres(to)) => {
            let dump = tempfile::NamedTempFile::new().unwrap();
            let path = dump.path().to_str().unwrap();
            from.client("pg_dump", &["--format=custom", "--file", path]);
            to.client("pg_restore", &[path, "--dbname"]);
        }
        _ => store.execute(&format!("VACUUM INTO '{}'", empty.location())),
    }
}

async fn a_backup_is_restored(store: Store) {
    let restored = if matches!(store, Store::Sqlite(_)) { Store::sqlite() } else { Store::postgres() };
    let servers = [store.serve(&[]), store.serve(&[])];
    let workload = Workload::start("before", &servers);
    workload.advance(size(100, 5000)).await;
    let safe_until = Instant::now();
    back_up(&store, &restored);
    workload.advance(size(1, 2000)).await;
    let loss = Loss { history: workload.verify().await, safe_until, last_batch: newest_batch(&store) };
    drop(servers);
    loss.verify(&restored, &[restored.serve(&[]), restored.serve(&[])]).await;
}

async fn open_at_head(games: &Games) -> Feed {
    let mut feed = games.feed(after(&games.bookmark().await)).await.unwrap();
    next_message(&mut feed).await.unwrap();
    feed
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_standby_that_is_behind_is_promoted() {
    let primary = Cluster::start();
    let standby = primary.standby();
    let url = format!("postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres", primary.port, standby.port);
    let serve = || Server::start(&["--store", &url]);
    let servers = [serve(), serve()];
    let workload = Workload::start("before", &servers);
    workload.advance(size(100, 5000)).await;
    let safe_until = Instant::now();
    let has_replayed = format!("SELECT pg_last_wal_replay_lsn() >= '{}'", primary.sql("SELECT pg_current_wal_lsn()"));
    eventually(async || standby.sql(&has_replayed) == "t").await;
    standby.crash();
    workload.advance(size(1, 2000)).await;
    let history = workload.verify().await;
    let last_batch = primary.sql("SELECT number FROM chess_feed").parse().unwrap();
    let loss = Loss { history, safe_until, last_batch };

    // One open feed sees the store go back. The other's server is stopped until the store has gone past its cursor.
    let mut awake = open_at_head(&servers[0].games()).await;
    let stopped = serve();
    let mut asleep = open_at_head(&stopped.games()).await;
    stopped.signal(Signal::STOP);
    primary.crash();
    standby.resume();
    standby.promote();
    assert_fault(next_event(&mut awake).await, Code::FailedPrecondition, "CURSOR_LOST");
    let promoted = Store::Postgres(standby);
    loss.verify(&promoted, &servers).await;
    stopped.signal(Signal::CONT);
    assert_fault(next_event(&mut asleep).await, Code::FailedPrecondition, "CURSOR_LOST");
}

async fn an_open_feed_notices_that_the_store_went_back(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let went_back = "UPDATE chess_feed SET number = number - 1,
            mark = (SELECT previous_mark FROM chess_batches WHERE number = chess_feed.number);
        DELETE FROM chess_batches WHERE number > (SELECT number FROM chess_feed)";
    // As if it had gone back and been written to the same length again, before anyone looked.
    let went_another_way = "UPDATE chess_feed SET mark = 7;
        UPDATE chess_batches SET mark = 7 WHERE number = (SELECT number FROM chess_feed)";
    for (id, loss) in [("a", went_back), ("b", went_another_way)] {
        let mut feed = open_at_head(&games).await;
        games.start(new_game(id)).await.unwrap();
        assert_eq!(outline(&next_event(&mut feed).await.unwrap()), format!("STARTED {id} 1"));
        store.execute(&format!("BEGIN; {loss}; COMMIT"));
        assert_fault(next_event(&mut feed).await, Code::FailedPrecondition, "CURSOR_LOST");
    }
}

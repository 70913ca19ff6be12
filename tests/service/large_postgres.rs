//! A PostgreSQL database that is large, is being backed up, or is published.

use std::collections::BTreeMap;

use chess_rules::proto::*;

use crate::support::calls::{assert_unavailable, move_in, new_game, retrying};
use crate::support::clocks::{timed, white_has};
use crate::support::eventually;
use crate::support::feed::{after, labelled, labels, outlines};
use crate::support::postgres::{Cluster, outsider};
use crate::support::server::{GAME_SERVICE, Server, http};
use crate::support::store::Store;

/// A database that counts the pages that each statement reads.
fn counting_cluster() -> Cluster {
    let cluster = Cluster::create();
    cluster.configure("shared_preload_libraries = 'pg_stat_statements'\nautovacuum = off");
    cluster.resume();
    cluster.sql("CREATE EXTENSION pg_stat_statements");
    cluster
}

/// Each statement of the servers that has read more than `most` pages a call since the last reset.
fn statements_over(cluster: &Cluster, most: usize) -> String {
    cluster.sql(&format!(
        "SELECT (shared_blks_hit + shared_blks_read) / calls, query FROM pg_stat_statements
         WHERE query LIKE '%chess\\_%' AND (shared_blks_hit + shared_blks_read) / calls > {most}"
    ))
}

async fn assert_probes_while_migrating(server: &Server) {
    assert!(http(&server.address, "GET /healthz", &[], &[]).starts_with("HTTP/1.1 200"));
    assert!(http(&server.address, "GET /readyz", &[], &[]).starts_with("HTTP/1.1 503"));
    assert_unavailable(server.games().status("active").await, "");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_migration_takes_as_long_as_it_needs_and_the_probes_are_answered_meanwhile() {
    let store = Store::postgres();
    store.restore(1);
    store.execute(
        "CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
             IF to_regclass('chess_games_unpacked') IS NOT NULL THEN PERFORM pg_sleep(9); END IF;
         END $$;
         CREATE EVENT TRIGGER dawdle ON ddl_command_end WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION dawdle()",
    );
    let server = store.serve(&[]);
    assert_probes_while_migrating(&server).await;
    eventually(async || server.is_serving(GAME_SERVICE).await).await;
    assert_eq!(server.lines("migrating the store").len(), 1);
    assert_eq!(server.games().moves("active").await.len(), 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_sqlite_file_that_is_slow_to_migrate_does_not_hold_up_the_probes() {
    let store = Store::sqlite();
    store.restore(3);
    let lock = store.lock_tables().await;
    let server = store.serve(&[]);
    assert_probes_while_migrating(&server).await;
    drop(lock);
    eventually(async || server.is_serving(GAME_SERVICE).await).await;
    assert_eq!(server.games().moves("active").await.len(), 7);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_migration_that_meets_a_backup_lets_others_work_and_tries_again() {
    let store = Store::postgres();
    store.restore(3);
    let backup = outsider(&store.location()).await;
    backup.batch_execute("BEGIN; LOCK chess_games, chess_revisions IN ACCESS SHARE MODE").await.unwrap();
    let server = store.serve(&[]);
    eventually(async || server.log_text().contains("the migration must wait")).await;
    store.execute("SET lock_timeout = '1s'; SELECT count(claims_draw) FROM chess_revisions");
    drop(backup);
    eventually(async || server.is_serving(GAME_SERVICE).await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_publication_of_all_tables_stops_neither_creation_nor_migration_nor_recovery() {
    for format in [None, Some(3)] {
        let store = Store::postgres();
        format.into_iter().for_each(|format| store.restore(format));
        store.execute("CREATE PUBLICATION everything FOR ALL TABLES");
        let server = store.serve(&[]);
        let games = server.games();
        retrying(|| games.start(timed("g", white_has(600_000)))).await.unwrap();
        // After a write has failed, the server probes the store with one to `chess_format`.
        store.execute(
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
             CREATE TRIGGER fail BEFORE INSERT ON chess_revisions FOR EACH ROW EXECUTE FUNCTION fail()",
        );
        // A background write that succeeds meanwhile makes the probe needless, so the move fails until there has been one.
        eventually(async || {
            assert_unavailable(games.play(move_in("g", "e4", 1)).await, "disk_full");
            store.integer("SELECT length(filler) FROM chess_format") > 0
        })
        .await;
        store.execute("DROP TRIGGER fail ON chess_revisions");
        retrying(|| games.play(move_in("g", "e4", 1))).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn deleted_rows_that_a_snapshot_keeps_are_not_walked_again_and_again() {
    let cluster = counting_cluster();
    let server = Server::start(&["--store", &cluster.url(), "--pack-after", "0s"]);
    let games = server.games();
    let cursor = games.bookmark().await;
    games.start(timed("running", white_has(600_000))).await.unwrap();
    let backup = outsider(&cluster.url()).await;
    backup.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM chess_games").await.unwrap();
    cluster.sql(
        "INSERT INTO chess_notes (events) SELECT '' FROM generate_series(1, 200000); DELETE FROM chess_notes WHERE events = '';
         INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, end_time)
             SELECT n, '', '', 0, '{}', 0, n FROM generate_series(1, 100000) AS n;
         INSERT INTO chess_deadlines SELECT key, 1, end_time FROM chess_games WHERE created = 0;
         DELETE FROM chess_deadlines WHERE due < 1000000;
         UPDATE chess_games SET packed_result = 'DRAW' WHERE created = 0",
    );
    eventually(async || cluster.sql("SELECT floor > 200000 FROM chess_note_floor") == "t").await;

    // Each sweep comes round once more, and then knows where to begin.
    let mut round = 0;
    eventually(async || {
        round += 1;
        cluster.sql("SELECT pg_stat_statements_reset()");
        let id = format!("g{round}");
        games.play_out(new_game(&id), "f3 e5 g4 Qh4#").await;
        let is_packed = format!("SELECT packed_revision FROM chess_games WHERE id = '{id}'");
        eventually(async || cluster.sql(&is_packed) == "5").await;
        statements_over(&cluster, 300).is_empty()
    })
    .await;
    let events = outlines(&games.events(after(&cursor)).await.unwrap());
    assert_eq!((events.len(), events.last()), (1 + 5 * round, Some(&format!("ENDED g{round} 5"))));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn the_feed_goes_on_after_the_sequence_of_notes_has_been_set_back() {
    let store = Store::postgres();
    let server = store.serve(&[]);
    let games = server.games();
    games.bookmark().await;
    store.execute("SELECT setval('chess_notes_id_seq', 100000)");
    eventually(async || store.integer("SELECT floor FROM chess_note_floor") == 100_000).await;
    let cursor = games.bookmark().await;
    store.execute("ALTER SEQUENCE chess_notes_id_seq RESTART");
    games.start(new_game("g")).await.unwrap();
    eventually(async || outlines(&games.events(after(&cursor)).await.unwrap()) == ["STARTED g 1"]).await;
}

/// Every game has `site=here`. Half have `half=even`, the oldest has `half=none`, and the rest `half=odd`.
const MANY_LABELLED_GAMES: &str = "
    INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, end_time, packed_revision, packed_result)
        SELECT n, ruleset, initial_fen, 0, labels, 0, end_time, packed_revision, packed_result
        FROM generate_series(1, 60000) AS n, chess_games WHERE id = 'model' ORDER BY n;
    INSERT INTO chess_segments SELECT key, last_revision, bytes FROM chess_games, chess_segments WHERE created = 0;
    INSERT INTO chess_labels SELECT 'site', 'here', key FROM chess_games WHERE created = 0;
    INSERT INTO chess_labels
        SELECT 'half', CASE WHEN id = '1' THEN 'none' WHEN key % 2 = 0 THEN 'even' ELSE 'odd' END, key
        FROM chess_games WHERE created = 0;
    ANALYZE";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn no_statement_walks_a_large_analysed_store() {
    let cluster = counting_cluster();
    let flags = ["--store", &cluster.url(), "--pack-after", "0s", "--abandon-after", "1d", "--retain", "1000years"];
    let mut server = Server::start(&flags);
    let model = StartRequest { pgn: "1. e4 1-0".into(), ..new_game("model") };
    retrying(|| async { server.games().start(model.clone()).await }).await.unwrap();
    server.stop();
    cluster.sql(MANY_LABELLED_GAMES);
    cluster.sql("SELECT pg_stat_statements_reset()");

    let server = Server::start(&flags);
    let games = server.games();
    let list = async |labels: BTreeMap<String, String>, more: ListGamesRequest| {
        games.list(ListGamesRequest { labels, page_size: 10, ..more }).await.unwrap().games.len()
    };
    let over = || ListGamesRequest { state: GameState::Over.into(), ..Default::default() };
    assert_eq!(list(labels("site=here half=even"), over()).await, 10);
    assert_eq!(list(labels("site=here half=none"), over()).await, 1);
    assert_eq!(list(labels("site=elsewhere"), Default::default()).await, 0);
    let sieves = ListGamesRequest {
        ruleset: Ruleset::Standard.into(),
        result: GameResult::WhiteWins.into(),
        ended_before: Some(std::time::SystemTime::now().into()),
        ..Default::default()
    };
    assert_eq!(list(labels("half=odd"), sieves).await, 10);
    games
        .play_out(StartRequest { time_control: Some(white_has(600_000)), ..labelled("g", "site=here") }, "f3 e5")
        .await;
    assert_eq!(list(labels("site=here"), ListGamesRequest { state: GameState::Active.into(), ..over() }).await, 1);
    games.act("g", 3, crate::support::clocks::Act::TakeBack(1)).await.unwrap();
    for id in ["g", "30000"] {
        for _ in 0..2 {
            games.set_labels(id, "half=changed", "").await.unwrap();
        }
        games.timeline(id).await;
        games.export(id).await.unwrap();
    }
    games.end(EndRequest { game_id: "g".into(), ..Default::default() }).await.unwrap();
    for pgn in ["1. e4 1-0", "1. e4 e5 *"] {
        games.relay("relayed", pgn, "site=here").await.unwrap();
    }
    games.start(timed("flagged", white_has(1))).await.unwrap();
    games.to_the_end("flagged").await;
    eventually(async || cluster.sql("SELECT packed_revision > 0 FROM chess_games WHERE id = 'g'") == "t").await;
    games.events(crate::support::feed::from_start()).await.unwrap();
    // A connection's first deletion also reads the catalogue for each table that refers to games. A walk would come every time.
    for id in ["g", "30000", "relayed", "flagged"] {
        games.delete(id).await.unwrap();
    }
    assert_eq!(statements_over(&cluster, 200), "");
}

//! PostgreSQL shared with other programs: their locks, their pooler and their schemas.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::timeout;

use crate::support::calls::{assert_unavailable, move_in, new_game, next_of};
use crate::support::eventually;
use crate::support::postgres::{Cluster, outsider};
use crate::support::server::{GAME_SERVICE, Server};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn other_games_do_not_notice_a_locked_one() {
    let cluster = Cluster::start();
    let server = Server::start(&["--store", &cluster.url(), "--postgres-connections", "4"]);
    let games = server.games();
    let other = outsider(&cluster.url()).await;
    let holds = [
        "SELECT FROM chess_games WHERE id = 'held' FOR UPDATE",
        "DELETE FROM chess_games WHERE id = 'held'; INSERT INTO chess_games (id, ruleset, initial_fen, random_setup,
            labels, created) VALUES ('coming', '', '', 0, '', 0)",
    ];
    games.start(new_game("held")).await.unwrap();
    for (round, hold) in holds.into_iter().enumerate() {
        other.batch_execute(&format!("BEGIN; {hold}")).await.unwrap();
        let mut stuck = Vec::new();
        for number in 0..15 {
            let held = games.clone();
            let calls = tokio::spawn(async move {
                tokio::join!(
                    held.play(move_in("held", "e4", 1)),
                    held.start(new_game("held")),
                    held.start(new_game(["held", "coming"][round])),
                    held.delete("held")
                )
            });
            games.play_out(new_game(&format!("{round}-{number}")), "e4 e5").await;
            assert!(!calls.is_finished());
            stuck.push(calls);
        }
        for (played, _, _, deleted) in try_join_all(stuck).await.unwrap() {
            assert_unavailable(played, "lock on this game");
            assert_unavailable(deleted, "lock on this game");
        }
        assert!(server.is_serving(GAME_SERVICE).await);
        other.batch_execute("ROLLBACK").await.unwrap();
    }
    games.play(move_in("held", "e4", 1)).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_cancelled_read_costs_no_connection() {
    let cluster = Cluster::start();
    cluster.set("log_connections", "on");
    let server = Server::start(&["--store", &cluster.url(), "--postgres-connections", "2"]);
    let games = server.games();
    let other = outsider(&cluster.url()).await;
    games.start(new_game("g")).await.unwrap();
    let sessions = || cluster.log_text().matches("application_name=chess-server").count();
    other.batch_execute("BEGIN; LOCK chess_games").await.unwrap();
    for _ in 0..30 {
        assert!(timeout(Duration::from_millis(20), games.status("g")).await.is_err());
    }
    other.batch_execute("ROLLBACK").await.unwrap();
    games.status("g").await.unwrap();
    assert!((1..=4).contains(&sessions()), "{}", sessions());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs and pgbouncer"]
async fn a_pooler_in_transaction_mode_works_and_its_other_clients_see_nothing_of_us() {
    let cluster = Cluster::start();
    let pooler = cluster.pooler(2);
    let servers = [&pooler.url, &pooler.url, &cluster.url()].map(|url| Server::start(&["--store", url]));
    let games = servers.each_ref().map(Server::games);
    let play = async |id: String| {
        games[0].start(new_game(&id)).await?;
        let mut watches = [games[1].watch(&id, 1, false).await?, games[2].watch(&id, 1, false).await?];
        for (revision, text) in (1..).zip(["f3", "e5", "g4", "Qh4"]) {
            let played = games[0].play(move_in(&id, text, revision)).await?;
            for watch in &mut watches {
                assert_eq!(next_of(watch).await?, played.game);
            }
        }
        games[1].delete(&id).await
    };
    try_join_all((0..16).map(|game| play(game.to_string()))).await.unwrap();

    // Two open transactions have both of the pooler's sessions.
    let others = [outsider(&pooler.url).await, outsider(&pooler.url).await];
    let leftovers = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
        UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()";
    for other in &others {
        other.batch_execute("BEGIN").await.unwrap();
        let found: Vec<String> =
            other.query_typed(leftovers, &[]).await.unwrap().iter().map(|row| row.get(0)).collect();
        assert_eq!(found, [""; 0]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn games_stay_in_the_first_schema_of_the_path_that_has_any() {
    let cluster = Cluster::start();
    cluster.sql("CREATE SCHEMA \"Tenant\"; CREATE SCHEMA first");
    let serve = |path: &str| Server::start(&["--store", &format!("{}?options=-csearch_path%3D{path}", cluster.url())]);
    serve("first,public").games().start(new_game("first")).await.unwrap();
    serve("public").games().start(new_game("old")).await.unwrap();

    let both = serve("\"Tenant\",public");
    assert_eq!(both.games().list_all(Default::default()).await, ["old"]);
    eventually(async || both.log().iter().any(|line| line["schema"] == "public" && line["level"] == "WARN")).await;
    let apart = serve("\"Tenant\"");
    apart.games().start(new_game("apart")).await.unwrap();
    assert_eq!(apart.games().list_all(Default::default()).await, ["apart"]);
    assert_eq!(both.games().list_all(Default::default()).await, ["old"]);
    assert_eq!(cluster.sql("SELECT id FROM first.chess_games"), "first");
}

//! Games that the database will not let a sweep change, and games that are long to pack.

use chess_rules::proto::{ListGamesRequest, Ruleset, StartRequest};

use super::{Packer, unpacked_games, until_all_are_packed};
use crate::support::calls::{assert_unavailable, end_of, new_game};
use crate::support::eventually;
use crate::support::server::metric;
use crate::support::store::Store;

crate::on_both_stores!(
    one_game_that_cannot_expire_is_reported_and_stops_no_other,
    one_game_that_cannot_be_packed_is_reported_and_stops_no_other,
    games_with_more_rows_than_one_commit_takes_are_all_packed
);

/// Stores three finished games, and then makes a table that refers to the second with `sql`.
async fn three_games_and_then(store: &Store, sql: &str) {
    let mut server = store.serve(&[]);
    for id in ["a", "stubborn", "c"] {
        server.games().play_out(new_game(id), "f3 e5 g4 Qh4#").await;
    }
    server.stop();
    store.execute(sql);
}

async fn assert_is_reported(packer: &Packer, sweep: &str) {
    let series = format!("chess_sweep_failures_total{{sweep=\"{sweep}\"}}");
    eventually(async || metric(&packer.metrics, &series) >= 2.0).await;
    let mut warnings = packer.server.lines("a sweep failed");
    warnings.retain(|line| line["sweep"] == sweep);
    assert_eq!(warnings.len(), 1, "it warns once a minute");
    assert_eq!([&warnings[0]["level"], &warnings[0]["game_id"]], ["WARN", "stubborn"]);
    assert!(warnings[0]["cause"].as_str().unwrap().to_lowercase().contains("foreign key"), "{warnings:?}");
}

async fn one_game_that_cannot_expire_is_reported_and_stops_no_other(store: Store) {
    let sql = "CREATE TABLE prizes (game BIGINT REFERENCES chess_games); INSERT INTO prizes VALUES (2)";
    three_games_and_then(&store, sql).await;
    let packer = Packer::start(&store, &["--retain", "1s"]);
    let games = packer.server.games();
    eventually(async || games.list_all(ListGamesRequest::default()).await == ["stubborn"]).await;
    assert_is_reported(&packer, "expire").await;
    // Nor does it fail the moves that are committed beside it.
    let (deleted, _) = tokio::join!(games.delete("stubborn"), games.play_out(new_game("live"), "e4 e5 Nf3 Nc6"));
    assert_unavailable(deleted, if matches!(store, Store::Sqlite(_)) { "FOREIGN KEY" } else { "foreign key" });
}

async fn one_game_that_cannot_be_packed_is_reported_and_stops_no_other(store: Store) {
    let sql = "CREATE TABLE notes (game BIGINT, revision BIGINT,
                   FOREIGN KEY (game, revision) REFERENCES chess_revisions (game, revision));
               INSERT INTO notes VALUES (2, 3)";
    three_games_and_then(&store, sql).await;
    let packer = Packer::start(&store, &[]);
    eventually(async || unpacked_games(&store) == 1).await;
    assert_is_reported(&packer, "pack").await;
    store.execute("DELETE FROM notes");
    until_all_are_packed(&store).await;
}

/// While games are being played, a commit takes 512 rows in SQLite.
async fn games_with_more_rows_than_one_commit_takes_are_all_packed(store: Store) {
    let packer = Packer::start(&store, &[]);
    let games = packer.server.games();
    let moves = "Nf3 Nf6 Ng1 Ng8 ".repeat(135);
    let play = async |id| {
        games.play_out(StartRequest { ruleset: Ruleset::KingCapture.into(), ..new_game(id) }, &moves).await;
        games.end(end_of(id, Default::default(), Default::default())).await.unwrap();
    };
    tokio::join!(play("a"), play("b"), play("c"));
    let mut number = 0;
    eventually(async || {
        number += 1;
        games.start(new_game(&number.to_string())).await.unwrap();
        packer.count() == 3
    })
    .await;
    assert_eq!(games.moves("b").await.len(), 540);
}

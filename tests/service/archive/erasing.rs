//! The documented way to leave no trace of a name in an SQLite file.

use std::process::Command;

use chess_rules::proto::StartRequest;

use super::{Packer, until_all_are_packed};
use crate::support::calls::new_game;
use crate::support::feed::labelled;
use crate::support::store::Store;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs sqlite3"]
async fn the_documented_recipe_erases_names_from_the_files() {
    let section = include_str!("../../../docs/storage.md").split_once("## Erasing").unwrap().1;
    let recipe = section.split('`').find(|code| code.starts_with("sqlite3 ")).unwrap();
    let store = Store::sqlite();
    let Store::Sqlite(folder) = &store else { unreachable!() };
    let is_in_a_file =
        |name: &str| Command::new("grep").args(["-rqaF", name]).arg(folder.path()).status().unwrap().success();

    let packer = Packer::start(&store, &[]);
    let games = packer.server.games();
    games.play_out(labelled("deleted", "White=Alekhine"), "f3 e5 g4 Qh4#").await;
    games.play_out(labelled("renamed", "White=Botvinnik Black=Capablanca"), "f3 e5 g4 Qh4#").await;
    let pgn = format!("[White \"Euwe\"] [Annotator \"Fischer{}\"] 1. e4 1-0", "!".repeat(300));
    games.start(StartRequest { pgn, ..new_game("imported") }).await.unwrap();
    until_all_are_packed(&store).await;
    games.delete("deleted").await.unwrap();
    games.set_labels("renamed", "White=Anonymous", "").await.unwrap();
    games.set_labels("imported", "", "White Annotator").await.unwrap();

    let erased = ["Alekhine", "Botvinnik", "Euwe", "Fischer"];
    assert_eq!(erased.map(is_in_a_file), [true; 4]);
    // The store is in the middle of a write, as a busy one nearly always is.
    let lock = store.lock_games().await;
    let mut erasing = Command::new("sh")
        .args(["-c", &recipe.replace("chess-games.db", &store.location())])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    drop(lock);
    assert!(erasing.wait().unwrap().success());
    assert_eq!(erased.map(is_in_a_file), [false; 4]);
    assert!(is_in_a_file("Capablanca"));
    assert_eq!(games.moves("renamed").await.len(), 4);
    games.play_out(new_game("new"), "e4").await;
}

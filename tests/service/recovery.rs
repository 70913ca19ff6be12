//! Backups, restores and damaged rows.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, move_in, new_game, next_of};
use crate::support::eventually;
use crate::support::store::Store;

crate::on_both_stores!(
    a_watcher_who_is_ahead_of_the_store_is_aborted,
    a_damaged_game_is_named_and_spoils_no_list,
    a_server_never_plays_on_from_a_revision_that_was_lost,
    a_revision_is_told_from_a_lost_one_of_the_same_time
);

#[tokio::test(flavor = "multi_thread")]
async fn the_documented_backup_finishes_under_load_and_restores() {
    let section = include_str!("../../docs/storage.md").split_once("## Backup").unwrap().1;
    let documented = section.split_once("sqlite3 chess-games.db \"").unwrap().1;
    let store = Store::sqlite();
    let restored = Store::sqlite();
    let sql = documented.split_once('"').unwrap().0.replace("backup.db", &restored.location());
    let server = store.serve(&[]);
    let games = server.games();
    games.start(StartRequest { ruleset: Ruleset::KingCapture.into(), ..new_game("g") }).await.unwrap();
    store.execute("INSERT INTO chess_probe VALUES (2, zeroblob(84000000))");

    let played = AtomicUsize::new(0);
    let is_done = AtomicBool::new(false);
    let load = async {
        for text in ["Nf3", "Nf6", "Ng1", "Ng8"].into_iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
            games.play(move_in("g", text, 0)).await.unwrap();
            played.fetch_add(1, Relaxed);
        }
    };
    let back_up = async {
        eventually(async || played.load(Relaxed) > 10).await;
        let before = played.load(Relaxed);
        let file = store.location();
        let copying = tokio::task::spawn_blocking(move || rusqlite::Connection::open(file)?.execute_batch(&sql));
        copying.await.unwrap().unwrap();
        assert!(played.load(Relaxed) > before, "no move was played meanwhile");
        is_done.store(true, Relaxed);
        before
    };
    let ((), before) = tokio::join!(load, back_up);

    let server = restored.serve(&[]);
    let kept = server.games().moves("g").await;
    assert!(kept.len() >= before && games.moves("g").await.starts_with(&kept));
    server.games().play_out(new_game("new"), "e4").await;
}

async fn a_watcher_who_is_ahead_of_the_store_is_aborted(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    for (id, loss) in [
        ("shorter", "DELETE FROM chess_revisions WHERE revision = 3"),
        // As if the game had gone back, and been played on to the same number before anyone looked.
        ("different", "UPDATE chess_revisions SET time = time + 1 WHERE revision = 3"),
    ] {
        games.play_out(new_game(id), "e4 e5").await;
        let mut watch = games.watch(id, 2, false).await.unwrap();
        next_of(&mut watch).await.unwrap();
        store.execute(loss);
        if id == "different" {
            games.play(move_in(id, "Nf3", 3)).await.unwrap();
        }
        assert_fault(next_of(&mut watch).await, Code::Aborted, "REVISION_MISMATCH");
    }
}

async fn a_damaged_game_is_named_and_spoils_no_list(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let ids = ["bad-fen", "bad-labels", "emptied", "sound"];
    for id in ids {
        games.play_out(new_game(id), "e4").await;
    }
    store.execute(
        "UPDATE chess_revisions SET base_fen = 'x' WHERE game = 1; UPDATE chess_games SET labels = '{' WHERE key = 2;
         DELETE FROM chess_revisions WHERE game = 3",
    );
    let page = games.list(ListGamesRequest::default()).await.unwrap();
    assert_eq!(page.games.iter().map(|game| &game.game_id).collect::<Vec<_>>(), ["sound"]);
    assert_eq!(page.damaged_game_ids, ["emptied", "bad-labels", "bad-fen"]);
    for id in &ids[..3] {
        for status in [games.status(id).await.unwrap_err(), games.start(new_game(id)).await.unwrap_err()] {
            assert!(status.code() == Code::DataLoss && status.message().contains(id), "{status:?}");
        }
        eventually(async || server.log().iter().any(|line| line["game_id"] == *id && line["method"] == "ListGames"))
            .await;
        games.delete(id).await.unwrap();
    }
    assert!(games.list(ListGamesRequest::default()).await.unwrap().damaged_game_ids.is_empty());
}

async fn a_server_never_plays_on_from_a_revision_that_was_lost(store: Store) {
    let remembering = store.serve(&[]);
    let other = store.serve(&[]);
    // The first is legal only after the move that was lost, and the second whatever Black played.
    for (id, text, is_legal) in [("a", "exd5", false), ("b", "Qg4", true)] {
        remembering.games().play_out(new_game(id), "e4 d5").await;
        store.execute(&format!(
            "DELETE FROM chess_revisions WHERE revision = 3 AND game = (SELECT key FROM chess_games WHERE id = '{id}')"
        ));
        other.games().play(move_in(id, "c5", 2)).await.unwrap();
        let played = remembering.games().play(move_in(id, text, 3)).await;
        assert_eq!(played.is_ok(), is_legal, "{text}");
        played.into_iter().for_each(|played| assert!(played.game.unwrap().board.unwrap().fen.contains("/pp1ppppp/")));
    }
    // This is legal only after the move that took its place.
    remembering.games().play_out(new_game("d"), "e4 e5").await;
    store.execute(
        "DELETE FROM chess_revisions WHERE revision = 3 AND game = (SELECT key FROM chess_games WHERE id = 'd')",
    );
    other.games().play(move_in("d", "d5", 2)).await.unwrap();
    remembering.games().play(move_in("d", "exd5", 0)).await.unwrap();
}

async fn a_revision_is_told_from_a_lost_one_of_the_same_time(store: Store) {
    let other = store.serve(&[]);
    other.games().start(new_game("g")).await.unwrap();
    // The wall clock has gone back an hour since the start, so all later revisions get the time of the first.
    store.execute("UPDATE chess_revisions SET time = time + 3600000000");
    let remembering = store.serve(&[]);
    let games = remembering.games();
    games.play(move_in("g", "e4", 1)).await.unwrap();
    let lost = games.play(move_in("g", "d5", 2)).await.unwrap().game.unwrap();
    let mut watch = games.watch("g", 2, false).await.unwrap();
    next_of(&mut watch).await.unwrap();

    // In one step, so that the watch cannot see the game go back: 1... d5 is lost, and 1... c5 is played.
    store.execute(
        "UPDATE chess_revisions SET moves = 'c7c5', window_moves = replace(window_moves, 'd7d5', 'c7c5') WHERE revision = 3",
    );
    assert_eq!(games.status("g").await.unwrap().game.unwrap().update_time, lost.update_time);
    assert_fault(games.play(move_in("g", "exd5", 3)).await, Code::FailedPrecondition, "NOTHING_TO_CAPTURE");
    games.play(move_in("g", "Nf3", 3)).await.unwrap();
    assert_eq!(games.moves("g").await, ["e2e4", "c7c5", "g1f3"]);
    assert_fault(next_of(&mut watch).await, Code::Aborted, "REVISION_MISMATCH");
}

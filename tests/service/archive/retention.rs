//! `--retain-except`.

use chess_rules::proto::*;

use crate::support::calls::{Games, new_game};
use crate::support::eventually;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(labelled_games_are_spared_until_they_lose_the_label);

async fn import(games: &Games, id: &str, key: &str, value: &str) {
    let labels = [(key.to_owned(), value.to_owned())].into();
    games.start(StartRequest { pgn: "1. e4 1-0".into(), labels, ..new_game(id) }).await.unwrap();
}

async fn until_left(games: &Games, ids: &[String]) {
    eventually(async || games.list_all(ListGamesRequest::default()).await.into_iter().rev().eq(ids.iter().cloned()))
        .await;
}

async fn labelled_games_are_spared_until_they_lose_the_label(store: Store) {
    let server = store.serve(&["--retain", "1ms", "--retain-except", "keep", "--retain-except", "White=Tal, Mikhail"]);
    let games = server.games();
    // They are more than a sweep reads at once, and must not hide those that come after them.
    let mut spared: Vec<_> = (0..110).map(|number| format!("kept-{number}")).collect();
    for id in &spared {
        import(&games, id, "keep", id).await;
    }
    import(&games, "tal", "White", "Tal, Mikhail").await;
    spared.push("tal".into());
    for (key, value) in [("White", "Tal"), ("Black", "Tal, Mikhail"), ("Keep", ""), ("other", "keep")] {
        import(&games, "", key, value).await;
    }
    until_left(&games, &spared).await;
    games.set_labels(&spared.remove(0), "", "keep").await.unwrap();
    until_left(&games, &spared).await;
}

#[tokio::test]
async fn the_variable_takes_several_labels() {
    let server =
        Server::spawn(Server::command(&["--retain", "1ms"]).env("CHESS_RETAIN_EXCEPT", "event=final,keep,note="));
    let games = server.games();
    for (id, key, value) in [("a", "event", "final"), ("b", "keep", "x"), ("c", "note", ""), ("d", "note", "x")] {
        import(&games, id, key, value).await;
    }
    until_left(&games, &["a", "b", "c"].map(String::from)).await;
}

#[test]
fn a_label_that_no_game_can_have_is_refused() {
    for label in ["", "=x", "two words", "a,b", "a=\t"] {
        let said = Server::refusal(&mut Server::command(&["--retain", "1d", "--retain-except", label]));
        assert!(said.contains("--retain-except"), "{said}");
    }
}

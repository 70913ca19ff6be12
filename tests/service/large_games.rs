//! Games so large that lists, feeds and watches read fewer of them at a time. Nothing may be left out.

use chess_rules::proto::*;
use rand::RngExt;

use crate::archive::until_all_are_packed;
use crate::support::calls::new_game;
use crate::support::feed::{from_start, next_event};
use crate::support::positions::seeded;
use crate::support::store::Store;

crate::on_both_stores!(long_imports_are_listed_and_fed_whole, large_labels_leave_no_gap_in_a_list_or_a_feed);

async fn long_imports_are_listed_and_fed_whole(store: Store) {
    let server = store.serve(&["--pack-after", "0s"]);
    let games = server.games();
    // The clocks are random, so that they do not pack to nothing.
    let mut rng = seeded(0);
    let timed = |text| format!("{text} {{[%clk 1:{:02}:{:02}]}} ", rng.random_range(0..60), rng.random_range(0..60));
    let long = ["Nf3", "Nf6", "Ng1", "Ng8"].repeat(2000).into_iter().map(timed).collect::<String>() + "1-0";
    for (id, pgn) in [("a", &*long), ("b", "1. e4 1-0"), ("c", &long)] {
        games.start(StartRequest { pgn: pgn.to_owned(), ..new_game(id) }).await.unwrap();
    }
    until_all_are_packed(&store).await;
    assert!(store.integer("SELECT max(length(bytes)) FROM chess_segments") > 8 << 10);
    let listed = games.list(ListGamesRequest::default()).await.unwrap().games;
    assert_eq!(listed.iter().map(|game| game.ply).collect::<Vec<_>>(), [8000, 1, 8000]);
    let events = games.events(from_start()).await.unwrap();
    assert_eq!(events.iter().map(|event| event.game.as_ref().unwrap().ply).collect::<Vec<_>>(), [8000, 1, 8000]);
}

async fn large_labels_leave_no_gap_in_a_list_or_a_feed(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let labels = (0..32).map(|number| (format!("{number:k>64}"), "v".repeat(256))).collect();
    let start = StartRequest { labels, ..Default::default() };
    let started = (0..480).map(|number| games.start(StartRequest { game_id: format!("{number:03}"), ..start.clone() }));
    futures_util::future::try_join_all(started).await.unwrap();

    let mut listed = games.list_all(ListGamesRequest { page_size: 500, ..Default::default() }).await;
    listed.sort();
    assert_eq!(listed, (0..480).map(|number| format!("{number:03}")).collect::<Vec<_>>());
    // Readers that have stopped take up the room for pages, so those of the last one are as short as they get.
    let mut stalled = Vec::new();
    for _ in 0..40 {
        stalled.push(server.games().feed(from_start()).await.unwrap());
    }
    for mut feed in [games.feed(from_start()).await.unwrap(), stalled.remove(0)] {
        let mut fed = Vec::new();
        while fed.len() < listed.len() {
            fed.push(next_event(&mut feed).await.unwrap().game_id);
        }
        fed.sort();
        assert_eq!(fed, listed);
    }
}

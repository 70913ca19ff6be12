//! Feeds of some kinds or of some labels, and the list that a reader keeps with one.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use chess_rules::proto::*;
use rand::RngExt;

use crate::support::calls::{Games, end_of, move_in};
use crate::support::eventually;
use crate::support::feed::*;
use crate::support::positions::seeded;
use crate::support::store::Store;

crate::on_both_stores!(kinds_and_labels_choose_the_events, a_list_that_is_followed_stays_true);

fn filter(kinds: &[EventKind], all: &str, any: &str) -> WatchGamesRequest {
    WatchGamesRequest {
        kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
        labels: labels(all),
        any_labels: labels(any).into_iter().map(|(key, value)| Label { key, value }).collect(),
        ..from_start()
    }
}

async fn kinds_and_labels_choose_the_events(store: Store) {
    use EventKind::{Bookmark, Deleted, Ended, Labelled, Started};

    let server = store.serve(&[]);
    let games = server.games();
    let mut live = games.feed(filter(&[Started, Ended], "event=open", "")).await.unwrap();
    games.play_out(labelled("a", "event=open white=ann"), "e4").await;
    games.start(labelled("b", "event=open white=bob")).await.unwrap();
    games.start(labelled("c", "event=cup black=ann")).await.unwrap();
    games.end(end_of("b", EndReason::Stop, Color::Unspecified)).await.unwrap();
    for expected in ["STARTED a 1", "STARTED b 1", "ENDED b 2"] {
        assert_eq!(outline(&next_event(&mut live).await.unwrap()), expected);
    }

    let check = async |request: WatchGamesRequest, expected: &[&str]| {
        let messages = games.feed_messages(request.clone()).await.unwrap();
        assert!(is_bookmark(&messages[0]) && is_bookmark(messages.last().unwrap()));
        let events: Vec<_> = messages.iter().filter(|message| !is_bookmark(message)).map(outline).collect();
        assert_eq!(events, expected, "{request:?}");
        // The last bookmark has passed the events that were left out too.
        assert_eq!(games.events(after(&messages.last().unwrap().cursor)).await.unwrap(), []);
    };
    check(filter(&[Ended], "", ""), &["ENDED b 2"]).await;
    check(filter(&[Ended, Started, Ended], "", ""), &["STARTED a 1", "STARTED b 1", "STARTED c 1", "ENDED b 2"]).await;
    check(filter(&[Bookmark], "", ""), &[]).await;
    check(filter(&[], "event=open white=ann", ""), &["STARTED a 1", "CHANGED a 2"]).await;
    check(filter(&[Started], "", "white=ann black=ann"), &["STARTED a 1", "STARTED c 1"]).await;
    check(filter(&[], "event=cup", "white=ann black=ann"), &["STARTED c 1"]).await;
    check(filter(&[], "event=none", ""), &[]).await;

    // A cursor from a filtered feed serves one with no filter.
    let started = games.events(filter(&[], "white=bob", "")).await.unwrap().remove(0);
    assert_eq!(outlines(&games.events(after(&started.cursor)).await.unwrap()), ["STARTED c 1", "ENDED b 2"]);

    // Old events are judged by the labels of now. `LABELLED` and `DELETED` pass any labels, but not any kinds.
    games.set_labels("a", "event=cup", "").await.unwrap();
    games.delete("c").await.unwrap();
    check(filter(&[], "event=open", ""), &["STARTED b 1", "ENDED b 2", "LABELLED a 3", "DELETED c"]).await;
    check(filter(&[Started], "event=cup white=ann", ""), &["STARTED a 1"]).await;
    check(filter(&[Labelled], "", "event=none"), &["LABELLED a 3"]).await;
    check(filter(&[Deleted], "event=none", ""), &["DELETED c"]).await;
}

/// The games on show, by id.
type Lobby = BTreeMap<String, Game>;

async fn list_lobby(games: &Games, between_pages: impl AsyncFn()) -> Lobby {
    let mut request = ListGamesRequest { labels: labels("shown=yes"), page_size: 3, ..Default::default() };
    let mut lobby = Lobby::new();
    loop {
        let page = games.list(request.clone()).await.unwrap();
        lobby.extend(page.games.into_iter().map(|game| (game.game_id.clone(), game)));
        if page.next_page_token.is_empty() {
            return lobby;
        }
        request.page_token = page.next_page_token;
        between_pages().await;
    }
}

fn apply(lobby: &mut Lobby, event: WatchGamesResponse) {
    let listed_revision = lobby.get(&event.game_id).map_or(0, |listed| listed.revision);
    match event.game {
        Some(game) if game.revision < listed_revision => {}
        Some(game) if game.labels["shown"] == "yes" => drop(lobby.insert(event.game_id, game)),
        _ => drop(lobby.remove(&event.game_id)),
    }
}

/// Makes one random change to one of `playing`, or adds a game to it.
async fn churn(games: &Games, playing: &mut Vec<Game>, rng: &mut impl rand::Rng) {
    let shown = if rng.random_bool(0.7) { "shown=yes" } else { "shown=no" };
    if playing.len() < 30 {
        return playing.extend(games.start(labelled("", shown)).await.unwrap().game);
    }
    let game = playing.swap_remove(rng.random_range(0..playing.len()));
    let id = &game.game_id;
    playing.extend(match rng.random_range(0..10) {
        0 => games.delete(id).await.map(|()| None).unwrap(),
        1 if game.outcome.is_none() => games.end(end_of(id, EndReason::Stop, Color::Unspecified)).await.unwrap().game,
        2..6 if game.outcome.is_none() => games.play(move_in(id, &game.legal_moves[0], 0)).await.unwrap().game,
        _ => games.set_labels(id, shown, "").await.unwrap().game,
    });
}

async fn a_list_that_is_followed_stays_true(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let changes = AtomicUsize::new(0);
    let is_done = AtomicBool::new(false);
    let write = async {
        let games = server.games();
        let mut rng = seeded(1);
        let mut playing = Vec::new();
        while !is_done.load(Relaxed) {
            churn(&games, &mut playing, &mut rng).await;
            changes.fetch_add(1, Relaxed);
        }
    };
    let let_change = async |count: usize| {
        let goal = changes.load(Relaxed) + count;
        eventually(async || changes.load(Relaxed) >= goal).await;
    };
    let games = other.games();
    let list = async {
        let_change(60).await;
        let cursor = games.bookmark().await;
        let lobby = list_lobby(&games, async || let_change(5).await).await;
        is_done.store(true, Relaxed);
        (cursor, lobby)
    };
    let ((), (cursor, mut lobby)) = tokio::join!(write, list);

    let truth = list_lobby(&games, async || ()).await;
    assert!(lobby != truth, "nothing changed during the list");
    for event in games.events(WatchGamesRequest { labels: labels("shown=yes"), ..after(&cursor) }).await.unwrap() {
        apply(&mut lobby, event);
    }
    assert_eq!(lobby, truth);
}

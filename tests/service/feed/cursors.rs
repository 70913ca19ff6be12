//! Where a feed begins and ends, its bookmarks, and the cursors that it refuses.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{Games, assert_fault, move_in, new_game};
use crate::support::clocks::at;
use crate::support::eventually;
use crate::support::feed::*;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    every_cursor_resumes_after_its_message,
    from_now_misses_nothing_after_the_first_bookmark,
    a_feed_with_nothing_to_send_has_bookmarks_that_move_on,
    another_stores_cursor_is_lost,
    a_cursor_expires_only_with_events_after_it,
);

/// They are started at once, so that some share a batch.
async fn start_many(games: &Games, count: usize) {
    futures_util::future::try_join_all((0..count).map(|_| games.start(new_game("")))).await.unwrap();
}

async fn every_cursor_resumes_after_its_message(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    let of_empty_store = games.feed_messages(from_start()).await.unwrap();
    assert_eq!(outlines(&of_empty_store), ["BOOKMARK", "BOOKMARK"]);
    start_many(&games, 20).await;
    games.play_out(new_game("g"), "f3 e5 g4 Qh4").await;

    let messages = games.feed_messages(from_start()).await.unwrap();
    let events: Vec<_> = messages.iter().filter(|message| !is_bookmark(message)).cloned().collect();
    assert_eq!(events.len(), 25);
    for bookmark in [&messages[0], messages.last().unwrap()] {
        assert_eq!(outline(bookmark), "BOOKMARK");
        assert!(bookmark.server_time.is_some());
    }
    let elsewhere = other.games();
    let mut passed = 0;
    for message in of_empty_store.iter().chain(&messages) {
        let cursor = &message.cursor;
        assert!((1..=64).contains(&cursor.len()));
        assert!(cursor.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)), "{cursor}");
        passed += usize::from(!is_bookmark(message));
        assert_eq!(outlines(&elsewhere.events(after(cursor)).await.unwrap()), outlines(&events[passed..]));
    }

    // The first bookmark of a resumed feed passes nothing.
    let resumed = elsewhere.feed_messages(after(&events[9].cursor)).await.unwrap();
    assert_eq!(outlines(&games.events(after(&resumed[0].cursor)).await.unwrap()), outlines(&events[10..]));
}

async fn from_now_misses_nothing_after_the_first_bookmark(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    games.start(new_game("old")).await.unwrap();
    games.bookmark().await;
    for round in 0..10 {
        let mut feed = other.games().feed(WatchGamesRequest::default()).await.unwrap();
        assert!(is_bookmark(&next_message(&mut feed).await.unwrap().unwrap()));
        games.start(new_game(&round.to_string())).await.unwrap();
        assert_eq!(outline(&next_event(&mut feed).await.unwrap()), format!("STARTED {round} 1"));
    }
}

async fn a_feed_with_nothing_to_send_has_bookmarks_that_move_on(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let mut feed =
        games.feed(WatchGamesRequest { kinds: vec![EventKind::Ended.into()], ..from_start() }).await.unwrap();
    let mut last = next_message(&mut feed).await.unwrap().unwrap();
    games.play_out(new_game("g"), "e4").await;
    assert_eq!(games.events(after(&last.cursor)).await.unwrap().len(), 2);
    eventually(async || {
        let next = next_message(&mut feed).await.unwrap().unwrap();
        assert!(is_bookmark(&next) && at(next.server_time) - at(last.server_time) > 4000, "{next:?}");
        last = next;
        games.events(after(&last.cursor)).await.unwrap().is_empty()
    })
    .await;
}

#[tokio::test]
async fn a_request_that_makes_no_sense_names_its_field() {
    let server = Server::start(&[]);
    let games = server.games();
    let cursor = games.bookmark().await;
    let mut mistyped = cursor.clone();
    mistyped.replace_range(12..13, if &cursor[12..13] == "A" { "B" } else { "A" });
    let label = |key: &str| Label { key: key.to_owned(), value: String::new() };
    for (request, field) in [
        (after("1"), "after_cursor"),
        (after("not a cursor"), "after_cursor"),
        (after(&cursor[1..]), "after_cursor"),
        (after(&format!("{cursor}AAAA")), "after_cursor"),
        (after(&"A".repeat(cursor.len())), "after_cursor"),
        (after(&"é".repeat(500)), "after_cursor"),
        (after(&mistyped), "after_cursor"),
        (WatchGamesRequest { from_start: true, ..after(&cursor) }, "from_start"),
        (WatchGamesRequest { kinds: vec![0], ..from_start() }, "kinds"),
        (WatchGamesRequest { kinds: vec![EventKind::Ended.into(), 99], ..from_start() }, "kinds"),
        (WatchGamesRequest { labels: labels("a/b=c"), ..from_start() }, "labels"),
        (WatchGamesRequest { any_labels: vec![label("")], ..from_start() }, "any_labels"),
    ] {
        let refused = games.events(request).await;
        assert!(refused.as_ref().is_err_and(|status| status.message().contains(field)), "{field}: {refused:?}");
        assert_fault(refused, Code::InvalidArgument, "INVALID_FIELD");
    }
    let too_many = WatchGamesRequest { any_labels: vec![label("a"); 33], ..from_start() };
    assert_fault(games.events(too_many).await, Code::InvalidArgument, "LIMIT_EXCEEDED");
}

async fn another_stores_cursor_is_lost(store: Store) {
    let stranger = Server::start(&[]);
    let mut cursors = vec![stranger.games().bookmark().await];
    for _ in 0..2 {
        start_many(&stranger.games(), 4).await;
        stranger.games().bookmark().await;
    }
    cursors.extend(stranger.games().events(from_start()).await.unwrap().into_iter().map(|event| event.cursor));

    let server = store.serve(&[]);
    let games = server.games();
    // Our own feed is empty at first, and then grows past the other.
    for _ in 0..10 {
        for cursor in &cursors {
            assert_fault(games.feed(after(cursor)).await, Code::FailedPrecondition, "CURSOR_LOST");
        }
        games.start(new_game("")).await.unwrap();
        games.bookmark().await;
    }
}

async fn a_cursor_expires_only_with_events_after_it(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let before_all = games.bookmark().await;
    games.play_out(new_game("g"), "e4").await;
    let [first, last]: [WatchGamesResponse; 2] = games.events(from_start()).await.unwrap().try_into().unwrap();
    let after_all = games.bookmark().await;
    let mut open = games.feed(after(&after_all)).await.unwrap();

    let mut sweeping = store.serve(&["--feed-retain", "1ms"]);
    eventually(async || games.events(from_start()).await.is_ok_and(|events| events.is_empty())).await;
    sweeping.stop();
    let check = async |expected: &[&str]| {
        for cursor in [&before_all, &first.cursor] {
            assert_fault(games.events(after(cursor)).await, Code::FailedPrecondition, "CURSOR_EXPIRED");
        }
        for request in [after(&last.cursor), after(&after_all), from_start()] {
            assert_eq!(outlines(&games.events(request).await.unwrap()), expected);
        }
    };
    check(&[]).await;
    games.play(move_in("g", "e5", 2)).await.unwrap();
    check(&["CHANGED g 3"]).await;
    assert_eq!(outline(&next_event(&mut open).await.unwrap()), "CHANGED g 3");

    // An open feed is overtaken while its server is stopped.
    let stopped = store.serve(&[]);
    let mut overtaken = stopped.games().feed(after(&games.bookmark().await)).await.unwrap();
    next_message(&mut overtaken).await.unwrap();
    stopped.signal(rustix::process::Signal::STOP);
    games.play(move_in("g", "Nf3", 3)).await.unwrap();
    games.bookmark().await;
    let _sweeping = store.serve(&["--feed-retain", "1ms"]);
    eventually(async || store.integer("SELECT count(*) FROM chess_batches") == 0).await;
    stopped.signal(rustix::process::Signal::CONT);
    assert_fault(next_event(&mut overtaken).await, Code::FailedPrecondition, "CURSOR_EXPIRED");
}

/// A reader that missed its wake-up would get nothing until the next bookmark, 5 s later.
#[tokio::test(flavor = "multi_thread")]
async fn a_feed_that_is_resumed_just_after_a_commit_gets_the_event_before_any_second_bookmark() {
    let store = Store::sqlite();
    let server = store.serve(&[]);
    let games = server.games();
    let mut cursor = games.bookmark().await;
    for number in 0..100 {
        games.start(new_game(&number.to_string())).await.unwrap();
        tokio::time::sleep(std::time::Duration::from_micros(number % 10 * 300)).await;
        let mut feed = games.feed(after(&cursor)).await.unwrap();
        assert_eq!(feed.message().await.unwrap().unwrap().kind(), EventKind::Bookmark);
        let event = feed.message().await.unwrap().unwrap();
        assert_eq!((event.kind(), event.game_id), (EventKind::Started, number.to_string()));
        cursor = event.cursor;
    }
}

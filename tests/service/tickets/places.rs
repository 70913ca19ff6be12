//! Who gets a place among the watchers, and how fast.

use std::time::{Duration, Instant};

use chess_rules::proto::{WatchGamesRequest, WatchRequest, WatchResponse};
use futures_util::future::join_all;
use tonic::{Code, Streaming};

use super::{Site, a_move};
use crate::access::with_header;
use crate::http1::Exchange;
use crate::support::calls::{Games, Reply, assert_fault, next_of, rest_of};
use crate::support::tickets::{TOKEN, ticket};

async fn watch(games: &Games, id: &str, seat: &str, until_current: bool) -> Reply<Streaming<WatchResponse>> {
    let request = WatchRequest { game_id: id.into(), until_current, ..Default::default() };
    let request = with_header(request, "authorization", &format!("Bearer {}", ticket(id, seat)));
    games.stub().watch(request).await.map(tonic::Response::into_inner)
}

/// Opens watches until one is refused.
async fn fill(games: &Games, id: &str, seat: &str) -> Vec<Streaming<WatchResponse>> {
    let mut open = Vec::new();
    loop {
        match watch(games, id, seat, false).await {
            Ok(watch) => open.push(watch),
            refused => {
                assert_fault(refused, Code::ResourceExhausted, "OVERLOADED");
                return open;
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_yields_to_other_games_and_holders_leave_room_for_tokens() {
    let site = Site::start(&["--max-watchers", "16"]);
    for id in ["crowded", "quiet", "third"] {
        site.play_out(id, "").await;
    }
    let games = site.server.games();
    let mut crowd = fill(&games, "crowded", "spectator").await;
    assert_eq!(crowd.len(), 8);
    let mut first = watch(&games, "quiet", "spectator", false).await.unwrap();
    assert_fault(rest_of(crowd.pop().unwrap()).await, Code::ResourceExhausted, "OVERLOADED");
    assert_fault(watch(&games, "crowded", "spectator", false).await, Code::ResourceExhausted, "OVERLOADED");

    // Six places are free for players. They also get the crowd's, all but its first.
    let mut players = fill(&games, "quiet", "white").await;
    players.extend(fill(&games, "third", "white").await);
    assert_eq!(players.len(), 12);
    let mut feeds = Vec::new();
    for _ in 0..2 {
        let request = with_header(WatchGamesRequest::default(), "authorization", &format!("Bearer {TOKEN}"));
        feeds.push(games.stub().watch_games(request).await.unwrap());
    }
    for (id, watch) in [("crowded", &mut crowd[0]), ("quiet", &mut first)] {
        site.backend("Move", a_move(id, "e4")).await;
        assert_eq!(next_of(watch).await.unwrap().unwrap().revision, 1);
        assert_eq!(next_of(watch).await.unwrap().unwrap().revision, 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_yields_a_connection_too() {
    let site = Site::start(&["--max-connections", "8"]);
    let spectate = async |id: &str| {
        let path = format!("/events?game_id={id}&ticket={}", ticket(id, "spectator"));
        let mut spectator = Exchange::get(&site.server.address, &path).await;
        spectator.expect("id: 1").await;
        spectator
    };
    site.play_out("crowded", "").await;
    site.play_out("quiet", "").await;
    let mut crowd = Vec::new();
    for _ in 0..4 {
        crowd.push(spectate("crowded").await);
    }
    let _first = spectate("quiet").await;
    crowd[3].expect("on spectators, who get half").await;
    crowd[3].read_to_end().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn spectators_watches_queue_for_their_rate_and_none_is_refused() {
    let site = Site::start(&[]);
    site.play_out("g", "e4").await;
    let games = site.server.games();
    let began = Instant::now();
    let read_one = async |_| rest_of(watch(&games, "g", "spectator", true).await.unwrap()).await.unwrap().len();
    assert_eq!(join_all((0..1200).map(read_one)).await, [2; 1200]);
    assert!(began.elapsed() >= Duration::from_millis(500), "200 may come at once, and then 2,000 a second");
}

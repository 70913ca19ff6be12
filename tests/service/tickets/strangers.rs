//! The limits on those who hold tickets.

use std::time::Instant;

use chess_rules::proto::WatchRequest;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use super::protocols::{PROTOCOLS, Protocol};
use super::{Site, a_move};
use crate::access::with_header;
use crate::curl::{JSON, curl, path_of};
use crate::http1::Exchange;
use crate::support::calls::{Games, assert_fault};
use crate::support::eventually;
use crate::support::store::Store;
use crate::support::tickets::{TOKEN, claims, signed, ticket};

crate::on_both_stores!(a_declined_offer_cannot_be_repeated_until_the_next_move);

async fn a_declined_offer_cannot_be_repeated_until_the_next_move(store: Store) {
    // The calls go to two servers in turn, so that neither can rely on its memory.
    let sites = [(); 2].map(|()| Site::start(&["--store", &store.location()]));
    sites[0].play_out("g", "e4 e5 Nf3").await;
    let [white, black] = ["white", "black"].map(|seat| signed(&claims("g", seat, json!({ "may": ["takeback"] }))));
    let draw = json!({ "kind": "OFFER_KIND_DRAW" });
    let takeback = json!({ "kind": "OFFER_KIND_TAKEBACK" });
    let whites_draw = json!({ "kind": "OFFER_KIND_DRAW", "player": "COLOR_WHITE" });
    let steps: [(&str, &str, &Value, &str); 15] = [
        (&white, "Offer", &draw, "OK"),
        (&black, "AnswerOffer", &draw, "OK"),
        (&white, "Offer", &draw, "TOO_EARLY"),
        // Other offers are not held back, and nor is a backend.
        (&white, "Offer", &takeback, "OK"),
        (&black, "AnswerOffer", &takeback, "OK"),
        (&white, "Offer", &takeback, "TOO_EARLY"),
        (&black, "Offer", &draw, "OK"),
        (&white, "AnswerOffer", &draw, "OK"),
        (TOKEN, "Offer", &whites_draw, "OK"),
        // A takeback is no move.
        (TOKEN, "TakeBack", &json!({}), "OK"),
        (&black, "Offer", &draw, "TOO_EARLY"),
        (&white, "Move", &a_move("g", "d4"), "OK"),
        (&white, "Offer", &takeback, "OK"),
        (&black, "Offer", &draw, "OK"),
        (&white, "AnswerOffer", &draw, "OK"),
    ];
    let mut revision = json!(4);
    for (place, (bearer, rpc, request, reason)) in steps.into_iter().enumerate() {
        let mut request = request.clone();
        request["gameId"] = "g".into();
        request["expectedRevision"] = revision.clone();
        let answer = sites[place % 2].call(bearer, rpc, request).await;
        assert_eq!(answer.reason, reason, "step {place}");
        revision = answer.replies.first().map_or(revision, |reply| reply["game"]["revision"].clone());
    }
    // Black, whose draw offer was just declined, can still accept one by making the like offer.
    let mut request = json!({ "gameId": "g", "expectedRevision": revision, "kind": "OFFER_KIND_DRAW" });
    request["expectedRevision"] =
        sites[0].call(&white, "Offer", request.clone()).await.reply()["game"]["revision"].take();
    let accepted = sites[1].call(&black, "Offer", request).await.reply();
    assert_eq!(accepted["game"]["outcome"]["ending"], "ENDING_AGREEMENT");
}

#[tokio::test]
async fn a_holders_request_is_small_and_its_trace_id_is_not_taken() {
    const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let white = ticket("g", "white");
    let long = a_move("g", &" ".repeat(16 << 10));
    for protocol in PROTOCOLS {
        assert_eq!(protocol.call(&site.server, &white, "Move", long.clone()).await.reason, "MESSAGE_TOO_LARGE");
    }
    assert_ne!(site.call(TOKEN, "Move", long.clone()).await.reason, "MESSAGE_TOO_LARGE");
    let header = format!("authorization: Bearer {white}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    serde_json::to_writer(&mut gzip, &long).unwrap();
    let inflating =
        curl(&site.server, &path_of("Move"), &[JSON, &header, "content-encoding: gzip"], Some(&gzip.finish().unwrap()));
    assert_eq!(inflating.verdict(), "429 MESSAGE_TOO_LARGE");
    let in_url = format!("{}?encoding=json&message=%7B{}%7D", path_of("Status"), "+".repeat(16 << 10));
    assert_eq!(curl(&site.server, &in_url, &[&header], None).verdict(), "429 MESSAGE_TOO_LARGE");

    let parent = format!("00-{TRACE_ID}-00f067aa0ba902b7-01");
    for (bearer, text, is_taken) in [(white.as_str(), "e4", false), (TOKEN, "e5", true)] {
        let headers = [("authorization", &format!("Bearer {bearer}")[..]), ("traceparent", &parent)];
        let played =
            Protocol::Grpc.open(&site.server, &headers, "Move", a_move("g", text)).await.finish().await.reply();
        assert_eq!(played["game"]["lastChange"]["traceId"] == TRACE_ID, is_taken);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_seat_has_one_rate_on_however_many_tickets_and_connections() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let status = json!({ "gameId": "g" });
    for (seat, burst, rate) in [("white", 100, 20.0), ("spectator", 200, 200.0)] {
        let channels = [(); 4].map(|()| site.server.games());
        let began = Instant::now();
        let ask = async |number: usize| {
            let bearer = format!("Bearer {}", signed(&claims("g", seat, json!({ "jti": number }))));
            let request = chess_rules::proto::StatusRequest { game_id: "g".into(), ..Default::default() };
            channels[number % 4].stub().status(with_header(request, "authorization", &bearer)).await
        };
        let (answered, refused): (Vec<_>, Vec<_>) =
            join_all((0..3 * burst).map(ask)).await.into_iter().partition(Result::is_ok);
        let most = burst as f64 + began.elapsed().as_secs_f64() * rate;
        assert!(answered.len() >= burst && answered.len() as f64 <= most, "{seat}: {} of {most}", answered.len());
        refused.into_iter().for_each(|reply| assert_fault(reply, Code::ResourceExhausted, "OVERLOADED"));
        assert_eq!(site.call(&ticket("g", "black"), "Status", status.clone()).await.reason, "OK");
    }
    let watch = json!({ "gameId": "g", "untilCurrent": true });
    assert_eq!(site.call(&ticket("g", "spectator"), "Watch", watch).await.reason, "OK");
    eventually(async || site.call(&ticket("g", "white"), "Status", status.clone()).await.reason == "OK").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_seat_has_eight_watches_and_spectators_half_of_the_servers() {
    let site = Site::start(&["--max-watchers", "24"]);
    site.play_out("g", "").await;
    site.play_out("other", "").await;
    let watch = async |games: &Games, id: &str, bearer: &str| {
        let request = WatchRequest { game_id: id.into(), ..Default::default() };
        games.stub().watch(with_header(request, "authorization", &format!("Bearer {bearer}"))).await
    };
    let games = site.server.games();
    let mut open = Vec::new();
    for (seat, ids, most) in [("white", ["g", "g"], 8), ("spectator", ["g", "other"], 12)] {
        for id in ids.iter().cycle().take(most) {
            open.push(watch(&games, id, &ticket(id, seat)).await.unwrap());
        }
        assert_fault(watch(&site.server.games(), "g", &ticket("g", seat)).await, Code::ResourceExhausted, "OVERLOADED");
    }
    for bearer in [&ticket("g", "black"), TOKEN] {
        open.push(watch(&games, "g", bearer).await.unwrap());
    }
    open.clear();
    for seat in ["white", "spectator"] {
        eventually(async || watch(&games, "g", &ticket("g", seat)).await.is_ok()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn spectators_get_half_of_the_connections_and_those_turned_away_keep_none() {
    let site = Site::start(&["--max-connections", "8"]);
    site.play_out("g", "").await;
    let path = format!("/events?game_id=g&ticket={}", ticket("g", "spectator"));
    let mut admitted = Vec::new();
    for _ in 0..4 {
        admitted.push(Exchange::get(&site.server.address, &path).await);
        admitted.last_mut().unwrap().expect("id: 1").await;
    }
    let mut turned_away = Vec::new();
    for _ in 0..8 {
        let mut spectator = Exchange::get(&site.server.address, &path).await;
        spectator.expect("on spectators, who get half").await;
        spectator.read_to_end().await;
        turned_away.push(spectator);
    }
    site.call(&ticket("g", "white"), "Move", a_move("g", "e4")).await.reply();
    for spectator in &mut admitted {
        spectator.expect("id: 2").await;
    }
}

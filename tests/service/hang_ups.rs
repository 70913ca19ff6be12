//! Clients that half-close their connection, hang up, or stop reading.

use std::time::Duration;

use chess_rules::proto::*;
use prost::Message;
use serde_json::json;

use crate::curl::path_of;
use crate::http1::Exchange;
use crate::raw::{Raw, VALIDATE, framed};
use crate::support::calls::{move_in, new_game, next_of};
use crate::support::server::{Server, metric};
use crate::support::{eventually, free_port};

/// The ways to watch the game `g` over HTTP/1.1.
pub const WATCH_PROTOCOLS: [&str; 3] = ["events", "application/connect+json", "application/grpc-web+proto"];

pub async fn watch(address: &str, protocol: &str, until_current: bool) -> Exchange {
    let request = match protocol {
        "events" => return Exchange::get(address, &format!("/events?game_id=g&until_current={until_current}")).await,
        "application/connect+json" => json!({ "gameId": "g", "untilCurrent": until_current }).to_string().into_bytes(),
        _ => WatchRequest { game_id: "g".into(), until_current, ..Default::default() }.encode_to_vec(),
    };
    Exchange::post(address, &path_of("Watch"), protocol, &framed(&request)).await
}

#[tokio::test]
async fn a_client_that_half_closes_gets_its_reply() {
    let server = Server::start(&[]);
    // Each of these waits for the store or the pool, so the server sees the closing before it has the reply.
    let padded = format!(r#"{{"move": {{"text": "Nf3"}}}}{}"#, " ".repeat(100_000));
    for (path, request, expected) in
        [(&*path_of("Start"), r#"{"gameId": "g", "history": ["e4"]}"#, "e2e4"), (VALIDATE, &padded, "g1f3")]
    {
        let mut call = Exchange::post(&server.address, path, "application/json", request.as_bytes()).await;
        call.half_close().await;
        call.expect(expected).await;
        call.read_to_end().await;
    }
    for protocol in WATCH_PROTOCOLS {
        let mut watcher = watch(&server.address, protocol, true).await;
        watcher.half_close().await;
        watcher.expect("e2e4").await;
        watcher.expect("\r\n0\r\n\r\n").await;
    }

    let mut events = watch(&server.address, "events", false).await;
    events.half_close().await;
    events.expect("}\n\n\r\nE\r\n: keep-alive").await;
    server.games().play(move_in("g", "c5", 0)).await.unwrap();
    events.expect("id: 2").await;
}

#[tokio::test]
async fn a_watcher_that_hangs_up_is_let_go() {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--metrics-listen", &metrics]);
    server.games().start(new_game("g")).await.unwrap();
    for protocol in WATCH_PROTOCOLS {
        let mut watcher = watch(&server.address, protocol, false).await;
        // All that has been sent is read, so that the socket is closed in the ordinary way, and not reset.
        watcher.expect("RNBQKBNR").await;
        assert_eq!(metric(&metrics, "chess_watchers"), 1.0);
        drop(watcher);
        eventually(async || metric(&metrics, "chess_watchers") == 0.0).await;
    }
}

/// Its reply is about 3 MiB in protobuf, and 7 MiB in JSON.
fn wordy_pgn() -> String {
    format!("1. e4 {}*", "(1. d4) ".repeat(40_000))
}

fn wordy_request() -> ValidatePgnRequest {
    let pgn = Some(validate_pgn_request::Pgn::Text(wordy_pgn()));
    ValidatePgnRequest { pgn, include_tree: true, ..Default::default() }
}

fn wordy_json() -> Vec<u8> {
    json!({ "text": wordy_pgn(), "includeTree": true }).to_string().into_bytes()
}

/// One unread reply fills its budget.
fn server_with_room_for_one_reply() -> Server {
    Server::start(&["--max-request-bytes", "2000000", "--send-timeout", "1s"])
}

async fn has_room_for_a_large_reply(server: &Server) -> bool {
    server.rules().validate_pgn(wordy_request()).await.is_ok()
}

#[tokio::test]
async fn an_unread_reply_is_dropped_with_its_http1_connection() {
    let server = server_with_room_for_one_reply();
    let mut stalled = Exchange::post(&server.address, &path_of("ValidatePgn"), "application/json", &wordy_json()).await;
    stalled.expect("200 OK").await;
    eventually(async || has_room_for_a_large_reply(&server).await).await;
    assert!(stalled.read_to_end().await < 6 << 20);
}

#[tokio::test]
async fn an_unread_reply_is_reset_in_each_protocol_of_http2() {
    let server = server_with_room_for_one_reply();
    let raw = Raw::connect(&server.address).await;
    let chunk = StreamPgnRequest { data: wordy_pgn().into(), include_tree: true, ..Default::default() };
    for (rpc, content_type, body) in [
        ("ValidatePgn", "application/grpc", framed(&wordy_request().encode_to_vec())),
        ("ValidatePgn", "application/grpc-web+proto", framed(&wordy_request().encode_to_vec())),
        ("ValidatePgn", "application/json", wordy_json()),
        ("StreamPgn", "application/grpc", framed(&chunk.encode_to_vec())),
        ("StreamPgn", "application/connect+proto", framed(&chunk.encode_to_vec())),
    ] {
        // The data is taken, but the server is given no more of the window.
        let mut reply = raw.send("POST", &path_of(rpc), content_type, body).await.into_body();
        let reset = loop {
            if let Err(error) = reply.data().await.expect(content_type) {
                break error;
            }
        };
        assert!(reset.is_reset(), "{content_type}: {reset}");
    }
    assert!(has_room_for_a_large_reply(&server).await);
}

#[tokio::test]
async fn a_slow_reader_and_an_idle_watcher_outlast_the_timeout() {
    let server = server_with_room_for_one_reply();
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    let mut idle = games.watch("g", 1, false).await.unwrap();

    let raw = Raw::connect(&server.address).await;
    let request = framed(&wordy_request().encode_to_vec());
    let mut reply = raw.send("POST", &path_of("ValidatePgn"), "application/grpc", request).await.into_body();
    // The reply has some 200 frames, so at this pace it takes twice the timeout.
    let mut pace = tokio::time::interval(Duration::from_millis(10));
    while let Some(data) = reply.data().await {
        pace.tick().await;
        reply.flow_control().release_capacity(data.unwrap().len()).unwrap();
    }
    assert_eq!(reply.trailers().await.unwrap().unwrap()["grpc-status"], "0");

    games.play(move_in("g", "e4", 1)).await.unwrap();
    assert_eq!(next_of(&mut idle).await.unwrap().unwrap().revision, 2);
}

//! Strangers who do not read what they have asked for.

use std::time::Duration;

use base64::Engine;
use chess_rules::proto::{StatusRequest, WatchRequest};
use futures_util::future::join_all;
use h2::RecvStream;
use prost::Message;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpSocket;

use super::{Site, a_move};
use crate::curl::path_of;
use crate::raw::{Raw, ending, framed};
use crate::support::calls::words;
use crate::support::clocks::now;
use crate::support::server::metric;
use crate::support::tickets::{TOKEN, claims, signed, ticket};
use crate::support::{eventually, free_port};

const GRPC: &str = "application/grpc";

/// A site, and the address of its metrics.
fn measured_site(flags: &[&str]) -> (Site, String) {
    let metrics = format!("127.0.0.1:{}", free_port());
    (Site::start(&[flags, &["--metrics-listen", &metrics]].concat()), metrics)
}

fn watch_of(id: &str) -> Vec<u8> {
    framed(&WatchRequest { game_id: id.into(), ..Default::default() }.encode_to_vec())
}

async fn bytes_until_error(body: &mut RecvStream) -> usize {
    let mut bytes = 0;
    while let Ok(data) = body.data().await.expect("the response came whole") {
        bytes += data.len();
    }
    bytes
}

/// Each reply has about 25 KB in protobuf, so hyper is done with it as soon as the window lets one byte through.
#[tokio::test(flavor = "multi_thread")]
async fn unread_replies_stay_charged_until_their_connection_is_closed() {
    let site = Site::start(&["--max-request-bytes", "1000000", "--send-timeout", "3s"]);
    let history = words(&"Nf3 Nf6 Ng1 Ng8 ".repeat(50));
    site.backend("Start", json!({ "gameId": "g", "ruleset": "RULESET_KING_CAPTURE", "history": history })).await;
    let request = StatusRequest { game_id: "g".into(), include_positions: true, ..Default::default() };
    let request = framed(&request.encode_to_vec());
    let in_base64 = base64::engine::general_purpose::STANDARD.encode(&request).into_bytes();
    let spectator = ticket("g", "spectator");
    let path = path_of("Status");

    for (content_type, body) in [(GRPC, &request), ("application/grpc-web-text", &in_base64)] {
        let raw = Raw::with_window(&site.server.address, 1).await;
        let mut unread = Vec::new();
        loop {
            let response = raw.post_as(&spectator, &path, content_type, body.clone()).await.await.unwrap();
            if let Some(reason) = response.headers().get("chess-reason") {
                assert_eq!(reason, "OVERLOADED");
                break;
            }
            unread.push(response.into_body());
            assert!(unread.len() < 30, "{content_type}: they are not charged");
        }
        assert!(unread.len() > 3, "{content_type}: {}", unread.len());
        let backend = Raw::connect(&site.server.address).await;
        assert_eq!(ending(backend.post_as(TOKEN, &path, GRPC, request.clone()).await).await, "0");

        assert_eq!(bytes_until_error(&mut unread[0]).await, 1);
        eventually(async || ending(backend.post_as(&spectator, &path, GRPC, request.clone()).await).await == "0").await;
    }
}

/// An HTTP/2 request with no body and no token, which gets an error.
fn bare_request(stream: u32, content_type: &str) -> Vec<u8> {
    // HPACK: POST and http from the static table, and then fields that enter no table.
    let mut block = vec![0x83, 0x86];
    for (name, value) in
        [(":path", "/chessrules.v1.GameService/Status"), (":authority", "localhost"), ("content-type", content_type)]
    {
        block.extend([&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat());
    }
    let (headers, end_of_headers_and_stream) = (1, 5);
    [&(block.len() as u32).to_be_bytes()[1..], &[headers, end_of_headers_and_stream], &stream.to_be_bytes(), &block]
        .concat()
}

/// gRPC's errors are in headers, which wait only for the socket. Connect's have a body, which waits for the window too.
#[tokio::test(flavor = "multi_thread")]
async fn a_connection_whose_errors_pile_up_is_closed_long_before_the_send_timeout() {
    let (site, metrics) = measured_site(&["--send-timeout", "1h"]);
    for content_type in [GRPC, "application/json"] {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4 << 10).unwrap();
        let mut socket = socket.connect(site.server.address.parse().unwrap()).await.unwrap();
        socket.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0").await.unwrap();
        eventually(async || metric(&metrics, "chess_connections") == 1.0).await;
        // The kernel takes in megabytes first, and a repeated error is only a few dozen bytes.
        let flood: Vec<u8> = (0..400_000).flat_map(|number| bare_request(2 * number + 1, content_type)).collect();
        // The keepalive would close it after 50 s.
        let closed = tokio::time::timeout(Duration::from_secs(40), async {
            let _ = socket.write_all(&flood).await;
            eventually(async || metric(&metrics, "chess_connections") == 0.0).await;
        });
        assert!(closed.await.is_ok(), "{content_type}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_whose_calls_all_fail_at_once_and_that_reads_them_keeps_its_connection() {
    let site = Site::start(&[]);
    let raw = Raw::connect(&site.server.address).await;
    let path = path_of("Status");
    let refused = join_all((0..6000).map(|_| raw.call(&path, &[], framed(&[])))).await;
    assert!(refused.iter().all(|ending| ending == "16 BAD_TOKEN"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_that_is_not_read_for_longer_than_the_send_timeout_only_falls_behind() {
    let site = Site::start(&["--send-timeout", "200ms"]);
    site.play_out("g", "f3").await;
    let raw = Raw::with_window(&site.server.address, 100).await;
    let response = raw.post_as(&ticket("g", "spectator"), &path_of("Watch"), GRPC, watch_of("g")).await.await.unwrap();
    for text in ["e5", "g4", "Qh4"] {
        site.backend("Move", a_move("g", text)).await;
    }
    // The length of the stall is what is tested.
    tokio::time::sleep(Duration::from_secs(2)).await;

    let mut body = response.into_body();
    let mut received = Vec::new();
    while let Some(data) = body.data().await {
        let data = data.unwrap();
        body.flow_control().release_capacity(data.len()).unwrap();
        received.extend(data);
    }
    assert_eq!(body.trailers().await.unwrap().unwrap()["grpc-status"], "0");
    let mut revisions = Vec::new();
    let mut rest = received.as_slice();
    while let Some(([_, length @ ..], after)) = rest.split_first_chunk::<5>() {
        let message;
        (message, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
        revisions.push(chess_rules::proto::WatchResponse::decode(message).unwrap().game.unwrap().revision);
    }
    assert_eq!(revisions, [1, 2, 3, 4, 5]);
}

/// With no window at all hyper holds the message, and with one byte the HTTP/2 library does. With a large one the
/// stream is only idle.
#[tokio::test(flavor = "multi_thread")]
async fn a_watch_that_is_not_read_ends_with_its_game_its_ticket_and_its_key() {
    let (site, metrics) = measured_site(&[]);
    let open = async |bearer: &str, id: &str| {
        site.play_out(id, "e4").await;
        let mut responses = Vec::new();
        for window in [0, 1, 65_535] {
            let raw = Raw::with_window(&site.server.address, window).await;
            responses.push(raw.post_as(bearer, &path_of("Watch"), GRPC, watch_of(id)).await.await.unwrap());
        }
        assert_eq!(metric(&metrics, "chess_watchers"), 3.0);
        responses
    };
    let until_all_have_ended = async || eventually(async || metric(&metrics, "chess_watchers") == 0.0).await;

    let _unread = open(&ticket("deleted", "spectator"), "deleted").await;
    site.backend("Delete", json!({ "gameId": "deleted" })).await;
    until_all_have_ended().await;

    let _unread = open(&signed(&claims("brief", "white", json!({ "exp": now() / 1000 + 5 }))), "brief").await;
    until_all_have_ended().await;

    let _unread = open(&ticket("revoked", "spectator"), "revoked").await;
    std::fs::write(&site.files.keys, "second another-secret-that-is-long-enough").unwrap();
    until_all_have_ended().await;
}

//! Compression, in gRPC and in Connect.

use std::io::{Read, Write};

use chess_rules::proto::*;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use prost::Message;

use crate::curl::{JSON, STREAM, curl, path_of};
use crate::raw::{Raw, VALIDATE, framed};
use crate::support::calls::{new_game, validation};
use crate::support::server::Server;

const MIB: usize = 1 << 20;
const GZIP: [(&str, &str); 1] = [("grpc-encoding", "gzip")];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn compressed(message: &[u8]) -> Vec<u8> {
    [&[1], &framed(&gzip(message))[1..]].concat()
}

fn blank_pgn(bytes: usize) -> Vec<u8> {
    ValidatePgnRequest { pgn: Some(validate_pgn_request::Pgn::Text(" ".repeat(bytes - 5))), ..Default::default() }
        .encode_to_vec()
}

#[tokio::test]
async fn only_long_replies_are_compressed_and_only_for_who_asks() {
    let server = Server::start(&[]);
    let analyze = path_of("AnalyzePosition");
    let request = gzip(br#"{"history": ["e4"]}"#);
    for (accepted, expected) in [
        ("gzip, br", "gzip"),
        ("br;q=1, GZIP;q=0.5", "gzip"),
        ("gzip;q=0", ""),
        ("gzip;Q=0", ""),
        ("br, gzip ; q=0.000", ""),
        ("identity", ""),
    ] {
        let options = [JSON, "content-encoding: gzip", &format!("accept-encoding: {accepted}"), "--compressed"];
        let reply = curl(&server, &analyze, &options, Some(&request));
        assert_eq!(
            (reply.header("content-encoding").as_str(), &reply.json()["opening"]["eco"]),
            (expected, &"B00".into())
        );
    }
    let short = curl(&server, VALIDATE, &[JSON, "--compressed"], Some(br#"{"move": {"text": "e4"}}"#));
    assert_eq!((short.status, short.header("content-encoding")), (200, String::new()));
    server.games().start(new_game("g")).await.unwrap();
    let options = [STREAM, "connect-content-encoding: gzip"];
    let events =
        curl(&server, &path_of("Watch"), &options, Some(&compressed(br#"{"gameId": "g", "untilCurrent": true}"#)));
    assert_eq!(events.frames().iter().map(|(flag, _)| *flag).collect::<Vec<_>>(), [0, 2]);

    let raw = Raw::connect(&server.address).await;
    let accept = ("grpc-accept-encoding", "gzip");
    for (headers, body, flag) in [(&[GZIP[0], accept][..], compressed(&[]), 1), (&[accept], framed(&[]), 0)] {
        let (response, mut request) = raw.open(&path_of("RenderBoard"), headers).await;
        request.send_data(body.into(), true).unwrap();
        let (head, mut body) = response.await.unwrap().into_parts();
        let frame = body.data().await.unwrap().unwrap();
        let mut message = Vec::new();
        assert_eq!((frame[0], head.headers.contains_key("grpc-encoding")), (flag, flag == 1));
        assert_eq!(head.headers.get("grpc-accept-encoding").is_some_and(|list| list == "gzip,identity"), flag == 1);
        if flag == 1 {
            GzDecoder::new(&frame[5..]).read_to_end(&mut message).unwrap();
            assert!(RenderBoardResponse::decode(&message[..]).unwrap().svg.ends_with("</svg>\n"));
        }
    }
}

#[tokio::test]
async fn limits_count_the_inflated_bytes() {
    let server = Server::start(&[]);
    let raw = Raw::connect(&server.address).await;
    let whole = compressed(&validation("", "e4").encode_to_vec());
    let history = ValidateMoveRequest { history: vec![String::new(); 20_001], ..Default::default() };
    let cut = [&[1], &framed(&whole[5..whole.len() - 3])[1..]].concat();
    for (rpc, body, expected) in [
        ("ValidatePgn", compressed(&blank_pgn(4 * MIB)), "0"),
        ("ValidatePgn", compressed(&blank_pgn(4 * MIB + 1)), "8 MESSAGE_TOO_LARGE"),
        ("StreamPgn", compressed(&blank_pgn(3 * MIB)).repeat(2), "0"),
        ("StreamPgn", compressed(&blank_pgn(5 * MIB)), "8 MESSAGE_TOO_LARGE"),
        ("ValidateMove", compressed(&history.encode_to_vec()), "3 LIMIT_EXCEEDED"),
        ("ValidateMove", cut, "3 INVALID_FIELD"),
        ("ValidateMove", framed(&validation("", "e4").encode_to_vec()), "0"),
    ] {
        assert_eq!(raw.call(&path_of(rpc), &GZIP, body).await, expected, "{rpc}");
    }
    assert_eq!(raw.call(VALIDATE, &[], whole).await, "13 INTERNAL");
    let bomb = gzip(&vec![b' '; MIB]).repeat(500);
    assert_eq!(
        curl(&server, VALIDATE, &[JSON, "content-encoding: gzip"], Some(&bomb)).verdict(),
        "429 MESSAGE_TOO_LARGE"
    );
    let unknown = curl(&server, VALIDATE, &[JSON, "content-encoding: br"], Some(b"{}"));
    assert_eq!((unknown.verdict(), unknown.header("accept-encoding")), ("501 UNIMPLEMENTED".into(), "gzip".into()));
}

/// The budget is too small for the inflated request even when it is empty, though not for the compressed one.
#[tokio::test]
async fn inflating_is_charged_to_the_budget() {
    let server = Server::start(&["--max-request-bytes", &MIB.to_string()]);
    let raw = Raw::connect(&server.address).await;
    let path = path_of("ValidatePgn");
    assert_eq!(raw.call(&path, &GZIP, compressed(&blank_pgn(3 * MIB))).await, "8 OVERLOADED");
    assert_eq!(raw.call(&path, &GZIP, compressed(&blank_pgn(MIB / 2))).await, "0");
}

#[tokio::test]
async fn an_empty_body_called_gzip_is_an_empty_message() {
    let server = Server::start(&[]);
    let analyze = path_of("AnalyzePosition");
    let reply = curl(
        &server,
        &analyze,
        &["content-type: application/proto", "content-encoding: gzip", "--compressed"],
        Some(b""),
    );
    assert_eq!(AnalyzePositionResponse::decode(&reply.body[..]).unwrap().legal_moves.len(), 20);
    assert_eq!(Raw::connect(&server.address).await.call(&analyze, &GZIP, vec![1, 0, 0, 0, 0]).await, "0");
}

#[test]
fn gzip_that_inflates_to_nothing_takes_bounded_work() {
    let server = Server::start(&[]);
    let send = |body: &[u8], limit: &str| {
        let options = ["content-type: application/proto", "content-encoding: gzip", limit];
        curl(&server, &path_of("AnalyzePosition"), &options, Some(body)).verdict()
    };
    // Four empty blocks with fixed codes fill five bytes. They go after the ten bytes of gzip's header.
    let empty = gzip(b"");
    let blocks = [&empty[..10], &[0x02, 0x08, 0x20, 0x80, 0x00].repeat(800_000), &empty[10..]].concat();
    // The deadline only turns work that grows with the number of blocks into a failure.
    assert_eq!(send(&blocks, "connect-timeout-ms: 10000"), "200");
    assert_eq!(send(&empty.repeat(200_000), "x: y"), "400 LIMIT_EXCEEDED");
    assert_eq!(send(&empty.repeat(1000), "x: y"), "200");
}

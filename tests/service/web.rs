//! gRPC-Web and CORS.

use std::io::{Read, Write};

use prost::Message;

use crate::raw::{Raw, VALIDATE, framed};
use crate::support::calls::{new_game, validation};
use crate::support::server::{Server, http};

const WEB: &str = "content-type: application/grpc-web+proto";

#[tokio::test]
async fn only_the_listed_origins_get_in() {
    let server = Server::start(&["--cors-origin", "https://App.example/", "--cors-origin", "http://localhost:8080"]);
    let line = format!("POST {VALIDATE}");
    let body = framed(&validation("", "g1f3").encode_to_vec());
    let allowed = http(&server.address, &line, &[WEB, "origin: https://app.example"], &body);
    for part in [
        "Nf3",
        "grpc-status:0",
        "access-control-allow-origin: https://app.example",
        "grpc-status-details-bin,chess-reason",
    ] {
        assert!(allowed.contains(part), "{part}: {allowed}");
    }
    let asking = [
        "origin: http://localhost:8080",
        "access-control-request-method: POST",
        "access-control-request-headers: authorization",
    ];
    assert!(
        http(&server.address, &format!("OPTIONS {VALIDATE}"), &asking, &[])
            .contains("access-control-allow-headers: authorization")
    );
    assert!(http(&server.address, &line, &[WEB], &body).contains("Nf3"));

    let start = "/chessrules.v1.GameService/Start";
    let body = framed(&new_game("g").encode_to_vec());
    for origin in ["https://app.example.evil.example", "http://app.example", "null"] {
        let refused = http(&server.address, &format!("POST {start}"), &[WEB, &format!("origin: {origin}")], &body);
        assert!(refused.starts_with("HTTP/1.1 403") && !refused.contains("access-control"), "{refused}");
        assert_eq!(
            Raw::connect(&server.address).await.call(start, &[("origin", origin)], body.clone()).await,
            "7 ORIGIN_NOT_ALLOWED"
        );
    }
    assert!(server.games().status("g").await.is_err());
    assert!(http(&server.address, "GET /", &[], &[]).contains("This is chess-server"));
}

#[tokio::test]
async fn grpc_is_only_a_post_of_protobuf() {
    let server = Server::start(&[]);
    let raw = Raw::connect(&server.address).await;
    let start = "/chessrules.v1.GameService/Start";
    for (method, content_type, status) in [
        ("GET", "application/grpc-web+json", 405),
        ("POST", "application/grpc-web+json", 415),
        ("POST", "application/grpc+json", 415),
        ("POST", "application/grpc-webby", 415),
        ("GET", "application/grpc-web+proto", 405),
        ("PUT", "application/grpc", 405),
    ] {
        let response = raw.send(method, start, content_type, framed(&new_game("g").encode_to_vec())).await;
        assert_eq!(response.status(), status, "{method} {content_type}");
    }
    assert!(server.games().status("g").await.is_err());
}

#[tokio::test]
async fn a_content_type_may_have_parameters_and_capitals() {
    let server = Server::start(&[]);
    let raw = Raw::connect(&server.address).await;
    let body = framed(&validation("", "g1f3").encode_to_vec());
    for content_type in ["application/grpc-web+proto; charset=utf-8", "Application/gRPC-Web;x=y"] {
        let old =
            http(&server.address, &format!("POST {VALIDATE}"), &[&format!("content-type: {content_type}")], &body);
        assert!(old.contains("Nf3") && old.contains("grpc-status:0"), "{old}");
        let new = raw.send("POST", VALIDATE, content_type, body.clone()).await;
        assert_eq!(new.headers()["content-type"], "application/grpc-web+proto");
    }
}

#[test]
fn the_shortest_request_is_answered() {
    let server = Server::start(&[]);
    let mut stream = std::net::TcpStream::connect(&server.address).unwrap();
    let mut answer = String::new();
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.contains("This is chess-server"), "{answer}");
}

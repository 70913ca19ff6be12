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

/// A page that was loaded from `origin` starts a game, at a server that it knows as `host`. Gives the HTTP status.
fn start_from_a_page(server: &Server, origin: &str, host: &str) -> String {
    let mut stream = std::net::TcpStream::connect(&server.address).unwrap();
    let headers = format!("host: {host}\r\norigin: {origin}\r\nauthorization: Bearer secret\r\nconnection: close");
    let body = "content-type: application/json\r\ncontent-length: 2\r\n\r\n{}";
    write!(stream, "POST /chessrules.v1.GameService/Start HTTP/1.1\r\n{headers}\r\n{body}").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer[9..12].to_owned()
}

#[test]
fn the_servers_own_origin_may_call_but_without_tokens_only_on_loopback() {
    let tokens = crate::access::file_of("page write secret");
    for (flags, by_another_name) in
        [(&[][..], "403"), (&["--allow-anonymous"], "403"), (&["--tokens-file", crate::access::path(&tokens)], "200")]
    {
        let server = Server::start(flags);
        for (origin, host, status) in [
            ("http://localhost:7", "localhost:7", "200"),
            ("http://[::1]:7", "[::1]:7", "200"),
            ("http://localhost:8", "localhost:7", "403"),
            ("http://rebound.example:7", "rebound.example:7", by_another_name),
            ("https://chess.example", "chess.example", by_another_name),
            ("https://other.example", "chess.example", "403"),
        ] {
            assert_eq!(start_from_a_page(&server, origin, host), status, "{flags:?} {origin}");
        }
    }
}

#[test]
fn the_inspector_is_served_whole_but_its_settings_need_a_token() {
    let tokens = crate::access::file_of("page read secret");
    let health = format!("127.0.0.1:{}", crate::support::free_port());
    let flags = ["--tokens-file", crate::access::path(&tokens), "--health-listen", &health];
    let server = Server::spawn(Server::command(&flags).args(["--trace-url", "https://traces.example/{trace_id}"]));
    let get = |path: &str, headers: &[&str]| http(&server.address, &format!("GET {path}"), headers, &[]);
    assert!(get("/", &["accept: text/html,*/*"]).contains("location: ui/\r\n"));
    for file in std::fs::read_dir("src/inspector").unwrap().map(Result::unwrap) {
        let answer = get(&format!("/ui/{}", file.file_name().display()), &[]);
        assert!(answer.ends_with(&std::fs::read_to_string(file.path()).unwrap()), "{file:?}");
        assert!(answer.contains("content-security-policy: default-src 'none';") && answer.contains("nosniff"));
    }
    assert!(get("/ui/../Cargo.toml", &[]).starts_with("HTTP/1.1 404"));
    assert!(get("/ui/settings.json", &[]).starts_with("HTTP/1.1 401"));
    assert!(get("/ui/settings.json", &["authorization: Bearer secret"]).contains("traces.example"));
    assert!(http(&health, "GET /ui/", &[], &[]).starts_with("HTTP/1.1 404"));
    for template in ["javascript:{trace_id}", "https://traces.example"] {
        assert!(Server::refusal(&mut Server::command(&["--trace-url", template])).contains("--trace-url"));
    }
}

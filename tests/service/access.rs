//! Tokens and their scopes.

use chess_rules::proto::*;
use tempfile::NamedTempFile;
use tonic::{Code, Request};

use crate::curl::curl;
use crate::raw::{Raw, VALIDATE, every_rpc, framed};
use crate::support::calls::{assert_fault, move_in, new_game, next_of};
use crate::support::eventually;
use crate::support::server::{Server, http};

const SCOPES: [&str; 5] = ["rules", "read", "write", "admin", "tickets"];

pub fn file_of(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

pub fn path(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

pub fn with_header<T>(message: T, name: &'static str, value: &str) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert(name, value.parse().unwrap());
    request
}

fn scope_of(rpc: &str) -> &'static str {
    match rpc.rsplit('/').next().unwrap() {
        _ if rpc.contains("RulesService") => "rules",
        "Start" | "Move" | "End" | "Offer" | "AnswerOffer" | "TakeBack" | "AdjustClock" | "SetLabels" => "write",
        "Relay" | "CheckIn" | "ImportPgn" => "write",
        "Status" | "Watch" | "WatchGames" | "ListGames" | "ExportPgn" | "ExportGames" | "ListRefusals" => "read",
        "Delete" | "Overrule" => "admin",
        "CreateTicket" => "tickets",
        new => panic!("say here which scope {new} needs"),
    }
}

/// It is empty, but for the feed, which that would keep open for ever.
fn least_request(rpc: &str) -> Vec<u8> {
    let feed = chess_rules::proto::WatchGamesRequest { until_current: true, ..Default::default() };
    if rpc.ends_with("/WatchGames") { prost::Message::encode_to_vec(&feed) } else { Vec::new() }
}

#[tokio::test]
async fn every_rpc_of_the_schema_needs_its_own_scope() {
    let tokens = file_of(SCOPES.map(|scope| format!("{scope}-only {scope} secret-{scope}\n")).concat());
    let server = Server::spawn(Server::command(&["--tokens-file", path(&tokens)]).env("RUST_LOG", "trace"));
    let raw = Raw::connect(&server.address).await;
    let strangers = ["", "Bearer ", "Bearer wrong", "Bearer secret-rule", "Basic secret-rules", "secret-rules"];
    for rpc in every_rpc() {
        let unknown = strangers.map(|header| (header.to_owned(), Some(("16", "BAD_TOKEN"))));
        let known = SCOPES.map(|scope| {
            (format!("bearer secret-{scope}"), (scope != scope_of(&rpc)).then_some(("7", "MISSING_SCOPE")))
        });
        let request = framed(&least_request(&rpc));
        for (header, refusal) in unknown.into_iter().chain(known) {
            let name = if header.is_empty() { "x-none" } else { "authorization" };
            let native = raw.call(&rpc, &[(name, &header)], request.clone()).await;
            let web = http(
                &server.address,
                &format!("POST {rpc}"),
                &["content-type: application/grpc-web+proto", &format!("{name}: {header}")],
                &request,
            );
            match refusal {
                Some((code, reason)) => {
                    assert_eq!(native, format!("{code} {reason}"), "{rpc} {header}");
                    assert!(web.contains(&format!("grpc-status: {code}\r")) && web.contains(reason), "{web}");
                }
                // An empty request is either answered, or wrong in a field.
                None => assert!(
                    ["0", "3 INVALID_FIELD", "9 NO_TICKET_KEY"].contains(&native.as_str())
                        && !web.contains("authorization"),
                    "{rpc}: {native}"
                ),
            }
        }
    }
    assert!(server.is_serving("").await);
    assert_eq!(
        raw.call("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", &[], framed(&[0x3a, 0])).await,
        "0"
    );
    assert!(!server.log_text().contains("secret-"));
}

#[test]
fn connect_and_the_pages_need_the_same_scopes() {
    let tokens = file_of(SCOPES.map(|scope| format!("{scope}-only {scope} secret-{scope}\n")).concat());
    let server = Server::spawn(Server::command(&["--tokens-file", path(&tokens)]).env("RUST_LOG", "trace"));
    let mut forms = vec![
        ("/events".to_owned(), "read", "x: y".to_owned(), None),
        ("/feed?until_current".to_owned(), "read", "x: y".to_owned(), None),
        ("/board.svg".to_owned(), "rules", "x: y".to_owned(), None),
    ];
    for rpc in every_rpc() {
        let scope = scope_of(&rpc);
        let is_stream = ["/Watch", "/WatchGames", "/StreamPgn", "/ImportPgn", "/ExportGames"]
            .iter()
            .any(|name| rpc.ends_with(name));
        let json = if rpc.ends_with("/WatchGames") { r#"{"untilCurrent": true}"# } else { "{}" };
        for (format, message) in [("json", json.as_bytes()), ("proto", &least_request(&rpc))] {
            let (kind, body) = if is_stream { ("connect+", framed(message)) } else { ("", message.to_vec()) };
            forms.push((rpc.clone(), scope, format!("content-type: application/{kind}{format}"), Some(body)));
        }
        if !is_stream && ["rules", "read", "tickets"].contains(&scope) {
            forms.push((format!("{rpc}?encoding=json&message=%7B%7D"), scope, "x: y".to_owned(), None));
        }
    }
    for (place, (path, needed, content_type, body)) in forms.into_iter().enumerate() {
        let version = if place % 2 == 0 || path.ends_with("StreamPgn") || path.ends_with("ImportPgn") {
            "--http2-prior-knowledge"
        } else {
            "--http1.1"
        };
        for scope in SCOPES.into_iter().chain(["of-nobody"]) {
            let options = [&content_type, &format!("authorization: Bearer secret-{scope}"), version];
            let verdict = curl(&server, &path, &options, body.as_deref()).verdict();
            let allowed: &[&str] = match scope {
                "of-nobody" => &["401 BAD_TOKEN", "200 BAD_TOKEN"],
                _ if scope == needed => &["200", "400 INVALID_FIELD", "200 INVALID_FIELD", "400 NO_TICKET_KEY"],
                _ => &["403 MISSING_SCOPE", "200 MISSING_SCOPE"],
            };
            assert!(allowed.contains(&verdict.as_str()), "{path} {content_type} {scope}: {verdict}");
        }
    }
    assert_eq!(curl(&server, "/board.svg?access_token=secret-rules", &[], None).verdict(), "401 BAD_TOKEN");
    for path in ["/healthz", "/readyz", "/openapi.json"] {
        assert_eq!(curl(&server, path, &["host: chess.example"], None).status, 200);
    }
    assert!(!server.log_text().contains("secret-"));
}

#[tokio::test]
async fn tokens_are_reloaded_and_a_bad_file_keeps_the_old_ones() {
    let tokens = file_of("\u{feff}# callers\r\n\r\n  lobby\trules, read,write  old # until June\r\n");
    let server = Server::start(&["--tokens-file", path(&tokens)]);
    let raw = Raw::connect(&server.address).await;
    let admits = async |token: &str| {
        raw.call(VALIDATE, &[("authorization", &format!("Bearer {token}"))], framed(&[])).await != "16 BAD_TOKEN"
    };
    let game = server
        .games()
        .stub()
        .start(with_header(new_game("g"), "authorization", "Bearer old"))
        .await
        .unwrap()
        .into_inner()
        .game;
    assert_eq!(game.unwrap().last_change.unwrap().caller, "lobby");
    let watch = with_header(
        WatchRequest { game_id: "g".into(), after_revision: 1, until_current: false, ..Default::default() },
        "authorization",
        "Bearer old",
    );
    let mut watch = server.games().stub().watch(watch).await.unwrap().into_inner();

    std::fs::write(&tokens, "lobby mistyped-secret").unwrap();
    eventually(async || server.log_text().contains("keeping the old tokens")).await;
    assert!(admits("old").await && !server.log_text().contains("mistyped-secret"));

    std::fs::write(&tokens, "lobby rules,write new").unwrap();
    eventually(async || admits("new").await).await;
    assert!(!admits("old").await);
    server.games().stub().r#move(with_header(move_in("g", "e4", 0), "authorization", "Bearer new")).await.unwrap();
    assert_fault(next_of(&mut watch).await, Code::Unauthenticated, "BAD_TOKEN");

    std::fs::write(&tokens, "").unwrap();
    eventually(async || !admits("new").await).await;
}

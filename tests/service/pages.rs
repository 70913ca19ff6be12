//! `/events`, `/board.svg`, `/openapi.json` and the probes.

use chess_rules::proto::*;
use serde_json::{Value, json};

use crate::curl::{JSON, curl, post};
use crate::raw::{VALIDATE, every_rpc};
use crate::support::calls::{end_of, new_game, retrying};
use crate::support::server::{Server, http, metric};
use crate::support::{eventually, free_port};

#[tokio::test]
async fn events_resume_and_end_as_a_browser_needs() {
    let server = Server::start(&["--max-watchers", "1"]);
    server.games().play_out(new_game("over"), "e4 e5").await;
    server.games().end(end_of("over", EndReason::Resignation, Color::White)).await.unwrap();
    let events = |query: &str, header| curl(&server, &format!("/events?{query}"), &[header], None);
    for (query, header, ids) in [
        ("game_id=over", "accept-encoding: gzip", "1 2 3 4"),
        ("gameId=over&after_revision=2", "x: y", "3 4"),
        ("_=1767000000&game_id=over&after_revision=2&%FF=%FF", "x: y", "3 4"),
        ("game_id=over&after_revision=1", "last-event-id: 3", "4"),
    ] {
        let stream = events(query, header);
        let seen = stream
            .text()
            .split("\n\n")
            .filter_map(|event| event.strip_prefix("id: ")?.split_once("\ndata: "))
            .map(|(id, data)| {
                assert_eq!(serde_json::from_str::<Value>(data).unwrap()["game"]["revision"].to_string(), id);
                id.to_owned()
            })
            .collect::<Vec<_>>();
        assert_eq!((stream.header("content-type"), seen.join(" ")), ("text/event-stream".into(), ids.into()));
    }
    for (query, header, verdict) in [
        ("game_id=over", "last-event-id: 4", "204"),
        ("game_id=over", "last-event-id: x", "400 INVALID_FIELD"),
        ("game_id=over&after_revision=5", "x: y", "409 REVISION_MISMATCH"),
        ("game_id=over&after_revision=x", "x: y", "400 INVALID_FIELD"),
        ("game_id=over%FF", "x: y", "400 INVALID_FIELD"),
        ("game_id=none", "x: y", "404 GAME_NOT_FOUND"),
    ] {
        assert_eq!(events(query, header).verdict(), verdict, "{query}");
    }
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    let _only_watcher = games.watch("g", 0, false).await.unwrap();
    let shed = events("game_id=g", "x: y");
    assert!(shed.status == 200 && shed.text().starts_with("event: failure\ndata: {\"code\":\"resource_exhausted\""));
}

#[test]
#[ignore = "waits for 15 s"]
fn a_silent_game_has_a_comment_every_15_seconds() {
    let server = Server::start(&[]);
    post(&server, "Start", json!({ "gameId": "g" }));
    let text = curl(&server, "/events?game_id=g&after_revision=1", &["connect-timeout-ms: 20000"], None).text();
    assert!(text.starts_with(": keep-alive\n\n: keep-alive\n\nevent: failure\n"), "{text}");
}

#[test]
fn the_picture_is_render_boards() {
    let server = Server::start(&[]);
    let query = "fen=4k3/8/8/8/8/8/8/4K2R_w&ruleset=king-of-the-hill&history=Rh8%2B&flipped&marks=a1,b2&marks=c3&arrows=e8d7&_=17";
    let request = json!({
        "fen": "4k3/8/8/8/8/8/8/4K2R w", "ruleset": "RULESET_KING_OF_THE_HILL", "history": ["Rh8"], "flipped": true,
        "marks": ["a1", "b2", "c3"], "arrows": ["e8d7"],
    });
    let picture = curl(&server, &format!("/board.svg?{query}"), &["--compressed"], None);
    assert_eq!(picture.text(), post(&server, "RenderBoard", request).json()["svg"]);
    assert_eq!(
        (picture.header("content-type"), &picture.header("cache-control")[..7]),
        ("image/svg+xml".into(), "private")
    );
    let as_text = curl(&server, &format!("/board.svg?{query}"), &["accept: text/plain"], None);
    assert_eq!(
        (as_text.header("content-type").as_str(), as_text.text()),
        ("text/plain; charset=utf-8", picture.text())
    );
    for (query, verdict) in [
        ("fen=<script>", "400 INVALID_FEN"),
        ("ruleset=duck", "400 INVALID_FIELD"),
        ("flipped=no", "400 INVALID_FIELD"),
    ] {
        let refused =
            curl(&server, &format!("/board.svg?{}", query.replace('<', "%3C").replace('>', "%3E")), &[], None);
        assert_eq!((refused.verdict(), refused.header("content-type")), (verdict.into(), "application/json".into()));
    }
    assert_eq!(curl(&server, "/board.svg", &[JSON], Some(b"{}")).status, 405);
}

#[test]
fn the_description_has_every_rpc_and_no_loose_end() {
    let server = Server::start(&[]);
    let page = curl(&server, "/openapi.json", &["--compressed"], None);
    let document = page.json();
    assert!(every_rpc().iter().all(|rpc| document["paths"][rpc]["post"]["description"].as_str().unwrap().len() > 20));
    assert_eq!(document["paths"].as_object().unwrap().len(), every_rpc().len() + 5);
    for target in page.text().split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()) {
        assert!(document.pointer(&target).is_some(), "{target}");
    }
    let field = &document["components"]["schemas"]["MoveRequest"]["properties"]["expectedRevision"];
    assert!(field["description"].as_str().unwrap().starts_with("The revision that the caller last saw"));
}

#[test]
fn the_description_says_what_is_required() {
    let server = Server::start(&[]);
    let document = curl(&server, "/openapi.json", &[], None).json();
    let required = |message: &str| &document["components"]["schemas"][message]["required"];
    assert_eq!(required("ValidateMoveResponse"), &json!(["legal", "fen", "claimableDraws"]));
    assert_eq!(required("MoveResponse"), &json!(["game", "replayed"]));
    // A request, and a message that is in both requests and replies.
    assert_eq!([required("MoveRequest"), required("TimeStage")], [&Value::Null; 2]);
    let game_id = &document["paths"]["/events"]["get"]["parameters"][0];
    assert_eq!((&game_id["name"], &game_id["required"]), (&json!("game_id"), &json!(true)));
    assert_eq!(document["paths"][VALIDATE]["get"]["parameters"][1]["schema"]["type"], "string");
}

#[tokio::test]
async fn the_description_is_counted_and_limited_like_a_call() {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--metrics-listen", &metrics, "--max-connections", "1"]);
    assert_eq!(curl(&server, "/openapi.json", &[], None).status, 200);
    assert_eq!(metric(&metrics, "chess_calls_total{code=\"OK\",method=\"openapi.json\"}"), 1.0);
    eventually(async || metric(&metrics, "chess_connections") == 0.0).await;
    let only_connection = server.games();
    retrying(|| only_connection.start(new_game("g"))).await.unwrap();
    assert_eq!(curl(&server, "/openapi.json", &[], None).verdict(), "429 OVERLOADED");
}

#[test]
fn probes_follow_health() {
    let probes = format!("127.0.0.1:{}", free_port());
    let down = format!("postgres://127.0.0.1:{}/none", free_port());
    let well = Server::start(&["--health-listen", &probes]);
    let ill = Server::start(&["--store", &down]);
    let status = |server, path, option| curl(server, path, &[option], None).status;
    assert_eq!([status(&well, "/healthz", "--get"), status(&well, "/readyz", "--head")], [200, 200]);
    assert_eq!([status(&ill, "/healthz", "--get"), status(&ill, "/readyz", "--get")], [200, 503]);
    for (path, status) in [("/readyz", "200"), ("/board.svg", "404"), ("/openapi.json", "404")] {
        assert!(http(&probes, &format!("GET {path}"), &[], &[]).starts_with(&format!("HTTP/1.1 {status}")), "{path}");
    }
}

#[test]
fn another_sites_page_gets_nothing() {
    let server = Server::start(&["--cors-origin", "https://app.example"]);
    let open = Server::start(&["--allow-anonymous"]);
    let list = "/chessrules.v1.GameService/ListGames?encoding=json&message=%7B%7D";
    for path in [list, "/events?game_id=g", "/board.svg", "/openapi.json"] {
        for header in ["host: rebound.example", "host: localhost.example:1", "origin: https://other.example"] {
            assert_eq!(curl(&server, path, &[header], None).verdict(), "403 ORIGIN_NOT_ALLOWED", "{path} {header}");
        }
        assert_eq!(curl(&server, path, &["--http2-prior-knowledge", "host: rebound.example"], None).status, 403);
        for host in ["host: LocalHost:1", "host: [::1]:1", "host: app.localhost"] {
            assert_ne!(curl(&server, path, &[host], None).status, 403, "{path} {host}");
        }
        assert_ne!(curl(&open, path, &["host: chess.example"], None).status, 403);
        let allowed = curl(&server, path, &["origin: https://app.example"], None);
        assert_eq!(allowed.header("access-control-allow-origin"), "https://app.example");
    }
    assert_eq!(curl(&server, "/healthz", &["host: 10.0.0.7:50051"], None).status, 200);
    assert_eq!(curl(&server, VALIDATE, &[JSON, "origin: null"], Some(b"{}")).verdict(), "403 ORIGIN_NOT_ALLOWED");
}

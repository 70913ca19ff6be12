//! The Connect protocol, and protobuf's JSON.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use chess_rules::proto::*;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, SerializeOptions};
use serde_json::{Value, json};

use crate::curl::{JSON, STREAM, curl, path_of, post};
use crate::raw::{Raw, VALIDATE, framed};
use crate::support::calls::{new_game, validation};
use crate::support::server::{Server, http, metric};

#[test]
fn replies_are_what_another_library_makes_of_the_binary_ones() {
    let server = Server::start(&[]);
    let schema = DescriptorPool::decode(FILE_DESCRIPTOR_SET).unwrap();
    let control = json!({ "stages": [{ "time": "300s", "increment": "0.25s" }] });
    let start = json!({ "gameId": "g", "history": ["e4"], "labels": { "White": "Ré\"ti" }, "time_control": control });
    assert_eq!(post(&server, "Start", start).json()["game"]["timeControl"]["stages"][0]["increment"], "0.250s");
    assert_eq!(
        post(&server, "Move", json!({ "game_id": "g", "move": { "text": "e5" }, "expectedRevision": "1" })).status,
        200
    );
    for (rpc, request) in [
        ("ValidateMove", json!({ "move": { "text": "e5" }, "fen": null, "history": null, "ruleset": 1 })),
        ("BatchValidateMoves", json!({ "requests": [{ "move": { "text": "e4" } }, {}] })),
        ("AnalyzePosition", json!({ "ruleset": "RULESET_CRAZYHOUSE", "history": ["e4", "d5", "exd5"] })),
        (
            "ValidatePgn",
            json!({ "data": BASE64_STANDARD.encode("1. e4! {[%clk 0:01:00]} Ke7 *"), "includeTree": true }),
        ),
        ("ListGames", json!({ "endedBefore": null, "pageSize": 5 })),
        ("ExportPgn", json!({ "gameId": "g" })),
    ] {
        let method =
            schema.services().find_map(|service| service.methods().find(|method| method.name() == rpc)).unwrap();
        let binary = DynamicMessage::deserialize(method.input(), &request).unwrap().encode_to_vec();
        let reply = curl(&server, &path_of(rpc), &["content-type: application/proto"], Some(&binary));
        let reply = DynamicMessage::decode(method.output(), &reply.body[..]).unwrap();
        let options = SerializeOptions::new().skip_default_fields(false);
        let expected = reply.serialize_with_options(serde_json::value::Serializer, &options).unwrap();
        assert_eq!(post(&server, rpc, &request).json(), expected, "{rpc}");
        let query = format!("--data-urlencode message={request}");
        assert_eq!(curl(&server, &path_of(rpc), &["--get", "--data encoding=json", &query], None).json(), expected);
    }
    assert_eq!(post(&server, "ValidateMove", "\u{feff}{\"move\": {\"text\": \"e5\"}}\r\n").json()["legal"], false);
    assert_eq!(curl(&server, "/grpc.health.v1.Health/Check", &[JSON], Some(b"{}")).json()["status"], "SERVING");
}

#[tokio::test]
async fn an_error_has_its_status_its_reason_and_readable_details() {
    let metrics = format!("127.0.0.1:{}", crate::support::free_port());
    let server = Server::start(&["--metrics-listen", &metrics]);
    server.games().start(new_game("g")).await.unwrap();
    let refused = post(&server, "Move", json!({ "gameId": "g", "move": { "text": "Bc4" } }));
    let error = refused.json();
    let rejection = refused.json()["details"][1].clone();
    assert_eq!((refused.verdict().as_str(), &error["code"]), ("400 PATH_BLOCKED", &json!("failed_precondition")));
    assert_eq!(
        (&error["details"][0]["debug"]["reason"], &rejection["debug"]["squares"]),
        (&json!("PATH_BLOCKED"), &json!(["e2"]))
    );
    let binary = BASE64_STANDARD_NO_PAD.decode(rejection["value"].as_str().unwrap()).unwrap();
    assert_eq!(Rejection::decode(&binary[..]).unwrap().message, error["message"]);
    let series = "chess_calls_total{code=\"FAILED_PRECONDITION\",method=\"chessrules.v1.GameService/Move\"}";
    assert_eq!(metric(&metrics, series), 1.0);

    for (rpc, request, verdict, named) in [
        (
            "Move",
            r#"{"gameId": "g", "move": {"text": "e4"}, "expectedRevison": 1}"#,
            "400 INVALID_FIELD",
            "expectedRevison",
        ),
        ("Move", r#"{"gameId": "g", "move": {"text": 4}}"#, "400 INVALID_FIELD", "move.text"),
        (
            "Move",
            r#"{"gameId": "g", "move": {"text": "e4"}, "expectedRevision": 7}"#,
            "409 REVISION_MISMATCH",
            "revision 1",
        ),
        ("Move", r#"{"gameId": "g", "move": {"text": "e4"}} {}"#, "400 INVALID_FIELD", "trailing"),
        ("Start", r#"{"ruleset": "atomic"}"#, "400 INVALID_FIELD", "'atomic'"),
        ("Start", r#"{"timeControl": {"perMove": "3 days"}}"#, "400 INVALID_FIELD", "timeControl.perMove"),
        ("Start", "", "400 INVALID_FIELD", "request"),
        ("Status", r#"{"gameId": "none"}"#, "404 GAME_NOT_FOUND", "none"),
    ] {
        let refused = post(&server, rpc, request);
        assert!(
            refused.verdict() == verdict && refused.json()["message"].as_str().unwrap().contains(named),
            "{}",
            refused.text()
        );
    }
    assert!(server.games().moves("g").await.is_empty());
    let unknown = curl(&server, "/chessrules.v1.RulesService/Nothing", &[JSON], Some(b"{}"));
    assert_eq!(unknown.verdict(), "404 UNIMPLEMENTED");
}

#[tokio::test]
async fn a_get_changes_nothing_and_a_form_is_no_call() {
    let server = Server::start(&[]);
    let schema = DescriptorPool::decode(FILE_DESCRIPTOR_SET).unwrap();
    for method in schema.services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
        let is_marked =
            method.method_descriptor_proto().options.iter().any(|options| options.idempotency_level == Some(1));
        let got =
            curl(&server, &format!("{}?connect=v1&encoding=json&message=%7B%7D", path_of(method.name())), &[], None);
        assert_eq!(got.status == 405, !is_marked, "{}", method.name());
        assert_eq!(
            (got.header("cache-control"), got.header("x-content-type-options")),
            ("no-store".into(), "nosniff".into())
        );
        assert!(got.header("vary").starts_with("origin, accept-encoding"));
    }
    for content_type in ["text/plain", "application/x-www-form-urlencoded", "application/connect+json", ""] {
        assert_eq!(
            curl(&server, &path_of("Start"), &[&format!("content-type: {content_type}")], Some(b"{}")).status,
            415
        );
    }
    assert!(server.games().list_all(Default::default()).await.is_empty());
    let message = BASE64_URL_SAFE_NO_PAD.encode(validation("", "e4").encode_to_vec());
    let got = curl(&server, &format!("{VALIDATE}?encoding=proto&base64=1&message={message}"), &[], None);
    assert!(ValidateMoveResponse::decode(&got.body[..]).unwrap().legal);
}

#[test]
fn a_wrong_http_method_is_405_with_the_right_ones() {
    let server = Server::start(&[]);
    for (verb, rpc, allowed) in [
        ("GET", "Move", "POST, OPTIONS"),
        ("GET", "Watch", "POST, OPTIONS"),
        ("DELETE", "Delete", "POST, OPTIONS"),
        ("PUT", "Status", "GET, HEAD, POST, OPTIONS"),
    ] {
        let refused = curl(&server, &path_of(rpc), &[&format!("--request {verb}")], None);
        assert_eq!((refused.status, refused.header("allow").as_str()), (405, allowed), "{verb} {rpc}");
    }
}

#[tokio::test]
async fn a_message_in_a_url_is_read_byte_for_byte() {
    let server = Server::start(&[]);
    let games = server.games();
    futures_util::future::try_join_all((0..140).map(|_| games.start(new_game("")))).await.unwrap();
    // In protobuf, 130 has a byte that is no UTF-8.
    let request = ListGamesRequest { page_size: 130, ..Default::default() }.encode_to_vec();
    let message: String = request.iter().map(|byte| format!("%{byte:02X}")).collect();
    let page = curl(&server, &format!("{}?_=17&encoding=proto&message={message}&v", path_of("ListGames")), &[], None);
    assert_eq!(ListGamesResponse::decode(&page.body[..]).unwrap().games.len(), 130);
    let broken = curl(&server, &format!("{VALIDATE}?encoding=json&message=%7B%22fen%22:%22%FF%22%7D"), &[], None);
    assert_eq!(broken.verdict(), "400 INVALID_FIELD");
}

#[test]
fn a_plain_http_reply_has_a_date_in_either_version() {
    let server = Server::start(&[]);
    for version in ["--http1.1", "--http2-prior-knowledge"] {
        for (path, body) in [(VALIDATE, Some(&b"{}"[..])), ("/board.svg", None), ("/nothing", None)] {
            let date = curl(&server, path, &[version, JSON], body).header("date");
            assert!(httpdate::parse_http_date(&date).is_ok(), "{version} {path}: {date:?}");
        }
    }
}

#[tokio::test]
async fn a_stream_ends_in_a_message() {
    let server = Server::start(&[]);
    server.games().play_out(new_game("g"), "e4 e5").await;
    let watch = |request: Value, timeout| {
        curl(&server, &path_of("Watch"), &[STREAM, timeout], Some(&framed(request.to_string().as_bytes())))
    };
    let caught_up = watch(json!({ "gameId": "g", "afterRevision": 1, "untilCurrent": true }), "x: y");
    let flags: Vec<_> = caught_up.frames().iter().map(|(flag, _)| *flag).collect();
    assert_eq!((caught_up.verdict(), flags), ("200".into(), vec![0, 0, 2]));
    assert_eq!(serde_json::from_slice::<Value>(caught_up.frames()[1].1).unwrap()["game"]["lastMove"]["san"], "e5");
    assert_eq!(watch(json!({ "gameId": "none" }), "x: y").verdict(), "200 GAME_NOT_FOUND");
    assert_eq!(watch(json!({ "gameId": "g" }), "connect-timeout-ms: 200").verdict(), "200 DEADLINE_EXCEEDED");
    assert_eq!(curl(&server, &path_of("Watch"), &[JSON], Some(b"{}")).status, 415);

    let chunk = |text| framed(json!({ "data": BASE64_STANDARD.encode(text) }).to_string().as_bytes());
    let file = [chunk("1. e4 * 1. d"), chunk("4 *")].concat();
    let reports = curl(&server, &path_of("StreamPgn"), &[STREAM, "--http2-prior-knowledge"], Some(&file));
    assert!(
        reports.verdict() == "200" && reports.frames().len() == 3 && reports.text().contains("d2d4"),
        "{reports:?}"
    );
    assert_eq!(curl(&server, &path_of("StreamPgn"), &[STREAM], Some(&file)).status, 505);
}

#[tokio::test]
async fn json_does_not_get_round_the_limits() {
    let server = Server::start(&[]);
    let list = |item: &str, count| vec![item; count].join(",");
    for (rpc, request, verdict, named) in [
        ("ValidateMove", format!(r#"{{"history":[{}]}}"#, list("\"\"", 1_000_000)), "400 LIMIT_EXCEEDED", "20000"),
        ("ListGames", format!(r#"{{"anyLabels":[{}]}}"#, list("{}", 33)), "400 LIMIT_EXCEEDED", "32"),
        ("BatchValidateMoves", format!(r#"{{"requests":[{}]}}"#, list("{}", 1_000_000)), "400 LIMIT_EXCEEDED", "5000"),
        (
            "FormatPgn",
            format!(r#"{{"games":[{{"nodes":[{}]}}]}}"#, list("{}", 1_000_000)),
            "400 LIMIT_EXCEEDED",
            "objects",
        ),
        (
            "FormatPgn",
            format!(r#"{{"games":[{{"nodes":[{{"nags":[{}]}}]}}]}}"#, list("1", 1_000_000)),
            "400 LIMIT_EXCEEDED",
            "values",
        ),
        ("ValidateMove", format!(r#"{{"move":{}"#, "[".repeat(1_000_000)), "400 LIMIT_EXCEEDED", "nesting"),
        ("ValidateMove", " ".repeat(4 << 20) + "{}", "429 MESSAGE_TOO_LARGE", "4 MiB"),
    ] {
        let refused = post(&server, rpc, request);
        assert!(refused.verdict() == verdict && refused.text().contains(named), "{rpc}: {}", refused.text());
    }
    // One that promises no length, and one whose sender reads nothing until all is sent.
    let long = vec![b' '; 5 << 20];
    assert_eq!(
        Raw::connect(&server.address).await.send("POST", VALIDATE, "application/json", long.clone()).await.status(),
        429
    );
    assert!(http(&server.address, &format!("POST {VALIDATE}"), &[JSON], &long).contains("MESSAGE_TOO_LARGE"));
    // The limit on a reply counts its binary form.
    let wordy = json!({ "text": format!("1. e4 {}*", "(1. d4) ".repeat(40_000)), "includeTree": true });
    let reply = post(&server, "ValidatePgn", wordy);
    assert!(reply.body.len() > 4 << 20 && reply.json()["games"][0]["valid"] == true);
}

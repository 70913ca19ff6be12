//! The feed in Connect, in gRPC-Web, and as server-sent events at `/feed`.

use chess_rules::proto::*;
use prost::Message;
use serde_json::{Value, json};

use crate::curl::{Fetched, STREAM, curl, path_of};
use crate::raw::framed;
use crate::support::calls::{end_of, new_game};
use crate::support::feed::*;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(connect_and_grpc_web_send_what_grpc_does, the_page_takes_its_parameters_and_resumes);

/// Returns the events of three games.
async fn play(server: &Server) -> Vec<WatchGamesResponse> {
    let games = server.games();
    games.play_out(labelled("a", "event=open sum=1+1=2"), "e4").await;
    games.start(labelled("b", "event=open white=ann,bob")).await.unwrap();
    games.start(new_game("c")).await.unwrap();
    games.end(end_of("a", EndReason::Resignation, Color::White)).await.unwrap();
    games.events(from_start()).await.unwrap()
}

async fn strangers_cursor() -> String {
    Server::start(&[]).games().bookmark().await
}

fn is_json_event(message: &Value) -> bool {
    message["kind"] != "EVENT_KIND_BOOKMARK"
}

async fn connect_and_grpc_web_send_what_grpc_does(store: Store) {
    let server = store.serve(&[]);
    let events = play(&server).await;
    let path = path_of("WatchGames");

    let connect = |request: Value| curl(&server, &path, &[STREAM], Some(&framed(request.to_string().as_bytes())));
    let fetched = connect(json!({ "afterCursor": events[0].cursor, "untilCurrent": true }));
    assert_eq!(fetched.verdict(), "200");
    let messages = fetched.frames().into_iter().filter(|(flag, _)| *flag == 0);
    let sent: Vec<Value> =
        messages.map(|(_, json)| serde_json::from_slice(json).unwrap()).filter(is_json_event).collect();
    assert_eq!(sent.len(), 4);
    for (json, event) in sent.iter().zip(&events[1..]) {
        let game = event.game.as_ref().unwrap();
        assert_eq!([&json["cursor"], &json["gameId"]], [&event.cursor, &event.game_id]);
        assert_eq!(json["kind"], event.kind().as_str_name());
        assert_eq!(json["game"]["board"]["fen"], game.board.as_ref().unwrap().fen);
        assert!(json["serverTime"].is_string());
    }
    assert_eq!(connect(json!({ "afterCursor": "x" })).verdict(), "200 INVALID_FIELD");
    assert_eq!(connect(json!({ "afterCursor": strangers_cursor().await })).verdict(), "200 CURSOR_LOST");

    let request = framed(&WatchGamesRequest { until_current: true, ..from_start() }.encode_to_vec());
    let fetched = curl(&server, &path, &["content-type: application/grpc-web+proto"], Some(&request));
    let mut frames = fetched.frames();
    assert!(String::from_utf8_lossy(frames.pop().unwrap().1).contains("grpc-status:0"));
    let messages = frames.iter().map(|(_, message)| WatchGamesResponse::decode(*message).unwrap());
    let timeless = |event: WatchGamesResponse| WatchGamesResponse { server_time: None, ..event };
    let sent: Vec<_> = messages.filter(|message| !is_bookmark(message)).map(timeless).collect();
    assert_eq!(sent, events.into_iter().map(timeless).collect::<Vec<_>>());
}

/// The data of each server-sent event that is no bookmark. The id of each must be its cursor.
fn page_events(page: &Fetched) -> Vec<Value> {
    assert_eq!((page.status, page.header("content-type")), (200, "text/event-stream".into()), "{}", page.text());
    let text = page.text();
    let messages = text.split("\n\n").filter_map(|event| event.strip_prefix("id: ")?.split_once("\ndata: "));
    let checked = messages.map(|(id, data)| {
        let message: Value = serde_json::from_str(data).unwrap();
        assert_eq!(message["cursor"], id);
        message
    });
    checked.filter(is_json_event).collect()
}

async fn the_page_takes_its_parameters_and_resumes(store: Store) {
    let server = store.serve(&[]);
    let events = play(&server).await;
    let page = |query: &str, header: &str| curl(&server, &format!("/feed?until_current&{query}"), &[header], None);
    let after_first = format!("after_cursor={}", events[0].cursor);
    let last_id = format!("last-event-id: {}", events[2].cursor);
    let cases: [(&str, &str, &[usize]); 12] = [
        ("from_start", "x: y", &[0, 1, 2, 3, 4]),
        ("", "x: y", &[]),
        (&after_first, "x: y", &[1, 2, 3, 4]),
        (&after_first, &last_id, &[3, 4]),
        ("from_start=true", &last_id, &[3, 4]),
        ("from_start&kinds=started,ended", "x: y", &[0, 2, 3, 4]),
        ("from_start&label=event=open", "x: y", &[0, 1, 2, 4]),
        ("from_start&label=event=open&label=white=ann,bob", "x: y", &[2]),
        ("from_start&label=sum=1%2B1=2", "x: y", &[0, 1, 4]),
        ("from_start&label=sum%3D1%2B1%3D2&kinds=ended", "x: y", &[4]),
        ("from_start&any_label=white=ann,bob&any_label=sum=1%2B1=2&kinds=started", "x: y", &[0, 2]),
        ("from_start&any_label=white=ann", "x: y", &[]),
    ];
    for (query, header, expected) in cases {
        let sent: Vec<_> = page_events(&page(query, header)).iter().map(|event| event["cursor"].clone()).collect();
        let expected: Vec<_> = expected.iter().map(|place| events[*place].cursor.as_str()).collect();
        assert_eq!(sent, expected, "{query} {header}");
    }
    for (query, has_rows) in [("from_start", true), ("from_start&brief", false)] {
        assert_eq!(page_events(&page(query, "x: y"))[0]["game"]["board"]["rows"][0].is_string(), has_rows);
    }

    let lost = format!("last-event-id: {}", strangers_cursor().await);
    for (query, header, verdict) in [
        ("", "last-event-id: 3", "400 INVALID_FIELD"),
        ("after_cursor=x", "x: y", "400 INVALID_FIELD"),
        (&format!("from_start&{after_first}"), "x: y", "400 INVALID_FIELD"),
        ("kinds=moved", "x: y", "400 INVALID_FIELD"),
        ("label=event", "x: y", "400 INVALID_FIELD"),
        ("any_label=event", "x: y", "400 INVALID_FIELD"),
        ("from_start", &lost, "400 CURSOR_LOST"),
        ("", "origin: https://other.example", "403 ORIGIN_NOT_ALLOWED"),
    ] {
        assert_eq!(page(query, header).verdict(), verdict, "{query} {header}");
    }

    // Without `until_current` it stays open, here until its time limit.
    let open = curl(&server, "/feed", &["connect-timeout-ms: 300"], None).text();
    assert!(open.contains("event: failure\ndata: {\"code\":\"deadline_exceeded\""), "{open}");
}

//! What a holder is not shown: private labels, people, tokens' names, and with a delay, any tag that tells of the play.

use serde_json::{Value, json};

use super::protocols::{PROTOCOLS, rpcs};
use super::seats::{kinds, requests};
use super::{Site, a_move, ticket_of};
use crate::curl::curl;
use crate::support::store::Store;
use crate::support::tickets::{TOKEN, claims, signed};

crate::on_both_stores!(no_call_shows_a_holder_the_marker, a_delayed_spectator_gets_the_past_and_no_tag_of_the_play);

const MARKER: &str = "m4rker";

fn age_revisions(store: &Store) {
    store.execute("UPDATE chess_revisions SET time = time - 1200000000");
}

async fn no_call_shows_a_holder_the_marker(store: Store) {
    let writer = Site::on(&store);
    let reader = Site::start(&["--store", &store.location(), "--public-label", "room"]);
    // The import has one private tag that becomes a label, and one that is only kept for export.
    let pgn = format!("[White \"Tal\"] [odd \"{MARKER}\"] [c++ \"{MARKER}\"] 1. Nf3 Nf6 *");
    let labels = json!({ "email": MARKER, "ticket.white": MARKER, "ticket.black": MARKER, "room": "7" });
    for (number, (seat, more, _)) in kinds().into_iter().enumerate() {
        for protocol in PROTOCOLS {
            let id = format!("{protocol:?}-{number}");
            writer.backend("Start", json!({ "gameId": id, "pgn": pgn, "labels": labels })).await;
            for (side, text) in [("white", "Nc3"), ("black", "Nc6")] {
                writer.call(&ticket_of(MARKER, &id, side), "Move", a_move(&id, text)).await.reply();
            }
            if more["delay"].is_number() {
                age_revisions(&store);
            }
            let watch = json!({ "gameId": id, "untilCurrent": true });
            assert!(format!("{:?}", protocol.call(&reader.server, TOKEN, "Watch", watch).await).contains(MARKER));

            // One holder has the seat, and the other gets its errors.
            for person in ["someone else", MARKER] {
                let mut claims = claims(&id, seat, more.clone());
                claims["sub"] = person.into();
                let ticket = signed(&claims);
                let mut seen = String::new();
                for rpc in rpcs() {
                    for (_, mut request) in requests(&rpc, &id) {
                        if rpc.name() == "Watch" {
                            request["untilCurrent"] = true.into();
                        } else if request.get("expectedRevision").is_some() {
                            request["expectedRevision"] = 3.into();
                        }
                        seen += &format!("{:?}", protocol.call(&reader.server, &ticket, rpc.name(), request).await);
                    }
                }
                assert!(!seen.contains(MARKER), "{seat} {more} in {protocol:?}: {seen}");
                assert!(seen.contains("[White \\\"Tal\\\"]") && seen.contains(r#""room": String("7")"#), "{seen}");
            }
        }
    }
    let header = format!("authorization: Bearer {}", ticket_of(MARKER, "Get-2", "white"));
    for page in ["/board.svg", "/feed", "/openapi.json", "/events?game_id=Get-2&until_current&brief"] {
        assert!(
            !String::from_utf8_lossy(&curl(&reader.server, page, &[&header], None).body).contains(MARKER),
            "{page}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_holder_sees_any_token_as_backend() {
    let site = Site::start(&[]);
    std::fs::write(&site.files.tokens, "lobby-eu write lobby-secret\n").unwrap();
    crate::support::eventually(async || {
        site.call("lobby-secret", "Start", json!({ "gameId": "g" })).await.reason == "OK"
    })
    .await;
    let white = ticket_of("ann", "g", "white");
    site.call(&white, "Move", a_move("g", "e4")).await.reply();
    let watched = site.call(&white, "Watch", json!({ "gameId": "g", "untilCurrent": true })).await;
    let callers: Vec<_> = watched.replies.iter().map(|reply| &reply["game"]["lastChange"]["caller"]).collect();
    assert_eq!(callers, ["backend", "ticket:white"]);
}

async fn a_delayed_spectator_gets_the_past_and_no_tag_of_the_play(store: Store) {
    let site = Site::start(&["--store", &store.location(), "--public-label", "Opening,room"]);
    let ticket = signed(&claims("g", "spectator", json!({ "delay": 600 })));
    let ask = async |rpc, request: Value| site.call(&ticket, rpc, request).await;
    let of_the_game = || json!({ "gameId": "g" });
    let with_moves = || json!({ "gameId": "g", "includeMoves": true });
    let all = async || {
        [ask("Status", of_the_game()).await, ask("Status", with_moves()).await, ask("ExportPgn", of_the_game()).await]
    };
    let with_no_game = format!("{:?}", all().await);

    let tags = r#"[White "Tal"] [WhiteElo "2700"] [Round "3"] [Opening "Named"]"#;
    site.backend("Relay", json!({ "gameId": "g", "pgn": format!("{tags} 1. f3 {{[%clk 1:00:00]}} e5 *") })).await;
    assert_eq!(format!("{:?}", all().await), with_no_game);
    age_revisions(&store);
    let of_the_play =
        format!(r#"[CurrentPosition "{MARKER}"] [WhiteClock "{MARKER}"] [Termination "{MARKER}"] [C++ "{MARKER}"]"#);
    let pgn = format!("{tags} {of_the_play} 1. f3 {{[%clk 1:00:00]}} e5 2. g4 Qh4# 0-1");
    site.backend("Relay", json!({ "gameId": "g", "pgn": pgn, "labels": { "room": "7" } })).await;

    let answers = all().await;
    let watched = ask("Watch", json!({ "gameId": "g", "untilCurrent": true })).await;
    assert!(!format!("{answers:?}{watched:?}").contains(MARKER), "{answers:?}{watched:?}");
    let [status, with_moves, export] = answers.map(|answer| answer.reply());
    assert_eq!(status["game"], watched.reply()["game"]);
    assert_eq!((&status["game"]["revision"], status["game"].get("outcome")), (&json!(1), None));
    let shown = json!({ "White": "Tal", "WhiteElo": "2700", "Round": "3", "Opening": "Named", "room": "7" });
    assert_eq!(status["game"]["labels"], shown);
    assert_eq!(with_moves["moves"].as_array().unwrap().len(), 2);
    assert!(export["pgn"].as_str().unwrap().trim_end().ends_with("1. f3 { [%clk 1:00:00] } 1... e5 *"), "{export}");
    let behind =
        crate::support::clocks::now() - crate::support::clocks::at(status["serverTime"].as_str().unwrap().parse().ok());
    assert!((599_000..620_000).contains(&behind), "{behind}");
}

//! What each kind of ticket may do.

use prost_reflect::MethodDescriptor;
use serde_json::{Value, json};

use super::protocols::{PROTOCOLS, rpcs};
use super::{Site, a_move};
use crate::curl::curl;
use crate::support::tickets::{TOKEN, claims, signed, ticket};

const SPECTATOR: [&str; 3] = ["Watch", "Status", "ExportPgn"];
const PLAYER: [&str; 6] = [
    "Move",
    "CheckIn",
    "Offer OFFER_KIND_DRAW",
    "AnswerOffer OFFER_KIND_DRAW",
    "End END_REASON_RESIGNATION",
    "End END_REASON_DRAW_CLAIM",
];

/// Each kind of ticket, as its seat and its other claims, with all that it may ask for.
pub fn kinds() -> Vec<(&'static str, Value, Vec<&'static str>)> {
    let player_and = |more: &[&'static str]| [&SPECTATOR[..], &PLAYER, more].concat();
    let takebacks = ["Offer OFFER_KIND_TAKEBACK", "AnswerOffer OFFER_KIND_TAKEBACK"];
    vec![
        ("spectator", json!({ "delay": 60 }), SPECTATOR.to_vec()),
        ("spectator", json!({ "may": ["abort", "berserk", "takeback"] }), SPECTATOR.to_vec()),
        ("white", json!({}), player_and(&[])),
        ("black", json!({ "may": ["abort"] }), player_and(&["End END_REASON_ABORT"])),
        ("white", json!({ "may": ["berserk"] }), player_and(&["AdjustClock CLOCK_ACTION_BERSERK"])),
        ("black", json!({ "may": ["takeback"] }), player_and(&takebacks)),
    ]
}

/// A request of `rpc` for the game `id`, with its name. If it chooses an action, there is one for each in the schema.
pub fn requests(rpc: &MethodDescriptor, id: &str) -> Vec<(String, Value)> {
    let fields = [("gameId", json!(id)), ("expectedRevision", json!(1)), ("move", json!({ "text": "e4" }))];
    let fields = fields.into_iter().filter(|(name, _)| rpc.input().get_field_by_json_name(name).is_some());
    let request: Value = fields.collect();
    let Some(choice) = ["reason", "kind", "action"].iter().find_map(|name| rpc.input().get_field_by_name(name)) else {
        return vec![(rpc.name().to_owned(), request)];
    };
    let choose = |value: prost_reflect::EnumValueDescriptor| {
        let mut request = request.clone();
        request[choice.json_name()] = value.name().into();
        (format!("{} {}", rpc.name(), value.name()), request)
    };
    choice.kind().as_enum().unwrap().values().map(choose).collect()
}

/// The ticket's game does not exist, so a call that is let through says that.
#[tokio::test(flavor = "multi_thread")]
async fn every_rpc_of_the_schema_is_closed_to_a_ticket_unless_it_is_listed_here() {
    let site = Site::start(&[]);
    for (number, (seat, more, allowed)) in kinds().into_iter().enumerate() {
        for protocol in PROTOCOLS {
            let id = format!("{protocol:?}-{number}");
            let ticket = signed(&claims(&id, seat, more.clone()));
            for rpc in rpcs() {
                for (name, request) in requests(&rpc, &id) {
                    let expected = if allowed.contains(&name.as_str()) { "GAME_NOT_FOUND" } else { "BEYOND_TICKET" };
                    let answer = protocol.call(&site.server, &ticket, rpc.name(), request).await;
                    assert_eq!(answer.reason, expected, "{seat} {more}: {name} in {protocol:?}: {}", answer.sentence);
                }
            }
        }
    }
    let header = format!("authorization: Bearer {}", ticket("g", "white"));
    assert_eq!(curl(&site.server, "/board.svg", &[&header], None).verdict(), "403 BEYOND_TICKET");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ticket_reaches_neither_the_other_seat_nor_another_game() {
    let site = Site::start(&[]);
    site.play_out("other", "e4 e5").await;
    for protocol in PROTOCOLS {
        let id = format!("{protocol:?}");
        site.play_out(&id, "e4 e5").await;
        let black = signed(&claims(&id, "black", json!({ "may": ["abort", "berserk", "takeback"] })));
        for rpc in rpcs().iter().filter(|rpc| rpc.input().get_field_by_name("game_id").is_some()) {
            for ((name, mut own), (_, other)) in requests(rpc, &id).into_iter().zip(requests(rpc, "other")) {
                let existing = protocol.call(&site.server, &black, rpc.name(), other).await;
                assert_eq!(existing.reason, "BEYOND_TICKET", "{name} in {protocol:?}");
                // A claim of desertion names the opponent, but this game has no `leave_time`.
                if rpc.input().get_field_by_name("player").is_some() {
                    own["player"] = "COLOR_WHITE".into();
                    let answer = protocol.call(&site.server, &black, rpc.name(), own).await;
                    assert_eq!(answer.reason, "BEYOND_TICKET", "{name} in {protocol:?}");
                }
            }
        }
        let [existing, unknown] = ["other", "unknown"].map(|id| json!({ "gameId": id }));
        let existing = protocol.call(&site.server, &black, "Status", existing).await;
        assert_eq!(existing.sentence, protocol.call(&site.server, &black, "Status", unknown).await.sentence);
        // With no `player`, the move is Black's, whoever is to move.
        assert_eq!(protocol.call(&site.server, &black, "Move", a_move(&id, "Nf3")).await.reason, "WRONG_TURN");
        assert_eq!(site.backend("Status", json!({ "gameId": id })).await["game"]["revision"], 3);
    }
    assert_eq!(site.backend("Status", json!({ "gameId": "other" })).await["game"]["revision"], 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_tickets_play_a_game_and_the_timeline_names_their_seats() {
    let site = Site::start(&[]);
    for protocol in PROTOCOLS {
        let id = format!("{protocol:?}");
        site.play_out(&id, "").await;
        let [white, black] = ["white", "black"].map(|seat| signed(&claims(&id, seat, json!({ "may": ["takeback"] }))));
        let offer = |revision: i32, kind: &str| json!({ "gameId": id, "expectedRevision": revision, "kind": kind });
        let mut acceptance = offer(4, "OFFER_KIND_TAKEBACK");
        acceptance["accept"] = true.into();
        for (ticket, rpc, request) in [
            (&white, "Move", a_move(&id, "e4")),
            (&black, "Move", a_move(&id, "f6")),
            (&black, "Offer", offer(3, "OFFER_KIND_TAKEBACK")),
            (&white, "AnswerOffer", acceptance),
            (&black, "End", json!({ "gameId": id, "reason": "END_REASON_RESIGNATION" })),
        ] {
            protocol.call(&site.server, ticket, rpc, request).await.reply();
        }
        let watched = protocol.call(&site.server, &ticket(&id, "spectator"), "Watch", json!({ "gameId": id })).await;
        let callers: Vec<_> = watched.replies.iter().map(|reply| &reply["game"]["lastChange"]["caller"]).collect();
        assert_eq!(
            callers,
            ["backend", "ticket:white", "ticket:black", "ticket:black", "ticket:white", "ticket:black"]
        );
        assert_eq!(watched.reply()["game"]["outcome"]["result"], "GAME_RESULT_WHITE_WINS");
    }

    site.play_out("aborted", "e4").await;
    let black = signed(&claims("aborted", "black", json!({ "may": ["abort"] })));
    let ended = site.call(&black, "End", json!({ "gameId": "aborted", "reason": "END_REASON_ABORT" })).await.reply();
    assert_eq!(ended["game"]["outcome"]["ending"], "ENDING_ABORTED");
}

#[tokio::test]
async fn a_url_takes_only_a_spectators_ticket_and_no_ticket_is_logged() {
    let site = Site::start(&[]);
    site.play_out("g", "f3 e5 g4 Qh4").await;
    let [spectator, white] = ["spectator", "white"].map(|seat| ticket("g", seat));
    let forged = format!("{spectator}A");
    for (path, bearer, verdict) in [
        ("/events?game_id=g", spectator.as_str(), "200"),
        ("/events?game_id=other", &spectator, "403 BEYOND_TICKET"),
        ("/events?game_id=g", &white, "403 BEYOND_TICKET"),
        ("/events?game_id=g", &forged, "401 BAD_TOKEN"),
        ("/events?game_id=g", TOKEN, "401 BAD_TOKEN"),
        ("/feed?until_current", &spectator, "403 BEYOND_TICKET"),
        ("/chessrules.v1.GameService/Status?encoding=json&message=%7B%7D", &spectator, "401 BAD_TOKEN"),
    ] {
        let fetched = curl(&site.server, &format!("{path}&ticket={bearer}"), &[], None);
        assert_eq!(fetched.verdict(), verdict, "{path}");
        assert_eq!(fetched.text().contains("ENDING_CHECKMATE"), verdict == "200");
    }
    assert_eq!(site.call(&white, "Move", a_move("g", "e4")).await.reason, "GAME_OVER");
    crate::support::eventually(async || !site.server.lines("move refused").is_empty()).await;
    let log = site.server.log_text();
    assert!([spectator, white].iter().flat_map(|ticket| ticket.split('.')).all(|part| !log.contains(part)));
}

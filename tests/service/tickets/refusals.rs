//! Which of a holder's calls go into the record of refusals, and under whose name.

use serde_json::{Value, json};

use super::protocols::PROTOCOLS;
use super::{Site, a_move, ticket_of};
use crate::support::clocks::now;
use crate::support::eventually;
use crate::support::tickets::{claims, signed, ticket};

pub(super) fn expired(seconds_ago: i64, game: &str, seat: &str) -> String {
    signed(&claims(game, seat, json!({ "exp": now() / 1000 - seconds_ago, "sub": "ann" })))
}

impl Site {
    /// Waits until the game has had `count` refusals, and gives those that it keeps.
    pub(super) async fn until_refusals(&self, id: &str, count: usize) -> Vec<Value> {
        let mut kept = Vec::new();
        eventually(async || {
            let record = self.backend("ListRefusals", json!({ "gameId": id })).await;
            kept = record["refusals"].as_array().cloned().unwrap_or_default();
            let found = kept.len() + record["omitted"].as_str().map_or(0, |omitted| omitted.parse().unwrap());
            assert!(found <= count, "{record}");
            found == count
        })
        .await;
        kept
    }
}

fn outline(refusal: &Value) -> String {
    let text = |field| refusal[field].as_str().unwrap_or("-");
    ["method", "caller", "subject", "player", "attempt", "reason"].map(text).join(" ")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_genuine_ticket_counts_for_its_own_game_even_when_it_has_expired() {
    let site = Site::start(&[]);
    for id in ["g", "other"] {
        site.play_out(id, "").await;
    }
    let forged = format!("{}x", ticket("g", "white"));
    for (bearer, reason) in
        [(&*forged, "BAD_TOKEN"), ("unknown", "BAD_TOKEN"), (&expired(90_000, "g", "white"), "TICKET_EXPIRED")]
    {
        assert_eq!(site.call(bearer, "Move", a_move("g", "a3")).await.reason, reason);
    }
    let lapsed = expired(5, "g", "white");
    for protocol in PROTOCOLS {
        assert_eq!(protocol.call(&site.server, &lapsed, "Move", a_move("g", "e4")).await.reason, "TICKET_EXPIRED");
    }
    for (bearer, rpc, request, reason) in [
        (&lapsed, "Move", a_move("g", &"x".repeat(20_000)), "TICKET_EXPIRED"),
        (&lapsed, "Move", a_move("other", "d4"), "TICKET_EXPIRED"),
        (&lapsed, "CheckIn", json!({ "gameId": "g" }), "TICKET_EXPIRED"),
        (&lapsed, "Delete", json!({ "gameId": "other" }), "TICKET_EXPIRED"),
        (&ticket("g", "black"), "End", json!({ "gameId": "g", "reason": "END_REASON_ABORT" }), "BEYOND_TICKET"),
        (&ticket("g", "black"), "ListRefusals", json!({ "gameId": "g" }), "BEYOND_TICKET"),
        (&ticket("g", "spectator"), "Move", a_move("g", "h4"), "BEYOND_TICKET"),
    ] {
        assert_eq!(site.call(bearer, rpc, request).await.reason, reason);
    }

    let rest = [
        "Move ticket:white ann - - TICKET_EXPIRED",
        "Move ticket:white ann COLOR_WHITE d4 TICKET_EXPIRED",
        "Delete ticket:white ann - - TICKET_EXPIRED",
        "End ticket:black - COLOR_BLACK abort BEYOND_TICKET",
        "Move ticket:spectator - - - BEYOND_TICKET",
    ];
    let expected = [&["Move ticket:white ann COLOR_WHITE e4 TICKET_EXPIRED"; 5][..], &rest].concat();
    let refusals = site.until_refusals("g", 10).await;
    assert_eq!(refusals.iter().map(outline).collect::<Vec<_>>(), expected);
    site.until_refusals("other", 0).await;
    assert_eq!(site.backend("Status", json!({ "gameId": "g" })).await["game"]["revision"], 1);

    let line = &site.server.lines("move refused")[0];
    let fields =
        ["level", "game_id", "subject", "attempt", "reason", "trace_id"].map(|field| line[field].as_str().unwrap());
    assert_eq!(fields, ["INFO", "g", "ann", "e4", "TICKET_EXPIRED", refusals[0]["traceId"].as_str().unwrap()]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_pushes_out_nobody_elses_evidence() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    site.call(&ticket_of("bo", "g", "black"), "Move", a_move("g", "e5")).await;
    let flooder = ticket_of("ann", "g", "white");
    let spectators: Vec<_> = (0..150).map(|number| ticket_of(&format!("fan-{number}"), "g", "spectator")).collect();
    let bearers = std::iter::repeat_n(&flooder, 300).chain(&spectators);
    futures_util::future::join_all(bearers.map(|bearer| site.call(bearer, "Move", a_move("g", "e5")))).await;

    let refusals = site.until_refusals("g", 451).await;
    let count = |caller: &str| refusals.iter().filter(|refusal| refusal["caller"] == caller).count();
    assert_eq!(["ticket:black", "ticket:white", "ticket:spectator"].map(count), [1, 100, 100]);
    assert!(refusals.iter().any(|refusal| outline(refusal) == "Move ticket:white ann - - OVERLOADED"));
}

#[tokio::test(flavor = "multi_thread")]
async fn past_2000_the_caller_that_has_been_quiet_longest_goes_first() {
    use crate::access::with_header;
    use crate::support::calls::move_in;

    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let games = site.server.games();
    // The first comes back before the end, so the second is the quietest.
    for person in (0..20).chain([0, 20]) {
        let header = format!("Bearer {}", ticket_of(&person.to_string(), "g", "white"));
        let call = async |_| games.stub().r#move(with_header(move_in("g", "?", 0), "authorization", &header)).await;
        futures_util::future::join_all((0..100).map(call)).await;
    }
    let refusals = site.until_refusals("g", 2200).await;
    let count = |person: &str| refusals.iter().filter(|refusal| refusal["subject"] == person).count();
    assert_eq!((refusals.len(), ["0", "1", "2", "20"].map(count)), (2000, [100, 0, 100, 100]));
}

//! A ticket names its person, and a label says whose seat it is.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Site, a_move, ticket_of};
use crate::support::store::Store;
use crate::support::tickets::{TOKEN, claims, signed, ticket};

crate::on_both_stores!(
    an_unseated_player_can_only_read_on_every_server,
    a_move_and_a_change_of_its_seat_never_both_win,
    one_of_twenty_visitors_gets_the_seat,
);

fn seating(id: &str, person: &str) -> Value {
    json!({ "gameId": id, "set": { "ticket.white": person } })
}

async fn an_unseated_player_can_only_read_on_every_server(store: Store) {
    let [one, other] = [(); 2].map(|()| Site::on(&store));
    one.backend("Start", json!({ "gameId": "g", "labels": { "ticket.white": "ann" } })).await;
    let ann = ticket_of("ann", "g", "white");
    let first_move = json!({ "gameId": "g", "move": { "text": "e4" }, "expectedRevision": 1 });
    one.call(&ann, "Move", first_move.clone()).await.reply();
    one.call(&ticket("g", "black"), "Move", a_move("g", "e5")).await.reply();
    // The first server still remembers the game with its old label.
    other.backend("SetLabels", seating("g", "bob")).await;

    let resignation = json!({ "gameId": "g", "reason": "END_REASON_RESIGNATION" });
    let offer = json!({ "gameId": "g", "expectedRevision": 4, "kind": "OFFER_KIND_DRAW" });
    for stranger in [&ann, &ticket("g", "white"), &ticket_of("", "g", "white")] {
        for site in [&one, &other] {
            for (rpc, request) in [
                ("Move", &a_move("g", "Nf3")),
                ("Move", &first_move),
                ("End", &resignation),
                ("Offer", &offer),
                ("CheckIn", &json!({ "gameId": "g" })),
            ] {
                assert_eq!(site.call(stranger, rpc, request.clone()).await.reason, "SEAT_TAKEN", "{rpc}");
            }
            assert_eq!(site.call(stranger, "Status", json!({ "gameId": "g" })).await.reply()["game"]["revision"], 4);
        }
    }
    one.call(&ticket_of("bob", "g", "white"), "End", resignation.clone()).await.reply();
    assert_eq!(one.call(&ann, "End", resignation).await.reason, "SEAT_TAKEN");

    let timeline = one.call(TOKEN, "Watch", json!({ "gameId": "g" })).await.replies;
    let subjects: Vec<_> =
        timeline.iter().map(|reply| reply["game"]["lastChange"]["subject"].as_str().unwrap_or("")).collect();
    assert_eq!(subjects, ["", "ann", "", "", "bob"]);
    assert_eq!(one.server.lines("move played")[0]["subject"], "ann");
    assert_eq!(one.server.lines("move refused")[0]["subject"], "ann");
}

async fn a_move_and_a_change_of_its_seat_never_both_win(store: Store) {
    let [one, other] = [(); 2].map(|()| Site::on(&store));
    for id in (0..30).map(|number| format!("g{number}")) {
        one.backend("Start", json!({ "gameId": id, "labels": { "ticket.white": "ann" } })).await;
        let ann = ticket_of("ann", &id, "white");
        let (moved, seated) =
            tokio::join!(one.call(&ann, "Move", a_move(&id, "e4")), other.backend("SetLabels", seating(&id, "bob")));
        // The move stands only if the label was changed after it.
        let (reason, revision) = if seated["game"]["ply"] == 1 { ("OK", 3) } else { ("SEAT_TAKEN", 2) };
        assert_eq!(moved.reason, reason);
        assert_eq!(one.backend("Status", json!({ "gameId": id })).await["game"]["revision"], revision);
    }
}

async fn one_of_twenty_visitors_gets_the_seat(store: Store) {
    let sites = [(); 2].map(|()| Site::on(&store));
    for (id, moves) in [("active", ""), ("over", "f3 e5 g4 Qh4")] {
        sites[0].play_out(id, moves).await;
        let visit = async |visitor: usize| {
            let mut request = seating(id, &format!("visitor-{visitor}"));
            request["expectAbsent"] = json!(["ticket.white"]);
            sites[visitor % 2].call(TOKEN, "SetLabels", request).await
        };
        let answers = join_all((0..20).map(visit)).await;
        let winner = answers.iter().position(|answer| answer.reason == "OK").unwrap();
        assert_eq!(answers.iter().filter(|answer| answer.reason == "LABEL_MISMATCH").count(), 19);
        let retried = visit(winner).await.reply();
        assert_eq!(retried["game"]["labels"]["ticket.white"], format!("visitor-{winner}"));
        assert_ne!(retried["changed"], true);

        let substitute = async |expected: &str| {
            let mut request = seating(id, "substitute");
            request["expect"] = json!({ "ticket.white": expected });
            sites[1].call(TOKEN, "SetLabels", request).await.reason
        };
        assert_eq!(substitute("someone else").await, "LABEL_MISMATCH");
        assert_eq!(substitute(&format!("visitor-{winner}")).await, "OK");
    }
    let both = json!({ "gameId": "over", "expect": { "a": "b" }, "expectAbsent": ["a"] });
    assert_eq!(sites[0].call(TOKEN, "SetLabels", both).await.reason, "INVALID_FIELD");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_subject_is_text_or_a_whole_number() {
    let site = Site::start(&[]);
    let longest = "é ".repeat(85) + "#";
    for (number, (sub, stored)) in
        [(json!(42), "42"), (json!("007 a  b"), "007 a  b"), (json!(longest), &longest)].into_iter().enumerate()
    {
        let id = format!("g{number}");
        site.backend("Start", json!({ "gameId": id, "labels": { "ticket.white": stored } })).await;
        site.call(&signed(&claims(&id, "white", json!({ "sub": sub }))), "Move", a_move(&id, "e4")).await.reply();
        assert_eq!(site.backend("Status", json!({ "gameId": id })).await["game"]["lastChange"]["subject"], stored);
    }
    for sub in [json!(1.5), json!(true), json!(["a"]), json!("two\nlines"), json!("x".repeat(257))] {
        let ticket = signed(&claims("g0", "black", json!({ "sub": sub })));
        assert_eq!(site.call(&ticket, "Status", json!({ "gameId": "g0" })).await.reason, "BAD_TOKEN", "{sub}");
    }
    let request = json!({ "gameId": "g0", "seat": "SEAT_BLACK", "subject": "two\nlines" });
    assert_eq!(site.call(TOKEN, "CreateTicket", request).await.reason, "INVALID_FIELD");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unseated_player_cannot_use_up_the_calls_of_the_next() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let ann = ticket_of("ann", "g", "white");
    let flood = join_all((0..300).map(|_| site.call(&ann, "Status", json!({ "gameId": "g" })))).await;
    assert!(flood.iter().any(|answer| answer.reason == "OVERLOADED"));
    let bob = ticket_of("bob", "g", "white");
    let calls = join_all((0..90).map(|_| site.call(&bob, "Status", json!({ "gameId": "g" })))).await;
    assert!(calls.iter().all(|answer| answer.reason == "OK"));
}

//! `CreateTicket`, and the file of keys.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use serde_json::{Value, json};

use super::Site;
use super::protocols::Protocol;
use crate::support::clocks::{at, now};
use crate::support::server::Server;
use crate::support::tickets::{AccessFiles, KEY_NAME, SECRET, TOKEN, ticket};

/// Verifies a ticket as any JWT library would, and gives its claims.
fn claims_of(ticket: &str) -> Value {
    let parts: Vec<_> = ticket.split('.').map(|part| URL_SAFE_NO_PAD.decode(part).unwrap()).collect();
    let key = hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes());
    hmac::verify(&key, ticket.rsplit_once('.').unwrap().0.as_bytes(), &parts[2]).unwrap();
    let header: Value = serde_json::from_slice(&parts[0]).unwrap();
    assert_eq!(header, json!({ "typ": "JWT", "alg": "HS256", "kid": KEY_NAME }));
    serde_json::from_slice(&parts[1]).unwrap()
}

#[tokio::test]
async fn a_created_ticket_is_a_jwt_with_the_documented_claims() {
    let site = Site::start(&[]);
    let may = ["PRIVILEGE_TAKEBACK", "PRIVILEGE_ABORT", "PRIVILEGE_BERSERK", "PRIVILEGE_ABORT"];
    for (request, seconds, mut expected) in [
        (json!({ "gameId": "g", "seat": "SEAT_WHITE" }), 86_400, json!({ "seat": "white" })),
        (
            json!({ "gameId": "g", "seat": "SEAT_BLACK", "lifetime": "1s", "may": may }),
            1,
            json!({ "seat": "black", "may": ["takeback", "abort", "berserk"] }),
        ),
        (
            json!({ "gameId": "g", "seat": "SEAT_SPECTATOR", "lifetime": "31536000s", "delay": "3600s" }),
            31_536_000,
            json!({ "seat": "spectator", "delay": 3600 }),
        ),
    ] {
        let before = now();
        let created = site.backend("CreateTicket", request).await;
        let expiry = at(created["expireTime"].as_str().unwrap().parse().ok());
        assert!((before..=now() + 1000).contains(&(expiry - seconds * 1000)));
        expected["aud"] = "chessrules".into();
        expected["game"] = "g".into();
        expected["exp"] = (expiry / 1000).into();
        assert_eq!(claims_of(created["ticket"].as_str().unwrap()), expected);
    }
}

#[tokio::test]
async fn a_wrong_request_names_its_field() {
    let site = Site::start(&[]);
    for (seat, field, value) in [
        ("SEAT_WHITE", "game_id", json!("no such id")),
        ("SEAT_WHITE", "seat", json!("SEAT_UNSPECIFIED")),
        ("SEAT_WHITE", "seat", json!(9)),
        ("SEAT_WHITE", "lifetime", json!("0.5s")),
        ("SEAT_WHITE", "lifetime", json!("31536001s")),
        ("SEAT_WHITE", "lifetime", json!("-5s")),
        ("SEAT_WHITE", "delay", json!("5s")),
        ("SEAT_WHITE", "may", json!(["PRIVILEGE_UNSPECIFIED"])),
        ("SEAT_SPECTATOR", "may", json!(["PRIVILEGE_ABORT"])),
        ("SEAT_SPECTATOR", "delay", json!("1.5s")),
        ("SEAT_SPECTATOR", "delay", json!("3601s")),
    ] {
        let mut request = json!({ "game_id": "g", "seat": seat });
        request[field] = value;
        let answer = site.call(TOKEN, "CreateTicket", request).await;
        assert!(answer.reason == "INVALID_FIELD" && answer.sentence.starts_with(field), "{field}: {answer:?}");
    }
}

#[tokio::test]
async fn with_no_key_tickets_are_neither_made_nor_taken() {
    let files = AccessFiles::new();
    std::fs::write(&files.keys, "# none yet\n").unwrap();
    for flags in [&files.flags()[..], &files.flags()[..2]] {
        let server = Server::start(flags);
        let request = json!({ "gameId": "g", "seat": "SEAT_WHITE" });
        assert_eq!(Protocol::Grpc.call(&server, TOKEN, "CreateTicket", request).await.reason, "NO_TICKET_KEY");
        let status = Protocol::Grpc.call(&server, &ticket("g", "white"), "Status", json!({ "gameId": "g" })).await;
        assert_eq!(status.reason, "BAD_TOKEN");
    }
}

#[test]
fn a_wrong_file_of_keys_stops_the_server_and_is_not_repeated() {
    let files = AccessFiles::new();
    assert!(Server::refusal(&mut Server::command(&files.flags()[2..])).contains("needs --tokens-file"));
    for (content, cause) in [
        (format!("one {}", &SECRET[1..]), "line 1: a secret is 32 bytes or more"),
        (format!("\n{SECRET}"), "line 2: a line is NAME SECRET"),
        (format!("one read {SECRET}"), "line 1: a line is NAME SECRET"),
        (format!("one {SECRET}\none {SECRET}"), "line 2: an earlier line has the same name"),
    ] {
        std::fs::write(&files.keys, content).unwrap();
        let said = Server::refusal(&mut Server::command(&files.flags()));
        assert!(said.contains("--ticket-keys-file") && said.contains(cause) && !said.contains("thirty-two"), "{said}");
    }
}

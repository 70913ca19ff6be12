//! Tickets that are forged, malformed, expired, or of a key that has gone.

use std::time::Duration;

use futures_util::future::join_all;
use ring::hmac::{HMAC_SHA256, HMAC_SHA384, HMAC_SHA512};
use serde_json::{Value, json};

use super::protocols::PROTOCOLS;
use super::{Site, a_move};
use crate::curl::{JSON, curl, path_of};
use crate::support::clocks::now;
use crate::support::eventually;
use crate::support::tickets::{KEY_NAME, SECRET, claims, jwt, signed, ticket};

const OTHER_SECRET: &str = "another-secret-that-is-long-enough";

fn white_with(more: Value) -> String {
    signed(&claims("g", "white", more))
}

fn white_without(claim: &str) -> String {
    let mut claims = claims("g", "white", Value::Null);
    claims.as_object_mut().unwrap().remove(claim);
    signed(&claims)
}

/// Each with a word that its error's sentence must have.
fn bad_tickets() -> Vec<(String, &'static str)> {
    let good = claims("g", "white", Value::Null);
    let header = |alg: &str, kid: &str| json!({ "alg": alg, "kid": kid });
    let without_signature = |ticket: String| ticket[..=ticket.rfind('.').unwrap()].to_owned();
    let spectator = ticket("g", "spectator");
    let spectator_with = |more| signed(&claims("g", "spectator", more));
    vec![
        (jwt(&header("HS256", KEY_NAME), &good, HMAC_SHA256, OTHER_SECRET), "not signed"),
        (without_signature(signed(&good)) + spectator.rsplit('.').next().unwrap(), "not signed"),
        (without_signature(signed(&good)), "not signed"),
        (without_signature(jwt(&header("none", KEY_NAME), &good, HMAC_SHA256, SECRET)), "HS256"),
        (jwt(&header("none", KEY_NAME), &good, HMAC_SHA256, SECRET), "HS256"),
        (jwt(&header("HS512", KEY_NAME), &good, HMAC_SHA256, SECRET), "not signed"),
        (jwt(&header("RS256", KEY_NAME), &good, HMAC_SHA256, SECRET), "HS256"),
        (jwt(&header("HS256", "unknown"), &good, HMAC_SHA256, SECRET), "`kid`"),
        (jwt(&json!({ "alg": "HS256" }), &good, HMAC_SHA256, SECRET), "`kid`"),
        ("a.b.c".to_owned(), "HS256"),
        (white_without("aud"), "`aud`"),
        (white_without("game"), "`game`"),
        (white_without("seat"), "`seat`"),
        (white_without("exp"), "`exp`"),
        (white_with(json!({ "aud": "elsewhere" })), "`aud`"),
        (white_with(json!({ "aud": [] })), "`aud`"),
        (white_with(json!({ "aud": 1 })), "`aud`"),
        (white_with(json!({ "game": 7 })), "`game`"),
        (white_with(json!({ "game": "" })), "`game`"),
        (white_with(json!({ "seat": "WHITE" })), "`seat`"),
        (white_with(json!({ "exp": "4102444800" })), "`exp`"),
        (white_with(json!({ "nbf": now() / 1000 + 30 })), "`nbf`"),
        (white_with(json!({ "exp": null })), "lacks the claim `exp`"),
        (white_with(json!({ "exp": now() + 60_000 })), "milliseconds"),
        (white_with(json!({ "exp": now() / 1000 + 367 * 86_400 })), "366 days"),
        (white_with(json!({ "exp": 1e300 })), "366 days"),
        (white_with(json!({ "delay": 5 })), "`delay`"),
        (white_with(json!({ "may": "abort" })), "`may`"),
        (white_with(json!({ "may": ["abort", "delete"] })), "`may`"),
        (spectator_with(json!({ "delay": "900" })), "`delay`"),
        (spectator_with(json!({ "delay": -1 })), "`delay`"),
        (spectator_with(json!({ "delay": 0.5 })), "`delay`"),
        (spectator_with(json!({ "delay": 3601 })), "`delay`"),
    ]
}

#[tokio::test(flavor = "multi_thread")]
async fn a_forged_malformed_or_expired_ticket_is_refused_with_its_cause() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let watch = json!({ "gameId": "g", "untilCurrent": true });
    let bad = bad_tickets().into_iter().map(|(ticket, cause)| (ticket, "BAD_TOKEN", cause));
    let expired = [json!(now() / 1000), json!(now() as f64 / 1e3), json!(-1)];
    let expired = expired.map(|exp| (white_with(json!({ "exp": exp })), "TICKET_EXPIRED", "expired"));
    for (ticket, reason, cause) in bad.chain(expired) {
        for protocol in PROTOCOLS {
            for (rpc, request) in [("Move", a_move("g", "e4")), ("Watch", watch.clone())] {
                let answer = protocol.call(&site.server, &ticket, rpc, request).await;
                assert!(
                    answer.reason == reason && answer.sentence.contains(cause),
                    "{ticket} {protocol:?}: {answer:?}"
                );
            }
        }
    }

    // What other libraries add, or write differently.
    for more in [
        json!({ "aud": ["lobby", "chessrules"], "sub": 42, "iss": "lobby", "iat": now(), "user": { "id": 1 } }),
        json!({ "exp": now() as f64 / 1e3 + 60.5, "nbf": now() / 1000, "may": [] }),
        json!({ "exp": now() / 1000 + 366 * 86_400 - 60 }),
        json!({ "nbf": null, "delay": null, "may": null, "sub": null, "iss": null }),
    ] {
        assert_eq!(site.call(&white_with(more), "Watch", watch.clone()).await.revisions(), [1]);
    }
    for (alg, hash) in [("HS384", HMAC_SHA384), ("HS512", HMAC_SHA512)] {
        let ticket = jwt(&json!({ "alg": alg, "kid": KEY_NAME }), &claims("g", "white", Value::Null), hash, SECRET);
        assert_eq!(site.call(&ticket, "Watch", watch.clone()).await.revisions(), [1]);
    }
    let refused = curl(&site.server, &path_of("Status"), &[JSON], Some(b"{}"));
    assert_eq!(refused.header("www-authenticate"), r#"Bearer realm="chessrules""#);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_open_watch_ends_when_its_ticket_expires_though_the_game_is_silent() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let expiry = now() + 3000;
    let ticket = white_with(json!({ "exp": expiry as f64 / 1e3 }));
    let watches = PROTOCOLS.map(|protocol| protocol.call(&site.server, &ticket, "Watch", json!({ "gameId": "g" })));
    for answer in join_all(watches).await {
        assert_eq!((answer.revisions(), answer.reason.as_str()), (vec![1], "TICKET_EXPIRED"));
    }
    let late = Duration::from_millis((now() + 1 - expiry).try_into().expect("they ended early"));
    assert!(late < Duration::from_secs(2), "{late:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_key_signs_all_verify_and_removing_one_revokes_its_tickets() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let create = async || {
        let created = site.backend("CreateTicket", json!({ "gameId": "g", "seat": "SEAT_WHITE" })).await;
        created["ticket"].as_str().unwrap().to_owned()
    };
    let header_of = |ticket: &str| ticket.split('.').next().unwrap().to_owned();
    let reason = async |ticket: &str| site.call(ticket, "Status", json!({ "gameId": "g" })).await.reason;
    let old = create().await;
    let header = format!("Bearer {old}");
    let headers = [("authorization", header.as_str())];
    let request = json!({ "gameId": "g", "afterRevision": 1 });
    let watches =
        join_all(PROTOCOLS.map(|protocol| protocol.open(&site.server, &headers, "Watch", request.clone()))).await;

    std::fs::write(&site.files.keys, "second too-short").unwrap();
    eventually(async || site.server.log_text().contains("keeping the old ticket keys")).await;
    assert!(reason(&old).await == "OK" && !site.server.log_text().contains("too-short"));

    let both = format!("\u{feff}# keys\r\n\r\n second\t#{OTHER_SECRET}  # since June\r\n{KEY_NAME} {SECRET}");
    std::fs::write(&site.files.keys, both).unwrap();
    eventually(async || header_of(&create().await) != header_of(&old)).await;
    let new = create().await;
    assert_eq!([reason(&old).await, reason(&new).await], ["OK", "OK"]);

    // The old name stays, with another secret.
    std::fs::write(&site.files.keys, format!("second #{OTHER_SECRET}\n{KEY_NAME} {OTHER_SECRET}")).unwrap();
    eventually(async || reason(&old).await == "BAD_TOKEN").await;
    site.call(&new, "Move", a_move("g", "e4")).await.reply();
    for (watch, protocol) in watches.into_iter().zip(PROTOCOLS) {
        let answer = watch.finish().await;
        assert_eq!((answer.replies.len(), answer.reason.as_str()), (0, "BAD_TOKEN"));
        assert_eq!(protocol.call(&site.server, &old, "Status", json!({ "gameId": "g" })).await.reason, "BAD_TOKEN");
    }
}

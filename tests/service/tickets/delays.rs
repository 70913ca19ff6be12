//! A delayed spectator, who tries to learn the present.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::protocols::{Answer, OpenCall, PROTOCOLS, Protocol};
use super::{Site, a_move};
use crate::support::clocks::{at, now};
use crate::support::store::Store;
use crate::support::tickets::{claims, signed};

crate::on_both_stores!(
    no_message_error_or_closing_tells_of_a_later_revision,
    each_revision_comes_when_it_is_old_enough_with_the_labels_of_now,
);

fn time_of(text: &Value) -> i64 {
    at(text.as_str().unwrap().parse().ok())
}

async fn open(site: &Site, protocol: Protocol, delay: i64, request: Value) -> OpenCall {
    let ticket = signed(&claims(request["gameId"].as_str().unwrap(), "spectator", json!({ "delay": delay })));
    protocol.open(&site.server, &[("authorization", &format!("Bearer {ticket}"))], "Watch", request).await
}

/// What a spectator can tell from an answer, apart from its times.
fn summary(answer: &Answer) -> (Vec<i64>, &str, &str) {
    (answer.revisions(), &answer.reason, &answer.sentence)
}

/// Two games have the same old moves. One has stood still since, and the other has gone on to mate.
async fn no_message_error_or_closing_tells_of_a_later_revision(store: Store) {
    let site = Site::start(&["--store", &store.location()]);
    for id in ["still", "mated"] {
        site.play_out(id, "f3 e5").await;
    }
    store.execute("UPDATE chess_revisions SET time = time - 1200000000");
    site.play_out("young", "f3 e5 g4 Qh4").await;
    for text in ["g4", "Qh4"] {
        site.backend("Move", a_move("mated", text)).await;
    }

    for protocol in PROTOCOLS {
        let ask = async |id: &str, after: i32| {
            let request = json!({ "gameId": id, "afterRevision": after, "untilCurrent": true });
            open(&site, protocol, 600, request).await.finish().await
        };
        for after in 0..7 {
            let mated = ask("mated", after).await;
            assert_eq!(summary(&mated), summary(&ask("still", after).await));
            assert_eq!(mated.revisions(), Vec::from_iter(i64::from(after) + 1..=3));
            assert_eq!(mated.reason, if after <= 3 { "OK" } else { "REVISION_MISMATCH" });
            assert!(mated.replies.iter().all(|reply| time_of(&reply["serverTime"]) <= now() + 1000 - 600_000));
        }
        assert_eq!(summary(&ask("young", 0).await), (vec![], "OK", ""));
        assert!(ask("young", 1).await.sentence.contains("at revision 0,"));
    }

    // These watches stay open though their games are over, until the games are deleted, which is not delayed.
    for (id, after, revisions) in [("mated", 3, vec![]), ("young", 0, vec![])] {
        let request = json!({ "gameId": id, "afterRevision": after });
        let watches = join_all(PROTOCOLS.map(|protocol| open(&site, protocol, 600, request.clone()))).await;
        site.backend("Delete", json!({ "gameId": id })).await;
        for watch in watches {
            let answer = watch.finish().await;
            assert_eq!((answer.revisions(), answer.reason.as_str()), (revisions.clone(), "GAME_NOT_FOUND"));
        }
    }
}

async fn each_revision_comes_when_it_is_old_enough_with_the_labels_of_now(store: Store) {
    const DELAY: i64 = 3;
    let site = Site::start(&["--store", &store.location()]);
    let control = json!({ "stages": [{ "time": "60s" }] });
    site.backend("Start", json!({ "gameId": "g", "timeControl": control, "labels": { "White": "erased" } })).await;
    let watches = join_all(PROTOCOLS.map(|protocol| open(&site, protocol, DELAY, json!({ "gameId": "g" })))).await;
    for text in ["f3", "e5", "g4", "Qh4"] {
        site.backend("Move", a_move("g", text)).await;
    }
    site.backend("SetLabels", json!({ "gameId": "g", "set": { "White": "anonymous" } })).await;
    let relabelled = now();

    for answer in join_all(watches.into_iter().map(OpenCall::finish)).await {
        assert_eq!((answer.revisions(), answer.reason.as_str()), (vec![1, 2, 3, 4, 5], "OK"));
        for reply in &answer.replies {
            let made = time_of(&reply["game"]["updateTime"]);
            let sent = time_of(&reply["serverTime"]) + DELAY * 1000;
            assert!(made + DELAY * 1000 <= sent && sent <= now() + 100, "{reply}");
            assert!(reply["game"]["labels"]["White"] == "anonymous" || made + DELAY * 1000 < relabelled);
        }
        // The clock that a spectator works out is the one of that moment.
        let first = &answer.replies[0];
        assert!(time_of(&first["game"]["clock"]["deadline"]) - time_of(&first["serverTime"]) > 60_000 - DELAY * 1000);
    }
}

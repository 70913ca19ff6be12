//! Check-ins, and the claim that a player has left. These wait for the clock, since the passing of time is what they test.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::protocols::Answer;
use super::{Site, a_move};
use crate::support::clocks::{at, now};
use crate::support::store::Store;
use crate::support::tickets::{TOKEN, ticket};

crate::on_both_stores!(
    a_side_that_has_left_can_be_claimed_against,
    a_check_in_and_a_claim_never_both_win,
    a_player_who_checks_in_is_safe_through_a_restart_an_outage_and_a_pause,
);

fn time_of(text: &Value) -> i64 {
    at(text.as_str().unwrap().parse().ok())
}

impl Site {
    async fn start_with_leave_time(&self, id: &str, leave_time: &str) -> Value {
        let control = json!({ "stages": [{ "time": "3600s" }], "leaveTime": leave_time });
        self.backend("Start", json!({ "gameId": id, "timeControl": control })).await
    }

    async fn check_in(&self, id: &str, seat: &str) -> Answer {
        self.call(&ticket(id, seat), "CheckIn", json!({ "gameId": id })).await
    }

    /// The player in `seat` claims that the opponent has left.
    async fn claim(&self, id: &str, seat: &str) -> Answer {
        let opponent = if seat == "white" { "COLOR_BLACK" } else { "COLOR_WHITE" };
        let request = json!({ "gameId": id, "reason": "END_REASON_DESERTION", "player": opponent });
        self.call(&ticket(id, seat), "End", request).await
    }

    async fn desertion_time(&self, id: &str) -> Option<i64> {
        self.backend("Status", json!({ "gameId": id })).await.get("desertionTime").map(time_of)
    }

    async fn adjust_clock(&self, id: &str, action: &str) {
        let revision = &self.backend("Status", json!({ "gameId": id })).await["game"]["revision"];
        self.backend("AdjustClock", json!({ "gameId": id, "expectedRevision": revision, "action": action })).await;
    }
}

async fn wait_until(time: i64) {
    sleep(Duration::from_millis((time + 50 - now()).max(0) as u64)).await;
}

async fn a_side_that_has_left_can_be_claimed_against(store: Store) {
    let [one, other] = [(); 2].map(|()| Site::on(&store));
    let started = time_of(&one.start_with_leave_time("g", "3s").await["game"]["updateTime"]);
    let first = other.desertion_time("g").await.unwrap();
    assert!((4500..5500).contains(&(first - started)), "{}", first - started);
    assert_eq!(other.claim("g", "black").await.reason, "TOO_EARLY");

    // Nothing is written for the side that waits, and an offer does not begin the turn anew.
    wait_until(first).await;
    assert_eq!(time_of(&one.check_in("g", "black").await.reply()["desertionTime"]), first);
    one.backend("SetLabels", json!({ "gameId": "g", "set": { "a": "b" } })).await;
    assert_eq!(other.desertion_time("g").await, Some(first));
    assert_eq!(other.claim("g", "white").await.reason, "TOO_EARLY");
    assert_eq!(store.integer("SELECT count(present_until) FROM chess_games"), 0);

    // A late check-in still counts, and the next one need not be written.
    let late = one.check_in("g", "white").await.reply();
    let put_off = time_of(&late["desertionTime"]);
    assert!((3000..=4500).contains(&(put_off - time_of(&late["serverTime"]))), "{late}");
    assert_eq!(time_of(&other.check_in("g", "white").await.reply()["desertionTime"]), put_off);
    assert_eq!(other.claim("g", "black").await.reason, "TOO_EARLY");

    // That check-in says nothing of a later turn at the same ply.
    let revision = &one.backend("Move", a_move("g", "e4")).await["game"]["revision"];
    let undone = one.backend("TakeBack", json!({ "gameId": "g", "expectedRevision": revision })).await;
    let last = other.desertion_time("g").await.unwrap();
    assert!((4500..5500).contains(&(last - time_of(&undone["game"]["updateTime"]))));
    wait_until(last).await;
    let ended = other.claim("g", "black").await.reply();
    assert_eq!(ended["game"]["outcome"], json!({ "result": "GAME_RESULT_BLACK_WINS", "ending": "ENDING_DESERTION" }));
    assert_eq!(one.claim("g", "black").await.reply()["replayed"], true);
    let afterwards = one.check_in("g", "white").await.reply();
    assert_eq!((&afterwards["revision"], afterwards.get("desertionTime")), (&ended["game"]["revision"], None));
}

async fn a_check_in_and_a_claim_never_both_win(store: Store) {
    let [one, other] = [(); 2].map(|()| Site::on(&store));
    let ids: Vec<_> = (0..40).map(|number| format!("g{number}")).collect();
    join_all(ids.iter().map(|id| one.start_with_leave_time(id, "3s"))).await;
    let times = join_all(ids.iter().map(|id| one.desertion_time(id))).await;
    wait_until(times.into_iter().flatten().max().unwrap()).await;
    for (number, id) in ids.iter().enumerate() {
        let claiming = async {
            sleep(Duration::from_millis(number as u64 % 4)).await;
            other.claim(id, "black").await
        };
        let (checked_in, claimed) = tokio::join!(one.check_in(id, "white"), claiming);
        let was_put_off = checked_in.reply().get("desertionTime").is_some();
        assert_eq!(claimed.reason, if was_put_off { "TOO_EARLY" } else { "OK" }, "{id}");
    }
}

async fn a_player_who_checks_in_is_safe_through_a_restart_an_outage_and_a_pause(store: Store) {
    // A third of the `leave_time` passes before each call, and the opponent claims just before the player checks in.
    let round = async |site: &Site| {
        sleep(Duration::from_millis(3333)).await;
        assert_eq!(site.claim("g", "black").await.reason, "TOO_EARLY");
        site.check_in("g", "white").await.reply();
    };
    let [mut one, mut other] = [(); 2].map(|()| Site::on(&store));
    one.start_with_leave_time("g", "10s").await;
    round(&one).await;
    one.server.stop();
    round(&other).await;
    let one = Site::on(&store);
    other.server.stop();
    round(&one).await;

    let before = one.desertion_time("g").await.unwrap();
    one.adjust_clock("g", "CLOCK_ACTION_PAUSE").await;
    assert_eq!(one.check_in("g", "white").await.reply().get("desertionTime"), None);
    wait_until(before).await;
    assert_eq!(one.claim("g", "black").await.reason, "TOO_EARLY");
    one.adjust_clock("g", "CLOCK_ACTION_RESUME").await;
    round(&one).await;

    let before = one.desertion_time("g").await.unwrap();
    drop(one);
    wait_until(before).await;
    round(&Site::on(&store)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_in_succeeds_in_any_game_but_a_claim_needs_a_leave_time_and_a_running_clock() {
    let site = Site::start(&[]);
    site.play_out("untimed", "e4").await;
    site.play_out("over", "f3 e5 g4 Qh4").await;
    let control = json!({ "stages": [{ "time": "60s" }], "firstMoveTime": "60s", "leaveTime": "3s" });
    site.backend("Start", json!({ "gameId": "waiting", "timeControl": control })).await;
    for (id, revision, reason) in
        [("untimed", 2, "BEYOND_TICKET"), ("over", 5, "BEYOND_TICKET"), ("waiting", 1, "TOO_EARLY")]
    {
        let reply = site.check_in(id, "white").await.reply();
        assert_eq!((&reply["revision"], reply.get("desertionTime")), (&json!(revision), None));
        assert_eq!(site.claim(id, "black").await.reason, reason);
    }
    let by_token = json!({ "gameId": "waiting", "reason": "END_REASON_DESERTION", "player": "COLOR_BLACK" });
    site.backend("End", by_token).await;
    assert_eq!(site.call(TOKEN, "CheckIn", json!({ "gameId": "over" })).await.reason, "INVALID_FIELD");
    for leave_time in ["2.999s", "86401s"] {
        let control = json!({ "stages": [{ "time": "60s" }], "leaveTime": leave_time });
        assert_eq!(site.call(TOKEN, "Start", json!({ "timeControl": control })).await.reason, "INVALID_FIELD");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_console_checks_in_for_its_player() {
    let site = Site::start(&[]);
    site.start_with_leave_time("g", "3s").await;
    let first = site.desertion_time("g").await.unwrap();
    let mut console = crate::support::command(env!("CARGO_BIN_EXE_chess-client"));
    console.args(["--server", &site.server.address, "--token", &ticket("g", "white"), "play"]);
    let mut console = console.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::null()).spawn().unwrap();
    crate::support::eventually(async || site.desertion_time("g").await.unwrap() > first + 1000).await;
    drop(console.stdin.take());
    assert!(console.wait().unwrap().success());
}

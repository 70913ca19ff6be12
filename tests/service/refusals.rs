//! The record of refusals: what goes into it, what it keeps, and how it outlasts faults.

use std::collections::HashSet;
use std::time::Duration;

use chess_rules::proto::*;
use futures_util::future::join_all;
use tonic::{Code, Request};

use crate::client::run_at;
use crate::support::calls::{assert_fault, end_of, move_in, new_game, text_move};
use crate::support::clocks::{Act, at, change, deadline, millis, timed, white_has};
use crate::support::feed::{from_start, labelled, labels};
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{eventually, free_port};

crate::on_both_stores!(
    every_refused_change_is_recorded_and_any_server_lists_it,
    two_servers_floods_keep_the_first_and_the_last_and_count_the_rest,
    calls_that_the_store_fails_are_recorded_when_it_is_back,
    refusals_go_with_their_game_or_with_age,
    a_damaged_record_says_so_and_is_begun_anew,
);

fn outline(refusal: &Refusal) -> String {
    let Refusal { method, expected_revision, attempt, reason, .. } = refusal;
    format!("{method} {:?} {expected_revision} [{attempt}] {reason}", refusal.player())
}

async fn every_refused_change_is_recorded_and_any_server_lists_it(store: Store) {
    let server = store.serve(&["--server-name", "east"]);
    let games = server.games();
    games.play_out(labelled("g", "White=Secret"), "e4 e5").await;
    let before = games.server_time("g").await;
    let squares = Move { source: "a1".into(), target: "a5".into(), ..Default::default() };
    games
        .play(MoveRequest { r#move: Some(squares), player: Color::White.into(), ..move_in("g", "", 3) })
        .await
        .unwrap_err();
    games.play(move_in("g", "d4", 1)).await.unwrap_err();
    games.play(move_in("g", &format!("\x1b[2J{}", "x".repeat(3000)), 0)).await.unwrap_err();
    games.play(MoveRequest { r#move: None, ..move_in("g", "", 0) }).await.unwrap_err();
    games.end(end_of("g", EndReason::Abort, Color::Unspecified)).await.unwrap_err();
    for act in [Act::Answer(Color::Black, OfferKind::Draw, true), Act::TakeBack(9), Act::Pause] {
        games.act("g", 3, act).await.unwrap_err();
    }
    games.act("g", 3, Act::Overrule(GameResult::Draw)).await.unwrap_err();
    let expecting = SetLabelsRequest {
        game_id: "g".into(),
        set: labels("White=Hidden"),
        expect: labels("White=Private"),
        ..Default::default()
    };
    games.stub().set_labels(expecting).await.unwrap_err();
    games.relay("g", "[White \"Hidden\"] [Variant \"Private\"] 1. e4 *", "").await.unwrap_err();
    // None of these would have changed the game.
    games.start(labelled("g", "White=Other")).await.unwrap_err();
    games.stub().check_in(CheckInRequest { game_id: "g".into(), player: 0 }).await.unwrap_err();
    games.watch("g", 99, true).await.unwrap_err();
    games.play(move_in("g", "e4", 1)).await.unwrap();
    let after = games.server_time("g").await;
    games.play(move_in("g", "Ke3", 3)).await.unwrap_err();

    let record = store.serve(&[]).games().until_refusals("g", 12).await;
    let expected = [
        "Move White 3 [a1a5] PATH_BLOCKED",
        "Move Unspecified 1 [d4] REVISION_MISMATCH",
        &format!("Move Unspecified 0 [\\u{{1b}}[2J{}…] MALFORMED", "x".repeat(39)),
        "Move Unspecified 0 [] INVALID_FIELD",
        "End Unspecified 0 [abort] TOO_LATE",
        "AnswerOffer Black 3 [accept draw] NO_OFFER",
        "TakeBack Unspecified 3 [] NOTHING_TO_TAKE_BACK",
        "AdjustClock Unspecified 3 [pause] NO_CLOCK",
        "Overrule Unspecified 3 [] GAME_NOT_OVER",
        "SetLabels Unspecified 0 [] LABEL_MISMATCH",
        "Relay Unspecified 0 [] INVALID_HISTORY",
        "Move Unspecified 3 [Ke3] NO_MATCHING_PIECE",
    ];
    assert_eq!(record.refusals.iter().map(outline).collect::<Vec<_>>(), expected);
    let first = &record.refusals[0];
    assert_eq!((first.server.as_str(), &first.squares[..], first.trace_id.len()), ("east", &["a2".to_owned()][..], 32));
    assert!(record.refusals[..11].iter().all(|refusal| (before..=after).contains(&at(refusal.time))));
    let text = format!("{record:?}");
    assert!(["Secret", "Hidden", "Private"].iter().all(|value| !text.contains(value)), "{text}");
    assert_eq!(games.events(from_start()).await.unwrap().len(), 3, "a refusal makes no revision and no event");
    assert_fault(games.refusals("other").await, Code::NotFound, "GAME_NOT_FOUND");
}

async fn two_servers_floods_keep_the_first_and_the_last_and_count_the_rest(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let games = servers.each_ref().map(Server::games);
    games[0].start(new_game("g")).await.unwrap();
    let mut versions = HashSet::new();
    let began = std::time::Instant::now();
    for number in 0..600 {
        // The servers' clocks agree to within a millisecond or so.
        if !(25..515).contains(&number) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        games[number % 2].play(move_in("g", &format!("x{number}"), 0)).await.unwrap_err();
        if number % 20 == 0 {
            versions.extend(store.texts("SELECT CAST(version AS TEXT) FROM chess_refusals"));
        }
    }
    assert!(versions.len() as u64 <= 2 * (1 + began.elapsed().as_secs()), "each server writes at most once a second");
    let record = games[1].until_refusals("g", 600).await;
    let expected: Vec<_> = (0..20).chain(520..600).map(|number| format!("x{number}")).collect();
    assert_eq!(record.refusals.into_iter().map(|refusal| refusal.attempt).collect::<Vec<_>>(), expected);
    assert!(run_at(&servers[0], "refusals g").err.contains("leaves out 500 refusals"));
}

async fn calls_that_the_store_fails_are_recorded_when_it_is_back(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    let lock = store.lock_games().await;
    let mut impatient = Request::new(move_in("g", "d4", 1));
    impatient.set_timeout(Duration::from_millis(300));
    games.stub().r#move(impatient).await.unwrap_err();
    assert_fault(games.play(move_in("g", "e4", 1)).await, Code::Unavailable, "STORE_UNAVAILABLE");
    drop(lock);

    let record = games.until_refusals("g", 2).await;
    assert!(["DEADLINE_EXCEEDED", "CANCELLED"].contains(&record.refusals[0].reason.as_str()), "{record:?}");
    assert_eq!(record.refusals[0].attempt, "d4");
    assert_eq!(outline(&record.refusals[1]), "Move Unspecified 1 [e4] STORE_UNAVAILABLE");
    assert_eq!(server.lines("call given up")[0]["game_id"], "g");
}

async fn refusals_go_with_their_game_or_with_age(store: Store) {
    let mut server = store.serve(&[]);
    let games = server.games();
    for id in ["deleted", "reused", "kept"] {
        games.start(new_game(id)).await.unwrap();
        games.play(move_in(id, "e5", 0)).await.unwrap_err();
    }
    games.until_refusals("deleted", 1).await;
    games.play(move_in("reused", "e6", 0)).await.unwrap_err();
    games.delete("deleted").await.unwrap();
    games.delete("reused").await.unwrap();
    games.start(new_game("reused")).await.unwrap();
    games.play(move_in("kept", "e6", 0)).await.unwrap_err();
    // A server that is stopped writes what it holds.
    server.stop();
    let server = store.serve(&[]);
    assert_eq!(server.games().refusals("kept").await.unwrap().refusals.len(), 2);
    assert_eq!(store.integer("SELECT count(*) FROM chess_refusals"), 1);

    let _forgetful = store.serve(&["--refusal-retain", "1ms"]);
    eventually(async || store.integer("SELECT count(*) FROM chess_refusals") == 0).await;
    assert_eq!(server.games().refusals("kept").await.unwrap(), ListRefusalsResponse::default());
}

async fn a_damaged_record_says_so_and_is_begun_anew(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    games.play(move_in("g", "e5", 0)).await.unwrap_err();
    games.until_refusals("g", 1).await;
    store.execute("UPDATE chess_refusals SET bytes = substr(bytes, 1, length(bytes) - 1)");
    assert_fault(games.refusals("g").await, Code::DataLoss, "DATA_LOSS");
    games.play(move_in("g", "e6", 0)).await.unwrap_err();
    eventually(async || games.refusals("g").await.is_ok_and(|record| record.refusals[0].attempt == "e6")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shed_move_is_recorded_and_logged() {
    let store = Store::sqlite();
    let server = store.serve(&["--max-waiting-writes", "2"]);
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    let lock = store.lock_games().await;
    let unlocking = async {
        eventually(async || !server.lines("move refused").is_empty()).await;
        drop(lock);
    };
    tokio::join!(join_all((0..8).map(|_| games.play(move_in("g", "e4", 1)))), unlocking);
    let line = &server.lines("move refused")[0];
    assert_eq!([&line["game_id"], &line["attempt"], &line["reason"]], ["g", "e4", "OVERLOADED"]);
    let is_shed = |refusal: &Refusal| outline(refusal) == "Move Unspecified 1 [e4] OVERLOADED";
    eventually(async || games.refusals("g").await.unwrap().refusals.iter().any(is_shed)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_waits_for_the_store_is_bounded_and_what_is_dropped_is_counted() {
    let store = Store::sqlite();
    let metrics = format!("127.0.0.1:{}", free_port());
    let mut command = Server::command(&["--store", &store.location(), "--metrics-listen", &metrics]);
    let server = Server::spawn(command.env("RUST_LOG", "warn,chess_rules::server=info"));
    let games = server.games();
    for id in ["first", "quiet"] {
        games.start(new_game(id)).await.unwrap();
    }
    let lock = store.lock_games().await;
    // Its write waits for the lock, and all that comes meanwhile waits behind it. A malformed move needs no store.
    let refuse =
        async |id: &str| games.play(MoveRequest { r#move: text_move("?"), ..move_in(id, "", 0) }).await.unwrap_err();
    refuse("first").await;
    let ids: Vec<_> = (0..200).map(|number| format!("flooded-{number}")).collect();
    eventually(async || {
        join_all(ids.iter().cycle().take(800).map(|id| refuse(id))).await;
        metric(&metrics, "chess_dropped_total{kind=\"refusal\"}") > 0.0
    })
    .await;
    refuse("quiet").await;
    drop(lock);
    games.until_refusals("first", 1).await;
    games.until_refusals("quiet", 1).await;
}

#[tokio::test]
async fn log_shows_refusals_among_the_revisions_but_not_in_json() {
    let server = Server::start(&[]);
    let games = server.games();
    games.start(timed("g", white_has(3_600_000))).await.unwrap();
    games.play(move_in("g", "Bc4", 1)).await.unwrap_err();
    games.wait_for_server_time("g", games.server_time("g").await + 2).await;
    let short = games.act("g", 1, Act::Add(Color::White, -3_590_000)).await.unwrap().0;
    let game = games.acts(&short, &[Act::Pause]).await;
    let left = millis(game.clock.unwrap().white);
    let game = games.acts(&game, &[Act::Add(Color::White, 1 - left), Act::Resume]).await;
    let flagged = games.to_the_end("g").await.pop().unwrap();
    games.play(move_in("g", "e4", 0)).await.unwrap_err();
    let late = games.until_refusals("g", 2).await.refusals.pop().unwrap();
    assert!((millis(late.late) - (at(late.time) - deadline(&game))).abs() < 50, "{late:?}");

    let log = run_at(&server, "log g").out;
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[1].starts_with("  -  ") && lines[1].contains("refused Bc4: PATH_BLOCKED"), "{log}");
    assert!(lines[6].contains(&change(&flagged).trace_id), "{log}");
    assert!(lines[7].contains("refused e4: GAME_OVER, ") && lines[7].contains(&late.trace_id), "{log}");
    let port = server.address.rsplit(':').next().unwrap();
    assert_eq!(late.server, format!("{}:{port}", whoami::hostname().unwrap()));
    assert_eq!(run_at(&server, "refusals g").out, format!("{}\n{}\n", lines[1], lines[7]));
    assert_eq!(run_at(&server, "log g --json").out.lines().count(), 6);
    assert!(run_at(&server, "refusals g --json").out.contains("\"reason\":\"PATH_BLOCKED\""));
}

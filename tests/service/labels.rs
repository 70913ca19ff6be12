//! `SetLabels`.

use chess_rules::proto::*;
use futures_util::future::{join_all, try_join_all};
use tonic::Code;

use crate::support::calls::{Games, Reply, assert_fault, end_of, move_in, new_game, next_of};
use crate::support::clocks::{Act, at, change, deadline, timed, white_has};
use crate::support::feed::{from_start, labelled, labels, outlines};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    the_result_must_keep_the_limits,
    calls_that_race_on_different_keys_all_take_effect,
    every_later_call_shows_only_the_new_labels,
    an_active_game_gets_a_quiet_revision,
    a_clock_runs_on_through_a_change_of_labels,
    a_server_that_remembers_a_game_forgets_its_old_labels,
    an_erased_name_is_in_no_row,
    a_retried_start_is_compared_without_labels_once_they_have_changed,
);

async fn current(games: &Games, id: &str) -> Game {
    games.status(id).await.unwrap().game.unwrap()
}

async fn resign(games: &Games, id: &str) -> Game {
    games.end(end_of(id, EndReason::Resignation, Color::White)).await.unwrap().game.unwrap()
}

/// Text for so many labels, `k0=v` and so on.
fn many(count: usize) -> String {
    (0..count).map(|number| format!("k{number}=v ")).collect()
}

async fn the_result_must_keep_the_limits(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let full = games.play_out(labelled("g", &many(32)), "").await;
    for (set, remove, reason) in [
        ("extra=v", "", "LIMIT_EXCEEDED"),
        ("extra=v", "absent", "LIMIT_EXCEEDED"),
        (&many(33), "", "LIMIT_EXCEEDED"),
        (&format!("k0={}", "v".repeat(257)), "", "LIMIT_EXCEEDED"),
        (&format!("{}=v", "k".repeat(65)), "k0", "LIMIT_EXCEEDED"),
        ("k0=new", "k0", "INVALID_FIELD"),
        ("k0=\u{7}", "", "INVALID_FIELD"),
        ("a/b=v", "k0", "INVALID_FIELD"),
        ("=v", "k0", "INVALID_FIELD"),
    ] {
        assert_fault(games.set_labels("g", set, remove).await, Code::InvalidArgument, reason);
    }
    assert_fault(games.set_labels("", "a=b", "").await, Code::InvalidArgument, "INVALID_FIELD");
    assert_fault(games.set_labels("unknown", "a=b", "").await, Code::NotFound, "GAME_NOT_FOUND");
    for (set, remove) in [("", ""), ("k0=v", "absent")] {
        let needless = games.set_labels("g", set, remove).await.unwrap();
        assert_eq!((needless.changed, needless.game), (false, Some(full.clone())));
    }

    let longest = format!("{}={} k1=", "k".repeat(64), "v".repeat(256));
    let swapped = games.set_labels("g", &longest, "k0").await.unwrap().game.unwrap();
    assert_eq!((swapped.labels.len(), swapped.labels["k1"].as_str()), (32, ""));
}

async fn add_label(games: &Games, id: &str, number: usize) -> Reply<SetLabelsResponse> {
    games.set_labels(id, &format!("k{number}=v"), "gone").await
}

async fn calls_that_race_on_different_keys_all_take_effect(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let games = servers.each_ref().map(|server| server.games());
    for id in ["active", "over", "ending"] {
        games[0].start(labelled(id, "gone=soon")).await.unwrap();
    }
    resign(&games[0], "over").await;
    let race = |id: &'static str| try_join_all((0..20).map(|number| add_label(&games[number % 2], id, number)));
    let play = async {
        // Quiet revisions make nobody's `expected_revision` stale.
        games[1].play(move_in("active", "e4", 1)).await.unwrap();
        resign(&games[1], "ending").await;
    };
    let (active, over, ending, ()) = tokio::join!(race("active"), race("over"), race("ending"), play);
    let events = games[0].events(from_start()).await.unwrap();
    for (id, replies) in [("active", active), ("over", over), ("ending", ending)] {
        assert!(replies.unwrap().iter().all(|reply| reply.changed));
        assert_eq!(current(&games[0], id).await.labels, labels(&many(20)), "{id}");
        assert_eq!(events.iter().filter(|it| it.game_id == id && it.kind() == EventKind::Labelled).count(), 20);
    }
    assert_eq!(current(&games[0], "active").await.revision, 22);
    let with_all = ListGamesRequest { labels: labels(&many(20)), ..Default::default() };
    assert_eq!(games[0].list_all(with_all).await, ["ending", "over", "active"]);

    // There is room for twelve more, whoever comes first.
    for id in ["active", "over"] {
        let replies = join_all((20..40).map(|number| add_label(&games[number % 2], id, number))).await;
        assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 12);
        assert_eq!(current(&games[0], id).await.labels.len(), 32);
    }
}

async fn every_later_call_shows_only_the_new_labels(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    for id in ["active", "over"] {
        games.play_out(labelled(id, "White=Ann Site=Oslo kept=yes"), "e4 e5").await;
    }
    let ended = resign(&games, "over").await;
    // Whatever this server keeps of its reads has the old labels.
    assert_eq!(games.events(from_start()).await.unwrap().len(), 7);
    other.games().set_labels("active", "White=Bea Round=2", "Site").await.unwrap();
    let relabelled = other.games().set_labels("over", "White=Bea Round=2", "Site").await.unwrap();

    let new = "White=Bea Round=2 kept=yes";
    // A finished game gets no revision, and keeps its time.
    assert_eq!((relabelled.changed, relabelled.game), (true, Some(Game { labels: labels(new), ..ended })));
    let mut shown = games.list(ListGamesRequest::default()).await.unwrap().games;
    shown.extend(games.events(from_start()).await.unwrap().into_iter().map(|event| event.game.unwrap()));
    for id in ["active", "over"] {
        shown.push(current(&games, id).await);
        shown.extend(games.timeline(id).await);
        let pgn = games.export(id).await.unwrap();
        assert!(pgn.contains("[White \"Bea\"]") && pgn.contains("[Round \"2\"]"), "{pgn}");
        assert!(!pgn.contains("Ann") && !pgn.contains("Oslo"), "{pgn}");
    }
    assert_eq!(shown.len(), 2 + 9 + 2 + 8);
    shown.iter().for_each(|game| assert_eq!(game.labels, labels(new), "{} {}", game.game_id, game.revision));
    for (label, count) in [("White=Ann", 0), ("Site=Oslo", 0), ("White=Bea", 2), ("Round=2", 2), ("kept=yes", 2)] {
        let found = games.list_all(ListGamesRequest { labels: labels(label), ..Default::default() }).await;
        assert_eq!(found.len(), count, "{label}");
    }
}

async fn an_active_game_gets_a_quiet_revision(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    let game = games.play_out(timed("g", white_has(3_600_000)), "e4 e5").await;
    let offered = games.acts(&game, &[Act::Offer(Color::White, OfferKind::Draw)]).await;
    let mut watch = other.games().watch("g", offered.revision, false).await.unwrap();
    let relabelled = games.set_labels("g", "round=1", "").await.unwrap().game.unwrap();
    assert_eq!((relabelled.revision, change(&relabelled).kind()), (offered.revision + 1, ChangeKind::Labels));
    assert_eq!((&relabelled.board, relabelled.draw_offer()), (&offered.board, Color::White));
    assert_eq!(relabelled.last_move, offered.last_move);
    assert_eq!(next_of(&mut watch).await.unwrap(), Some(relabelled));
    let mut game = games.play(move_in("g", "Nf3", offered.revision)).await.unwrap().game.unwrap();
    assert_eq!(next_of(&mut watch).await.unwrap().unwrap().labels, labels("round=1"));
    drop(watch);

    // A hundred quiet revisions are allowed in a row. Those of labels do not count, and do not begin a new row.
    let add = Act::Add(Color::White, 1);
    for round in 2..4 {
        game = games.acts(&game, &[add; 49]).await;
        games.set_labels("g", &format!("round={round}"), "").await.unwrap();
        game = games.acts(&game, &[Act::Add(Color::Black, 1)]).await;
    }
    assert_fault(games.act("g", game.revision, add).await, Code::FailedPrecondition, "GAME_TOO_LONG");
    let game = games.set_labels("g", "round=4", "").await.unwrap().game.unwrap();
    assert_fault(other.games().act("g", game.revision, add).await, Code::FailedPrecondition, "GAME_TOO_LONG");
    // A move is taken back past the revisions of labels, which stay.
    let game = games.acts(&game, &[Act::Move("Nc6"), Act::TakeBack(2)]).await;
    assert_eq!((game.ply, game.labels), (2, labels("round=4")));
}

async fn a_clock_runs_on_through_a_change_of_labels(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let started = games.play_out(timed("g", white_has(3_600_000)), "").await;
    games.wait_for_server_time("g", at(started.update_time) + 50).await;
    let relabelled = games.set_labels("g", "round=1", "").await.unwrap().game.unwrap();
    assert_eq!(deadline(&relabelled), deadline(&started));

    // The flag still falls, with nobody asking.
    let left = games.time_left("g").await;
    games.acts(&relabelled, &[Act::Add(Color::White, 2000 - left)]).await;
    games.set_labels("g", "round=2", "").await.unwrap();
    let flagged = games.to_the_end("g").await.pop().unwrap();
    assert_eq!((flagged.outcome.unwrap().ending(), flagged.labels), (Ending::Timeout, labels("round=2")));
}

async fn a_server_that_remembers_a_game_forgets_its_old_labels(store: Store) {
    let remembering = store.serve(&[]);
    let other = store.serve(&[]);
    let games = remembering.games();
    games.play_out(labelled("g", "step=0"), "f3").await;
    let relabel = async |step: usize| other.games().set_labels("g", &format!("step={step}"), "").await.unwrap();
    for (step, text, expected_revision) in [(1, "e5", 2), (2, "g4", 0), (3, "Qh4", 0)] {
        relabel(step).await;
        let played = games.play(move_in("g", text, expected_revision)).await.unwrap().game.unwrap();
        assert_eq!(played.labels, labels(&format!("step={step}")));
    }

    // The game is over, so no new revision shows that the memory is stale.
    relabel(4).await;
    let replayed = games.play(move_in("g", "f3", 1)).await.unwrap().game.unwrap();
    let stopped = games.end(end_of("g", EndReason::Stop, Color::Unspecified)).await.unwrap().game.unwrap();
    assert_eq!([replayed.labels, stopped.labels], [labels("step=4"), labels("step=4")]);
    let reply = games.set_labels("g", "step=3", "").await.unwrap();
    assert!(reply.changed);
}

/// Every live row, as text. PostgreSQL writes bytes in hex.
fn all_rows(store: &Store) -> String {
    let Store::Postgres(cluster) = store else {
        let copy = Store::sqlite();
        store.execute(&format!("VACUUM INTO '{}'", copy.location()));
        return String::from_utf8_lossy(&std::fs::read(copy.location()).unwrap()).into_owned();
    };
    cluster.client("pg_dump", &["--data-only"])
}

async fn an_erased_name_is_in_no_row(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "[White \"Zebedee\"] [odd \"Quentin\"] [Termination \"Xavier resigned\"] 1. e4 1-0";
    games.start(StartRequest { pgn: pgn.into(), ..new_game("imported") }).await.unwrap();
    games.play_out(labelled("active", "Black=Yolanda"), "e4").await;
    games.set_labels("active", "Black=Wilhelmina", "").await.unwrap();
    let names = ["Zebedee", "Quentin", "Xavier", "Wilhelmina"];
    let before = all_rows(&store);
    assert!(names.iter().all(|name| before.contains(name)));

    // `Termination` is a kept tag, and no label.
    assert!(games.set_labels("imported", "", "Termination").await.unwrap().changed);
    assert!(!games.set_labels("imported", "", "Termination").await.unwrap().changed);
    games.set_labels("imported", "White=Anonymous", "odd").await.unwrap();
    games.set_labels("active", "", "Black").await.unwrap();
    let events = games.events(from_start()).await.unwrap();
    assert_eq!(outlines(&events).iter().filter(|event| *event == "LABELLED imported 1").count(), 2);
    let rows = all_rows(&store);
    let exported = games.export("imported").await.unwrap();
    assert!(exported.contains("[White \"Anonymous\"]") && exported.trim_end().ends_with("1. e4 1-0"), "{exported}");
    for name in names.into_iter().chain(["Yolanda"]) {
        let hex: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
        assert!(!rows.contains(name) && !rows.contains(&hex) && !exported.contains(name), "{name}");
    }
}

async fn a_retried_start_is_compared_without_labels_once_they_have_changed(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let import = |tags: &str, moves: &str| StartRequest { pgn: format!("{tags} {moves} 1-0"), ..new_game("imported") };
    let tags = "[White \"Ann\"] [odd \"x\"] [Termination \"Ann won\"]";
    let chess960 = StartRequest { ruleset: Ruleset::Chess960.into(), ..labelled("g", "White=Ann") };
    for (first, with_other_labels, of_another_game) in [
        (labelled("g", "White=Ann"), labelled("g", "White=Cy"), chess960),
        (import(tags, "1. e4"), import("[White \"Cy\"]", "1. e4"), import(tags, "1. d4")),
    ] {
        let id = &first.game_id;
        games.start(first.clone()).await.unwrap();
        assert!(!games.set_labels(id, "White=Ann", "").await.unwrap().changed);
        assert_fault(games.start(with_other_labels.clone()).await, Code::AlreadyExists, "GAME_EXISTS");

        games.set_labels(id, "White=Bea", "odd Termination").await.unwrap();
        for retry in [first.clone(), with_other_labels] {
            let reply = games.start(retry).await.unwrap();
            assert_eq!((reply.replayed, reply.game.unwrap().labels), (true, labels("White=Bea")));
        }
        assert_fault(games.start(of_another_game).await, Code::AlreadyExists, "GAME_EXISTS");
    }
}

#[tokio::test]
async fn a_repeated_start_is_compared_by_every_key_that_has_not_changed() {
    let server = Server::start(&[]);
    let games = server.games();
    let imported = |id, tags: &str| StartRequest { pgn: format!("{tags} 1. e4 *"), ..new_game(id) };
    games.start(labelled("g", "White=Ann Black=Bea round=1")).await.unwrap();
    games.start(imported("i", r#"[White "Ann"] [Black "Bea"] [C++ "kept"]"#)).await.unwrap();
    for id in ["g", "i"] {
        games.set_labels(id, "White=Anonymous seen=1 Black=Bea", "round absent").await.unwrap();
        games.set_labels(id, "passing=1", "").await.unwrap();
        games.set_labels(id, "", "passing").await.unwrap();
    }
    for same in [
        labelled("g", "White=Ann Black=Bea round=1"),
        labelled("g", "White=Cleo Black=Bea seen=2"),
        imported("i", r#"[White "Ann"] [Black "Bea"] [C++ "kept"]"#),
    ] {
        assert!(games.start(same).await.unwrap().replayed);
    }
    for other in [
        labelled("g", "White=Ann Black=Dora round=1"),
        labelled("g", "White=Ann round=1"),
        labelled("g", "White=Ann Black=Bea round=1 absent=1"),
        imported("i", r#"[White "Ann"] [Black "Dora"] [C++ "kept"]"#),
        imported("i", r#"[White "Ann"] [Black "Bea"] [C++ "other"]"#),
    ] {
        assert_fault(games.start(other).await, Code::AlreadyExists, "GAME_EXISTS");
    }
}

//! Which event each change makes, and what an event holds.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, end_of, move_in, new_game, retrying, words};
use crate::support::clocks::{Act, at, change, timed, white_has};
use crate::support::feed::*;
use crate::support::store::Store;

crate::on_both_stores!(
    each_change_is_one_event_and_nothing_else_is,
    the_servers_own_changes_are_events,
    an_outage_that_is_given_back_is_an_event,
    a_damaged_game_keeps_its_events_and_stops_no_reader,
    changes_from_before_the_migration_have_no_events,
);

async fn each_change_is_one_event_and_nothing_else_is(store: Store) {
    let server = store.serve(&[]);
    let other = store.serve(&[]);
    let games = server.games();
    let mut live = other.games().feed(from_start()).await.unwrap();

    let game = games.play_out(timed("g", white_has(3_600_000)), "e4 e5").await;
    let acts = [
        Act::Offer(Color::White, OfferKind::Draw),
        Act::Answer(Color::Black, OfferKind::Draw, false),
        Act::TakeBack(1),
        Act::Add(Color::White, 1000),
    ];
    games.acts(&game, &acts).await;
    games.set_labels("g", "round=1", "").await.unwrap();
    // Replays, refusals and calls with nothing to do.
    assert!(games.play(move_in("g", "e4", 1)).await.unwrap().replayed);
    assert!(!games.set_labels("g", "round=1", "").await.unwrap().changed);
    assert!(games.play(move_in("g", "Ke3", 0)).await.is_err());
    assert_fault(games.delete("unknown").await, Code::NotFound, "GAME_NOT_FOUND");
    for _ in 0..2 {
        games.end(end_of("g", EndReason::Resignation, Color::White)).await.unwrap();
    }
    games.set_labels("g", "round=2", "").await.unwrap();
    games.play_out(StartRequest { history: words("f3 e5 g4"), ..new_game("mated") }, "Qh4").await;
    games.start(StartRequest { pgn: "1. e4 1-0".into(), ..new_game("imported") }).await.unwrap();
    games.start(StartRequest { pgn: "1. e4 *".into(), ..new_game("unfinished") }).await.unwrap();

    let expected = [
        "STARTED g 1",
        "CHANGED g 2",
        "CHANGED g 3",
        "CHANGED g 4",
        "CHANGED g 5",
        "CHANGED g 6",
        "CHANGED g 7",
        "LABELLED g 8",
        "ENDED g 9",
        "LABELLED g 9",
        "STARTED mated 1",
        "ENDED mated 2",
        "ENDED imported 1",
        "STARTED unfinished 1",
    ];
    let events = games.events(from_start()).await.unwrap();
    assert_eq!(outlines(&events), expected);
    for event in &events {
        let game = event.game.as_ref().unwrap();
        let watched = games.timeline(&event.game_id).await.remove(game.revision as usize - 1);
        assert_eq!(*game, Game { legal_moves: Vec::new(), ..watched });
        assert!(at(event.server_time) >= at(game.update_time));
        let heard = next_event(&mut live).await.unwrap();
        assert_eq!((outline(&heard), &heard.cursor), (outline(event), &event.cursor));
    }

    // The id is taken again, by a game whose events must not be mixed up with the deleted one's.
    games.delete("g").await.unwrap();
    games.start(new_game("g")).await.unwrap();
    for expected in ["DELETED g", "STARTED g 1"] {
        assert_eq!(outline(&next_event(&mut live).await.unwrap()), expected);
    }
    let of_g: Vec<_> = games.events(from_start()).await.unwrap().into_iter().filter(|it| it.game_id == "g").collect();
    let (last, earlier) = of_g.split_last().unwrap();
    assert!(last.game.as_ref().unwrap().clock.is_none());
    assert!(earlier.iter().filter_map(|event| event.game.as_ref()).all(|game| game.clock.is_some()));
}

async fn the_servers_own_changes_are_events(store: Store) {
    // Both race to make each change.
    let servers = [(); 2].map(|()| store.serve(&["--abandon-after", "1s"]));
    let games = servers[0].games();
    let mut feed = games.feed(from_start()).await.unwrap();
    for (start, ending) in [(timed("flagged", white_has(1)), Ending::Timeout), (new_game("left"), Ending::Stopped)] {
        let id = start.game_id.clone();
        games.start(start).await.unwrap();
        assert_eq!(outline(&next_event(&mut feed).await.unwrap()), format!("STARTED {id} 1"));
        let mut event = next_event(&mut feed).await.unwrap();
        // On a busy machine, a pause of the store may be given back first.
        while event.kind() == EventKind::Changed {
            event = next_event(&mut feed).await.unwrap();
        }
        assert_eq!((event.kind(), &event.game_id), (EventKind::Ended, &id));
        assert_eq!(event.game.unwrap().outcome.unwrap().ending(), ending);
    }

    let cursor = games.bookmark().await;
    let _sweeping = [(); 2].map(|()| store.serve(&["--retain", "1s"]));
    for _ in 0..2 {
        next_event(&mut feed).await.unwrap();
    }
    let mut deleted = outlines(&games.events(after(&cursor)).await.unwrap());
    deleted.sort();
    assert_eq!(deleted, ["DELETED flagged", "DELETED left"]);
}

async fn an_outage_that_is_given_back_is_an_event(store: Store) {
    store.serve(&[]).games().start(timed("g", white_has(3_600_000))).await.unwrap();
    let server = crate::credits::serve_after_outage(&store);
    let games = server.games();
    games.play(move_in("g", "e4", 1)).await.unwrap();
    let events = games.events(from_start()).await.unwrap();
    assert_eq!(outlines(&events), ["STARTED g 1", "CHANGED g 2", "CHANGED g 3"]);
    assert_eq!(change(events[1].game.as_ref().unwrap()).kind(), ChangeKind::Clock);
}

async fn a_damaged_game_keeps_its_events_and_stops_no_reader(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    for id in ["bad-fen", "bad-labels", "sound"] {
        games.start(new_game(id)).await.unwrap();
    }
    store.execute(
        "UPDATE chess_revisions SET base_fen = 'x' WHERE game = 1; UPDATE chess_games SET labels = '{' WHERE key = 2",
    );
    let events = games.events(from_start()).await.unwrap();
    assert_eq!(outlines(&events), ["STARTED bad-fen", "STARTED bad-labels", "STARTED sound 1"]);
}

async fn changes_from_before_the_migration_have_no_events(store: Store) {
    store.restore(2);
    let server = store.serve(&[]);
    let games = server.games();
    assert_eq!(retrying(|| games.events(from_start())).await.unwrap(), []);
    games.play(move_in("active", "Ng8", 4)).await.unwrap();
    games.set_labels("imported", "round=1", "").await.unwrap();
    games.delete("aborted").await.unwrap();
    let events = games.events(from_start()).await.unwrap();
    assert_eq!(outlines(&events), ["CHANGED active 5", "LABELLED imported 1", "DELETED aborted"]);
}

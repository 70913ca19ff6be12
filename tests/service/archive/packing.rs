//! No caller can tell that a game is packed.

use chess_rules::proto::*;
use futures_util::future::join_all;
use serde_json::json;

use super::seeded_games::SeededGame;
use super::view::View;
use super::{Packer, multiply, unpacked_games, until_all_are_packed};
use crate::access::with_header;
use crate::credits::serve_after_outage;
use crate::relay::corrections::{Broadcast, whole_games};
use crate::size;
use crate::support::calls::{Games, end_of, move_in, new_game};
use crate::support::clocks::{Act, change, control, ms, stage, timed};
use crate::support::eventually;
use crate::support::store::Store;
use crate::support::tickets::{AccessFiles, TOKEN, claims, signed};

crate::on_both_stores!(
    every_reply_is_the_same_once_packed,
    a_long_game_is_read_across_its_segments,
    only_games_that_are_due_are_packed_and_counted,
    forgetting_traces_changes_nothing_else,
    kills_while_packing_lose_nothing
);

async fn view_with_retries(games: &Games, played: &[SeededGame]) -> View {
    let mut view = View::of(games).await;
    for SeededGame { start, calls, .. } in played {
        let id = &start.game_id;
        view.add(format!("a retried start of {id}"), games.start(start.clone()).await.unwrap());
        for call in calls {
            let reply = call.make(games, id).await;
            view.add(format!("a retry in {id}"), reply.map_err(|status| (status.code(), status.message().to_owned())));
        }
    }
    view
}

async fn relay_with_corrections(games: &Games) {
    for (seed, truth) in (0..).zip(whole_games()) {
        let mut broadcast = Broadcast::new(truth, seed);
        for _ in 0..size(10, 60) {
            let _ = games.relay(&format!("relayed-{seed}"), &broadcast.next_version().0, "").await;
        }
        broadcast.shown.result = "1/2-1/2";
        games.relay(&format!("relayed-{seed}"), &broadcast.shown.pgn(), "").await.unwrap();
    }
}

/// Each game has a player with another kind of subject, a substitute, and a corrected result.
pub async fn play_with_subjects(store: &Store) {
    let files = AccessFiles::new();
    let server = store.serve(&files.flags());
    let open = store.serve(&[]);
    for (number, subject) in ["007", "a b  #1 clock=2", "Ünal", &"x".repeat(256)].into_iter().enumerate() {
        let id = format!("with-subjects-{number}");
        let control = TimeControl { leave_time: ms(3000), ..control(&[stage(600_000)]) };
        let mut stub = server.games().stub();
        stub.start(with_header(timed(&id, control), "authorization", &format!("Bearer {TOKEN}"))).await.unwrap();
        let bearer = |seat, sub: &str| format!("Bearer {}", signed(&claims(&id, seat, json!({ "sub": sub }))));
        for (seat, sub, text) in
            [("white", subject, "f3"), ("black", "b", "e5"), ("white", "substitute", "g4"), ("black", "b", "Qh4")]
        {
            stub.r#move(with_header(move_in(&id, text, 0), "authorization", &bearer(seat, sub))).await.unwrap();
        }
        let ended = open.games().status(&id).await.unwrap().game.unwrap();
        open.games().acts(&ended, &[Act::Overrule(GameResult::WhiteWins)]).await;
    }
}

async fn every_reply_is_the_same_once_packed(store: Store) {
    let server = store.serve(&[]);
    let games = &server.games();
    let start = async |seed| {
        let mut game = SeededGame::start(games, seed, [0, 30, 90][seed as usize % 3], seed % 20 < 13).await;
        game.play(games, 10).await;
        game
    };
    let mut played = join_all((0..size(20, 200) as u64).map(start)).await;
    let (over, mut active): (Vec<_>, Vec<_>) = played.drain(..).partition(SeededGame::is_over);
    assert!(over.len() < active.len());
    for game in over {
        games.delete(&game.start.game_id).await.unwrap();
    }
    drop(server);

    let server = serve_after_outage(&store);
    let games = &server.games();
    let play_on = async |game: &mut SeededGame| {
        game.play(games, size(25, 150)).await;
        game.finish(games).await;
    };
    join_all(active.iter_mut().map(play_on)).await;
    relay_with_corrections(games).await;
    play_with_subjects(&store).await;
    games.set_labels(&active[0].start.game_id, "late=yes", "seed").await.unwrap();
    assert!(store.integer("SELECT count(*) FROM chess_revisions WHERE details LIKE 'credit=%'") > 0);

    let before = view_with_retries(games, &active).await;
    let due = unpacked_games(&store);
    assert_eq!(due as usize, games.list_all(ListGamesRequest::default()).await.len());
    let packer = Packer::start(&store, &[]);
    eventually(async || packer.count() == due).await;
    assert_eq!(store.integer("SELECT count(*) FROM chess_revisions"), 0);
    view_with_retries(games, &active).await.assert_same_as(&before);
}

async fn a_long_game_is_read_across_its_segments(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    // This ruleset has no draw by repetition.
    let endless = StartRequest { ruleset: Ruleset::KingCapture.into(), ..new_game("long") };
    games.play_out(endless, &"Nf3 Nf6 Ng1 Ng8 ".repeat(128)).await;
    games.end(end_of("long", EndReason::Resignation, Color::White)).await.unwrap();
    // Each version has so many moves that a few of them fill a segment.
    for (opening, result) in [("d4 d5", "*"), ("e4 e5", "*"), ("c4 c5", "*"), ("a4 a5", "*"), ("b4 b5", "1-0")] {
        let pgn = format!("1. {opening} {}{result}", "Nf3 Nf6 Ng1 Ng8 ".repeat(1200));
        games.relay("rewritten", &pgn, "").await.unwrap();
    }
    let before = View::of(&games).await;
    let _packer = Packer::start(&store, &[]);
    until_all_are_packed(&store).await;
    let ends = store
        .texts("SELECT CAST(last_revision AS TEXT) FROM chess_segments ORDER BY game, chess_segments.last_revision");
    assert_eq!(ends, ["256", "512", "514", "3", "5"]);
    View::of(&games).await.assert_same_as(&before);
    assert!(games.play(move_in("long", "Ng8", 256)).await.unwrap().replayed);
}

async fn only_games_that_are_due_are_packed_and_counted(store: Store) {
    let server = store.serve(&[]);
    for id in ["old", "young"] {
        server.games().play_out(new_game(id), "f3 e5 g4 Qh4#").await;
    }
    server.games().play_out(new_game("active"), "e4").await;
    store.execute(
        "UPDATE chess_revisions SET time = time - 601000000 WHERE game <> 2;
         UPDATE chess_games SET end_time = end_time - 601000000 WHERE id = 'old'",
    );
    let with_rows =
        || store.texts("SELECT DISTINCT id FROM chess_games JOIN chess_revisions ON game = key ORDER BY id");
    eventually(async || with_rows() == ["active", "young"]).await;

    let packer = Packer::start(&store, &[]);
    eventually(async || packer.count() == 1).await;
    for (id, pgn, count) in [("import", "1. e4 1-0", 2), ("import", "1. e4 1-0", 2), ("open", "1. e4 *", 2)] {
        packer.server.games().start(StartRequest { pgn: pgn.into(), ..new_game(id) }).await.unwrap();
        assert_eq!(packer.count(), count);
    }
    assert_eq!(with_rows(), ["active", "open"]);
}

async fn forgetting_traces_changes_nothing_else(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("played"), "f3 e5 g4 Qh4#").await;
    games.start(StartRequest { pgn: "1. e4 1-0".into(), ..new_game("kept") }).await.unwrap();
    let mut expected = games.timeline("played").await;
    for game in &mut expected {
        assert_eq!(std::mem::take(&mut game.last_change.as_mut().unwrap().trace_id).len(), 32);
    }
    let packer = Packer::start(&store, &["--forget-traces"]);
    until_all_are_packed(&store).await;
    assert_eq!(games.timeline("played").await, expected);

    let games = packer.server.games();
    games.start(StartRequest { pgn: "1. e4 1-0".into(), ..new_game("forgotten") }).await.unwrap();
    games.play_out(new_game("active"), "").await;
    for (id, length) in [("kept", 32), ("forgotten", 0), ("active", 32)] {
        assert_eq!(change(&games.timeline(id).await[0]).trace_id.len(), length, "{id}");
    }
}

async fn kills_while_packing_lose_nothing(store: Store) {
    let kills = size(4, 40);
    let count = 256 * kills;
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("1"), "e4 e5 Bc4 Nc6 Qh5 Nf6 Qxf7#").await;
    let timeline = games.timeline("1").await;
    multiply(&store, count);

    let mut kills_with_work_left = 0;
    for _ in 0..kills {
        let left = unpacked_games(&store);
        let packers = [Packer::start(&store, &[]), Packer::start(&store, &[])];
        eventually(async || left == 0 || unpacked_games(&store) < left).await;
        drop(packers);
        kills_with_work_left += usize::from(unpacked_games(&store) > 0);
        let half_packed =
            "SELECT count(*) FROM chess_games WHERE (SELECT count(*) FROM chess_revisions WHERE game = key)
            + 8 * (SELECT count(*) FROM chess_segments WHERE game = key) <> 8";
        assert_eq!(store.integer(half_packed), 0);
    }
    assert!(kills_with_work_left > 0);
    let _packer = Packer::start(&store, &[]);
    until_all_are_packed(&store).await;
    assert_eq!(
        store.integer(
            "SELECT count(*) FROM chess_segments WHERE bytes = (SELECT bytes FROM chess_segments WHERE game = 1)"
        ),
        count as i64
    );
    assert_eq!(games.timeline("1").await, timeline);
}

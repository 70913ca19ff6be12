//! The time of an outage shows at once, and is stored only with the game's next change or its flag.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, move_in};
use crate::support::clocks::*;
use crate::support::eventually;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(what_is_owed_shows_before_it_is_stored, after_a_restore_a_caller_who_is_ahead_is_aborted);

const OUTAGE: i64 = 30_000;

/// Starts a server as if the store, which no server has open, had been left alone for `OUTAGE`.
pub fn serve_after_outage(store: &Store) -> Server {
    let micros = OUTAGE * 1000;
    store.execute(&format!(
        "UPDATE chess_revisions SET time = time - {micros}; UPDATE chess_deadlines SET due = due - {micros};
         UPDATE chess_pulse SET time = time - {micros};
         UPDATE chess_outages SET began = began - {micros}, ended = ended - {micros}"
    ));
    store.serve(&[])
}

fn kinds(timeline: &[Game]) -> Vec<ChangeKind> {
    timeline.iter().map(|game| change(game).kind()).collect()
}

async fn what_is_owed_shows_before_it_is_stored(store: Store) {
    let start = timed("g", white_has(37_000));
    let started = store.serve(&[]).games().play_out(start.clone(), "").await;
    let server = serve_after_outage(&store);
    let games = server.games();
    let left = games.time_left("g").await;
    assert!((33_000..=37_000).contains(&left), "{left}");

    // A refusal stores nothing, and neither does a change that has nothing to do.
    assert_fault(games.play(move_in("g", "Ke3", 1)).await, Code::FailedPrecondition, "NO_MATCHING_PIECE");
    let (needless, _) = games.act("g", 1, Act::Resume).await.unwrap();
    let shown = games.status("g").await.unwrap().game.unwrap();
    assert_eq!((shown.revision, shown.clock.unwrap().white), (1, started.clock.unwrap().white));
    let listed = games.list(ListGamesRequest::default()).await.unwrap().games.remove(0);
    let replayed = games.start(start).await.unwrap().game.unwrap();
    assert_eq!([needless.clock, listed.clock, replayed.clock], [shown.clock; 3]);

    games.play(move_in("g", "e4", 1)).await.unwrap();
    let timeline = games.timeline("g").await;
    assert_eq!(kinds(&timeline), [ChangeKind::Start, ChangeKind::Clock, ChangeKind::Move]);
    assert_eq!(deadline(&timeline[1]), deadline(&shown));
    assert_eq!(change(&timeline[1]).trace_id.len(), 32);
    eventually(async || server.lines("outage given back").len() == 1).await;
}

async fn after_a_restore_a_caller_who_is_ahead_is_aborted(store: Store) {
    let server = store.serve(&[]);
    // White's 1. e4, which was revision 2, is not in the backup.
    server.games().start(timed("g", white_has(20_000))).await.unwrap();
    server.games().start(timed("flagged", white_has(3000))).await.unwrap();
    drop(server);
    let server = serve_after_outage(&store);
    let games = server.games();
    // Both stored deadlines have passed, so by this flag the server has looked at both games.
    let flagged = games.to_the_end("flagged").await;
    assert_eq!(kinds(&flagged), [ChangeKind::Start, ChangeKind::Clock, ChangeKind::End]);
    assert_eq!(flagged[1].update_time, flagged[2].update_time);

    // These calls are from someone who saw revision 2. The move would be played for White.
    for act in [Act::Move("Nf3"), Act::Pause, Act::End(EndReason::Resignation, Color::Black)] {
        assert_fault(games.act("g", 2, act).await, Code::Aborted, "REVISION_MISMATCH");
    }
    assert_eq!(games.timeline("g").await.len(), 1);
}

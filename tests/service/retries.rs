//! A repeated call is replayed, and a different one is not.

use chess_rules::proto::*;
use tonic::Code;
use tonic_types::StatusExt;

use crate::support::calls::{assert_fault, end_of, move_in, new_game, words};
use crate::support::clocks::{Act, timed, white_has};
use crate::support::store::Store;

crate::on_both_stores!(start_replays, move_replays, end_replays, a_change_that_did_nothing_replays);

async fn start_replays(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let request = StartRequest { history: words("e4"), labels: [("a".into(), "b".into())].into(), ..new_game("g") };
    let now = games.play_out(request.clone(), "e5").await;
    let again = games
        .start(StartRequest { history: words("e2e4"), ruleset: Ruleset::Standard.into(), ..request.clone() })
        .await
        .unwrap();
    assert_eq!((again.replayed, again.game), (true, Some(now)));
    for other in [
        StartRequest { history: words("e4 e5"), ..request.clone() },
        StartRequest { labels: [].into(), ..request.clone() },
        StartRequest { ruleset: Ruleset::KingCapture.into(), ..request },
    ] {
        assert_fault(games.start(other).await, Code::AlreadyExists, "GAME_EXISTS");
    }

    let random = |id: &str| StartRequest { ruleset: Ruleset::Chess960.into(), ..new_game(id) };
    let mut setups = std::collections::HashSet::new();
    for id in ["a", "b", "c", "d", "e"] {
        let first = games.play_out(random(id), "").await;
        assert_eq!(games.start(random(id)).await.unwrap().game.as_ref(), Some(&first));
        setups.insert(first.initial_fen);
    }
    assert!(setups.len() > 1);
}

async fn move_replays(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let now = games.play_out(new_game("g"), "Nf3 d5 Ng1").await;
    let again = games.play(MoveRequest { player: Color::White.into(), ..move_in("g", "g1-f3", 1) }).await.unwrap();
    assert_eq!((again.replayed, again.played.unwrap().san.as_str(), again.game.as_ref()), (true, "Nf3", Some(&now)));
    for other in [
        move_in("g", "e4", 1),
        move_in("g", "Ke2", 1),
        move_in("g", "Nf3", 2),
        move_in("g", "e5", 5),
        MoveRequest { claim_draw: true, ..move_in("g", "Nf3", 1) },
        MoveRequest { player: Color::Black.into(), ..move_in("g", "Nf3", 1) },
    ] {
        let refused = games.play(other).await;
        assert_eq!(refused.as_ref().unwrap_err().get_details_error_info().unwrap().metadata["revision"], "4");
        assert_fault(refused, Code::Aborted, "REVISION_MISMATCH");
    }

    games.play_out(new_game("mated"), "f3 e5 g4 Qh4").await;
    assert!(games.play(move_in("mated", "Qh4#", 4)).await.unwrap().replayed);
}

async fn end_replays(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("g"), "e4").await;
    let resign =
        |player, expected_revision| EndRequest { expected_revision, ..end_of("g", EndReason::Resignation, player) };
    assert_fault(games.end(resign(Color::White, 1)).await, Code::Aborted, "REVISION_MISMATCH");
    let first = games.end(resign(Color::White, 2)).await.unwrap();
    assert!(!first.replayed);
    for expected_revision in [0, 2, 3] {
        assert_eq!(
            games.end(resign(Color::White, expected_revision)).await.unwrap(),
            EndResponse { replayed: true, ..first.clone() }
        );
    }
    assert_fault(games.end(resign(Color::Black, 2)).await, Code::Aborted, "REVISION_MISMATCH");
    assert_fault(games.end(resign(Color::Black, 3)).await, Code::FailedPrecondition, "GAME_OVER");
}

async fn a_change_that_did_nothing_replays(store: Store) {
    use Act::{Answer, Move, Offer, Pause, Resume};
    use Color::{Black, White};
    use OfferKind::{Draw, Takeback};

    let server = store.serve(&[]);
    let games = server.games();
    for (before, needless, since) in [
        (&[Pause][..], Pause, &[Resume][..]),
        (&[Pause], Pause, &[Resume, Move("Nf3")]),
        (&[], Resume, &[Pause]),
        (&[Offer(White, Draw)], Offer(White, Draw), &[Answer(Black, Draw, false)]),
        (&[Offer(White, Takeback)], Offer(White, Takeback), &[Answer(Black, Takeback, false)]),
        // Made anew, it would accept Black's offer.
        (&[Offer(White, Draw)], Offer(White, Draw), &[Answer(Black, Draw, false), Offer(Black, Draw)]),
    ] {
        let seen = games.acts(&games.play_out(timed("", white_has(600_000)), "e4 e5").await, before).await;
        let call = async || games.act(&seen.game_id, seen.revision, needless).await.unwrap();
        assert_eq!(call().await, (seen.clone(), true));
        let now = games.acts(&seen, since).await;
        assert_eq!(call().await, (now, true), "{needless:?} after {since:?}");
    }
}

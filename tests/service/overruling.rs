//! Correcting the result of a finished game.

use chess_rules::proto::*;
use futures_util::future::join_all;
use tonic::Code;

use crate::archive::until_all_are_packed;
use crate::support::calls::{assert_fault, end_of, move_in, new_game, rest_of};
use crate::support::clocks::{Act, change};
use crate::support::feed::{from_start, outlines};
use crate::support::store::Store;

crate::on_both_stores!(
    everything_follows_the_new_result_and_the_first_ending_is_kept,
    retries_replay_whatever_has_come_since,
    of_racing_overrulings_one_wins,
    retention_goes_by_the_first_ending,
);

async fn everything_follows_the_new_result_and_the_first_ending_is_kept(store: Store) {
    let server = store.serve(&["--pack-after", "0s"]);
    let games = server.games();
    let mated = games.play_out(new_game("g"), "f3 e5 g4 Qh4#").await;
    // It is overruled once as rows or while it is being packed, and once when it is packed.
    games.act("g", 5, Act::Overrule(GameResult::Draw)).await.unwrap();
    until_all_are_packed(&store).await;
    let (overruled, replayed) = games.act("g", 6, Act::Overrule(GameResult::WhiteWins)).await.unwrap();
    let outcome = overruled.outcome.unwrap();
    assert_eq!((outcome.result(), outcome.ending()), (GameResult::WhiteWins, Ending::Adjudication));
    assert_eq!((overruled.revision, change(&overruled).kind(), replayed), (7, ChangeKind::Overrule, false));

    for is_packed in [false, true] {
        if is_packed {
            until_all_are_packed(&store).await;
        }
        assert_eq!(games.status("g").await.unwrap().game.unwrap(), overruled);
        let timeline = rest_of(games.watch("g", 0, false).await.unwrap()).await.unwrap();
        assert_eq!((timeline.len(), &timeline[4], &timeline[6]), (7, &mated, &overruled));
        let exported = games.export("g").await.unwrap();
        assert!(exported.contains("[Result \"1-0\"]") && exported.trim_end().ends_with("Qh4# 1-0"), "{exported}");
        let with = |result: GameResult| ListGamesRequest { result: result.into(), ..Default::default() };
        assert_eq!(games.list_all(with(GameResult::WhiteWins)).await, ["g"]);
        assert!(games.list_all(with(GameResult::BlackWins)).await.is_empty());
        let since = ListGamesRequest { ended_after: overruled.update_time, ..Default::default() };
        assert!(games.list_all(since).await.is_empty());
    }
    games.set_labels("g", "cheat=yes", "").await.unwrap();
    let events = outlines(&games.events(from_start()).await.unwrap());
    assert_eq!(events[4..], ["ENDED g 5", "OVERRULED g 6", "OVERRULED g 7", "LABELLED g 7"]);
    let only = WatchGamesRequest { kinds: vec![EventKind::Overruled.into()], ..from_start() };
    assert_eq!(games.events(only).await.unwrap().len(), 2);
    assert_eq!(server.lines("result overruled").len(), 2);
}

async fn retries_replay_whatever_has_come_since(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let overrule = async |id, expected, result| games.act(id, expected, Act::Overrule(result)).await;
    games.play_out(new_game("g"), "e4").await;
    assert_fault(overrule("g", 2, GameResult::Draw).await, Code::FailedPrecondition, "GAME_NOT_OVER");
    let resignation = end_of("g", EndReason::Resignation, Color::Black);
    games.end(resignation.clone()).await.unwrap();
    assert_fault(overrule("g", 2, GameResult::Draw).await, Code::Aborted, "REVISION_MISMATCH");
    assert_fault(overrule("g", 0, GameResult::Draw).await, Code::InvalidArgument, "INVALID_FIELD");
    assert_fault(overrule("g", 3, GameResult::Unspecified).await, Code::InvalidArgument, "INVALID_FIELD");

    let calls = [(3, GameResult::WhiteWins), (3, GameResult::Draw), (4, GameResult::BlackWins)];
    for ((expected, result), is_needless) in calls.into_iter().zip([true, false, false]) {
        assert_eq!(overrule("g", expected, result).await.unwrap().1, is_needless);
    }
    for (expected, result) in calls {
        let (game, replayed) = overrule("g", expected, result).await.unwrap();
        assert_eq!((game.revision, replayed), (5, true));
    }
    assert!(games.end(resignation).await.unwrap().replayed);
    assert!(games.play(move_in("g", "e4", 1)).await.unwrap().replayed);
    assert!(games.start(new_game("g")).await.unwrap().replayed);

    let import = StartRequest { pgn: "1. e4 1-0".into(), ..new_game("imported") };
    games.start(import.clone()).await.unwrap();
    overrule("imported", 1, GameResult::NoResult).await.unwrap();
    assert!(games.start(import).await.unwrap().replayed);
    games.relay("relayed", "1. e4 1-0", "").await.unwrap();
    assert_fault(overrule("relayed", 1, GameResult::Draw).await, Code::FailedPrecondition, "RELAYED");
}

async fn of_racing_overrulings_one_wins(store: Store) {
    let servers = [store.serve(&["--pack-after", "0s"]), store.serve(&[])];
    let [one, other] = servers.each_ref().map(|server| server.games());
    for id in (0..20).map(|number| format!("g{number}")) {
        one.play_out(new_game(&id), "f3 e5 g4 Qh4#").await;
        let racers = [(&one, GameResult::Draw), (&other, GameResult::WhiteWins)];
        let overruling = join_all(racers.map(|(games, result)| games.act(&id, 5, Act::Overrule(result))));
        let (replies, labelled) = tokio::join!(overruling, other.set_labels(&id, "a=b", ""));
        labelled.unwrap();
        assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 1, "{replies:?}");
    }
    let events = one.events(from_start()).await.unwrap();
    let rises = |pair: &[WatchGamesResponse]| {
        let [earlier, later] = [0, 1].map(|place| pair[place].game.as_ref().unwrap());
        earlier.game_id != later.game_id || earlier.revision <= later.revision
    };
    assert!(events.windows(2).all(rises), "{:?}", outlines(&events));
}

async fn retention_goes_by_the_first_ending(store: Store) {
    let server = store.serve(&[]);
    server.games().play_out(new_game("g"), "f3 e5 g4 Qh4#").await;
    store.execute(
        "UPDATE chess_revisions SET time = time - 7200000000; UPDATE chess_games SET end_time = end_time - 7200000000",
    );
    server.games().act("g", 5, Act::Overrule(GameResult::Draw)).await.unwrap();
    // Longer than the test waits, so that the overruling stays too young. But short enough for several sweeps, because
    // one passes over the game if packing has it locked.
    let _expiring = store.serve(&["--retain", "2m"]);
    crate::support::eventually(async || {
        server.games().status("g").await.is_err_and(|status| status.code() == Code::NotFound)
    })
    .await;
}

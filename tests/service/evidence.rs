//! What a site needs to settle a complaint: what each move cost, how late one came, and who left.

use chess_rules::proto::Color::{Black, Unspecified, White};
use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, end_of, move_in, new_game};
use crate::support::clocks::{at, change, deadline, millis, ms, timed, white_has};
use crate::support::eventually;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(each_timed_move_says_what_it_cost, a_desertion_is_judged_as_a_resignation);

async fn each_timed_move_says_what_it_cost(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let mut game = games.play_out(timed("g", TimeControl { max_lag: ms(3), ..white_has(3_600_000) }), "").await;
    let mut made = vec![game.clone()];
    for (text, lag, counted) in [("e4", None, 0), ("e5", ms(2), 2), ("Nf3", ms(500), 3)] {
        let next = games.play(MoveRequest { lag, ..move_in("g", text, 0) }).await.unwrap().game.unwrap();
        let charged = (at(next.update_time) - at(game.update_time) - counted).max(0);
        assert_eq!((change(&next).charged, change(&next).lag), (ms(charged), ms(counted)));
        let clock = game.clock.unwrap();
        let had = millis(if change(&next).player() == White { clock.white } else { clock.black });
        assert_eq!(millis(next.last_move.as_ref().unwrap().clock), had - charged);
        made.push(next.clone());
        game = next;
    }
    made.push(games.end(end_of("g", EndReason::Stop, Unspecified)).await.unwrap().game.unwrap());
    assert_eq!(games.timeline("g").await, made);
    let untimed = games.play_out(new_game("untimed"), "e4").await;
    for game in [&made[0], &made[4], &untimed] {
        assert_eq!((change(game).charged, change(game).lag), (None, None));
    }
}

#[tokio::test]
async fn a_late_move_is_logged_with_how_late_it_was() {
    let server = Server::start(&[]);
    let games = server.games();
    let game = games.play_out(timed("g", TimeControl { max_lag: ms(20), ..white_has(1) }), "").await;
    let cutoff = deadline(&game) + 20;
    games.wait_for_server_time("g", cutoff + 1).await;
    // The first may bring the flag down itself, and the second finds it fallen.
    let mut spans = Vec::new();
    for (revision, code, reason) in
        [(1, Code::Aborted, "REVISION_MISMATCH"), (0, Code::FailedPrecondition, "GAME_OVER")]
    {
        let sent = games.server_time("g").await;
        assert_fault(games.play(MoveRequest { lag: ms(900), ..move_in("g", "e4", revision) }).await, code, reason);
        spans.push(sent - cutoff - 1..=games.server_time("g").await - cutoff);
    }
    let by_black = MoveRequest { player: Black.into(), ..move_in("g", "e5", 0) };
    assert_fault(games.play(by_black).await, Code::FailedPrecondition, "GAME_OVER");

    eventually(async || server.lines("move refused").len() == 3).await;
    let late: Vec<_> = server.lines("move refused").iter().map(|line| line["late_ms"].as_i64()).collect();
    assert!(spans.iter().zip(&late).all(|(span, late)| span.contains(&late.unwrap())), "{late:?} {spans:?}");
    assert_eq!(late[2], None);
}

async fn a_desertion_is_judged_as_a_resignation(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let lone_black_king = "4k3/8/8/8/8/8/8/R3K3 w - - 0 1";
    for (fen, player, result) in [
        ("", White, GameResult::BlackWins),
        ("", Black, GameResult::WhiteWins),
        (lone_black_king, White, GameResult::Draw),
        (lone_black_king, Black, GameResult::WhiteWins),
    ] {
        let id = games.play_out(StartRequest { fen: fen.into(), ..new_game("") }, "").await.game_id;
        let nobody = games.end(end_of(&id, EndReason::Desertion, Unspecified)).await;
        assert_fault(nobody, Code::InvalidArgument, "INVALID_FIELD");
        let game = games.end(end_of(&id, EndReason::Desertion, player)).await.unwrap().game.unwrap();
        let outcome = game.outcome.unwrap();
        assert_eq!((outcome.result(), outcome.ending(), change(&game).player()), (result, Ending::Desertion, player));
        let again = games.end(end_of(&id, EndReason::Desertion, player)).await.unwrap();
        assert_eq!((again.replayed, again.game), (true, Some(game)));
        let resigned = games.end(end_of(&id, EndReason::Resignation, player)).await;
        assert_fault(resigned, Code::FailedPrecondition, "GAME_OVER");
        assert!(games.export(&id).await.unwrap().contains("[Termination \"abandoned\"]"));
    }
}

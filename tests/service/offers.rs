//! Draw offers, takebacks and the arbiter's endings.

use chess_rules::proto::Color::{Black, Unspecified as Nobody, White};
use chess_rules::proto::OfferKind::{Draw, Takeback};
use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{Games, assert_fault, end_of, new_game, words};
use crate::support::clocks::Act::{self, *};
use crate::support::clocks::{change, control, millis, stage, timed};
use crate::support::server::Server;
use crate::support::store::Store;

async fn refuses(games: &Games, game: &Game, act: Act<'_>, reason: &str) {
    assert_fault(games.act(&game.game_id, game.revision, act).await, Code::FailedPrecondition, reason);
}

#[tokio::test]
async fn a_draw_offer_outlives_its_makers_move_but_not_the_opponents() {
    let server = Server::start(&[]);
    let games = server.games();
    let game = games.acts(&games.play_out(new_game("g"), "").await, &[MoveOfferingDraw("e4")]).await;
    assert_eq!(game.draw_offer(), Nobody);
    refuses(&games, &game, Offer(Black, Draw), "TOO_EARLY").await;
    let game = games.acts(&game, &[Move("e5"), Offer(White, Draw), Move("Nf3")]).await;
    assert_eq!(game.draw_offer(), White);
    assert_eq!(games.act("g", game.revision, Offer(White, Draw)).await.unwrap(), (game.clone(), true));
    refuses(&games, &game, Answer(White, Draw, true), "NO_OFFER").await;
    let game = games.acts(&game, &[MoveOfferingDraw("Nc6")]).await;
    assert_eq!((game.draw_offer(), game.outcome), (Black, None));
    let game = games.acts(&game, &[Move("Bb5")]).await;
    refuses(&games, &game, Answer(White, Draw, true), "NO_OFFER").await;
}

crate::on_both_stores!(crossed_offers_agree, a_takeback_restores_the_position_and_each_sides_clock);

async fn crossed_offers_agree(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let games = servers.each_ref().map(Server::games);
    for id in (0..20).map(|number| number.to_string()) {
        games[0].play_out(new_game(&id), "e4 e5").await;
        for is_retry in [false, true] {
            let (white, black) =
                tokio::join!(games[0].act(&id, 3, Offer(White, Draw)), games[1].act(&id, 3, Offer(Black, Draw)));
            assert_eq!([white.unwrap().1, black.unwrap().1], [is_retry; 2]);
        }
        let game = games[0].status(&id).await.unwrap().game.unwrap();
        assert_eq!((game.revision, game.outcome.unwrap().ending(), game.draw_offer()), (5, Ending::Agreement, Nobody));
    }
}

async fn a_takeback_restores_the_position_and_each_sides_clock(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let odds = TimeControl { black_stages: vec![stage(600_000)], ..control(&[stage(60_000)]) };
    let before = games.play_out(timed("g", odds), "e4 Nf6 e5 d5").await;
    let asked =
        games.acts(&before, &[Move("Ke2"), Add(Black, 5000), MoveOfferingDraw("Nc6"), Offer(White, Takeback)]).await;
    let after = games.acts(&asked, &[Answer(Black, Takeback, true)]).await;
    let state = |game: &Game| {
        let clock = game.clock.map(|clock| (clock.white, clock.black, clock.running));
        (
            game.ply,
            game.board.clone(),
            game.legal_moves.clone(),
            game.last_move.clone(),
            clock,
            game.draw_offer,
            game.takeback_offer,
        )
    };
    assert_eq!(state(&after), state(&before));
    assert!(after.legal_moves.contains(&"e5d6".to_owned()) && millis(after.clock.unwrap().black) > 500_000);
    assert_eq!((after.revision, change(&after).kind()), (10, ChangeKind::Takeback));
    games.acts(&after, &[Move("exd6")]).await;
    assert_eq!(games.moves("g").await, ["e2e4", "g8f6", "e4e5", "d7d5", "e5d6"]);
    assert!(!games.export("g").await.unwrap().contains("Ke2"));
    assert_eq!(games.timeline("g").await.len(), 11);
}

#[tokio::test]
async fn imported_moves_are_taken_back_only_without_a_clock_and_repetitions_come_back() {
    let server = Server::start(&[]);
    let games = server.games();
    let history = words("Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8 e4");
    let game = games.play_out(StartRequest { history: history.clone(), ..new_game("g") }, "e5").await;
    refuses(&games, &game, TakeBack(11), "NOTHING_TO_TAKE_BACK").await;
    let game = games.acts(&game, &[TakeBack(2)]).await;
    assert_eq!((game.ply, game.claimable_draws.len(), game.last_move.clone().unwrap().san), (8, 1, "Ng8".into()));
    let game = games.acts(&game, &[Move("d4"), Move("d5"), TakeBack(0)]).await;
    assert_eq!(game.last_move.clone().unwrap().san, "d4");
    assert_eq!(games.acts(&game, &[TakeBack(9)]).await.last_move, None);
    assert!(games.start(StartRequest { history: history.clone(), ..new_game("g") }).await.unwrap().replayed);

    let game = games.play_out(StartRequest { history, ..timed("t", control(&[stage(60_000)])) }, "e5").await;
    refuses(&games, &game, Offer(White, Takeback), "NOTHING_TO_TAKE_BACK").await;
    refuses(&games, &games.acts(&game, &[TakeBack(1)]).await, TakeBack(1), "NOTHING_TO_TAKE_BACK").await;
}

#[tokio::test]
async fn the_arbiter_aborts_forfeits_and_adjudicates() {
    let server = Server::start(&[]);
    let games = server.games();
    let ended = async |start: StartRequest, moves, reason, player, result: GameResult| {
        let id = games.play_out(start, moves).await.game_id;
        let request = EndRequest { result: result.into(), ..end_of(&id, reason, player) };
        let outcome = games.end(request.clone()).await?.game.unwrap().outcome.unwrap();
        assert!(games.end(request).await.unwrap().replayed);
        let pgn = games.export(&id).await.unwrap();
        let termination = pgn.split_once("[Termination \"").unwrap().1.split_once('"').unwrap().0.to_owned();
        tonic::Result::Ok(format!("{:?} {:?} {termination}", outcome.result(), outcome.ending()))
    };
    let any = || new_game("");
    let none = GameResult::Unspecified;
    assert_eq!(ended(any(), "e4", EndReason::Abort, Nobody, none).await.unwrap(), "NoResult Aborted abandoned");
    assert_fault(ended(any(), "e4 e5", EndReason::Abort, Nobody, none).await, Code::FailedPrecondition, "TOO_LATE");
    let bare_king = StartRequest { fen: "4k3/8/8/8/8/8/8/Q3K3 w".into(), ..any() };
    assert_eq!(
        ended(bare_king, "", EndReason::Forfeit, White, none).await.unwrap(),
        "BlackWins Forfeit rules infraction"
    );
    assert_eq!(
        ended(any(), "", EndReason::Adjudication, Nobody, GameResult::Draw).await.unwrap(),
        "Draw Adjudication adjudication"
    );
    for (reason, player, result) in [
        (EndReason::Abort, White, none),
        (EndReason::Forfeit, Nobody, none),
        (EndReason::Adjudication, Nobody, none),
        (EndReason::Stop, Nobody, GameResult::Draw),
    ] {
        assert_fault(ended(any(), "", reason, player, result).await, Code::InvalidArgument, "INVALID_FIELD");
    }
}

#[tokio::test]
async fn a_game_that_is_too_long_can_still_be_resumed_and_ended() {
    let store = Store::sqlite();
    let server = store.serve(&[]);
    let games = server.games();
    let first = games.play_out(timed("g", control(&[stage(600_000)])), "e4 e5").await;
    let game = games.acts(&first, &[[Add(White, 1)].repeat(99), vec![Pause]].concat()).await;
    refuses(&games, &game, Offer(White, Draw), "GAME_TOO_LONG").await;
    games.acts(&game, &[Resume]).await;
    let (game, _) = games.act("g", first.revision, Move("Nf3")).await.unwrap();
    let game = games.acts(&game, &[Offer(White, Draw), Pause]).await;

    store.execute(&format!("UPDATE chess_revisions SET revision = 100000 WHERE revision = {}", game.revision));
    let game = games.acts(&Game { revision: 100_000, ..game }, &[Resume]).await;
    for act in [Move("Nc6"), TakeBack(1), Pause] {
        refuses(&games, &game, act, "GAME_TOO_LONG").await;
    }
    assert!(games.acts(&game, &[Answer(Black, Draw, true)]).await.outcome.is_some());
}

#[tokio::test]
async fn a_wrong_field_is_named() {
    let server = Server::start(&[]);
    let games = server.games();
    games.play_out(timed("g", control(&[stage(60_000)])), "e4 e5").await;
    for (revision, act, field) in [
        (0, Offer(White, Draw), "expected_revision"),
        (3, Offer(Nobody, Draw), "player"),
        (3, Answer(White, OfferKind::Unspecified, true), "kind"),
        (3, TakeBack(-1), "plies"),
        (3, Add(Nobody, 1000), "player"),
        (3, Add(White, 0), "time"),
        (3, Add(White, 366 * 86_400_000), "time"),
        (3, Add(Black, -60_000), "time"),
    ] {
        let status = games.act("g", revision, act).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().starts_with(field), "{act:?}: {status}");
    }
    refuses(&games, &games.play_out(new_game("untimed"), "").await, Pause, "NO_CLOCK").await;
}

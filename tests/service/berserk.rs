//! Giving up half the clock.

use chess_rules::proto::Color::{Black, Unspecified, White};
use chess_rules::proto::*;
use tonic::Code;

use crate::access::{file_of, path};
use crate::client::run_at;
use crate::support::calls::{assert_fault, new_game, words};
use crate::support::clocks::{Act, change, control, millis, ms, stage, timed};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(berserk_lasts_through_retries_takebacks_and_servers, the_flag_falls_by_the_halved_clock);

/// No clock runs for the first two plies, so that times can be compared exactly.
fn arena(time: i64, increment: i64) -> TimeControl {
    TimeControl { first_move_time: ms(60_000), ..control(&[TimeStage { increment: ms(increment), ..stage(time) }]) }
}

fn sides(game: &Game) -> [(i64, bool); 2] {
    let clock = game.clock.unwrap();
    [(millis(clock.white), clock.white_berserk), (millis(clock.black), clock.black_berserk)]
}

async fn berserk_lasts_through_retries_takebacks_and_servers(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let [games, other] = servers.each_ref().map(Server::games);
    let opened = games.play_out(timed("g", arena(180_000, 2000)), "e4").await;
    assert_fault(games.act("g", 2, Act::Berserk(White)).await, Code::FailedPrecondition, "TOO_LATE");
    let berserk = games.acts(&opened, &[Act::Berserk(Black)]).await;
    assert_eq!(sides(&berserk), [(180_000, false), (90_000, true)]);
    let made = change(&berserk);
    assert_eq!((made.kind(), made.clock_action(), made.player()), (ChangeKind::Clock, ClockAction::Berserk, Black));
    for revision in [2, 3] {
        assert_eq!(other.act("g", revision, Act::Berserk(Black)).await.unwrap(), (berserk.clone(), true));
    }

    // It is quiet, so the move that was sent with the revision before it is taken.
    let (answered, _) = other.act("g", 2, Act::Move("e5")).await.unwrap();
    let played = other.acts(&answered, &[Act::Move("Nf3"), Act::Move("Nc6")]).await;
    assert_eq!(sides(&played)[1], (90_000 - millis(change(&played).charged), true), "it has no increment");
    assert!(games.act("g", played.revision, Act::Berserk(Black)).await.unwrap().1);
    let undone = games.acts(&played, &[Act::TakeBack(2), Act::TakeBack(2)]).await;
    assert_eq!((undone.ply, sides(&undone)), (0, [(180_000, false), (90_000, true)]));
    assert_eq!(other.timeline("g").await[2], berserk);
}

async fn the_flag_falls_by_the_halved_clock(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let game = games.play_out(StartRequest { clock_paused: true, ..timed("g", control(&[stage(600_000)])) }, "").await;
    games.acts(&game, &[Act::Add(White, -299_950), Act::Berserk(White), Act::Resume]).await;
    let ended = games.to_the_end("g").await.pop().unwrap();
    assert_eq!((ended.outcome.unwrap().ending(), sides(&ended)[0]), (Ending::Timeout, (0, true)));
}

#[tokio::test]
async fn berserk_is_refused_where_it_makes_no_sense() {
    let server = Server::start(&[]);
    let games = server.games();
    let stages = control(&[TimeStage { moves: 40, ..stage(60_000) }, stage(60_000)]);
    let only_delay = control(&[TimeStage { delay: ms(60_000), ..stage(0) }]);
    for (start, player, reason, said) in [
        (new_game(""), White, "NO_CLOCK", "time_control"),
        (timed("", arena(60_000, 0)), Unspecified, "INVALID_FIELD", "player"),
        (timed("", stages), White, "INVALID_FIELD", "one stage"),
        (timed("", TimeControl { per_move: ms(60_000), ..Default::default() }), White, "INVALID_FIELD", "one stage"),
        (timed("", only_delay), Black, "INVALID_FIELD", "no time"),
        (StartRequest { history: words("e4 e5"), ..timed("", arena(60_000, 0)) }, Black, "TOO_LATE", "moved"),
    ] {
        let game = games.play_out(start, "").await;
        let refused = games.act(&game.game_id, 1, Act::Berserk(player)).await;
        assert!(refused.as_ref().is_err_and(|status| status.message().contains(said)), "{refused:?}");
        let code = if reason == "INVALID_FIELD" { Code::InvalidArgument } else { Code::FailedPrecondition };
        assert_fault(refused, code, reason);
    }
}

#[test]
fn a_ticket_allows_berserk_only_if_it_says_so_and_never_a_desertion_or_a_relay() {
    let tokens = file_of("site write,tickets secret-of-the-site\n");
    let keys = file_of(format!("first {}\n", "k".repeat(32)));
    let server = Server::start(&["--tokens-file", path(&tokens), "--ticket-keys-file", path(&keys)]);
    let as_site = |line: &str| run_at(&server, &format!("{line} --token secret-of-the-site")).out;
    as_site("start g --clock 3+2 --paused");
    let plain = as_site("ticket g --seat black");
    let allowed = as_site("ticket g --seat black --may berserk");
    let game = file_of("1. e4 *");
    for (ticket, line, said) in [
        (&plain, "clock g berserk", "BEYOND_TICKET"),
        (&allowed, "clock g berserk --player white", "BEYOND_TICKET"),
        (&allowed, "clock g add 15s", "BEYOND_TICKET"),
        (&allowed, "clock g resume", "BEYOND_TICKET"),
        (&allowed, "end g --reason desertion", "BEYOND_TICKET"),
        (&allowed, &format!("relay {} --prefix g", path(&game)), "BEYOND_TICKET"),
        (&allowed, "clock g berserk", "White 3:00.0, Black 1:30.0 (berserk)"),
        (&allowed, "log g", "ticket:black"),
    ] {
        let ran = run_at(&server, &format!("{line} --token {}", ticket.lines().next().unwrap()));
        assert!(format!("{}{}", ran.out, ran.err).contains(said), "{line}: {}{}", ran.out, ran.err);
    }
}

#[test]
fn the_client_plays_with_no_base_time_goes_berserk_and_reports_a_desertion() {
    let server = Server::start(&[]);
    for (line, said) in [
        ("start g --clock 0+1 --first-move-time 60s --max-lag 100ms", "Clock: White 0:03.0, Black 0:03.0."),
        ("clock g berserk --player black", "Clock: White 0:03.0, Black 0:03.0 (berserk)."),
        ("move g e4 --lag 80ms", "Played e4"),
        ("end g --reason desertion --player white", "Black wins: desertion."),
        ("log g", "Black goes berserk"),
        ("log g", "White 0:03.000, Black 0:03.000 (berserk)  charged 0.000 s, lag 0.080 s"),
        ("export g", "[Termination \"abandoned\"]\n[TimeControl \"0+1\"]"),
    ] {
        let ran = run_at(&server, line);
        assert!(ran.status == 0 && ran.out.contains(said), "{line}: {}{}", ran.out, ran.err);
    }
    let log = run_at(&server, "log g").out;
    assert!(log.lines().all(|line| line.split_whitespace().nth(1).unwrap().len() == "2000-01-01T00:00:00.000Z".len()));
}

#[tokio::test]
async fn berserk_stays_good_until_that_side_has_moved() {
    let server = Server::start(&[]);
    let games = server.games();
    games.play_out(timed("g", arena(180_000, 0)), "e4").await;
    let (game, replayed) = games.act("g", 1, Act::Berserk(Black)).await.unwrap();
    assert_eq!((sides(&game), replayed), ([(180_000, false), (90_000, true)], false));
    games.acts(&game, &[Act::Move("e5")]).await;
    assert!(games.act("g", 1, Act::Berserk(Black)).await.unwrap().1);
    assert_fault(games.act("g", 1, Act::Berserk(White)).await, Code::Aborted, "REVISION_MISMATCH");
}

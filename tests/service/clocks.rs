//! Clocks that fall by themselves, and time that is not the players'.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, end_of, move_in, new_game, next_of};
use crate::support::clocks::*;
use crate::support::postgres::{Cluster, outsider};
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{eventually, free_port};

crate::on_both_stores!(
    a_flag_falls_by_itself_on_any_replica,
    a_deadline_follows_its_game_both_ways,
    a_restart_flags_nobody,
    a_locked_store_costs_no_time,
);

async fn a_flag_falls_by_itself_on_any_replica(store: Store) {
    let metrics = format!("127.0.0.1:{}", free_port());
    let first = store.serve(&[]);
    let second = store.serve(&["--metrics-listen", &metrics]);
    let no_show = TimeControl { first_move_time: ms(1500), ..white_has(60_000) };
    let bare_king = StartRequest { fen: "4k3/8/8/8/8/8/8/Q3K3 w".into(), ..timed("draw", white_has(1500)) };
    for start in
        [timed("loss", TimeControl { max_lag: ms(300), ..white_has(1500) }), timed("no-show", no_show), bare_king]
    {
        first.games().start(start).await.unwrap();
    }
    drop(first);
    for (id, result, ending, left, grace) in [
        ("loss", GameResult::BlackWins, Ending::Timeout, 0, 500),
        ("draw", GameResult::Draw, Ending::Timeout, 0, 200),
        ("no-show", GameResult::NoResult, Ending::Aborted, 60_000, 200),
    ] {
        // One replica's failure earns no credit.
        let [started, ended] = &second.games().to_the_end(id).await[..] else { panic!("{id}") };
        let outcome = ended.outcome.unwrap();
        let clock = ended.clock.unwrap();
        assert_eq!((outcome.result(), outcome.ending(), millis(clock.white)), (result, ending, left));
        assert_eq!(
            (change(ended).kind(), change(ended).player(), &*change(ended).caller),
            (ChangeKind::End, Color::White, "")
        );
        assert_eq!(
            (clock.running(), clock.deadline, deadline(started) - at(started.update_time)),
            (Color::Unspecified, None, 1500)
        );
        assert!(at(ended.update_time) >= deadline(started) + grace);
    }
    eventually(async || metric(&metrics, "chess_flag_delay_seconds_count") == 3.0).await;
    assert_eq!(metric(&metrics, "chess_changes_total{kind=\"END\"}"), 3.0);
    eventually(async || {
        second.lines("game ended").iter().any(|line| line["game_id"] == "loss" && line["white_ms"] == 0)
    })
    .await;
}

async fn a_deadline_follows_its_game_both_ways(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let black_has = |time| TimeControl { black_stages: vec![stage(time)], ..white_has(3_600_000) };
    games.play_out(timed("sooner", black_has(300)), "e4").await;
    games
        .acts(&games.play_out(timed("cut", black_has(3_600_000)), "e4").await, &[Act::Add(Color::Black, -3_597_000)])
        .await;
    let later =
        games.play_out(timed("later", TimeControl { black_stages: vec![stage(2500)], ..white_has(1000) }), "e4").await;
    let paused = games.play_out(StartRequest { clock_paused: true, ..timed("paused", white_has(100)) }, "").await;
    assert_fault(games.play(move_in("paused", "e4", 1)).await, Code::FailedPrecondition, "CLOCK_PAUSED");
    for id in ["sooner", "later", "cut"] {
        assert_eq!(games.to_the_end(id).await.pop().unwrap().outcome.unwrap().result(), GameResult::WhiteWins);
    }
    assert!(now() >= deadline(&later));
    assert_eq!(
        deadline(&games.acts(&paused, &[Act::Resume]).await) - 100,
        at(games.timeline("paused").await[1].update_time)
    );
    assert_eq!(games.to_the_end("paused").await.len(), 3);
}

#[tokio::test]
async fn a_late_move_loses_whatever_its_increment_and_an_early_claim_is_refused() {
    let server = Server::start(&[]);
    let games = server.games();
    // The server itself would wait two seconds more.
    let control = TimeControl { max_lag: ms(2000), ..control(&[TimeStage { increment: ms(60_000), ..stage(1000) }]) };
    let game = games.play_out(timed("g", control), "").await;
    assert_fault(games.end(end_of("g", EndReason::Timeout, Color::White)).await, Code::FailedPrecondition, "TOO_EARLY");
    games.wait_for_server_time("g", deadline(&game) + 50).await;
    assert_fault(
        games.play(MoveRequest { lag: ms(40), ..move_in("g", "e4", 1) }).await,
        Code::Aborted,
        "REVISION_MISMATCH",
    );
    assert_fault(games.play(move_in("g", "e4", 0)).await, Code::FailedPrecondition, "GAME_OVER");
    let claimed = games.end(end_of("g", EndReason::Timeout, Color::White)).await.unwrap();
    assert!(claimed.replayed && claimed.game.unwrap().revision == 2);
}

#[tokio::test]
async fn after_the_deadline_other_changes_wait_for_the_move_or_the_flag() {
    let server = Server::start(&[]);
    let games = server.games();
    let lagging = || TimeControl { max_lag: ms(2000), ..white_has(100) };
    games.play_out(timed("lost", lagging()), "").await;
    let game = games.play_out(timed("saved", lagging()), "").await;
    games.wait_for_server_time("saved", deadline(&game) + 10).await;
    let in_transit = async {
        games.wait_for_server_time("saved", deadline(&game) + 110).await;
        games.play(MoveRequest { lag: ms(60_000), ..move_in("saved", "e4", 1) }).await
    };
    let resign = |id| games.end(end_of(id, EndReason::Resignation, Color::Black));
    let (played, after_move, after_flag) = tokio::join!(in_transit, resign("saved"), resign("lost"));
    assert_eq!(millis(played.unwrap().played.unwrap().clock), 100);
    assert_eq!(after_move.unwrap().game.unwrap().revision, 3);
    assert_fault(after_flag, Code::FailedPrecondition, "GAME_OVER");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn no_flag_falls_ahead_of_a_move_that_the_server_holds() {
    let cluster = Cluster::start();
    let server = Server::start(&["--store", &cluster.url()]);
    let games = server.games();
    let other = outsider(&cluster.url()).await;
    let ids: Vec<_> = (0..10).map(|number| number.to_string()).collect();
    let started =
        futures_util::future::join_all(ids.iter().map(|id| games.play_out(timed(id, white_has(1000)), ""))).await;
    other.batch_execute("BEGIN; SELECT FROM chess_games FOR UPDATE").await.unwrap();
    let release = async {
        games.wait_for_server_time("9", deadline(&started[9]) + 700).await;
        other.batch_execute("ROLLBACK").await.unwrap();
    };
    let (played, ()) = tokio::join!(
        futures_util::future::try_join_all(ids.iter().map(|id| games.play(move_in(id, "e4", 1)))),
        release
    );
    played.unwrap();
}

/// White has two seconds and a delay of one, and the outage takes five.
async fn survives(server: &Server, started: &Game, outage: std::ops::Range<i64>) {
    let game = crate::support::calls::retrying(|| async { server.games().play(move_in("g", "e4", 1)).await })
        .await
        .unwrap()
        .game
        .unwrap();
    let [_, credited, _] = &server.games().timeline("g").await[..] else { panic!("{game:?}") };
    let credit = change(credited);
    assert_eq!(
        (credit.kind(), credit.clock_action(), credit.player(), &*credit.caller),
        (ChangeKind::Clock, ClockAction::Add, Color::White, "")
    );
    assert!((millis(credit.time) - (outage.end - outage.start)).abs() <= 1500, "{credit:?} for {outage:?}");
    assert_eq!(deadline(credited), deadline(started) + millis(credit.time));
    let kinds: Vec<_> = server.games().to_the_end("idle").await.iter().map(|game| change(game).kind()).collect();
    assert_eq!(kinds, [ChangeKind::Start, ChangeKind::Clock, ChangeKind::End]);
}

async fn start_both(server: &Server) -> Game {
    let control = TimeControl { stages: vec![TimeStage { delay: ms(1000), ..stage(2000) }], ..white_has(0) };
    server.games().start(timed("idle", control.clone())).await.unwrap();
    server.games().play_out(timed("g", control), "").await
}

async fn a_restart_flags_nobody(store: Store) {
    let started = start_both(&store.serve(&[])).await;
    let killed = now();
    let_outage_last_until(killed + 5000).await;
    survives(&store.serve(&[]), &started, killed..now()).await;
}

async fn a_locked_store_costs_no_time(store: Store) {
    let server = store.serve(&[]);
    let started = start_both(&server).await;
    let locked = now();
    // The move comes while the outage goes on, and after the deadline.
    let early = async {
        server.games().wait_for_server_time("g", locked + 4000).await;
        assert!(server.games().time_left("g").await > 0, "the clock is shown without what it is owed so far");
        server.games().play(move_in("g", "e4", 1)).await
    };
    let lock = async {
        match &store {
            Store::Sqlite(_) => {
                let other = rusqlite::Connection::open(store.location()).unwrap();
                other.execute_batch("BEGIN IMMEDIATE").unwrap();
                server.games().wait_for_server_time("g", locked + 5000).await;
            }
            Store::Postgres(cluster) => {
                let other = outsider(&cluster.url()).await;
                other.batch_execute("BEGIN; LOCK chess_revisions IN SHARE MODE").await.unwrap();
                server.games().wait_for_server_time("g", locked + 5000).await;
                other.batch_execute("COMMIT").await.unwrap();
            }
        }
        now()
    };
    let (_, freed) = tokio::join!(early, lock);
    survives(&server, &started, locked..freed).await;
}

#[tokio::test]
async fn with_no_clock_running_nothing_is_written_and_the_lull_is_no_outage() {
    let store = Store::sqlite();
    let server = store.serve(&[]);
    let games = server.games();
    let other = rusqlite::Connection::open(store.location()).unwrap();
    games.play_out(new_game("untimed"), "e4").await;
    games.acts(&games.play_out(timed("paused", white_has(60_000)), "e4").await, &[Act::Pause]).await;
    let last_change = at(games.play_out(timed("over", white_has(60_000)), "f3 e5 g4 Qh4").await.update_time);
    // A beat may have been under way.
    games.wait_for_server_time("over", last_change + 1000).await;
    let version = || other.query_row("PRAGMA data_version", [], |row| row.get::<_, i64>(0)).unwrap();
    let before = version();
    games.wait_for_server_time("over", last_change + 4500).await;
    assert_eq!(version(), before);
    games.start(timed("next", white_has(500))).await.unwrap();
    assert_eq!(games.to_the_end("next").await.len(), 2);
}

#[tokio::test]
async fn a_timed_game_shows_its_control_its_times_and_the_servers_time() {
    let server = Server::start(&[]);
    let games = server.games();
    let stages = [
        TimeStage { moves: 40, increment: ms(30_000), ..stage(5_400_000) },
        TimeStage { increment: ms(0), ..stage(1_800_000) },
    ];
    let start =
        StartRequest { labels: [("TimeControl".into(), "wrong".into())].into(), ..timed("g", control(&stages)) };
    let game = games.play_out(start.clone(), "e4 e5").await;
    assert_eq!(game.time_control, start.time_control);
    assert!(games.start(start.clone()).await.unwrap().replayed);
    for other in [StartRequest { time_control: None, ..start.clone() }, StartRequest { clock_paused: true, ..start }] {
        assert_fault(games.start(other).await, Code::AlreadyExists, "GAME_EXISTS");
    }

    let status =
        games.stub().status(StatusRequest { game_id: "g".into(), include_positions: true, ..Default::default() }).await;
    let status = status.unwrap().into_inner();
    assert_eq!(
        status.moves.iter().map(|played| played.clock).collect::<Vec<_>>(),
        [game.clock.unwrap().white, game.clock.unwrap().black]
    );
    assert_eq!(status.moves[1].fen, game.board.unwrap().fen);
    assert!((at(game.update_time)..=now()).contains(&at(status.server_time)));
    let mut watch = games.watch("g", 0, false).await.unwrap();
    assert!(at(watch.message().await.unwrap().unwrap().server_time) >= at(status.server_time));
    assert_eq!(next_of(&mut watch).await.unwrap().unwrap().last_move.unwrap().clock, status.moves[0].clock);

    let pgn = games.export("g").await.unwrap();
    assert!(
        pgn.contains("[TimeControl \"40/5400+30:1800\"]")
            && pgn.contains("1. e4 { [%clk 1:30:")
            && pgn.contains("} 1... e5 {"),
        "{pgn}"
    );
    games.play_out(timed("slow", TimeControl { per_move: ms(86_400_000), ..Default::default() }), "e4").await;
    let pgn = games.export("slow").await.unwrap();
    assert!(pgn.contains("[TimeControl \"1/86400\"]") && pgn.contains("[%clk 24:00:00]"), "{pgn}");
}

#[tokio::test]
async fn a_wrong_time_control_is_named() {
    let server = Server::start(&[]);
    for (start, field) in [
        (timed("", TimeControl::default()), "time_control.stages"),
        (timed("", TimeControl { per_move: ms(1000), ..white_has(1000) }), "time_control:"),
        (timed("", white_has(-1)), "time_control.stages[0].time"),
        (timed("", control(&[TimeStage { moves: -1, ..stage(1) }])), "time_control.stages[0].moves"),
        (timed("", TimeControl { max_lag: ms(2001), ..white_has(1000) }), "time_control.max_lag"),
        (timed("", control(&vec![TimeStage::default(); 1_000_000])), "time_control: it has more bytes"),
        (StartRequest { clock_paused: true, ..new_game("") }, "clock_paused"),
    ] {
        let status = server.games().start(start).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().starts_with(field), "{status}");
    }
}

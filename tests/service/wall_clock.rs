//! Steps of the wall clock, on the servers' machine and the database's, cost nobody time.

use chess_rules::proto::*;
use tokio::time::{Instant, timeout};

use crate::access::with_header;
use crate::support::calls::{move_in, new_game, rest_of};
use crate::support::clocks::*;
use crate::support::postgres::Cluster;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::tickets::{AccessFiles, claims, signed};
use crate::support::wall_clock::WallClock;
use crate::support::{PATIENCE, eventually};

const HOUR: i64 = 3600;
/// The most milliseconds that a step may give or take.
const TOLERANCE: i64 = 3000;
const LONG: i64 = 600_000;
const SHORT: i64 = 500;

/// A store and its servers, which all go by one wall clock.
struct Site {
    store: Store,
    wall: WallClock,
}

impl Site {
    fn sqlite() -> Self {
        Self { store: Store::sqlite(), wall: WallClock::new() }
    }

    fn postgres() -> Self {
        let wall = WallClock::new();
        let cluster = Cluster::create();
        cluster.resume_with(&wall.variables());
        Self { store: Store::Postgres(cluster), wall }
    }

    fn serve(&self, flags: &[&str]) -> Server {
        Server::spawn(Server::command(flags).env("CHESS_STORE", self.store.location()).envs(self.wall.variables()))
    }

    /// Steps the wall clock, and waits until `server` has logged that. Gives the step as it was logged, in seconds.
    /// The server must have answered a call that needs the time. Until then it may not have read the clock at all.
    async fn step(&self, seconds_ahead: i64, server: &Server) -> i64 {
        let steps = || server.lines("the wall clock has stepped");
        let earlier = steps().len();
        self.wall.set(seconds_ahead);
        let logged = timeout(PATIENCE / 4, eventually(async || steps().len() > earlier)).await;
        assert!(logged.is_ok(), "the step to {seconds_ahead} is not in the log:\n{}", server.log_text());
        (steps()[earlier]["step_ms"].as_f64().unwrap() / 1e3).round() as i64
    }
}

/// A running clock, beside a stopwatch that no step reaches.
struct Witness {
    id: String,
    /// What the side to move had when the stopwatch was started.
    time: i64,
    stopwatch: Instant,
}

impl Witness {
    async fn start(server: &Server, time: i64) -> Self {
        let stopwatch = Instant::now();
        let id = server.games().play_out(timed("", control(&[stage(time)])), "").await.game_id;
        Self { id, time, stopwatch }
    }

    fn truly_left(&self) -> i64 {
        self.time - self.stopwatch.elapsed().as_millis() as i64
    }

    async fn assert_shown_truly(&self, server: &Server) {
        let error = server.games().time_left(&self.id).await - self.truly_left();
        assert!(error.abs() <= TOLERANCE, "the player has gained {error} ms");
    }

    async fn assert_flagged_on_time(&self, server: &Server) {
        let last = server.games().to_the_end(&self.id).await.pop().unwrap();
        assert_eq!(last.outcome.unwrap().ending(), Ending::Timeout);
        let left = self.truly_left();
        assert!((-TOLERANCE..SHORT / 2).contains(&left), "it fell with {left} ms left");
    }

    async fn assert_charged_truly(&self, server: &Server) {
        let played = server.games().play(move_in(&self.id, "e4", 1)).await.unwrap().played.unwrap();
        assert!((millis(played.clock) - self.truly_left()).abs() <= TOLERANCE, "{played:?}");
    }
}

macro_rules! on_both_sites {
    ($($test:ident),+) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs faketime"]
            async fn sqlite() {
                super::$test(super::Site::sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL's programs and faketime"]
            async fn postgres() {
                super::$test(super::Site::postgres()).await;
            }
        }
    )+};
}

on_both_sites!(
    steps_either_way_change_no_clock,
    servers_that_start_after_a_step_agree_on_every_clock,
    a_clock_that_was_paused_in_the_future_runs_again,
    delays_hold_through_a_step_forward,
    delays_hold_through_a_step_back
);

async fn steps_either_way_change_no_clock(site: Site) {
    let servers = [site.serve(&["--retain", "30m"]), site.serve(&[])];
    servers[0].games().play_out(new_game("finished"), "f3 e5 g4 Qh4").await;
    let long = Witness::start(&servers[1], LONG).await;
    for (seconds_ahead, step) in [(HOUR, HOUR), (0, -HOUR), (-HOUR, -HOUR), (0, HOUR)] {
        let before = Witness::start(&servers[0], SHORT).await;
        assert_eq!(site.step(seconds_ahead, &servers[0]).await, step);
        let after = Witness::start(&servers[1], SHORT).await;
        before.assert_flagged_on_time(&servers[1]).await;
        after.assert_flagged_on_time(&servers[0]).await;
        for server in &servers {
            long.assert_shown_truly(server).await;
        }
    }
    long.assert_charged_truly(&servers[0]).await;
    assert_eq!(servers[0].games().timeline(&long.id).await.len(), 2, "a step is no outage");
    assert_eq!(servers[0].games().moves("finished").await.len(), 4);
}

async fn servers_that_start_after_a_step_agree_on_every_clock(site: Site) {
    let mut servers = vec![site.serve(&[])];
    let long = Witness::start(&servers[0], LONG).await;
    for seconds_ahead in [-HOUR, HOUR] {
        site.step(seconds_ahead, &servers[0]).await;
        let newcomer = site.serve(&[]);
        let old = Witness::start(&servers[0], SHORT).await;
        let new = Witness::start(&newcomer, SHORT).await;
        old.assert_flagged_on_time(&newcomer).await;
        new.assert_flagged_on_time(&servers[0]).await;
        servers.push(newcomer);
        for server in &servers {
            long.assert_shown_truly(server).await;
        }
    }
    long.assert_charged_truly(&servers[0]).await;

    // No server sees these steps happen.
    for seconds_ahead in [-2 * HOUR, 3 * HOUR] {
        let long = Witness::start(&servers[0], LONG).await;
        servers.clear();
        site.wall.set(seconds_ahead);
        servers.push(site.serve(&[]));
        long.assert_shown_truly(&servers[0]).await;
        Witness::start(&servers[0], SHORT).await.assert_flagged_on_time(&servers[0]).await;
        long.assert_charged_truly(&servers[0]).await;
    }
}

async fn start_paused(server: &Server) -> Game {
    server.games().play_out(StartRequest { clock_paused: true, ..timed("paused", white_has(SHORT)) }, "").await
}

/// The game was paused an hour ahead of the true time, which `server` now goes by.
async fn assert_resumes_by_the_true_time(server: &Server, paused: &Game) {
    assert!(at(paused.update_time) > now() + 1000 * HOUR / 2, "faketime has no effect");
    let resumed = server.games().acts(paused, &[Act::Resume]).await;
    assert!((at(resumed.update_time) - now()).abs() <= TOLERANCE, "{:?}", resumed.update_time);
    assert_eq!(deadline(&resumed), at(resumed.update_time) + SHORT);
    assert_eq!(server.games().to_the_end(&paused.game_id).await.len(), 3);
    assert!((0..=TOLERANCE).contains(&(now() - deadline(&resumed))));
}

async fn a_clock_that_was_paused_in_the_future_runs_again(site: Site) {
    site.wall.set(HOUR);
    let paused = start_paused(&site.serve(&[])).await;
    site.wall.set(0);
    assert_resumes_by_the_true_time(&site.serve(&[]), &paused).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs faketime"]
async fn a_lasting_step_is_followed_once_no_clock_runs() {
    let site = Site::sqlite();
    site.wall.set(HOUR);
    let server = site.serve(&[]);
    let paused = start_paused(&server).await;
    site.step(0, &server).await;
    eventually(async || !server.lines("the store's time is the wall clock's again").is_empty()).await;
    assert_resumes_by_the_true_time(&server, &paused).await;
}

/// The revisions that a spectator with this delay is shown at once.
async fn shown_with_delay(server: &Server, seconds: i64) -> Vec<i32> {
    let ticket =
        signed(&claims("g", "spectator", serde_json::json!({ "delay": seconds, "exp": now() / 1000 + 86_400 })));
    let request = WatchRequest { game_id: "g".into(), until_current: true, ..Default::default() };
    let watch = server.games().stub().watch(with_header(request, "authorization", &format!("Bearer {ticket}"))).await;
    rest_of(watch.unwrap().into_inner()).await.unwrap().iter().map(|game| game.revision).collect()
}

async fn delays_hold_through_a_step(site: Site, step: i64) {
    let files = AccessFiles::new();
    let relayer = site.serve(&[]);
    let first = site.serve(&files.flags());
    relayer.games().relay("g", "1. e4 *", "").await.unwrap();
    assert_eq!(shown_with_delay(&first, 900).await, [0; 0]);
    site.step(step, &first).await;
    for server in [&relayer, &first] {
        eventually(async || !server.lines("the store's time is the wall clock's again").is_empty()).await;
    }
    // By now the first revision is over 10 s old.
    relayer.games().relay("g", "1. e4 e5 *", "").await.unwrap();
    let later = site.serve(&files.flags());
    for server in [&first, &later] {
        assert_eq!(shown_with_delay(server, 900).await, [0; 0]);
        assert_eq!(shown_with_delay(server, 9).await, [1]);
        eventually(async || shown_with_delay(server, 1).await == [1, 2]).await;
    }
}

async fn delays_hold_through_a_step_forward(site: Site) {
    delays_hold_through_a_step(site, HOUR).await;
}

async fn delays_hold_through_a_step_back(site: Site) {
    delays_hold_through_a_step(site, -HOUR).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs faketime"]
async fn a_step_back_while_no_server_runs_freezes_no_spectator() {
    let site = Site::sqlite();
    let server = site.serve(&[]);
    server.games().relay("g", "1. e4 *", "").await.unwrap();
    server.games().bookmark().await;
    drop(server);
    site.wall.set(-HOUR);
    let files = AccessFiles::new();
    let server = site.serve(&files.flags());
    assert_eq!(shown_with_delay(&server, 900).await, [0; 0]);
    eventually(async || shown_with_delay(&server, 1).await == [1]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs faketime"]
async fn the_lead_after_a_step_back_shrinks_while_a_clock_runs() {
    let site = Site::sqlite();
    let server = site.serve(&[]);
    server.games().start(timed("g", white_has(LONG))).await.unwrap();
    site.step(-HOUR, &server).await;
    // The time is read before the server's, so a slow call can only make the lead look larger.
    eventually(async || {
        let true_time = now();
        server.games().server_time("g").await < true_time - 10
    })
    .await;
}

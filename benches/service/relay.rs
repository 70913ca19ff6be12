//! A broadcast of many boards through `chess-client relay`, and the room that a relayed game takes.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use chess_rules::engine::{Game, Ruleset};
use chess_rules::notation::uci;
use chess_rules::proto::{Color, EndReason, StartRequest, TimeStage, WatchResponse};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tonic::Streaming;

use crate::block_on;
use crate::machine::{STORES, start_measured_server, start_server};
use crate::rounds::median;
use crate::support::calls::{Games, end_of, next_of};
use crate::support::clocks::{control, ms, stage, timed};
use crate::support::positions::{random_game, seeded};
use crate::support::relay::Board;
use crate::support::server::{Server, metric};
use crate::support::{built_program, command};

const BOARDS: usize = 1000;
const CHANGED: usize = 50;
const PLIES: usize = 80;
/// How far every board has got before the timing begins.
const PLIES_SO_FAR: usize = 60;
const ROUNDS: usize = 9;
const CALLS_AT_ONCE: usize = 32;
/// How often the client that keeps running looks at the file. Half of this is in each of its figures, on average.
const EVERY: &str = "100ms";

/// Seeded games of 80 plies with a clock after each, which have no ending on the board.
pub fn boards(count: usize) -> Vec<Board> {
    let mut rng = seeded(1);
    let goes_on = |(initial, moves): &(_, Vec<_>)| {
        let mut game = Game::new(*initial);
        let is_open = |played: &_| {
            game.play(*played);
            game.outcome().is_none()
        };
        moves.len() == PLIES && moves.iter().all(is_open)
    };
    let games = std::iter::repeat_with(|| random_game(Ruleset::Standard, PLIES, &mut rng)).filter(goes_on);
    let board = |(number, (initial, moves)): (usize, (_, Vec<_>))| {
        let tags = [
            ("Event", "Open".to_owned()),
            ("Site", "Hall".to_owned()),
            ("Date", "2026.01.01".to_owned()),
            ("Round", format!("1.{number}")),
            ("White", format!("Home {number}")),
            ("Black", format!("Away {number}")),
        ];
        let clocks = (0..).map(|ply| Some(Duration::from_secs(5400 - 37 * ply)));
        let tags = tags.map(|(name, value)| (name.to_owned(), value)).into();
        Board { tags, initial, moves: moves.into_iter().zip(clocks).collect(), result: "*" }
    };
    (1..=count).zip(games).map(board).collect()
}

fn pgn_at(board: &Board, ply: usize) -> String {
    Board { moves: board.moves[..ply].to_vec(), ..board.clone() }.pgn()
}

/// A round in play, with a watcher on each board.
struct Round<'a> {
    boards: &'a [Board],
    plies: Vec<usize>,
    watches: Vec<Streaming<WatchResponse>>,
    file: &'a Path,
    /// How many versions of the file there have been.
    versions: usize,
}

impl Round<'_> {
    /// Plays a move on some boards and replaces the file. Then it calls `send`, and waits for those boards' watchers.
    async fn time_a_version(&mut self, send: impl FnOnce()) -> Duration {
        let stride = BOARDS / CHANGED;
        let first = self.versions % stride;
        self.versions += 1;
        self.plies.iter_mut().skip(first).step_by(stride).for_each(|ply| *ply += 1);
        write_file(self.file, self.boards, &self.plies);
        let written = Instant::now();
        send();
        let changed = self.watches.iter_mut().zip(&self.plies).skip(first).step_by(stride);
        let hear = async |(watch, ply): (&mut Streaming<WatchResponse>, &usize)| {
            assert_eq!(next_of(watch).await.unwrap().unwrap().ply as usize, *ply);
        };
        assert_eq!(join_all(changed.map(hear)).await.len(), CHANGED);
        written.elapsed()
    }
}

fn write_file(file: &Path, boards: &[Board], plies: &[usize]) {
    let text: String = boards.iter().zip(plies).map(|(board, ply)| pgn_at(board, *ply)).collect();
    let next = file.with_extension("next");
    std::fs::write(&next, text).and_then(|()| std::fs::rename(&next, file)).unwrap();
}

fn client(server: &Server, file: &Path) -> Command {
    let mut client = command(&built_program("chess-client"));
    client.args(["--server", &server.address, "relay", "--prefix", "round"]).arg(file).stdout(Stdio::null());
    client
}

/// Stops the client, even if the benchmark fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// From when the file has been replaced until the last watcher of a changed board has its move.
pub fn broadcast() {
    let boards = boards(BOARDS);
    for (kind, new_store) in STORES {
        let store = new_store();
        let server = start_server(&mut Server::command(&["--store", &store.location()]));
        let folder = tempfile::tempdir().unwrap();
        let file = &folder.path().join("round.pgn");
        let (fresh, running) = block_on(async {
            let games = server.games();
            // The boards get there move by move, so each has as many revisions to be compared with as a real one.
            relay_move_by_move(&games, &boards, PLIES_SO_FAR).await;
            let watch =
                async |number| games.watch(&format!("round-{number}"), PLIES_SO_FAR as i32 + 1, false).await.unwrap();
            let watches = stream::iter(1..=BOARDS).map(watch).buffered(CALLS_AT_ONCE).collect().await;
            let mut round = Round { boards: &boards, plies: vec![PLIES_SO_FAR; BOARDS], watches, file, versions: 0 };

            let mut fresh = Vec::new();
            for _ in 0..ROUNDS {
                let mut run = None;
                fresh.push(round.time_a_version(|| run = Some(Running(client(&server, file).spawn().unwrap()))).await);
                assert!(run.unwrap().0.wait().unwrap().success());
            }
            let _following = Running(client(&server, file).args(["--every", EVERY]).spawn().unwrap());
            let mut running = Vec::new();
            // At first it sends every board, so two versions are not counted.
            for _ in 0..2 + ROUNDS {
                running.push(round.time_a_version(|| {}).await);
            }
            (fresh, running.split_off(2))
        });
        for (how, times) in [("a new client each time".to_owned(), fresh), (format!("--every {EVERY}"), running)] {
            let millis = || times.iter().map(|time| time.as_secs_f64() * 1e3);
            let (usual, worst) = (median(millis()), millis().fold(0.0, f64::max));
            println!("  {kind}, {CHANGED} of {BOARDS} boards, {how}: median {usual:.0} ms, worst {worst:.0} ms");
        }
    }
}

/// Relays every version of each board, from no moves to `plies`.
async fn relay_move_by_move(games: &Games, boards: &[Board], plies: usize) {
    let relay = async |(number, board): (usize, &Board)| {
        for ply in 0..=plies {
            assert!(games.relay(&format!("round-{number}"), &pgn_at(board, ply), "").await.unwrap().changed);
        }
    };
    stream::iter((1..).zip(boards)).for_each_concurrent(CALLS_AT_ONCE, relay).await;
}

async fn relay_to_the_end(games: &Games, boards: &[Board]) {
    relay_move_by_move(games, boards, PLIES).await;
    let end = async |(number, board): (usize, &Board)| {
        let pgn = Board { result: "1/2-1/2", ..board.clone() }.pgn();
        assert!(games.relay(&format!("round-{number}"), &pgn, "").await.unwrap().changed);
    };
    stream::iter((1..).zip(boards)).for_each_concurrent(CALLS_AT_ONCE, end).await;
}

/// The same games with the same labels, on our clock.
async fn play_to_the_end(games: &Games, boards: &[Board]) {
    let play = async |(number, board): (usize, &Board)| {
        let id = format!("round-{number}");
        let classical = control(&[TimeStage { increment: ms(30_000), ..stage(5_400_000) }]);
        let start = StartRequest { labels: board.tags.iter().cloned().collect(), ..timed(&id, classical) };
        let moves: Vec<_> = board.moves.iter().map(|(played, _)| uci(Ruleset::Standard, *played)).collect();
        games.play_out(start, &moves.join(" ")).await;
        games.end(end_of(&id, EndReason::Agreement, Color::Unspecified)).await.unwrap();
    };
    stream::iter((1..).zip(boards)).for_each_concurrent(CALLS_AT_ONCE, play).await;
}

/// How much the whole store grows for each game, indexes and events included.
pub fn disk() {
    let boards = boards(BOARDS / 2);
    for (kind, new_store) in STORES {
        let [relayed, played] = [true, false].map(|is_relayed| {
            let store = new_store();
            let (server, metrics) = start_measured_server(&store, &[]);
            let empty = metric(&metrics, "chess_store_size_bytes");
            block_on(async {
                if is_relayed {
                    relay_to_the_end(&server.games(), &boards).await;
                } else {
                    play_to_the_end(&server.games(), &boards).await;
                }
            });
            (metric(&metrics, "chess_store_size_bytes") - empty) / boards.len() as f64 / 1e3
        });
        println!("  {kind}: {relayed:.1} KB relayed, {played:.1} KB played here: {:.2}x", relayed / played);
    }
}

//! The server's memory under callers who do not read, and under the largest games. It is a part of `hostile`.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use chess_rules::proto::*;
use rand::RngExt;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};
use tonic::transport::Channel;

use crate::abuse::Flood;
use crate::http2::*;
use crate::load::{Load, framed};
use crate::machine::{peak_mib, run_with_peak, sqlite_on_disk, start_server};
use crate::support::calls::{Games, move_in, new_game, words};
use crate::support::positions::seeded;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::tickets::{AccessFiles, TOKEN, claims, signed, ticket};
use crate::validation::UNARY;

/// A connection that makes calls and reads nothing.
struct Deaf {
    socket: TcpStream,
    next_stream: u32,
}

impl Deaf {
    /// `window` is how much of each reply the server may send.
    async fn connect(address: &str, window: u32) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4 << 10).unwrap();
        let mut socket = socket.connect(address.parse().unwrap()).await.unwrap();
        let mut opening = preface();
        put_frame(
            &mut opening,
            SETTINGS,
            0,
            0,
            &[&INITIAL_WINDOW_SIZE.to_be_bytes()[..], &window.to_be_bytes()].concat(),
        );
        socket.write_all(&opening).await.unwrap();
        Self { socket, next_stream: 1 }
    }

    /// The server may well have stopped reading, or have closed the connection.
    async fn call(&mut self, method: &str, bearer: &str, requests: impl IntoIterator<Item = Bytes>) {
        let mut headers = header_block(method, Content::Grpc);
        add_authorization(&mut headers, bearer);
        let mut out = BytesMut::new();
        for request in requests {
            put_frame(&mut out, HEADERS, END_HEADERS, self.next_stream, &headers);
            put_frame(&mut out, DATA, END_STREAM, self.next_stream, &request);
            self.next_stream += 2;
        }
        let _ = tokio::time::timeout(Duration::from_secs(8), self.socket.write_all(&out)).await;
    }
}

fn serve(store: &Store, flags: &[&str]) -> Server {
    start_server(Server::command(flags).env("CHESS_STORE", store.location()))
}

/// Stores the games, and stops the server again, so that the next one's peak is the attack's alone.
fn store_with(games: impl AsyncFnOnce(Games)) -> Store {
    let store = sqlite_on_disk();
    let mut server = serve(&store, &[]);
    crate::block_on(async { games(server.games()).await });
    server.stop();
    store
}

async fn play_quietly(games: &Games, start: StartRequest, plies: usize) {
    let start = StartRequest { ruleset: Ruleset::KingCapture.into(), ..start };
    games.play_out(start, &"Nf3 Nf6 Ng1 Ng8 ".repeat(plies / 4)).await;
}

/// The 99th percentile of another game's moves, in milliseconds, over so many seconds.
async fn other_games_moves(channel: Channel, seconds: u64) -> f64 {
    let with_token = |mut request: tonic::Request<()>| {
        request.metadata_mut().insert("authorization", format!("Bearer {TOKEN}").parse().unwrap());
        Ok(request)
    };
    let mut stub = game_service_client::GameServiceClient::with_interceptor(channel, with_token);
    let start = StartRequest { ruleset: Ruleset::KingCapture.into(), ..Default::default() };
    let id = stub.start(start).await.unwrap().into_inner().game.unwrap().game_id;
    let mut pace = tokio::time::interval(Duration::from_millis(10));
    let mut latencies = Vec::new();
    for text in ["Nf3", "Nf6", "Ng1", "Ng8"].into_iter().cycle().take(100 * seconds as usize) {
        pace.tick().await;
        let started = std::time::Instant::now();
        stub.r#move(move_in(&id, text, 0)).await.unwrap();
        latencies.push(started.elapsed());
    }
    crate::load::Measure::of(latencies, Duration::from_secs(seconds), 0).p99_ms
}

/// Runs `attack` on a server that takes tickets. What it returns is kept until the end.
fn measure<T>(name: &str, store: &Store, seconds: u64, attack: impl AsyncFnOnce(&str) -> T) {
    let files = AccessFiles::new();
    let server = serve(store, &files.flags());
    let p99_ms = std::thread::scope(|scope| {
        let moves = scope.spawn(|| crate::block_on(async { other_games_moves(server.channel(), seconds).await }));
        crate::block_on(async {
            let _open = attack(&server.address).await;
            while !moves.is_finished() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        });
        moves.join().unwrap()
    });
    println!("  {name:<46} {:>4.0} MiB; another game's moves p99 {p99_ms:.1} ms", peak_mib(server.pid()).unwrap());
}

pub fn strangers() {
    let store = store_with(async |games| {
        let history = words(&"Nf3 Nf6 Ng1 Ng8 ".repeat(125));
        games.start(StartRequest { ruleset: Ruleset::KingCapture.into(), history, ..new_game("long") }).await.unwrap();
        play_quietly(&games, new_game("played"), 200).await;
    });
    measure("nobody", &store, 5, async |_| ());

    let status = framed(&StatusRequest { game_id: "long".into(), include_positions: true, ..Default::default() });
    for (name, window) in
        [("Status with positions, a window of 1 byte", 1), ("the same, on a socket not read", OUR_WINDOW)]
    {
        measure(name, &store, 40, async |address| {
            let mut connections = Vec::new();
            let mut pace = tokio::time::interval(Duration::from_secs(1));
            for _ in 0..40 {
                pace.tick().await;
                let mut deaf = Deaf::connect(address, window).await;
                deaf.call("GameService/Status", &ticket("long", "spectator"), vec![status.clone(); 200]).await;
                connections.push(deaf);
            }
            connections
        });
    }

    measure("errors not read, on 32 connections", &store, 10, async |address| {
        let flood = async |_| {
            let mut deaf = Deaf::connect(address, OUR_WINDOW).await;
            deaf.call("GameService/Status", "unknown", vec![status.clone(); 200_000]).await;
            deaf
        };
        futures_util::future::join_all((0..32).map(flood)).await
    });

    let watch_from = |after_revision| {
        framed(&WatchRequest { game_id: "played".into(), after_revision, until_current: true, ..Default::default() })
    };
    // With a delay, no two watches share a read.
    let delayed = signed(&claims("played", "spectator", serde_json::json!({ "delay": 1 })));
    for (name, bearer) in [("4,900 watches not read", ticket("played", "spectator")), ("the same, delayed", delayed)] {
        measure(name, &store, 10, async |address| {
            let mut deaf = Deaf::connect(address, 1).await;
            deaf.call("GameService/Watch", &bearer, (0..4900).map(|number| watch_from(number % 180))).await;
            deaf
        });
    }
    measure("4,900 short watches at once, again and again", &store, 10, async |address| {
        let address = address.to_owned();
        let flood = move || {
            Load { method: "GameService/Watch", connections: 10, streams: 490, seconds: 8.0, ..UNARY }
                .run(&address, |number| WithBearer(watch_from(number as i32 % 180), ticket("played", "spectator")))
        };
        tokio::task::spawn_blocking(flood).await.unwrap()
    });
}

struct WithBearer(Bytes, String);

impl crate::load::Caller for WithBearer {
    fn request(&mut self) -> Option<Bytes> {
        Some(self.0.clone())
    }

    fn bearer(&self) -> Option<&str> {
        Some(&self.1)
    }

    fn check(&mut self, _: &[u8]) {}
}

pub fn large_games() {
    let store = store_with(async |games| {
        let labels = (0..32).map(|number| (format!("{number:k>64}"), "v".repeat(256))).collect();
        let start = StartRequest { labels, ..Default::default() };
        futures_util::future::join_all((0..500).map(|_| play_quietly(&games, start.clone(), 20))).await;
    });
    measure("500 feeds not read, of games with 32 labels", &store, 10, async |address| {
        let mut connections = Vec::new();
        for _ in 0..500 {
            let mut deaf = Deaf::connect(address, 65_535).await;
            let request = framed(&WatchGamesRequest { from_start: true, ..Default::default() });
            deaf.call("GameService/WatchGames", TOKEN, [request]).await;
            connections.push(deaf);
        }
        connections
    });

    let store = store_with(async |games| {
        for _ in 0..500 {
            games.start(StartRequest { pgn: longest_game(), ..Default::default() }).await.unwrap();
        }
    });
    let server = serve(&store, &[]);
    let list = framed(&ListGamesRequest { page_size: 500, ..Default::default() });
    Load { method: "GameService/ListGames", connections: 16, streams: 1, seconds: 1.0, ..UNARY }
        .run(&server.address, |_| Flood(list.clone()));
    println!("  {:<46} {:>4.0} MiB", "16 lists of 500 imports of 20,000 plies", peak_mib(server.pid()).unwrap());

    let store = store_with(async |games| {
        let tags: String = (0..120).map(|tag| format!("[Tag{tag} \"{}\"]\n", "x".repeat(4000))).collect();
        for _ in 0..600 {
            games.start(StartRequest { pgn: format!("{tags} 1. e4 1-0"), ..Default::default() }).await.unwrap();
        }
    });
    let target = sqlite_on_disk();
    let mut copy = Server::command(&["copy", "--from", &store.location(), "--to", &target.location()]);
    let (_, peak) = run_with_peak(copy.stderr(std::process::Stdio::null()));
    println!("  {:<46} {peak:>4.0} MiB", "copy of 600 games with 480 KB of tags");
}

/// Its clocks are random, so that it does not pack to nothing.
fn longest_game() -> String {
    let mut rng = seeded(0);
    let timed = |text| {
        format!(
            "{text} {{[%clk {}:{:02}:{:02}]}} ",
            rng.random_range(0..9),
            rng.random_range(0..60),
            rng.random_range(0..60)
        )
    };
    ["Nf3", "Nf6", "Ng1", "Ng8"].repeat(5000).into_iter().map(timed).collect::<String>() + "1-0"
}

use std::time::{Duration, Instant};

use chess_rules::proto::{Ruleset, StartRequest};
use futures_util::{StreamExt, stream};

use crate::block_on;
use crate::load::Measure;
use crate::machine::{peak_mib, start_server};
use crate::support::calls::{move_in, new_game, next_of};
use crate::support::server::Server;
use crate::support::store::Store;

/// From just before the move is sent to one server, until a watcher on the other has it.
pub fn across_servers() {
    let store = Store::postgres();
    let [mover, watched] = [(); 2].map(|()| start_server(&mut Server::command(&["--store", &store.location()])));
    let latencies = block_on(async {
        let games = mover.games();
        let watched = watched.games();
        let play = async |id: String| {
            games.start(StartRequest { ruleset: Ruleset::KingCapture.into(), ..new_game(&id) }).await.unwrap();
            let mut watch = watched.watch(&id, 1, false).await.unwrap();
            let mut latencies = Vec::new();
            for text in ["Nf3", "Nf6", "Ng1", "Ng8"].repeat(50) {
                let sent = Instant::now();
                let played = games.play(move_in(&id, text, 0)).await.unwrap();
                assert_eq!(next_of(&mut watch).await.unwrap(), played.game);
                latencies.push(sent.elapsed());
            }
            latencies
        };
        futures_util::future::join_all((0..16).map(|game| play(game.to_string()))).await.concat()
    });
    let measure = Measure::of(latencies, Duration::from_secs(1), 0);
    println!("  16 games at once: p50 {:.1} ms, p99 {:.1} ms", measure.p50_ms, measure.p99_ms);
}

pub fn idle_watchers() {
    for connections in [10, 4000] {
        let store = Store::sqlite();
        let server = start_server(&mut Server::command(&["--store", &store.location()]));
        block_on(async {
            let channels: Vec<_> = (0..connections).map(|_| server.games()).collect();
            let open = async |number: usize| {
                let games = &channels[number % connections];
                let id = number.to_string();
                games.start(new_game(&id)).await.unwrap();
                let mut watch = games.watch(&id, 0, false).await.unwrap();
                next_of(&mut watch).await.unwrap();
                watch
            };
            let watches: Vec<_> = stream::iter(0..10_000).map(open).buffer_unordered(64).collect().await;
            tokio::time::sleep(Duration::from_secs(3)).await;
            println!(
                "  {} watchers, each of its own game, on {connections} connections: {:.0} MiB",
                watches.len(),
                peak_mib(server.pid()).unwrap()
            );
        });
    }
}

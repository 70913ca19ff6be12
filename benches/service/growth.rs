//! How cost grows with the input, the game and the store.

use std::time::{Duration, Instant};

use chess_rules::proto::*;
use rand::RngExt;

use crate::archive::add_packed_games;
use crate::block_on;
use crate::machine::{peak_mib, start_server};
use crate::rounds::{Rounds, median};
use crate::support::calls::{Games, move_in, new_game, validation, words};
use crate::support::positions::seeded;
use crate::support::server::Server;
use crate::support::store::Store;

const SHUFFLE: [&str; 4] = ["Nf3", "Nf6", "Ng1", "Ng8"];

pub fn idle() {
    let measure = |_| {
        let store = Store::sqlite();
        let started = Instant::now();
        let server = store.serve(&[]);
        assert!(block_on(server.is_serving(crate::support::server::GAME_SERVICE)));
        let ready = started.elapsed().as_secs_f64() * 1e3;
        std::thread::sleep(Duration::from_secs(1));
        (ready, peak_mib(server.pid()).unwrap())
    };
    let runs: Vec<_> = (0..5).map(measure).collect();
    println!(
        "  a new SQLite file: ready in {:.0} ms, {:.1} MiB",
        median(runs.iter().map(|run| run.0)),
        median(runs.iter().map(|run| run.1))
    );
}

/// The median time of `call` for each of two sizes, turn and turn about.
fn compare(what: &str, sizes: [&str; 2], mut call: impl FnMut(usize)) {
    let rounds = Rounds::run(201, 2, |size| {
        let started = Instant::now();
        call(size);
        started.elapsed().as_secs_f64() * 1e3
    });
    let [large, small] = [0, 1].map(|size| rounds.median(size, |time| *time));
    println!(
        "  {what}: {large:.3} ms at {}, {small:.3} ms at {}: {:.2}x",
        sizes[0],
        sizes[1],
        rounds.ratio(1, |time| *time)
    );
}

pub fn long_input() {
    let server = start_server(&mut Server::command(&[]));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut rules = runtime.block_on(async { server.rules() });
    let requests = [20_000, 2000].map(|plies| ValidateMoveRequest {
        history: words(&SHUFFLE.repeat(plies / 4).join(" ")),
        ..validation("", "e4")
    });
    compare("history", ["20,000 plies", "2,000"], |size| {
        assert!(runtime.block_on(rules.validate_move(requests[size].clone())).unwrap().get_ref().legal);
    });
}

/// A standard game that is still going on after many plies.
fn long_game(plies: usize) -> Vec<String> {
    use chess_rules::engine::{Game, Position, Role, Ruleset};
    use rand::seq::IndexedRandom;
    let mut rng = seeded(1);
    let mut game = Game::new(Position::initial(Ruleset::Standard));
    let mut moves = Vec::new();
    while moves.len() < plies {
        let chosen = *game.position().legal_moves().choose(&mut rng).unwrap();
        let mut after = game.clone();
        after.play(chosen);
        let resets_clock = chosen.role() == Role::Pawn || chosen.captured().is_some();
        // Pawn moves and captures are saved for when the fifty-move rule draws near.
        let is_wanted = resets_clock == (game.position().halfmove_clock() >= 90) || rng.random_bool(0.0001);
        if is_wanted && after.outcome().is_none() {
            game = after;
            moves.push(chess_rules::notation::uci(Ruleset::Standard, chosen));
        }
    }
    moves
}

pub fn full_store() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for (kind, new_store) in [("SQLite", Store::sqlite as fn() -> Store), ("PostgreSQL", Store::postgres)] {
        let sizes = [1_000_000, 100_000];
        let stores = [new_store(), new_store()];
        let servers =
            stores.each_ref().map(|store| start_server(&mut Server::command(&["--store", &store.location()])));
        let games: [Games; 2] = runtime.block_on(async { servers.each_ref().map(Server::games) });
        for size in 0..2 {
            let pgn = "1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 1-0".to_owned();
            runtime.block_on(games[size].start(StartRequest { pgn, ..new_game("1") })).unwrap();
            add_packed_games(&stores[size], sizes[size]);
        }
        let names = ["1,000,000 games", "100,000"];
        let mut rng = seeded(1);
        compare(&format!("{kind} Status"), names, |size| {
            let request = StatusRequest { game_id: rng.random_range(1..sizes[size]).to_string(), ..Default::default() };
            runtime.block_on(games[size].stub().status(request)).unwrap();
        });
        compare(&format!("{kind} ListGames by state, label and result"), names, |size| {
            let labels = [("event".to_owned(), rng.random_range(0..100).to_string())].into();
            let request = ListGamesRequest {
                state: GameState::Over.into(),
                labels,
                result: GameResult::WhiteWins.into(),
                ..Default::default()
            };
            assert_eq!(runtime.block_on(games[size].list(request)).unwrap().games.len(), 50);
        });

        let moves = long_game(2201);
        runtime.block_on(games[1].play_out(new_game("long"), &moves[..2000].join(" ")));
        for short in 0..201 {
            runtime.block_on(games[1].play_out(new_game(&format!("short-{short}")), &moves[..20].join(" ")));
        }
        let mut turns = [0, 0];
        compare(&format!("{kind} Move"), ["ply 2,000 to 2,200", "ply 20"], |size| {
            let (id, text) = if size == 0 {
                ("long".to_owned(), &moves[2000 + turns[0]])
            } else {
                (format!("short-{}", turns[1]), &moves[20])
            };
            turns[size] += 1;
            runtime.block_on(games[1].play(move_in(&id, text, 0))).unwrap();
        });
    }
}

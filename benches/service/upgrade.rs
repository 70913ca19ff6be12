//! Beside the past: an earlier build's speed, and migrating its store.

use std::time::Instant;

use crate::archive::execute_unchecked;
use crate::durable::{moves, starts, statuses};
use crate::load::{Content, Load, Measure};
use crate::machine::{STORES, start_server};
use crate::pgn::{games_checked, games_file};
use crate::rounds::Rounds;
use crate::support::server::{GAME_SERVICE, Server};
use crate::support::store::Store;
use crate::support::{built_program, command, eventually};
use crate::validation::{Asker, BATCH, UNARY, json_questions, print, questions};

/// Runs only if `EARLIER_SERVER` names another build of `chess-server`.
pub fn earlier() {
    let Ok(earlier) = std::env::var("EARLIER_SERVER") else { return println!("  set EARLIER_SERVER to run it") };
    let programs = [built_program("chess-server"), earlier];
    let serve =
        |program: &str, store: &str| start_server(command(program).args(["--listen", "127.0.0.1:0", "--store", store]));
    let race = |name: &str, servers: &[Server; 2], load: &dyn Fn(&Server) -> Measure| {
        print(&Rounds::run(9, 2, |contender| load(&servers[contender])), &[name, "earlier"], 1);
    };

    let servers = programs.each_ref().map(|program| serve(program, "memory"));
    for (name, load, asked) in [
        ("ValidateMove", UNARY, questions(1)),
        ("ValidateMove in JSON", Load { content: Content::Json, ..UNARY }, json_questions()),
        ("BatchValidateMoves", BATCH, questions(1000)),
    ] {
        race(name, &servers, &|server| load.serve(&server.address, |number| Asker(&asked, number)));
    }
    let file = games_file(100);
    race("StreamPgn, games", &servers, &|server| games_checked(server, &file));

    for (kind, new_store) in STORES {
        let stores = [new_store(), new_store()];
        let servers = [0, 1].map(|contender| serve(&programs[contender], &stores[contender].location()));
        race(&format!("{kind} Move"), &servers, &moves);
        race(&format!("{kind} Move, one in ten refused"), &servers, &crate::refusals::moves_with_refusals);
        race(&format!("{kind} Start"), &servers, &starts);
        race(&format!("{kind} Status"), &servers, &statuses);
    }
}

/// From each released format, with a million games.
pub fn migration() {
    for (kind, new_store) in STORES {
        for (format, last_columns) in [(1, "recent_moves, moves"), (2, "window_moves, moves, details")] {
            let store = new_store();
            store.restore(format);
            add_a_million_games(&store, last_columns);
            let started = Instant::now();
            let server = store.serve(&[]);
            crate::block_on(eventually(async || server.is_serving(GAME_SERVICE).await));
            println!("  {kind}, format {format}: serving after {:.2} s", started.elapsed().as_secs_f64());
            let last = crate::block_on(async { server.games().timeline("1000000").await });
            assert_eq!(last.len(), 10);
        }
    }
}

/// Each has three labels, and ten revisions that are copied from a game of the fixture. As in an archive, all but one in a hundred have an end
/// time. `last_columns` are those of a revision that differ between formats.
fn add_a_million_games(store: &Store, last_columns: &str) {
    execute_unchecked(
        store,
        &format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
         INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, ended)
         SELECT CAST(n AS TEXT), ruleset, initial_fen, 0, labels, 0, CASE WHEN n % 100 > 0 THEN created + n END
         FROM numbers, chess_games WHERE id = 'active';
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10)
         INSERT INTO chess_revisions
         SELECT key, n, ply, time, kind, player, claim_draw, caller, trace_id, result, ending, base_fen, {last_columns}
         FROM chess_games CROSS JOIN numbers CROSS JOIN (
             SELECT * FROM chess_revisions
             WHERE revision = 2 AND game = (SELECT key FROM chess_games WHERE id = 'active') LIMIT 1) AS model
         WHERE created = 0;
         INSERT INTO chess_labels (name, value, game)
         SELECT name, 'player-' || (key % 50000), key
         FROM chess_games, (SELECT 'White' AS name UNION SELECT 'Black' UNION SELECT 'Event') AS names
         WHERE created = 0 ORDER BY 1, 2, 3"
        ),
    );
}

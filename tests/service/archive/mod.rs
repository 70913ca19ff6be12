//! Packing, expiry, erasure and copies.

mod copying;
mod damage;
mod erasing;
pub mod packing;
mod races;
mod retention;
pub mod seeded_games;
mod stubborn_games;
mod view;

use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{eventually, free_port};

/// The finished games that still have rows.
pub fn unpacked_games(store: &Store) -> i64 {
    store.integer(
        "SELECT count(DISTINCT key) FROM chess_games JOIN chess_revisions ON game = key WHERE end_time IS NOT NULL",
    )
}

pub async fn until_all_are_packed(store: &Store) {
    eventually(async || unpacked_games(store) == 0).await;
}

/// A server that packs a game as soon as it is over.
struct Packer {
    server: Server,
    metrics: String,
}

impl Packer {
    fn start(store: &Store, flags: &[&str]) -> Self {
        let metrics = format!("127.0.0.1:{}", free_port());
        Self { server: store.serve(&[&["--pack-after", "0s", "--metrics-listen", &metrics], flags].concat()), metrics }
    }

    fn count(&self) -> i64 {
        metric(&self.metrics, "chess_games_packed_total") as i64
    }
}

/// Makes copies of a store's one game, which has rows and no labels, until there are `games`. Their ids are their keys.
fn multiply(store: &Store, games: usize) {
    let columns = "revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending, base_fen, window_moves, moves, details";
    store.execute(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {games})
         INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, setup, end_time)
         SELECT CAST(n AS TEXT), ruleset, initial_fen, random_setup, labels, created, setup, end_time FROM numbers, chess_games;
         INSERT INTO chess_revisions (game, {columns})
         SELECT key, {columns} FROM chess_games, chess_revisions WHERE key > 1 AND game = 1"
    ));
}

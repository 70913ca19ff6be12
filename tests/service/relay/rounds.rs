//! Whichever boards of a file are reordered, missing or new, each game keeps one id, and each of its versions makes one
//! revision.

use chess_rules::engine::Ruleset;
use chess_rules::notation::uci;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::source::{Follower, Source};
use crate::size;
use crate::support::calls::Games;
use crate::support::eventually;
use crate::support::positions::{random_game, seeded};
use crate::support::relay::{Board, TimedMove};
use crate::support::store::Store;

crate::on_both_stores!(boards_that_are_reordered_missing_and_new_keep_their_games);

/// A game as it is really played.
struct Table {
    /// What its board shows now.
    shown: Board,
    all_moves: Vec<TimedMove>,
    /// Its versions that have been in the file, without repeats.
    published: Vec<String>,
}

struct Tournament {
    /// In the order in which they were first in the file, which is that of their ids.
    tables: Vec<Table>,
    /// The tables of the current round, in the file's order.
    current: Vec<usize>,
    round: usize,
    rng: StdRng,
}

impl Tournament {
    /// Seats a new pairing. The same people play in each round, against other opponents.
    fn add_table(&mut self) {
        let seat = self.current.len();
        let (initial, moves) = random_game(Ruleset::Standard, 30, &mut self.rng);
        let tags = [
            ("Round", format!("{}.{seat}", self.round)),
            ("White", format!("Home {seat}")),
            ("Black", format!("Away {}", seat + self.round)),
            ("Site", format!("Table {}", self.tables.len())),
        ];
        let tags = tags.map(|(name, value)| (name.to_owned(), value)).into();
        let all_moves = moves.into_iter().map(|played| (played, None)).collect();
        self.current.push(self.tables.len());
        self.tables.push(Table {
            shown: Board { tags, initial, moves: Vec::new(), result: "*" },
            all_moves,
            published: Vec::new(),
        });
    }

    /// Goes on for a while, and gives the file.
    fn next_version(&mut self, starts_round: bool) -> String {
        if starts_round {
            self.round += 1;
            self.current.clear();
        }
        if self.rng.random_bool(0.4) {
            self.current.shuffle(&mut self.rng);
        }
        let mut in_file = self.current.clone();
        in_file.retain(|_| self.rng.random_bool(0.8));
        // Only boards in the file change, so that no two corrections of one game come at once.
        in_file.iter().for_each(|table| self.tables[*table].change(&mut self.rng));

        let mut place = 0;
        for _ in 0..if starts_round { 4 } else { self.rng.random_range(0..4) / 3 } {
            place = self.rng.random_range(place..=in_file.len());
            in_file.insert(place, self.tables.len());
            place += 1;
            self.add_table();
        }
        in_file.into_iter().map(|table| self.tables[table].publish()).collect()
    }

    async fn is_stored(&self, games: &Games, prefix: &str) -> bool {
        for (number, Table { shown, published, .. }) in (1..).zip(&self.tables) {
            let Ok(status) = games.status(&format!("{prefix}-{number}")).await else { return false };
            let game = status.game.unwrap();
            let moves = shown.moves.iter().map(|(played, _)| uci(Ruleset::Standard, *played));
            assert!(game.revision as usize <= published.len(), "{game:?}");
            assert_eq!(game.labels["Site"], format!("Table {}", number - 1));
            if game.revision as usize != published.len() {
                return false;
            }
            assert!(status.moves.into_iter().map(|played| played.uci).eq(moves), "{game:?}");
            assert_eq!(
                (game.labels, game.outcome.is_some()),
                (shown.tags.iter().cloned().collect(), shown.result != "*")
            );
        }
        true
    }
}

impl Table {
    fn change(&mut self, rng: &mut StdRng) {
        let Self { shown, all_moves, .. } = self;
        let plies = shown.moves.len();
        match rng.random_range(0..12) {
            0 => shown.tags[rng.random_range(1..3)].1.push('x'),
            1 => (shown.tags[1].1, shown.tags[2].1) = (shown.tags[2].1.clone(), shown.tags[1].1.clone()),
            2 => shown.result = if shown.result == "*" { "1-0" } else { "*" },
            3 => shown.moves.truncate(plies.saturating_sub(2)),
            4..10 if shown.result == "*" => {
                shown.moves.extend(all_moves.iter().skip(plies).take(rng.random_range(1..4)))
            }
            _ => {}
        }
    }

    fn publish(&mut self) -> String {
        let pgn = self.shown.pgn();
        if self.published.last() != Some(&pgn) {
            self.published.push(pgn.clone());
        }
        pgn
    }
}

/// Two clients follow the file through two servers. Under another prefix, a new client sends each version.
async fn boards_that_are_reordered_missing_and_new_keep_their_games(store: Store) {
    let servers = [store.serve(&[]), store.serve(&[])];
    let games = servers[0].games();
    let source = Source::new();
    let _followers = servers.each_ref().map(|server| Follower::start(&server.address, &source.path));
    let mut tournament = Tournament { tables: Vec::new(), current: Vec::new(), round: 0, rng: seeded(1) };
    for version in 0..size(36, 300) {
        let text = tournament.next_version(version % 12 == 0);
        let ran = source.relay(&servers[version % 2], &text, "restarted");
        assert!(ran.status == 0 || text.is_empty(), "{}{}", ran.out, ran.err);
        assert!(tournament.is_stored(&games, "restarted").await, "{text}");
        eventually(async || tournament.is_stored(&games, "r").await).await;
    }
    assert_eq!(games.list_all(Default::default()).await.len(), 2 * tournament.tables.len());
}

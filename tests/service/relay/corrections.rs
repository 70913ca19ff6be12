//! A broadcast of one game, with the seeded slips and corrections that real ones have.

use std::time::Duration;

use chess_rules::engine::Color;
use chess_rules::notation::pgn::{Reader, write_game};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::support::positions::{RULESETS, random_game, seeded};
use crate::support::relay::Board;

/// Whole games: those of the files in `RELAY_PGN`, which is a list like `PATH`, or else seeded ones of each ruleset.
pub fn whole_games() -> Vec<Board> {
    let mut rng = seeded(1);
    let mut random = |ruleset| {
        let (initial, moves) = random_game(ruleset, 40, &mut rng);
        write_game([("White", "Home"), ("Black", "Away")], &initial, &moves, None).into_bytes()
    };
    let files: Vec<Vec<u8>> = match std::env::var_os("RELAY_PGN") {
        Some(paths) => std::env::split_paths(&paths).map(|path| std::fs::read(path).unwrap()).collect(),
        None => RULESETS.map(&mut random).into(),
    };
    let mut games = Vec::new();
    for file in files {
        let mut reader = Reader::new().with_clocks();
        reader.push(&file);
        reader.finish();
        for game in std::iter::from_fn(|| reader.next_game()).filter(|game| game.error.is_none()) {
            let tags = game.tags.iter().filter(|(name, _)| *name != "Result");
            let tags = tags.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let or_seeded = |clock: Option<Duration>| clock.or_else(|| random_clock(&mut rng));
            let moves = game.moves.into_iter().zip(game.clocks.into_iter().map(or_seeded)).collect();
            games.push(Board { tags, initial: game.initial.unwrap(), moves, result: "*" });
        }
    }
    games
}

fn random_clock(rng: &mut StdRng) -> Option<Duration> {
    rng.random_bool(0.8).then(|| Duration::from_millis(100 * rng.random_range(0..54_000)))
}

pub struct Broadcast {
    truth: Board,
    /// What the source shows now, without any nonsense after it.
    pub shown: Board,
    rng: StdRng,
}

impl Broadcast {
    pub fn new(truth: Board, seed: u64) -> Self {
        Self { shown: Board { moves: Vec::new(), ..truth.clone() }, truth, rng: seeded(seed) }
    }

    pub fn is_complete(&self) -> bool {
        self.shown.moves.len() >= self.truth.moves.len()
    }

    /// Changes what is shown in a few ways or none. Gives the PGN, and whether that ends in nonsense.
    pub fn next_version(&mut self) -> (String, bool) {
        for _ in 0..self.rng.random_range(0..3) {
            self.change();
        }
        let position = self.shown.position();
        let king_in_centre = if position.turn() == Color::White { "e8e5 Ke4" } else { "e1e4 Ke5" };
        let is_illegal = chess_rules::notation::parse_move(&position, &king_in_centre[..4]).is_err();
        let (rest, is_nonsense) = match self.rng.random_range(0..10) {
            0 if is_illegal => (king_in_centre, true),
            1 => ("@@@ {[%clk 0:00:01]}", true),
            2 => ("{A remark that changes nothing.}", false),
            _ => ("", false),
        };
        (self.shown.pgn_ending_in(rest), is_nonsense)
    }

    fn change(&mut self) {
        let Self { truth, shown, rng } = self;
        let plies = shown.moves.len();
        match rng.random_range(0..20) {
            0..10 => {
                // Any wrong move is put right as the game goes on.
                let agreed = shown.moves.iter().zip(&truth.moves).take_while(|(own, real)| own.0 == real.0).count();
                let added = if rng.random_bool(0.6) { 1 } else { rng.random_range(2..12) };
                shown.moves.truncate(agreed);
                shown.moves.extend(truth.moves.iter().skip(agreed).take(added));
            }
            10 => shown.moves.extend(shown.position().legal_moves().choose(rng).map(|any| (*any, random_clock(rng)))),
            11 => shown.moves.truncate(plies.saturating_sub(rng.random_range(1..4))),
            12 if plies > 0 => shown.moves[rng.random_range(0..plies)].1 = random_clock(rng),
            13 => set_tag(shown, "White", ["Home", " Home ", "Home, A.", ""].choose(rng).unwrap()),
            // It is too long for a label from 257 bytes on.
            14 => set_tag(shown, "Annotator", &"x".repeat(rng.random_range(255..260))),
            15 => set_tag(shown, "Termination", ["Normal", "Time forfeit"].choose(rng).unwrap()),
            16 => shown.tags.retain(|(name, _)| !["Annotator", "Termination"].contains(&name.as_str())),
            17 => shown.result = ["1-0", "0-1", "1/2-1/2", "1/2-0"].choose(rng).unwrap(),
            _ => shown.result = "*",
        }
    }
}

fn set_tag(board: &mut Board, name: &str, value: &str) {
    match board.tags.iter_mut().find(|(known, _)| known == name) {
        Some((_, known)) => *known = value.to_owned(),
        None => board.tags.push((name.to_owned(), value.to_owned())),
    }
}

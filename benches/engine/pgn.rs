//! Checks a file of standard games, seeded or in `PGN_FILE`. The answer is a hash of each game's last position.

use std::ops::ControlFlow;

use chess_rules::notation::pgn::{Reader, Report};
use pgn_reader::{SanPlus, Visitor};
use shakmaty::zobrist::Zobrist64;
use shakmaty::{Chess, EnPassantMode, Position};

use crate::Race;
use crate::positions::random_pgn;

fn read(file: &[u8], mut each: impl FnMut(Report)) {
    let mut reader = Reader::new();
    for chunk in file.chunks(64 << 10).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => reader.push(chunk),
            None => reader.finish(),
        }
        std::iter::from_fn(|| reader.next_game()).for_each(&mut each);
    }
}

fn mixed(hash: u64, key: u64) -> u64 {
    hash.rotate_left(1) ^ key
}

fn ours(file: &[u8]) -> u64 {
    let mut hash = 0;
    read(file, |game| hash = mixed(hash, game.last.unwrap().key()));
    hash
}

/// It keeps no tags or moves, skips variations, and finds no outcome; we do all of those.
struct Validator;

impl Visitor for Validator {
    type Tags = ();
    type Movetext = Chess;
    type Output = u64;

    fn begin_tags(&mut self) -> ControlFlow<u64> {
        ControlFlow::Continue(())
    }

    fn begin_movetext(&mut self, (): ()) -> ControlFlow<u64, Self::Movetext> {
        ControlFlow::Continue(Default::default())
    }

    fn san(&mut self, position: &mut Self::Movetext, text: SanPlus) -> ControlFlow<u64> {
        let Ok(legal) = text.san.to_move(position) else { return ControlFlow::Break(0) };
        position.play_unchecked(legal);
        ControlFlow::Continue(())
    }

    fn end_game(&mut self, position: Chess) -> u64 {
        position.zobrist_hash::<Zobrist64>(EnPassantMode::Legal).0
    }
}

fn with_pgn_reader(file: &[u8]) -> u64 {
    let mut reader = pgn_reader::Reader::new(file);
    std::iter::from_fn(|| reader.read_game(&mut Validator).unwrap()).fold(0, mixed)
}

pub fn race() -> Race {
    let file: &[u8] =
        std::env::var("PGN_FILE").map_or_else(|_| random_pgn(1000).into(), |path| std::fs::read(path).unwrap()).leak();
    let mut items = 0;
    read(file, |game| items += game.moves.len() as u64);
    Race {
        name: "pgn plies".to_owned(),
        items,
        contenders: vec![
            ("chess-rules", Box::new(move || ours(file))),
            ("pgn-reader", Box::new(move || with_pgn_reader(file))),
        ],
    }
}

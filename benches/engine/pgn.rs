//! Counts the legal plies of a file of standard games: seeded ones, or those in `PGN_FILE`.

use std::ops::ControlFlow;

use chess_rules::notation::pgn::Reader;
use pgn_reader::{SanPlus, Visitor};
use shakmaty::{Chess, Position};

use crate::Race;
use crate::positions::random_pgn;

fn ours(file: &[u8]) -> u64 {
    let (mut reader, mut plies) = (Reader::new(), 0);
    for chunk in file.chunks(64 << 10).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => reader.push(chunk),
            None => reader.finish(),
        }
        plies += std::iter::from_fn(|| reader.next_game()).map(|game| game.moves.len() as u64).sum::<u64>();
    }
    plies
}

/// It keeps no tags or moves, skips variations, and finds no outcome; we do all of those.
struct Validator;

impl Visitor for Validator {
    type Tags = ();
    type Movetext = (Chess, u64);
    type Output = u64;

    fn begin_tags(&mut self) -> ControlFlow<u64> {
        ControlFlow::Continue(())
    }

    fn begin_movetext(&mut self, (): ()) -> ControlFlow<u64, Self::Movetext> {
        ControlFlow::Continue(Default::default())
    }

    fn san(&mut self, (position, plies): &mut Self::Movetext, text: SanPlus) -> ControlFlow<u64> {
        let Ok(legal) = text.san.to_move(position) else { return ControlFlow::Break(*plies) };
        position.play_unchecked(legal);
        *plies += 1;
        ControlFlow::Continue(())
    }

    fn end_game(&mut self, (_, plies): Self::Movetext) -> u64 {
        plies
    }
}

fn with_pgn_reader(file: &[u8]) -> u64 {
    let mut reader = pgn_reader::Reader::new(file);
    std::iter::from_fn(|| reader.read_game(&mut Validator).unwrap()).sum()
}

pub fn race() -> Race {
    let file: &[u8] =
        std::env::var("PGN_FILE").map_or_else(|_| random_pgn(1000).into(), |path| std::fs::read(path).unwrap()).leak();
    Race {
        name: "pgn plies".to_owned(),
        items: ours(file),
        contenders: vec![
            ("chess-rules", Box::new(move || ours(file))),
            ("pgn-reader", Box::new(move || with_pgn_reader(file))),
        ],
    }
}

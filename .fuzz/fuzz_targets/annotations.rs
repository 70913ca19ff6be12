//! Any text can be given as a game's stored annotations. Whatever is made of it has the game's moves, and can be read again.
//! The first byte is how many moves still stand.
#![no_main]

use chess_rules::engine::{Position, Ruleset};
use chess_rules::notation::pgn::{Reader, Report, annotations_after_play, annotations_of};

fn read(movetext: &str) -> Option<Report> {
    let mut reader = Reader::new().with_trees();
    reader.push(format!("[Event \"?\"]\n\n{movetext} *").as_bytes());
    reader.finish();
    reader.next_game()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [standing, text @ ..] = data else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    let Some(game) = read(text) else { return };
    let initial = Position::initial(Ruleset::Standard);
    if game.initial != Some(initial) {
        return;
    }
    let standing = usize::from(*standing).min(game.moves.len());
    let mut moves = game.moves[..standing].to_vec();
    let mut position = initial;
    moves.iter().for_each(|played| position.play(*played));
    moves.extend(position.legal_moves().into_iter().next());
    let clocks = vec![None; moves.len()];

    let stored = game.tree.filter(|_| game.error.is_none()).and_then(|tree| annotations_of(&tree, &[]));
    if let Some(stored) = &stored {
        let written = annotations_after_play(stored, standing, &initial, &moves, &clocks).expect(stored);
        let again = read(&written).unwrap();
        assert_eq!((again.error, again.moves), (None, moves.clone()), "{written}");
    }
    // A damaged store may hold any text at all.
    annotations_after_play(text, standing, &initial, &moves, &clocks);
});

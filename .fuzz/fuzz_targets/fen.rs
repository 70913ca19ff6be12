//! A FEN that is accepted is written stably, and every move in it can be played, written and read.
#![no_main]

use chess_rules::engine::{Game, Ruleset::*};
use chess_rules::notation::{fen, parse_board, parse_fen, parse_move, san};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = parse_board(text).map(|board| board.safe_squares(None));
    for ruleset in
        [Standard, Chess960, KingCapture, Crazyhouse, Atomic, Antichess, Horde, ThreeCheck, KingOfTheHill, RacingKings]
    {
        let Ok(position) = parse_fen(ruleset, text) else { continue };
        let written = fen(&position);
        assert_eq!(fen(&parse_fen(ruleset, &written).unwrap()), written);
        for legal in position.legal_moves() {
            assert_eq!(parse_move(&position, &san(&position, legal)), Ok(legal));
            let mut game = Game::new(position);
            game.play(legal);
            let _ = game.outcome();
            // The store reads back what play leads to, so only the counters' limit on input may refuse it.
            if position.halfmove_clock().max(position.move_number()) < 1_000_000 {
                let after = fen(game.position());
                assert_eq!(fen(&parse_fen(ruleset, &after).unwrap()), after);
            }
        }
    }
});

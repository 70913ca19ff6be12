//! Any text is a move that the generator also gives, or a refusal that is safe to show.
#![no_main]

use chess_rules::engine::Ruleset::*;
use chess_rules::notation::{parse_fen, parse_move};

/// Castling, en passant, promotion, twins, and a b-pawn beside a bishop.
const POSITION: &str = "r3k2r/1P4P1/8/3pP3/2p5/1P6/N3N3/R3KB1R w KQkq d6";
const WITH_POCKETS: &str = "r3k2r/1P4P1/8/3pP3/2p5/1P6/N~3N3/R3KB1R[PNBq] w KQkq d6";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let usual = [Standard, Chess960, KingCapture, Atomic, Antichess, ThreeCheck].map(|ruleset| (ruleset, POSITION));
    for (ruleset, fen) in usual.into_iter().chain([(Crazyhouse, WITH_POCKETS)]) {
        let position = parse_fen(ruleset, fen).unwrap();
        match parse_move(&position, text) {
            Ok(legal) => assert!(position.legal_moves().contains(&legal)),
            Err(refusal) => assert!(!refusal.to_string().contains(char::is_control)),
        }
    }
});

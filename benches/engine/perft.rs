//! Each library counts the last ply in its own quickest way, without playing it.

use std::hint::black_box;

use chess_rules::engine::Ruleset;
use chess_rules::notation::parse_fen;

use crate::Race;
use crate::positions::{KIWIPETE, perft};

const INITIAL: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

fn with_cozy_chess(board: &cozy_chess::Board, depth: u32) -> u64 {
    let mut nodes = 0;
    board.generate_moves(|moves| {
        if depth == 1 {
            nodes += moves.len() as u64;
        } else {
            for legal in moves {
                let mut after = board.clone();
                after.play_unchecked(legal);
                nodes += with_cozy_chess(&after, depth - 1);
            }
        }
        false
    });
    nodes
}

fn with_laura_core(board: &laura_core::Board, depth: u32) -> u64 {
    let mut nodes = 0;
    laura_core::enumerate_legal_moves::<laura_core::AllMoves, _>(board, |legal| {
        nodes += if depth == 1 { 1 } else { with_laura_core(&board.make_move(legal), depth - 1) };
        true
    });
    nodes
}

pub fn races() -> [Race; 2] {
    [("initial", INITIAL, 5), ("kiwipete", KIWIPETE, 4)].map(|(name, fen, depth)| {
        let ours = parse_fen(Ruleset::Standard, fen).unwrap();
        let shakmaty: shakmaty::Chess =
            fen.parse::<shakmaty::fen::Fen>().unwrap().into_position(shakmaty::CastlingMode::Standard).unwrap();
        let cozy = fen.parse().unwrap();
        let chess = fen.parse().unwrap();
        let laura = fen.parse().unwrap();
        Race {
            name: format!("perft {name}"),
            items: perft(&ours, depth),
            contenders: vec![
                ("chess-rules", Box::new(move || perft(black_box(&ours), depth))),
                ("shakmaty", Box::new(move || shakmaty::perft(black_box(&shakmaty), depth))),
                ("cozy-chess", Box::new(move || with_cozy_chess(black_box(&cozy), depth))),
                ("laura_core", Box::new(move || with_laura_core(black_box(&laura), depth))),
                (
                    "chess",
                    Box::new(move || chess::MoveGen::movegen_perft_test(black_box(&chess), depth as usize) as u64),
                ),
            ],
        }
    })
}

use std::path::Path;

use chess_rules::engine::Ruleset;
use chess_rules::notation::parse_fen;

use crate::positions::{KIWIPETE, perft};

#[test]
fn well_known_positions_have_their_published_counts() {
    for (ruleset, fen, depth, nodes) in [
        (Ruleset::Standard, "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -", 5, 4_865_609),
        (Ruleset::Standard, KIWIPETE, 4, 4_085_603),
        (Ruleset::Standard, "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 6, 11_030_083),
        (Ruleset::Standard, "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -", 4, 422_333),
        (Ruleset::Standard, "rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 4, 2_103_487),
        (Ruleset::Standard, "QQQQQQBk/Q5RB/Q6Q/Q6Q/Q6Q/Q6Q/Q6Q/KQQQQQQQ w", 1, 271),
        (Ruleset::Chess960, "bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9", 4, 326_672),
        (Ruleset::Crazyhouse, "2k5/8/8/8/8/8/8/4K3[QRBNPqrbnp] w", 1, 301),
        (Ruleset::Atomic, "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -", 4, 197_326),
        (Ruleset::Antichess, "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w - -", 4, 153_299),
        (Ruleset::Horde, "rnbqkbnr/pppppppp/8/1PP2PP1/PPPPPPPP/PPPPPPPP/PPPPPPPP/PPPPPPPP w kq -", 4, 23_310),
        (Ruleset::RacingKings, "8/8/8/8/8/8/krbnNBRK/qrbnNBRQ w - -", 4, 296_242),
    ] {
        assert_eq!(perft(&parse_fen(ruleset, fen).unwrap(), depth), nodes, "{fen}");
    }
}

/// Reads `FEN ;D1 20 ;D2 400` lines, and `epd FEN` lines followed by `perft DEPTH NODES` lines.
#[test]
#[ignore = "needs PERFT_DIR, a folder of published perft files"]
fn published_files_agree() {
    let folder = std::env::var("PERFT_DIR").expect("PERFT_DIR");
    let mut positions = 0;
    let mut counts = 0;
    for file in Path::new(&folder).read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let named = [
            ("standard", Ruleset::Standard),
            ("crazyhouse", Ruleset::Crazyhouse),
            ("atomic", Ruleset::Atomic),
            ("antichess", Ruleset::Antichess),
            ("horde", Ruleset::Horde),
            ("3check", Ruleset::ThreeCheck),
            ("racingkings", Ruleset::RacingKings),
        ];
        let is_named = |(name, _): &(&str, _)| file.file_name().unwrap().to_string_lossy().contains(name);
        let ruleset = named.into_iter().find(is_named).map_or(Ruleset::Chess960, |(_, ruleset)| ruleset);
        let mut position = None;
        let mut is_skipped = false;
        for part in std::fs::read_to_string(&file).unwrap().split([';', '\n']).map(str::trim) {
            if let Some(id) = part.strip_prefix("id ") {
                // Atomic has no Chess960 castling.
                is_skipped = id.starts_with("atomic960");
            } else if is_skipped {
                continue;
            } else if let Some((depth, nodes)) =
                part.strip_prefix('D').or(part.strip_prefix("perft ")).and_then(|count| count.split_once(' '))
            {
                let (depth, nodes): (u32, u64) = (depth.parse().unwrap(), nodes.parse().unwrap());
                if depth <= 5 || nodes < 1_000_000 {
                    assert_eq!(perft(&position.unwrap(), depth), nodes, "{position:?} at depth {depth}");
                    counts += 1;
                }
            } else if part.matches('/').count() >= 7 && !part.starts_with('#') {
                position = Some(parse_fen(ruleset, part.trim_start_matches("epd ")).expect(part));
                positions += 1;
            }
        }
    }
    println!("{counts} counts of {positions} positions agree");
    assert!(counts > 0);
}

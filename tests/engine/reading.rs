//! The spellings of moves and positions that people send.

use chess_rules::engine::{Position, Reason, Ruleset};
use chess_rules::notation::{fen, parse_fen, parse_move, uci};

const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
/// Reached in standard play, though it is also a Chess960 set-up.
const SWAPPED: &str = "nrbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/NRBQKBNR w Kk - 12 7";
const CASTLES: &str = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq -";
const PROMOTES: &str = "3r3k/4P3/8/8/8/8/8/K7 w";
const PASSES: &str = "4k3/8/8/3pP3/8/8/8/4K3 w - d6";
const PAWN_AND_BISHOP: &str = "4k3/8/8/8/2p5/1P6/8/4KB2 w";

fn read(fen: &str, text: &str) -> Result<String, Reason> {
    let position = parse_fen(Ruleset::Standard, fen).unwrap();
    parse_move(&position, text).map(|legal| uci(Ruleset::Standard, legal)).map_err(|refusal| refusal.reason)
}

#[test]
fn a_move_with_one_meaning_is_read() {
    for (fen, meant, spellings) in [
        (START, "e2e4", "e4|E4| e4 |e2e4|E2E4|e2-e4|e2 e4|e2–e4|e4!?|e4+|e4#|Pe4|\u{a0}e4\r\n"),
        (START, "g1f3", "Nf3|nf3|NF3|Ng1-f3|Ng1f3|Ngf3|N1f3|Nxf3|N×f3|♘f3|♞f3|Nf3++"),
        (
            START,
            "e2e4",
            "1. e4|1.e4|12. e2e4|e4.|e4,|**e4**|*e4*|`e4`|_e4_|\"e4\"|“e4”.|**1. e4**|1. **e4**!|**e2 e4**",
        ),
        ("r3k2r/8/8/8/8/8/8/4K3 b kq", "e8g8", "8... O-O|8...0-0|8. ... O-O|8…O-O|...O-O|8. O-O|8... 00."),
        (PASSES, "e5d6", "5. exd6 e.p.|**exd6 e.p.**"),
        (START, "b2b4", "b4|B4|b2b4|B2B4"),
        (CASTLES, "e1g1", "O-O|0-0|o-o|O–O|O-O+|00|00+|e1g1|e1h1"),
        (CASTLES, "e1c1", "O-O-O|0-0-0|o-o-o|000|e1c1|e1a1"),
        (PROMOTES, "e7e8q", "e8=Q|e8Q|e8=q|e8q|e8(Q)|e7e8Q|e7e8q|e7-e8=Q+|e8=♕"),
        (PROMOTES, "e7d8b", "exd8=B|exd8b|ed8B|e7d8b"),
        (PASSES, "e5d6", "exd6|exd6 e.p.|exd6ep|exd6e.p.+|ed6|e5xd6"),
        (PAWN_AND_BISHOP, "b3c4", "bxc4|bc4"),
        (PAWN_AND_BISHOP, "f1c4", "Bxc4|Bc4|♗xc4"),
        ("4k3/8/8/8/2p5/8/8/4KB2 w", "f1c4", "bxc4|BXC4"),
        ("4k3/8/8/8/2p5/1P6/8/4K3 w", "b3c4", "BXC4"),
        ("4k3/8/8/8/8/8/1B6/4K3 w", "b2c3", "B2c3"),
        ("4r1k1/8/8/8/8/8/4N3/1N2K3 w", "b1c3", "Nc3"),
    ] {
        for text in spellings.split('|') {
            assert_eq!(read(fen, text).as_deref(), Ok(meant), "{text:?}");
        }
    }
}

#[test]
fn a_move_with_two_meanings_or_none_is_refused() {
    let too_long = format!("e4{}", " ".repeat(63));
    for (fen, text, reason) in [
        (PAWN_AND_BISHOP, "BXC4", Reason::Ambiguous),
        (PAWN_AND_BISHOP, "c4", Reason::NoMatchingPiece),
        ("1r2k3/8/8/8/2p5/1P6/8/1K3B2 w", "bxc4", Reason::KingInCheck),
        (CASTLES, "Kh1", Reason::NoMatchingPiece),
        (START, "Bg1-f3", Reason::NoMatchingPiece),
        (START, "--", Reason::Malformed),
        (START, "e4 e5 Nf3", Reason::Malformed),
        (START, "1. e2 e4", Reason::Malformed),
        (START, "1. Ng1 f3", Reason::Malformed),
        (START, "**e4** or **d4**", Reason::Malformed),
        (START, "1.", Reason::Malformed),
        (START, "1 e4", Reason::Malformed),
        (START, "1. e9", Reason::OffBoard),
        (CASTLES, "8... O-O", Reason::WrongTurn),
        (CASTLES, "0000", Reason::Malformed),
        (CASTLES, "0-0-", Reason::Malformed),
        (START, &too_long, Reason::Malformed),
        (START, "Ni3", Reason::OffBoard),
        (START, "e4=Q", Reason::BadPromotion),
        (PROMOTES, "e8=K", Reason::BadPromotion),
        (PROMOTES, "e8", Reason::PromotionRequired),
    ] {
        assert_eq!(read(fen, text), Err(reason), "{text:?}");
    }
}

#[test]
fn a_fen_is_read_leniently_and_written_canonically() {
    for (ruleset, text, canonical) in [
        (Ruleset::Standard, "  4k3/8/8/8/8/8/8/4K3\t b  ", "4k3/8/8/8/8/8/8/4K3 b - - 0 1"),
        (Ruleset::Standard, "4k3/8/8/8/8/8/8/4K2R w KQkq - 3 0", "4k3/8/8/8/8/8/8/4K2R w K - 3 1"),
        (Ruleset::Standard, "r3k2r/8/8/8/8/8/8/R3K2R w HAha - bm O-O;", "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1"),
        (Ruleset::Standard, "4k3/8/8/K2pP2r/8/8/8/8 w - d6 0 2", "4k3/8/8/K2pP2r/8/8/8/8 w - - 0 2"),
        (Ruleset::Standard, SWAPPED, SWAPPED),
        (Ruleset::Chess960, "4k3/8/8/8/8/8/8/RR2K2R w HB -", "4k3/8/8/8/8/8/8/RR2K2R w KB - 0 1"),
        (Ruleset::KingCapture, "P7/8/8/8/8/8/8/7p w KQkq", "P7/8/8/8/8/8/8/7p w - - 0 1"),
    ] {
        assert_eq!(fen(&parse_fen(ruleset, text).unwrap()), canonical);
    }
}

#[test]
fn a_refused_fen_names_its_fault() {
    for (text, named) in [
        ("4k3/8/8/9/8/8/8/4K3 w", "rank 5"),
        ("4k3/8/8/8/8/8/8/4X2K w", "X"),
        ("4k3/8/8/8/8/8/8/4K3 w - e3", "en passant"),
        ("4k3/8/8/8/8/8/8/8 w", "White has no king"),
        ("P3k3/8/8/8/8/8/8/4K3 w", "a8"),
        ("4k3/8/8/8/8/8/8/K3R3 w", "check"),
        ("4k3/8/8/8/8/8/8/1R2K3 w B", "CHESS960"),
        ("rbnqknbr/pppppppp/8/8/8/8/PPPPPPPP/RBNQKNBR w KQkq - 0 1", "CHESS960"),
        ("bqnbnrkr/pppppppp/8/8/8/8/PPPPPPPP/BQNBNRKR w KQkq", "CHESS960"),
    ] {
        let message = parse_fen(Ruleset::Standard, text).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
}

#[test]
fn chess960_set_ups_have_their_numbers() {
    let back_rank = |number| Position::chess960(number).map(|position| fen(&position)[..8].to_owned());
    assert_eq!(
        [0, 518, 959, 960].map(back_rank),
        [Some("bbqnnrkr"), Some("rnbqkbnr"), Some("rkrnnqbb"), None].map(|rank| rank.map(String::from))
    );
    assert_eq!((0..960).map(back_rank).collect::<std::collections::HashSet<_>>().len(), 960);
}

use chess_rules::engine::{Color, GameResult, Reason};
use chess_rules::notation::fen;
use chess_rules::notation::pgn::{Reader, Report};
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::positions::{random_pgn, seeded};
use crate::seeded_cases;

const FILE: &str = r#"[Event "Café "Central" Open"]
[Result "1/2-1/2"]

1.e4 {a comment
over two lines} e5 $1 2. Nf3!? (2. f4 exf4 (2... d5) 3. -- Qh4+) 2...Nc6 ± ; the rest
% an escaped line
3. Bb5 ½-½

[Event "A bad move"]

1. d4 d5 2. Ke3 Nf6 1-0
[Event "Chess960 with no Variant"]
[FEN "bqnbnrkr/pppppppp/8/8/8/8/PPPPPPPP/BQNBNRKR w KQkq - 0 1"]

1. g3 {never closed

[Event "Last"]

c4 c5
"#;

pub fn read(bytes: &[u8]) -> Vec<Report> {
    read_chunks([bytes])
}

fn read_chunks<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Report> {
    read_with(Reader::new(), chunks)
}

pub fn read_with<'a>(mut reader: Reader, chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Report> {
    let mut reports = Vec::new();
    for chunk in chunks {
        reader.push(chunk);
        reports.extend(std::iter::from_fn(|| reader.next_game()));
    }
    reader.finish();
    reports.extend(std::iter::from_fn(|| reader.next_game()));
    reports
}

/// Each game's plies, with `!` if it is invalid and a `?` for each warning.
pub fn shape(text: &str) -> String {
    let game = |report: &Report| {
        format!(
            "{}{}{}",
            report.moves.len(),
            if report.error.is_some() { "!" } else { "" },
            "?".repeat(report.warnings.len())
        )
    };
    read(text.as_bytes()).iter().map(game).collect::<Vec<_>>().join(" ")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
}

fn encodings(text: &str) -> [Vec<u8>; 7] {
    let crlf = text.replace('\n', "\r\n");
    let windows_1252 = crlf.chars().map(|letter| letter as u8).collect();
    let little = utf16(&crlf, u16::to_le_bytes);
    let big = utf16(text, u16::to_be_bytes);
    [
        text.into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}").into(),
        crlf.into(),
        windows_1252,
        little,
        big,
    ]
}

#[test]
fn faults_are_located_and_spoil_no_other_game() {
    assert_eq!(shape(FILE), "5 2! 1! 2");
    let reports = read(FILE.as_bytes());
    assert_eq!(reports.iter().map(|report| report.line).collect::<Vec<_>>(), [1, 9, 12, 17]);
    assert_eq!(reports[0].tags.get("Event"), Some("Café \"Central\" Open"));
    let fault = reports[1].error.clone().unwrap();
    assert_eq!((fault.line, fault.column, fault.ply, fault.token.as_str()), (11, 13, 3, "Ke3"));
    assert_eq!(fault.rejection.unwrap().reason, Reason::NoMatchingPiece);
    let fault = reports[2].error.clone().unwrap();
    assert!((fault.line, fault.column) == (15, 7) && fault.message.contains("comment"), "{fault:?}");
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    for bytes in encodings(FILE) {
        assert_eq!(format!("{:?}", read(&bytes)), format!("{:?}", read(FILE.as_bytes())));
    }
}

#[test]
fn spacing_and_a_title_change_only_the_places() {
    let games = |text: &str| {
        let game = |report: &Report| {
            (report.moves.clone(), report.last.as_ref().map(fen), report.error.is_some(), report.warnings.len())
        };
        read(text.as_bytes()).iter().map(game).collect::<Vec<_>>()
    };
    for text in [
        FILE.replace("\n\n", "\n"),
        FILE.replace('\n', "  \n\n\n"),
        FILE.replace(". ", ".\t\u{a0}"),
        FILE.replace("\n[", "\n  ["),
        format!("Club championship, round 1 (e4 games)\n\n{FILE}"),
        format!("{FILE}\n\x1a"),
    ] {
        assert_eq!(games(&text), games(FILE), "{text}");
    }
}

#[test]
fn games_are_split_and_judged_as_their_writers_meant() {
    for (text, expected) in [
        ("", ""),
        (" \n\n", ""),
        ("e4 e5 Nf3", "3"),
        ("1. e4 1-0 1. d4 d5 0-1", "1 2"),
        ("[Event \"a\"]\n\n[Event \"b\"]\n", "0 0"),
        ("[Event \"a\"][Site \"b\"] 1. e4 *", "1"),
        ("[Event \"a\"]\n1. e4\n[Event \"b\"]\n1. d4 d5", "1 2"),
        ("1. e4 {[%clk 0:01:00]\n[%eval 0.1]} e5 *", "2"),
        ("1. e4 {a ( b ; c} e5 ; {\n2. Nf3 *", "3"),
        ("1. e4 (1. e5) e5 *", "2?"),
        ("[Result \"1-0\"]\n1. e4 0-1", "1?"),
        ("1. f3 e5 2. g4 Qh4# 1-0", "4?"),
        ("1. f3 e5 2. g4 Qh4# 3. a3 *", "4!"),
        ("1. e4 -- 2. d4 *", "1!"),
        ("1. e4 e5 banana 2. Nf3 *", "2!"),
        ("1. e4 e5 ) 2. Nf3 *", "2!"),
        ("[Event \"a\"]\n1. e4 (1. d4 d5\n\n[Event \"b\"]\n1. c4 *", "1! 1"),
        ("[Variant \"Suicide\"]\n1. e4 *\n[Variant \"Fischerandom\"]\n1. e4 *", "0! 1?"),
        ("[FEN \"8/8/8/8/8/8/8/8 w\"]\n1. e4 *", "0!"),
        ("[FEN \"4k3/8/8/8/8/8/8/4K3 b\"]\n1... Kd7 2. Kd2 *", "2"),
    ] {
        assert_eq!(shape(text), expected, "{text}");
    }
}

#[test]
fn pasted_games_are_read_and_no_move_is_skipped_in_silence() {
    for (text, expected) in [
        ("[Result \"0-0\"]\n1. e4 e5 2. Nf3 Nf6 3. Be2 Be7 0-0", "6"),
        ("[Result \"0-0\"]\n1. e4 e5 2. Nf3 Nf6 3. Be2 Be7 4. 0-0 0-0 5. d3 0-0", "9"),
        ("1. e4 e5 2. Nf3 Nf6 3. Be2 Be7 0-0", "7"),
        ("1. f3 e5 2. g4 Qh4# 1 - 0", "4?"),
        ("1. f3 e5 2. g4 Qh4#0-1", "4"),
        ("1. e4 e5 0.5-0.5 1. d4 0,5 : 0,5", "2 1"),
        ("1. d4 d52. c4 e63. Nc3 *", "5"),
        ("1. d4 d57. c4 *", "1!"),
        ("[pgn]1. e4 e5[/pgn] [PGN]1. d4 *[/PGN]", "2 1"),
        ("```pgn\n1. e4 e5<br />2. Nf3<br>Nc6 *\n```\n", "4"),
        ("My best game\n\n1. e4 e5 1-0\n\nSent from my phone\n", "2"),
        ("1. e4 e5\n\nThanks for looking\n", "2?"),
        ("1. e4 e5\n\nand then Nf3\n", "2!"),
        ("1. e4 e5 1-0\n\nbetter was Nf3 Nc6\n", "2 0!"),
        ("[FEN 4k3/8/8/8/8/8/4P3/4K3 w - - 0 1]\n[SetUp \"1\"]\n\n1. e4 *", "0!"),
        ("[White \u{201c}Home\u{201d}]\n[Variant \"Regular\"]\n1. e4 *", "1"),
        ("1. e4 e5 2. Nf3 Nc6 3. c3 Nf6 4. d4 exd4 5. Cxd4 *", "8!"),
    ] {
        assert_eq!(shape(text), expected, "{text}");
    }
}

#[test]
fn what_could_be_a_move_is_played_refused_or_warned_of() {
    let both_wings = "[FEN \"r3k2r/8/8/8/8/8/8/R3K2R w KQkq\"]\n";
    for (text, expected) in [
        ("1. e4 d5 2. d4 ---- 3. e5 *", "3!"),
        ("1. e4 d5 2. d4 —— 3. e5 *", "3!"),
        ("1. e4 d5 2. d4\n---\n3. e5 *", "3!"),
        ("1. e4 d5 2. d4 — 3. e5 *", "4??"),
        ("1. --- e5 *", "0!"),
        ("1. e4 (1. --- e5) e5 *", "2"),
        ("[Event \"a\"]\n1. e4 e5\n--------\n[Event \"b\"]\n1. d4 *", "2? 1"),
        ("--- Round 1 ---\n1. e4 e5 1-0\n--------\n1. d4 - d5 *", "2 2?"),
        ("1. d4 N\nf6 *", "1!"),
        ("1. e4 d5 2. Nc3 a6 N xd5 *", "4!"),
        ("1. d4 N. F6 *", "1!"),
        ("1. d4 N-\nf6 *", "1!"),
        ("1. d4 N Nf6 2. c4 N N e6 *", "4"),
        ("1. d4 N N f6 *", "1!"),
        ("1. e4 d5 2. d4 ?? 3. e5 *", "4?"),
        ("1. e4 d5 2. d4 --+ 3. e5 *", "4?"),
        ("1. e4 ± 1... d5 ∓ 2. d4 ± e6 *", "4"),
        ("1. N e4 *", "0!"),
        ("1. d4 N {new} f6 *", "2"),
        ("1. d4 N g8f6 *", "2"),
        ("1. d4 d5 (1... e6 2. c4 N f6) *", "2?"),
        ("1. 5254 5755 2. 7163! 2836 *", "4"),
        ("[Event \"a\"]\n\n5254 5755 *", "2"),
        ("[FEN \"7k/P7/8/8/8/8/8/K7 w\"]\n1. 17182 8877 *", "2"),
        ("1. 5255 *", "0!"),
        ("1. e4 e5 2. 716 Nc6 *", "2!"),
        ("1. e4 e5 17 2. Nf3 *", "3?"),
        ("[FEN \"4k3/8/8/8/8/8/4P3/4K3 w - - 0 1213\"]\n1213 e4 Kd7 1214 e5 *", "3"),
        ("1858 Paris\n\n1. e4 e5 *", "2"),
        (&format!("{both_wings}1. 00 000. *"), "2"),
        (&format!("{both_wings}1. O-O-\nO *"), "0!"),
        (&format!("{both_wings}1. 0–0–\n0 *"), "0!"),
        (&format!("{both_wings}1. O-O-+ *"), "1"),
        ("[pgnv title=\"My game\"]1. e4 *[/pgnv]", "1"),
        ("[pgn fen=\"4k3/8/8/8/8/8/4P3/4K3 w\"]\n1. e4 *[/pgn]", "0!"),
    ] {
        assert_eq!(shape(text), expected, "{text}");
    }
    let numeric = read(b"[FEN \"7k/P7/8/8/8/8/8/K7 w\"]\n1. 17184 *");
    assert_eq!(numeric[0].last.as_ref().map(fen).unwrap(), "N6k/8/8/8/8/8/8/K7 b - - 0 1");
}

#[test]
fn a_result_or_a_position_that_is_missed_gives_a_warning() {
    for (text, result, warning) in [
        ("[Result \"1-0 ff\"]\n*", None, Some("\"1-0 ff\" is not understood")),
        ("[Result \"White wins\"]\n1. e4 1-0", Some(GameResult::Win(Color::White)), Some("not understood")),
        ("[Result \"\"]\n1. e4", None, None),
        ("[Result \"½-0\"]\n1. e4 0.5 - 0", Some(GameResult::NoResult), None),
        ("[Result \"0-1/2\"]\n1. e4 *", Some(GameResult::NoResult), None),
        ("[Result \"0-1/2\"]\n1. e4 1/2-0", None, Some("1/2-0 disagrees with the Result tag, which shows 0-1/2")),
        ("1. e4 1/2-0", None, Some("counts only if the Result tag")),
        ("[Variant \"Chess960\"][FEN \" \"]\n1. e4", None, Some("a Chess960 game needs a FEN")),
        ("[Variant \"Atomic\"][SetUp \"1\"]\n1. e4", None, Some("the SetUp tag promises a FEN")),
    ] {
        let [report] = &read(text.as_bytes())[..] else { panic!("{text}") };
        assert_eq!(
            (&report.error, report.result, report.warnings.len()),
            (&None, result, warning.iter().len()),
            "{text}"
        );
        assert!(report.warnings.iter().zip(warning).all(|(fault, said)| fault.message.contains(said)), "{report:?}");
    }
}

#[test]
fn a_game_past_a_limit_is_invalid_by_name_and_the_next_is_read() {
    let tags = |count| (0..count).map(|number| format!("[Tag{number} \"x\"]\n")).collect::<String>();
    let nested = |depth| format!("1. e4 {}{} *", "(1. d4 ".repeat(depth), ")".repeat(depth));
    let shuffles = |plies: usize| "Nf3 Nf6 Ng1 Ng8 ".repeat(plies / 4);
    let long_tag = |bytes| format!("[Event \"{}\"]\n*", "x".repeat(bytes));
    let comment = |bytes| format!("1. e4 {{{}}} *", "x".repeat(bytes));
    for (within, past, limit) in [
        (tags(128) + "*", tags(129) + "*", "128"),
        (long_tag(4000), long_tag(5000), "4 KiB"),
        (nested(256), nested(100_000), "256"),
        (shuffles(20_000) + "*", shuffles(20_004) + "*", "20000"),
        (comment(4_000_000), comment(5_000_000), "4 MiB"),
    ] {
        assert_eq!(read(within.as_bytes())[0].error, None, "{limit}");
        let reports = read(format!("{past}\n\n[Event \"next\"]\n1. d4 *").as_bytes());
        let message = reports[0].error.clone().expect(limit).message;
        assert!(message.replace(',', "").contains(limit), "{message}");
        assert_eq!((reports.len(), &reports[1].error, reports[1].moves.len()), (2, &None, 1), "{limit}");
    }
    assert_eq!(read(format!("1. e4 {}*", "(1. e5) ".repeat(500)).as_bytes())[0].warnings.len(), 100);
}

/// Without a tree, the reader takes a short cut through plain moves.
#[test]
fn a_damaged_game_reads_the_same_with_a_tree_with_clocks_and_with_neither() {
    let mut rng = seeded(1);
    let games = random_pgn(40).replace(" 1", " {c} 1").replace("7. ", "7.");
    let games: Vec<&str> = games.split_inclusive("*\n\n").collect();
    for _ in 0..4000 {
        let mut text = games.choose(&mut rng).unwrap().repeat(2);
        let place = rng.random_range(0..text.len() - 2);
        text.replace_range(place..place + rng.random_range(0..3), TOKENS.choose(&mut rng).unwrap());
        let plain = format!("{:?}", read(text.as_bytes()));
        for reader in [Reader::new().with_trees(), Reader::new().with_clocks()] {
            let mut reports = read_with(reader, [text.as_bytes()]);
            for report in &mut reports {
                report.tree = None;
                report.clocks.clear();
                report.is_annotated = false;
            }
            assert_eq!(format!("{reports:?}"), plain, "{text}");
        }
    }
}

#[test]
fn a_repetition_is_seen_at_the_end_of_a_game() {
    for (variant, times, is_over) in [("Standard", 4, true), ("Standard", 3, false), ("Crazyhouse", 4, true)] {
        let text = format!("[Variant \"{variant}\"]\ne3 e6 {}*", "Nf3 Nf6 Ng1 Ng8 ".repeat(times));
        assert_eq!(read(text.as_bytes())[0].outcome.is_some(), is_over, "{text}");
    }
}

const TOKENS: [&str; 50] = [
    " +-- ",
    "DRAW",
    ",",
    "2.",
    "…",
    " e5 ",
    "[Event \"a\"]",
    "[",
    "]",
    "\"",
    "\\",
    "{",
    "}",
    "(",
    ")",
    ";",
    "%",
    "\n",
    "\n\n",
    " ",
    "1.",
    "...",
    "e4",
    "e5",
    "Nf3",
    "$1",
    "1-0",
    "*",
    "½",
    "e.p.",
    "[Result \"0-0\"]",
    "0-0",
    "0.5",
    "-",
    "0",
    "1",
    "d52.",
    "#0-1",
    "[pgn]",
    "[/pgn]",
    "```",
    "<br />",
    "Thanks",
    "!?",
    " N ",
    "f6",
    "---",
    "–",
    "5254",
    "1/2",
];

proptest! {
    #![proptest_config(seeded_cases(4000))]

    #[test]
    fn cutting_a_file_anywhere_changes_nothing(
        text in prop_oneof![Just(FILE.to_owned()), prop::collection::vec(prop::sample::select(&TOKENS[..]), 0..40).prop_map(|tokens| tokens.concat())],
        encoding in 0..7usize,
        sizes in prop::collection::vec(1..20usize, 1..8),
    ) {
        let bytes = &encodings(&text)[encoding];
        let mut rest = bytes.as_slice();
        let chunks = sizes.iter().cycle().map_while(|size| rest.split_off(..rest.len().min(*size)).filter(|chunk| !chunk.is_empty()));
        let chunks: Vec<&[u8]> = chunks.collect();
        prop_assert_eq!(format!("{:?}", read_chunks(chunks.clone())), format!("{:?}", read(bytes)));
        let with_trees = |chunks: Vec<&[u8]>| read_with(Reader::new().with_trees(), chunks);
        let mut whole = with_trees(vec![bytes]);
        prop_assert_eq!(format!("{:?}", with_trees(chunks)), format!("{whole:?}"));
        // A tree has the report's moves, and asking for it changes nothing else.
        for report in &mut whole {
            let main_line: Vec<_> = report.tree.take().iter().flat_map(|tree| tree.main_line()).collect();
            prop_assert_eq!(&main_line, &report.moves);
        }
        prop_assert_eq!(format!("{whole:?}"), format!("{:?}", read(bytes)));
    }
}

//! Games that are legal as they stand, but are not what their writers meant.

use chess_rules::engine::{Color, GameResult, Reason, Ruleset};
use chess_rules::notation::{parse_fen, parse_move, uci};

use crate::pgn::{read, shape};

const BOTH_CAN_CASTLE: &str = "1. e4 e5 2. Nf3 Nf6 3. Be2 Be7";

/// Checks each game's number of plies, and what its only warning says. With nothing said, it must have none.
fn assert_warnings(cases: &[(&str, usize, &str)]) {
    for &(text, plies, said) in cases {
        let [report] = &read(text.as_bytes())[..] else { panic!("{text} is {}", shape(text)) };
        let warnings = usize::from(!said.is_empty());
        assert_eq!((&report.error, report.moves.len(), report.warnings.len()), (&None, plies, warnings), "{text}");
        assert!(report.warnings.iter().all(|fault| fault.to_string().contains(said)), "{text}: {report:?}");
    }
}

#[test]
fn a_move_that_falls_to_the_other_side_is_warned_of() {
    let after = |rest: &str| format!("{BOTH_CAN_CASTLE} {rest} *");
    assert_warnings(&[
        (&after("4. d3 5. O-O"), 8, "column 38: White's move 5 stands where it is Black's turn"),
        (&after("4. d3 {Solid.} 5.O-O 5... O-O 6. d6"), 10, "White's move 5"),
        (&after("4... O-O"), 7, "Black's move 4 stands where it is White's turn"),
        (&after("4. ... O-O"), 7, "Black's move 4"),
        (&after("4… O-O"), 7, "Black's move 4"),
        (&after("4. d3 O-O O-O 5. Nc6"), 10, "White's move 5"),
        (&after("4. O-O 4. O-O"), 8, "\"O-O\" is written twice"),
        (&after("4 O-O 4 O-O"), 8, "written twice"),
        (&after("4. c3 (4. d3 5. O-O) d6"), 8, "White's move 5"),
        (&after("4. c3 (4... O-O) d6"), 8, "Black's move 4"),
        (&after("4. O-O 4... O-O 5. d3 5. ... d6 6. c3 6. … c6 7. a3 7.. a6"), 14, ""),
        ("1. e4 1. e5 2. Nf3 2. Nc6 3. Nxe5 3. Nxe5 *", 6, ""),
        ("1. e4 e5 2. {First.} 2. Nf3 (2. f4 exf4 (2... d5 3. exd5) 3. Nf3) 2... Nc6 3. *", 4, ""),
    ]);
}

#[test]
fn a_number_is_compared_with_whites_number_before_it() {
    let ending = |turn: &str, moves: &str| format!("[FEN \"4k3/8/8/8/8/8/4P3/4K3 {turn} - - 0 40\"]\n{moves} *");
    assert_warnings(&[
        ("1. e4 e5 3. Nf3 Nc6 4. Bb5 a6 *", 6, "is 3 where 2 is due"),
        ("[Event \"a\"]\n1. e4 e5 1. Nf3 Nc6 2. Bb5 *", 5, "is 1 where 2 is due"),
        ("1. e4 e5 2. Nf3 3... Nc6 4. Bb5 *", 5, "is 3 where 2 is due"),
        ("1. e4 e5 2. Nf3 (2. f4 exf4 4. Nf3) Nc6 *", 4, "is 4 where 3 is due"),
        ("1. e4 e5 2. Nf3 (1. f4 exf4 2. Nf3) Nc6 3. Bb5 *", 5, ""),
        ("1. e4 e5 Nf3 Nc6 3. Bb5 *", 5, ""),
        ("11. e4 e5 12. Nf3 Nc6 13. Bb5 *", 5, ""),
        ("98. e4 e5 99. Nf3 Nc6 100. Bb5 a6 101. Ba4 *", 7, ""),
        (&ending("w", "1. e4 Kd7 2. e5"), 3, ""),
        (&ending("b", "1... Kd7 1. e4 Kd6 2. Kd2"), 4, ""),
        (&ending("b", "1. Kd7 2. e4 Kd6 3. Kd2"), 4, ""),
        (&ending("b", "1. Kd7 e4 2. Kd6 Kd2"), 4, ""),
    ]);
}

#[test]
fn moves_that_vanish_into_a_comment_are_warned_of() {
    assert_warnings(&[
        ("1. e4 e5; 2. Nf3 Nc6; 3. Bb5 a6 1-0\n", 2, "a \";\" makes the rest"),
        ("1. e4; e5 2. Nf3\n; The end.\n1-0", 1, "a \";\" makes the rest"),
        ("1. e4 e5; and then 2.Nf3 Nc6", 2, "a \";\" makes the rest"),
        ("1. e4 e5; Black resigns 1-0", 2, "a \";\" makes the rest"),
        ("[Event \"a\"]\n; 1. e4 e5\n*", 0, "a \";\" makes the rest"),
        ("1. e4 e5; 2. Nf3 Nc6\n3. Bc4 *", 3, "is 3 where 2 is due"),
        ("1. e4 e5 {open 2. Nf3 Nc6 {usual} 3. Bc4 Bc5 *", 4, "is 3 where 2 is due"),
        ("1. e4 e5 2. Nf3 {usual\nNc6 {also} 1-0", 3, "a \"}\" may be missing"),
        ("1. e4 ; e5 is the usual reply\nc5 *", 2, ""),
        ("1. e4 e5 ; Black resigns, since 2. Nf3 wins\n1-0", 2, ""),
        ("1. e4 e5 {2. Nf3 would follow} {a set {a, b} *", 2, ""),
    ]);
}

#[test]
fn a_comma_only_parts_words() {
    assert_warnings(&[
        ("1. e4 e5, 2. Nf3 Nc6, 3. Bb5, 1-0", 5, ""),
        ("1.e4,e5,2.Nf3!,Nc6 , 3.Bb5+,a6", 6, ""),
        ("1. e4 e5 (1... c5, 2. Nf3, d6), {Or not.}, 2. Nf3 *", 3, ""),
        (&format!("{BOTH_CAN_CASTLE} 4. 0-0, O-O,5. d3 0,5-0,5"), 9, ""),
        ("1. e4 f6 2. Qh5+0,5-0,5", 3, ""),
        ("1,000 short games, part 2\n\n1. e4 e5 *", 2, ""),
    ]);
}

#[test]
fn a_p_that_could_be_the_dutch_knight_is_not_the_pawn_in_silence() {
    assert_warnings(&[
        ("1. Pf3 e5 *", 2, "\"Pf3\" is read as a pawn's move"),
        ("1. d4 d5 (1... Pf6) *", 2, "Dutch knight"),
        ("1. Pe4 Pe5 2. ♙f3 Pc7-c6 *", 4, ""),
    ]);
    let refused = read(b"1. e4 e5 2. Pe2 *").remove(0).error.unwrap();
    assert!(refused.message.ends_with("If a knight is meant, write its English letter, N."), "{refused}");

    let position = parse_fen(Ruleset::Standard, "4k3/8/8/4p3/3P1P2/3N4/1P6/4K3 w").unwrap();
    for (text, expected) in
        [("Pb4", None), ("pb4", None), ("Pdxe5", None), ("Pfxe5", Some("f4e5")), ("Pb3", Some("b2b3"))]
    {
        let played = parse_move(&position, text).map(|legal| uci(Ruleset::Standard, legal));
        assert_eq!(played.as_deref().map_err(|why| why.reason), expected.ok_or(Reason::Ambiguous), "{text}");
    }
    assert_eq!(
        parse_move(&position, "Pb4").unwrap_err().to_string(),
        "The pieces on b2 and d3 can each move to b4; say which. If a knight is meant, write its English letter, N."
    );
}

#[test]
fn a_repeated_first_tag_begins_a_game_only_if_other_tags_say_so() {
    let pairing = |white: &str| format!("[Event \"Cup\"]\n[Site \"Hall\"]\n[White \"{white}\"]\n");
    let [home, away] = ["Home", "Away"].map(pairing);
    for (tags, expected, whites) in [
        (format!("{home}[Event \"Cup\"]\n[ECO \"C20\"]"), "2?", "Home"),
        (format!("{home}[Event \"Cup, round 1\"]"), "2?", "Home"),
        (format!("{home}\n[Event \"Cup\"]\n[ECO \"C20\"]"), "2?", "Home"),
        (format!("[Event \"Cup\"]\n{home}"), "2?", "Home"),
        (format!("{home}{home}"), "2???", "Home"),
        (format!("{home}{away}"), "0 2", "Home Away"),
        (format!("{home}\n{home}"), "0 2", "Home Home"),
        (format!("{home}{away}{home}").replace('\n', "\n\n"), "0 0 2", "Home Away Home"),
        (format!("[Event \"Cup\"]\n{home}\n{away}"), "0? 2", "Home Away"),
        (format!("{home}{}", away.replace("Hall\"]", "Hall")), "0 0!", "Home Away"),
        ("[White \"Home\"]\n[White \"Away\"]".to_owned(), "0 2", "Home Away"),
    ] {
        let text = format!("{tags}\n\n1. e4 e5 *");
        let games = read(text.as_bytes());
        let found: Vec<_> = games.iter().filter_map(|game| game.tags.get("White")).collect();
        assert_eq!((&*shape(&text), &*found.join(" ")), (expected, whites), "{text}");
    }
}

#[test]
fn a_forfeit_or_a_word_is_a_result_in_the_tag_and_after_the_moves() {
    let [white, black] = [Color::White, Color::Black].map(GameResult::Win);
    for (name, result) in [
        ("+:-", white),
        ("-:+", black),
        ("+--", white),
        ("--+", black),
        ("–:+", black),
        ("-:-", GameResult::NoResult),
        ("WHITEWIN", white),
        ("BLACKWIN", black),
        ("DRAW", GameResult::Draw),
    ] {
        for game in [
            "[Result \"X\"]\n\nX",
            "[Result \"X\"]\n1. e4 *",
            "[Result \"X\"]\n1. e4",
            "[Site \"a\"]\nX",
            "1. e4 X {Late.}",
        ] {
            let text = format!("{}\n\n", game.replace('X', name)).repeat(2);
            let games = read(text.as_bytes());
            let found: Vec<_> =
                games.iter().map(|game| (game.result, game.error.is_none(), game.warnings.len())).collect();
            assert_eq!(found, [(Some(result), true, 0); 2], "{text}");
        }
    }
    for text in
        ["1. e4 +-- e5", "1. e4 +-- *", "1. e4 (1. f3 --+)", "DRAW OF THE YEAR\n\n1. e4", "1. e4 e5\n\nDraw agreed"]
    {
        let [game] = &read(text.as_bytes())[..] else { panic!("{text}") };
        assert_eq!((game.result, &game.error), (None, &None), "{text}");
    }
}

#[test]
fn a_game_that_breaks_off_short_of_its_ply_count_is_warned_of() {
    assert_warnings(&[
        ("[Result \"1-0\"][PlyCount \"61\"]\n1. e4 e5 2. Nf3", 3, "at ply 3 of its PlyCount 61"),
        ("[PlyCount \"61\"]\n", 0, "breaks off"),
        ("[Result \"1-0\"][PlyCount \"3\"]\n1. e4 e5 2. Nf3", 3, ""),
        ("[Result \"1-0\"][PlyCount \"61\"]\n1. e4 e5 2. Nf3 1-0", 3, ""),
        ("[PlyCount \"?\"]\n1. e4", 1, ""),
    ]);
}

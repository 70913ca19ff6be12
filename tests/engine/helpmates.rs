//! Whether a side can still mate, beside chasolver.

use chasolver::Winnability;
use chess_rules::engine::{Color, Ending, Game, GameResult, Helpmate, Outcome, Position, Ruleset};
use chess_rules::notation::{fen, parse_fen, parse_move, uci};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::positions::{mixed_positions, placement, seeded};

const WALL: &str = "2b1k3/8/8/1p1p1p1p/1P1P1P1P/8/8/2B1K3 w";

/// `None` if it is unknown. A line is played again from its text, and the fixed check must not contradict it.
fn can_mate(position: &Position, winner: Color, effort: u32) -> Option<bool> {
    match position.find_helpmate(winner, effort) {
        Helpmate::Possible(line) => {
            let mut end = *position;
            for played in line {
                end.play(parse_move(&end, &uci(position.ruleset(), played)).unwrap());
            }
            let mate = Outcome { result: GameResult::Win(winner), ending: Ending::Checkmate };
            assert_eq!(Game::new(end).outcome(), Some(mate), "{}", fen(position));
            assert!(!position.is_unwinnable_for(winner), "{winner} in {}", fen(position));
            Some(true)
        }
        Helpmate::Impossible => Some(false),
        Helpmate::Unknown => None,
    }
}

fn judge(position: &Position, winner: Color) -> Option<bool> {
    let winner = if winner == Color::White { chess::Color::White } else { chess::Color::Black };
    chasolver::winnability(&fen(position).parse().ok()?, winner).map(|verdict| verdict != Winnability::Unwinnable)
}

/// Left for right, and then Black for White. Castling rights do not survive the first.
fn reflections(position: &Position, winner: Color) -> Vec<(Position, Color)> {
    let text = fen(position);
    let [board, turn, castling, passed, ..] = text.split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
    let swap_case = |text: &str| -> String {
        text.chars().map(|c| if c.is_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }).collect()
    };
    let flip = |text: &str, low: u8, high: u8| -> String {
        text.bytes()
            .map(|byte| char::from(if (low..=high).contains(&byte) { low + (high - byte) } else { byte }))
            .collect()
    };
    let mut all = vec![(board.to_owned(), passed.to_owned())];
    if castling == "-" {
        let rows: Vec<String> = board.split('/').map(|row| row.chars().rev().collect()).collect();
        all.push((rows.join("/"), flip(passed, b'a', b'h')));
    }
    let with_swapped = |(board, passed): (String, String)| {
        let swapped = swap_case(&board).split('/').rev().collect::<Vec<_>>().join("/");
        let other_turn = if turn == "w" { "b" } else { "w" };
        [
            (format!("{board} {turn} {castling} {passed}"), winner),
            (format!("{swapped} {other_turn} {} {}", swap_case(castling), flip(&passed, b'1', b'8')), !winner),
        ]
    };
    all.into_iter()
        .flat_map(with_swapped)
        .map(|(text, winner)| (parse_fen(position.ruleset(), &text).unwrap(), winner))
        .collect()
}

fn wander(mut position: Position, plies: usize, rng: &mut StdRng) -> Position {
    for _ in 0..plies {
        let Some(&played) = position.legal_moves().choose(rng) else { break };
        position.play(played);
    }
    position
}

#[test]
fn each_kind_of_position_gets_its_verdict_however_it_is_turned() {
    for (text, white, black) in [
        ("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq", true, true),
        (WALL, false, false),
        // The other bishop can take a pawn.
        ("2b1k3/8/8/1p1p1p1p/1P1P1P1P/8/8/4KB2 w", true, true),
        // The wall holds unless White takes en passant now.
        ("4k3/8/p3p1p1/PpP1P1P1/1P6/8/8/4K3 w - b6", true, true),
        ("4k3/8/8/p1p1p1p1/P1P1P1P1/8/8/4K3 w", false, false),
        // A pawn must promote, and not to a queen, to shut its own king in.
        ("4k3/p7/8/8/8/8/8/2B1K3 w", true, true),
        ("4k3/7p/8/8/8/8/8/1N2K3 w", true, true),
        ("r3k3/8/8/8/8/8/8/2B1K3 w", false, true),
        ("q3k3/8/8/8/8/8/8/1N2K3 w", false, true),
        // The only move takes the queen.
        ("7k/6Q1/8/8/8/8/8/K7 b", false, false),
        ("7k/5Q2/6K1/8/8/8/8/8 b", false, false),
        ("R6k/8/6K1/8/8/8/8/8 b", true, false),
    ] {
        let position = parse_fen(Ruleset::Standard, text).unwrap();
        for (winner, expected) in [(Color::White, white), (Color::Black, black)] {
            assert_eq!(judge(&position, winner), Some(expected), "the judge, for {winner} in {text}");
            for (position, winner) in reflections(&position, winner) {
                assert_eq!(can_mate(&position, winner, 200), Some(expected), "{winner} in {}", fen(&position));
                assert_eq!(position.is_unwinnable_for(winner), !expected, "{winner} in {}", fen(&position));
            }
        }
    }
}

#[test]
fn a_flag_or_a_resignation_behind_a_wall_is_a_draw() {
    let game = Game::new(parse_fen(Ruleset::Standard, WALL).unwrap());
    assert_eq!(
        (game.timeout(Color::White).result, game.resignation(Color::Black).result),
        (GameResult::Draw, GameResult::Draw)
    );
    assert_eq!(game.outcome(), None);
    let king_capture = Game::new(parse_fen(Ruleset::KingCapture, WALL).unwrap());
    assert_eq!(king_capture.timeout(Color::White).result, GameResult::Win(Color::Black));
    assert_eq!(king_capture.position().find_helpmate(Color::White, 1), Helpmate::Unknown);
}

/// White's king and rook have no move but to change places. Without that, White is stalemated.
#[test]
fn chess960_castling_is_a_way_out() {
    for (rights, expected) in [("G", true), ("-", false)] {
        let text = format!("k7/8/8/8/8/4p1p1/3pP1P1/5KRB w {rights}");
        let position = parse_fen(Ruleset::Chess960, &text).unwrap();
        assert_eq!(position.count_legal_moves(), usize::from(expected));
        assert_eq!(can_mate(&position, Color::Black, 200), Some(expected));
    }
}

/// A chain of locked pawns, with gaps, spare pawns and a few pieces on each side of it.
fn closed_position(rng: &mut StdRng) -> Position {
    loop {
        let mut rows = [['1'; 8]; 8];
        let mut row = rng.random_range(1..6);
        let gaps = rng.random_bool(0.5);
        let parity = rng.random_range(0..2);
        for file in (0..8).filter(|file| !gaps || file % 2 != parity) {
            rows[row][file] = 'p';
            rows[row + 1][file] = 'P';
            if !gaps {
                row = if row == 1 || row < 5 && rng.random_bool(0.5) { row + 1 } else { row - 1 };
            }
        }
        let spares: Vec<char> =
            (0..rng.random_range(0..5)).map(|_| *b"BBBBPPNRbbbbppnr".choose(rng).unwrap() as char).collect();
        for piece in spares.into_iter().chain(['K', 'k']) {
            let depth = rng.random_range(0..3);
            rows[if piece.is_uppercase() { 7 - depth } else { depth }][rng.random_range(0..8)] = piece;
        }
        if let Ok(position) = parse_fen(Ruleset::Standard, &placement(&rows)) {
            return wander(position, rng.random_range(0..4), rng);
        }
    }
}

#[test]
fn every_proof_in_closed_positions_stands_before_the_judge() {
    let mut rng = seeded(1);
    let mut verdicts = [0; 2];
    for _ in 0..1500 {
        let position = closed_position(&mut rng);
        let winner = *Color::BOTH.choose(&mut rng).unwrap();
        let verdict = can_mate(&position, winner, 50);
        if verdict == Some(false) || position.is_unwinnable_for(winner) {
            assert_ne!(judge(&position, winner), Some(true), "{winner} in {}", fen(&position));
        }
        verdict.into_iter().for_each(|verdict| verdicts[usize::from(verdict)] += 1);
    }
    assert!(verdicts[0] > 200 && verdicts[1] > 200 && verdicts[0] + verdicts[1] > 1450, "{verdicts:?}");
}

#[test]
fn any_position_that_is_accepted_can_be_asked_about() {
    let crowded = [
        "qqqqkqqq/qqqqqqqq/pppppppp/8/8/PPPPPPPP/QQQQQQQQ/QQQQKQQQ w",
        "nnnnknnn/nnnnnnnn/nnnnnnnn/pppppppp/PPPPPPPP/NNNNNNNN/NNNNNNNN/NNNNKNNN w",
        "rrrrkrrr/rrrrrrrr/pppppppp/pppppppp/PPPPPPPP/PPPPPPPP/BBBBBBBB/BBBBKBBB b",
        "QQQQQQBk/Q5RB/Q6Q/Q6Q/Q6Q/Q6Q/Q6Q/KQQQQQQQ w",
    ];
    let crowded = crowded.map(|text| parse_fen(Ruleset::Standard, text).unwrap());
    let strewn = [Ruleset::Standard, Ruleset::Chess960].into_iter().flat_map(|ruleset| mixed_positions(ruleset, 1000));
    let questions = crowded.into_iter().chain(strewn).flat_map(|position| Color::BOTH.map(|winner| (position, winner)));
    assert_eq!(questions.filter(|(position, winner)| can_mate(position, *winner, 200).is_none()).count(), 0);
}

#[test]
fn a_higher_effort_gives_the_same_line() {
    let position = parse_fen(Ruleset::Standard, "4k3/p7/8/8/8/8/8/2B1K3 w").unwrap();
    let [low, high] = [200, 20_000].map(|effort| position.find_helpmate(Color::White, effort));
    assert!(matches!(low, Helpmate::Possible(_)) && low == high);
    assert_eq!(position.find_helpmate(Color::White, 0), Helpmate::Unknown);
}

/// Reads lines of `WB|W-|-B|-- FEN`, which say who can mate.
#[test]
#[ignore = "needs HELPMATE_DIR, a folder of labelled positions; run it with --release"]
fn labelled_files_agree() {
    let mut rng = seeded(1);
    for file in std::fs::read_dir(std::env::var("HELPMATE_DIR").expect("HELPMATE_DIR")).unwrap() {
        let path = file.unwrap().path();
        let mut counts = [0; 7];
        let text = std::fs::read_to_string(&path).unwrap();
        for (label, text) in text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
        {
            let position = parse_fen(Ruleset::Standard, text).unwrap();
            for (winner, expected) in [(Color::White, label.contains('W')), (Color::Black, label.contains('B'))] {
                let by_default = can_mate(&position, winner, 200);
                let at_most = by_default.or_else(|| can_mate(&position, winner, 20_000));
                assert_ne!(at_most, Some(!expected), "{winner} in {text}");
                for (turned, winner) in reflections(&position, winner) {
                    assert_ne!(can_mate(&turned, winner, 200), Some(!expected), "{winner} in {}", fen(&turned));
                    assert!(!(expected && turned.is_unwinnable_for(winner)), "{winner} in {}", fen(&turned));
                }
                let later = wander(position, rng.random_range(1..30), &mut rng);
                let is_proved = can_mate(&later, winner, 200) == Some(false) || later.is_unwinnable_for(winner);
                // What could not be won stays so; any other proof goes to the judge.
                let is_judged = is_proved && expected && !later.cannot_mate(winner);
                assert!(!is_judged || judge(&later, winner) != Some(true), "{winner} in {}", fen(&later));
                let is_fixed = position.is_unwinnable_for(winner);
                let facts = [true, by_default.is_some(), at_most.is_some(), !expected, is_fixed, is_proved, is_judged];
                counts.iter_mut().zip(facts).for_each(|(count, fact)| *count += u32::from(fact));
            }
        }
        let [asked, by_default, at_most, impossible, fixed, later, judged] = counts;
        println!(
            "{}: of {asked} questions, {by_default} decided by default and {at_most} at most; the fixed check proves \
             {fixed} of {impossible}; {later} proofs after random moves, {judged} of them put to the judge",
            path.display()
        );
        assert!(asked > 0);
    }
}

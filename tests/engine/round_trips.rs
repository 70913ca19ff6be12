//! What we write we read back, and nothing that anyone writes makes a reader panic.

use chess_rules::engine::{Game, Position};
use chess_rules::notation::pgn::write_game;
use chess_rules::notation::{fen, parse_board, parse_fen, parse_move, san, uci};
use proptest::prelude::*;

use crate::pgn::read;
use crate::positions::{RULESETS, mixed_positions, random_game, seeded};
use crate::seeded_cases;

#[test]
fn fen_san_and_uci_survive() {
    for ruleset in RULESETS {
        for position in mixed_positions(ruleset, 3000) {
            let text = fen(&position);
            let again = parse_fen(ruleset, &text).unwrap();
            assert_eq!((fen(&again), again.legal_moves()), (text.clone(), position.legal_moves()));
            for legal in position.legal_moves() {
                for written in [san(&position, legal), uci(ruleset, legal), uci(ruleset, legal).to_uppercase()] {
                    assert_eq!(parse_move(&position, &written), Ok(legal), "{written} in {text}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded_cases(300))]

    #[test]
    fn pgn_survives(ruleset in prop::sample::select(&RULESETS[..]), seed: u64, plies in 0..200usize, skipped in 0..4usize, value in r#"[ -~é♞"\\\]\[]{0,30}"#) {
        let (mut initial, moves) = random_game(ruleset, plies, &mut seeded(seed));
        let (before, moves) = moves.split_at(skipped.min(moves.len()));
        before.iter().for_each(|played| initial.play(*played));
        let mut game = Game::new(initial);
        moves.iter().for_each(|played| game.play(*played));

        let text = write_game([("White", value.as_str())], &initial, moves, game.outcome());
        let reports = read(text.as_bytes());
        let [report] = reports.as_slice() else { panic!("{text}") };
        prop_assert_eq!((&report.error, report.warnings.len()), (&None, 0));
        prop_assert_eq!((report.ruleset, report.moves.as_slice(), report.outcome), (ruleset, moves, game.outcome()));
        prop_assert_eq!(report.tags.get("White"), Some(value.as_str()));
    }
}

proptest! {
    #![proptest_config(seeded_cases(20_000))]

    #[test]
    fn any_text_is_a_position_or_an_error(text in r"\PC{0,40}|([1-9kKqQrRpPnB]{1,4}/){7}[1-8kKR]{1,3}( [wbKQkqA-Ha-h1-9-]{1,4}){0,6}") {
        for ruleset in RULESETS {
            match parse_fen(ruleset, &text) {
                Ok(position) => prop_assert_eq!(parse_board(&fen(&position)), Ok(*position.board())),
                Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
            }
        }
    }

    #[test]
    fn any_text_is_a_legal_move_or_a_sentence(text in r"\PC{0,8}|[a-iA-HKQRNPO0-9x=+#!?(). ♞–-]{0,8}") {
        let position = Position::initial(RULESETS[0]);
        match parse_move(&position, &text) {
            Ok(legal) => prop_assert!(position.legal_moves().contains(&legal)),
            Err(refusal) => prop_assert!(refusal.to_string().ends_with('.')),
        }
    }

    #[test]
    fn any_bytes_are_reports_in_order(bytes in prop::collection::vec(any::<u8>(), 0..80)) {
        prop_assert!(read(&bytes).iter().zip(0..).all(|(report, index)| report.index == index));
    }
}

//! Standard chess and Chess960, beside shakmaty.

use std::collections::BTreeSet;

use chess_rules::engine::{Color, Ending, Game, Ruleset};
use chess_rules::notation::{fen, san, uci};
use shakmaty::fen::Fen;
use shakmaty::san::SanPlus;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Position as _, PositionError};

use crate::positions::mixed_positions;

#[test]
fn moves_notation_and_endings_agree_with_shakmaty() {
    for (ruleset, mode) in [(Ruleset::Standard, CastlingMode::Standard), (Ruleset::Chess960, CastlingMode::Chess960)] {
        let mut compared = 0;
        for position in mixed_positions(ruleset, 8000) {
            let text = fen(&position);
            let read = text.parse::<Fen>().unwrap().into_position::<Chess>(mode);
            // It does not promise right answers where the check could not have come about.
            let Ok(theirs) = read.or_else(PositionError::ignore_too_much_material) else { continue };
            compared += 1;

            let describe_ours = |legal| {
                let mut after = position;
                after.play(legal);
                (uci(ruleset, legal), san(&position, legal), fen(&after))
            };
            let describe_theirs = |legal: shakmaty::Move| {
                let mut after = theirs.clone();
                let san = SanPlus::from_move_and_play_unchecked(&mut after, legal).to_string();
                (legal.to_uci(mode).to_string(), san, Fen::from_position(&after, EnPassantMode::Legal).to_string())
            };
            let ours: BTreeSet<_> = position.legal_moves().into_iter().map(describe_ours).collect();
            assert_eq!(ours, theirs.legal_moves().into_iter().map(describe_theirs).collect(), "{text}");

            let endings = [
                (theirs.is_checkmate(), Ending::Checkmate),
                (theirs.is_stalemate(), Ending::Stalemate),
                (theirs.is_insufficient_material(), Ending::InsufficientMaterial),
            ];
            let ending = endings.into_iter().find_map(|(holds, ending)| holds.then_some(ending));
            assert_eq!(Game::new(position).outcome().map(|outcome| outcome.ending), ending, "{text}");
            assert_eq!(
                position.cannot_mate(Color::White),
                theirs.has_insufficient_material(shakmaty::Color::White),
                "{text}"
            );
        }
        assert!(compared > 7000, "{compared}");
    }
}

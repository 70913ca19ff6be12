//! Judging one move must agree with generating them all.

use std::collections::HashSet;

use chess_rules::engine::{Reason, Role, Square};
use chess_rules::notation::fen;

use crate::positions::{RULESETS, mixed_positions};

const ROLES: [Role; 6] = [Role::Pawn, Role::Knight, Role::Bishop, Role::Rook, Role::Queen, Role::King];

#[test]
fn judging_agrees_with_the_generator_for_every_pair_of_squares_and_every_drop() {
    let squares: Vec<Square> = (0..64).filter_map(|index| Square::new(index % 8, index / 8)).collect();
    for ruleset in RULESETS {
        for position in mixed_positions(ruleset, 3000) {
            let mut judged = HashSet::new();
            for (&source, &target) in
                squares.iter().flat_map(|source| squares.iter().map(move |target| (source, target)))
            {
                match position.judge(source, target, None) {
                    Ok(legal) => {
                        let onto_rook = legal.castling().map(|castling| castling.rook_source);
                        assert!(
                            legal.source() == source && (legal.target(ruleset) == target || onto_rook == Some(target))
                        );
                        judged.insert(legal);
                    }
                    Err(refusal) if refusal.reason == Reason::PromotionRequired => {
                        judged.extend(ROLES.iter().flat_map(|role| position.judge(source, target, Some(*role))));
                    }
                    Err(_) => {}
                }
            }
            judged.extend(
                ROLES.iter().flat_map(|role| squares.iter().flat_map(|target| position.judge_drop(*role, *target))),
            );
            let generated = position.legal_moves();
            assert_eq!(
                (generated.len(), position.count_legal_moves()),
                (judged.len(), judged.len()),
                "{}",
                fen(&position)
            );
            assert_eq!(judged, generated.into_iter().collect(), "{}", fen(&position));
        }
    }
}

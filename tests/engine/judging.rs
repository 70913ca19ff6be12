//! Judging one move must agree with generating them all.

use std::collections::{HashMap, HashSet};

use chess_rules::engine::{Game, Reason, Role, Ruleset, Square};
use chess_rules::notation::{fen, parse_fen, parse_move};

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

#[test]
fn try_play_takes_exactly_the_legal_moves_and_a_refusal_changes_nothing() {
    let all_positions = RULESETS.into_iter().flat_map(|ruleset| mixed_positions(ruleset, 200));
    let foreign_moves: HashSet<_> = all_positions.flat_map(|position| position.legal_moves()).collect();
    for position in RULESETS.into_iter().flat_map(|ruleset| mixed_positions(ruleset, 20)) {
        let legal_moves = position.legal_moves();
        for &tried in foreign_moves.iter().chain(&legal_moves) {
            let is_legal = legal_moves.contains(&tried);
            let mut expected = position;
            if is_legal {
                expected.play(tried);
            }
            let mut after = position;
            let mut game = Game::new(position);
            assert_eq!([after.try_play(tried).is_ok(), game.try_play(tried).is_ok()], [is_legal; 2], "{tried:?}");
            assert_eq!([after, *game.position()], [expected; 2]);
        }
    }
}

#[test]
fn positions_are_equal_exactly_if_their_ruleset_and_fen_are() {
    let mut texts = HashMap::new();
    for ruleset in RULESETS {
        for position in mixed_positions(ruleset, 2000) {
            let text = (ruleset, fen(&position));
            assert_eq!(*texts.entry(position).or_insert_with(|| text.clone()), text);
            // A FEN drops an en passant square where no capture is legal, though the played position still knows it.
            if let Ok(read) = parse_fen(ruleset, &text.1) {
                assert_eq!(texts.get(&read), Some(&text));
            }
        }
    }
    assert_eq!(texts.values().collect::<HashSet<_>>().len(), texts.len());
}

#[test]
fn king_in_check_tells_a_pin_from_an_ignored_check() {
    let pin = "The knight on c3 is pinned: White's king would be in check from b4.";
    let ignored = "The move ignores the check: White's king would still be in check from b4.";
    for (ruleset, position, text, sentence) in [
        (Ruleset::Standard, "4k3/8/8/8/1b6/2N5/8/4K3 w", "Ne4", pin),
        (Ruleset::Standard, "4k3/8/8/8/1b6/2N5/8/4K3 w", "c3e4", pin),
        (Ruleset::Atomic, "4k3/8/8/8/1b6/2N5/8/4K3 w", "Ne4", pin),
        (Ruleset::Standard, "4k3/8/8/8/1b6/8/7P/4K3 w", "h3", ignored),
        (Ruleset::Crazyhouse, "4k3/8/8/8/1b6/8/8/4K3[N] w", "N@h3", ignored),
        (Ruleset::Standard, "4k3/8/8/8/1b6/8/7P/4K3 w", "Kd2", "White's king would be in check from b4."),
        // The knight is not pinned, but its capture blows up the piece that shields the king.
        (Ruleset::Atomic, "4k3/8/8/8/1b1p4/2N5/4N3/4K3 w", "Nexd4", "White's king would be in check from b4."),
    ] {
        let refusal = parse_move(&parse_fen(ruleset, position).unwrap(), text).unwrap_err();
        assert_eq!((refusal.reason, refusal.to_string().as_str()), (Reason::KingInCheck, sentence));
    }
}

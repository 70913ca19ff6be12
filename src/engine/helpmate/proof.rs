//! Proves, without a search, that the units can never come together in a mate.

use super::regions::{Army, Unit, settle};
use super::steps::around;
use crate::engine::{Bitboard, Color, Position, Role, Square, attacks};

/// After this many tries at placing a unit, the proof gives up and assumes that a mate is possible.
const MOST_TRIES: u64 = 10_000;

/// Whether it is proved that `winner` can never mate. The position must have a legal move.
pub(super) fn rules_out_mate(position: &Position, winner: Color, work: &mut u64) -> bool {
    let Some(cases) = settle(position, winner, work) else { return false };
    let mut tries = 0;
    let is_conceivable = cases.into_iter().any(|(ours, theirs)| {
        let armies = Armies { winner, ours, theirs };
        { armies.theirs.king }.any(|king| armies.can_mate_on(king, &mut tries))
    });
    *work += tries / 4;
    // The reasoning about the loser's last move does not cover a mate before it has made one.
    !is_conceivable
        && (position.turn != winner || !position.any_legal_move(|played| position.after(played).is_checkmate()))
}

struct Armies {
    winner: Color,
    ours: Army,
    theirs: Army,
}

/// The ways in which one unit can cover the losing king's square and its neighbours. Each entry is one alternative.
type Choices = Vec<Bitboard>;

fn offer(choices: &mut Choices, covered: Bitboard) {
    if !choices.iter().any(|known| (covered & !*known).is_empty()) {
        choices.retain(|known| (*known & !covered).is_any());
        choices.push(covered);
    }
}

impl Armies {
    /// The squares that are always occupied, and so always block a slider.
    fn wall(&self) -> Bitboard {
        self.ours.wall | self.theirs.wall & !self.theirs.king
    }

    /// Whether the square can be attacked while each one round it is attacked too, or holds one of the loser's units.
    fn can_mate_on(&self, king: Square, tries: &mut u64) -> bool {
        *tries += 1 + self.ours.units.len() as u64 / 4;
        let needed = around(king) & !self.theirs.wall | king;
        let mut helpers = Vec::new();
        for unit in &self.ours.units {
            let choices = self.attacks_of(unit, king, needed);
            helpers.extend(choices.iter().any(|covered| covered.is_any()).then_some(choices));
        }
        if !helpers.iter().flatten().any(|covered| covered.contains(king)) {
            return false;
        }
        let mut by_king = Choices::new();
        for post in (self.ours.king | self.ours.king_last) & !around(king) {
            if self.could_have_come(king, post) {
                offer(&mut by_king, attacks::king(post) & needed);
            }
        }
        if by_king.is_empty() {
            return false;
        }
        helpers.push(by_king);
        let blocks = self.theirs.units.iter().map(|unit| unit.anywhere() & needed & !Bitboard::of(king));
        helpers.extend(blocks.filter(|squares| squares.is_any()).map(|squares| squares.map(Bitboard::of).collect()));
        let within_reach = helpers.iter().flatten().fold(Bitboard::EMPTY, |all, covered| all | *covered);
        (needed & !within_reach).is_empty() && can_cover(needed, &mut helpers, tries)
    }

    fn attacks_of(&self, unit: &Unit, king: Square, needed: Bitboard) -> Choices {
        let mut choices = Choices::new();
        let forms = [(unit.role, unit.region), (Role::Queen, unit.promoted), (Role::Knight, unit.promoted)];
        for (role, region) in forms.into_iter().filter(|(_, region)| region.is_any()) {
            let posts =
                needed.fold(Bitboard::EMPTY, |all, square| all | attacks::of(!self.winner, role, square, self.wall()));
            for post in posts & region & !Bitboard::of(king) {
                offer(&mut choices, attacks::of(self.winner, role, post, self.wall()) & needed);
            }
        }
        choices
    }

    /// Whether the winner's king can stand on `post` when the loser is mated on `king`. If the loser can move only its
    /// king, that king has just stepped there, and not from beside the winner's king. So `post` must be away from the
    /// square that it left, unless the winner's king has just moved there to uncover the check.
    fn could_have_come(&self, king: Square, post: Square) -> bool {
        let uncovers_from = |origin| {
            let starts = attacks::king(post) & self.ours.king & !(around(king) | around(origin));
            { starts }.any(|start| self.can_hide_behind(start, king))
        };
        !self.theirs.moves_only_its_king
            || (attacks::king(king) & self.theirs.king)
                .any(|origin| !around(post).contains(origin) || uncovers_from(origin))
    }

    fn can_hide_behind(&self, screen: Square, king: Square) -> bool {
        let hides = |role, region: Bitboard| {
            matches!(role, Role::Bishop | Role::Rook | Role::Queen)
                && (attacks::of(self.winner, role, king, self.wall()) & region)
                    .any(|slider| attacks::between(king, slider).contains(screen))
        };
        self.ours.units.iter().any(|unit| hides(unit.role, unit.region) || hides(Role::Queen, unit.promoted))
    }
}

/// Whether one choice from each of some `helpers` covers all that is `needed`, or the tries have run out.
fn can_cover(needed: Bitboard, helpers: &mut [Choices], tries: &mut u64) -> bool {
    let Some(square) = needed.first().filter(|_| *tries < MOST_TRIES) else { return true };
    *tries += helpers.len() as u64;
    (0..helpers.len()).any(|index| {
        let helper = &helpers[index];
        if !helper.iter().any(|covered| covered.contains(square)) || helpers[..index].contains(helper) {
            return false;
        }
        let choices = std::mem::take(&mut helpers[index]);
        let mut useful = choices.iter().filter(|covered| covered.contains(square));
        let is_covered = useful.any(|covered| can_cover(needed & !*covered, helpers, tries));
        helpers[index] = choices;
        is_covered
    })
}

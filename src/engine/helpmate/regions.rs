//! Everywhere that each unit could ever stand, overestimated.
//!
//! Each unit's region starts as its square, and all regions grow until none can. What holds a unit back depends on the
//! other regions, so it stops applying as soon as they have grown past it. The final regions are true of the position,
//! and stay true after every legal move.

use arrayvec::ArrayVec;

use super::steps::{ahead, and_ahead, around, flood, step};
use crate::engine::{Bitboard, Castling, Color, Position, Role, Square, Wing, attacks};

const MOST_ANCHORS: usize = 6;
const NEARLY_EVERYWHERE: usize = 56;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Unit {
    pub(super) role: Role,
    pub(super) home: Square,
    pub(super) region: Bitboard,
    /// Where a pawn can stand after promotion, moving as a queen and a knight at once.
    pub(super) promoted: Bitboard,
    can_be_taken: bool,
    /// It is known never to move.
    is_anchored: bool,
}

impl Unit {
    pub(super) fn anywhere(&self) -> Bitboard {
        self.region | self.promoted
    }

    fn never_moves(&self) -> bool {
        !self.region.has_several()
    }

    /// A pawn that is always somewhere on its own file.
    fn holds_its_file(&self) -> bool {
        let on_file = (self.region & !Bitboard::file(self.home.file())).is_empty();
        self.role == Role::Pawn && on_file && self.promoted.is_empty() && !self.can_be_taken
    }
}

pub(super) struct Army {
    color: Color,
    /// Every unit but the king.
    pub(super) units: ArrayVec<Unit, 64>,
    pub(super) king: Bitboard,
    /// The squares where the king can only end the game, by leaving the other side no move.
    pub(super) king_last: Bitboard,
    /// The squares of the units, the king included, that never move and are never taken.
    pub(super) wall: Bitboard,
    /// The squares that the other king can never step to.
    guarded: Bitboard,
    /// Where the other side could find something to take.
    prey: Bitboard,
    /// Whether no unit but the king can ever move. It is false while either side has a castling right.
    pub(super) moves_only_its_king: bool,
}

impl Army {
    fn at_home(position: &Position, color: Color, anchored: Bitboard) -> Self {
        let board = &position.board;
        let mut king = board.pieces(color, Role::King);
        let mut units = ArrayVec::new();
        let king_home = king.first();
        for role in &Role::ALL[..Role::King as usize] {
            for home in board.pieces(color, *role) {
                let mut region = Bitboard::of(home);
                // In Chess960, castling can move a king and a rook that have no other move.
                if let Some(king_home) = king_home.filter(|_| position.castling_rooks.contains(home)) {
                    let castling = Castling::new(Wing::of(king_home, home), home);
                    king |= castling.king_target;
                    region |= castling.rook_target;
                }
                units.push(Unit {
                    role: *role,
                    home,
                    region,
                    promoted: Bitboard::EMPTY,
                    can_be_taken: false,
                    is_anchored: anchored.contains(home),
                });
            }
        }
        let none = Bitboard::EMPTY;
        let moves_only_its_king = !position.has_castling_rights();
        Self { color, units, king, king_last: none, wall: none, guarded: none, prey: none, moves_only_its_king }
    }

    fn sum_up(&mut self) {
        let king = self.king | self.king_last;
        self.wall = if king.has_several() { Bitboard::EMPTY } else { king };
        self.guarded = common(king, around);
        self.prey = Bitboard::EMPTY;
        for unit in &self.units {
            self.prey |= unit.anywhere();
            self.moves_only_its_king &= unit.never_moves();
            if !unit.can_be_taken && unit.promoted.is_empty() {
                self.guarded |= common(unit.region, |square| step(self.color, unit.role, square.into()));
                self.wall |= if unit.never_moves() { unit.region } else { Bitboard::EMPTY };
            }
        }
    }

    /// Whether any region grew, or any of the enemy's units turned out to be within reach.
    fn grow(&mut self, enemy: &mut Self, spared: Bitboard) -> bool {
        let color = self.color;
        let open = !(self.wall | enemy.wall & (enemy.king | spared));
        let mut has_grown = self.grow_king(enemy, spared);
        let mut takes_on = step(color, Role::King, self.king) & self.king & !enemy.guarded;
        for index in 0..self.units.len() {
            let mut unit = self.units[index];
            if unit.is_anchored {
                continue;
            } else if unit.role == Role::Pawn {
                let takes = |from| step(color, Role::Pawn, from) & enemy.prey & !(enemy.wall & spared);
                let ahead_open = !(self.wall | enemy.wall | self.stop_for(&unit, enemy));
                unit.region = flood(unit.region, |from| ahead(color, from) & ahead_open | takes(from));
                let spread = |from| (step(color, Role::Queen, from) | step(color, Role::Knight, from)) & open;
                unit.promoted = flood(unit.promoted | unit.region & Bitboard::BACK_RANKS, spread);
                takes_on |= takes(unit.region) | spread(unit.promoted);
            } else {
                let spread = |from| step(color, unit.role, from) & open;
                let region = flood(unit.region, spread);
                takes_on |= spread(region);
                unit.region = region;
            }
            has_grown |= std::mem::replace(&mut self.units[index], unit) != unit;
        }
        for unit in enemy.units.iter_mut().filter(|unit| !unit.can_be_taken && (unit.anywhere() & takes_on).is_any()) {
            unit.can_be_taken = true;
            has_grown = true;
        }
        has_grown
    }

    fn grow_king(&mut self, enemy: &Self, spared: Bitboard) -> bool {
        let before = (self.king, self.king_last);
        let open = !(self.wall & !self.king | enemy.guarded | enemy.wall & spared);
        let lively = if enemy.moves_only_its_king { enemy.spared_from() } else { Bitboard::FULL };
        let spread = |from| step(self.color, Role::King, from) & open;
        self.king = flood(self.king, |from| spread(from) & lively);
        self.king_last = spread(self.king) & !self.king;
        (self.king, self.king_last) != before
    }

    /// The squares on which the other king can stand without stalemating this one.
    fn spared_from(&self) -> Bitboard {
        let targets = self.king | self.king_last;
        let spared_on = |source| !(around(source) | common(attacks::king(source) & targets, around));
        self.king.fold(Bitboard::EMPTY, |found, source| found | spared_on(source))
    }

    /// The squares that a pawn which keeps to its file cannot reach, because it cannot pass another that does.
    fn stop_for(&self, pawn: &Unit, enemy: &Self) -> Bitboard {
        let path = and_ahead(self.color, pawn.home.into());
        if (pawn.region & !path).is_any() {
            return Bitboard::EMPTY;
        }
        let is_in_the_way = |unit: &&Unit| path.contains(unit.home) && unit.home != pawn.home && unit.holds_its_file();
        let facing = enemy.units.iter().filter(is_in_the_way).map(|unit| unit.home.into());
        let leading =
            self.units.iter().filter(is_in_the_way).map(|unit| unit.region & !ahead(!self.color, unit.region));
        facing.chain(leading).fold(Bitboard::EMPTY, |stops, stop: Bitboard| stops | stop)
    }
}

/// The squares that `reach` gives for every one of `squares`.
fn common(squares: Bitboard, reach: impl Fn(Square) -> Bitboard) -> Bitboard {
    let mut shared = Bitboard::FULL;
    for square in squares {
        shared &= reach(square);
        if shared.is_empty() {
            break;
        }
    }
    shared
}

/// The regions of the side that is to mate, and of the other, for each of a few cases that cover every game between
/// them. `None` if there is no point in going on: a pawn gets free, or en passant is legal, which regions know nothing of.
pub(super) fn settle(position: &Position, winner: Color, work: &mut u64) -> Option<Vec<(Army, Army)>> {
    if position.en_passant_square().is_some() {
        return None;
    }
    let mut anchored = Bitboard::EMPTY;
    let mut cases = Vec::new();
    for piece in boxed_in(position) {
        // If it cannot move as long as it is not taken, it never moves.
        let while_there = grow_both(position, winner, anchored, piece.into(), work)?;
        if (while_there.0.wall | while_there.1.wall).contains(piece) {
            anchored |= piece;
            cases.push(while_there);
        }
    }
    // In the last case, all of the anchored pieces have been captured.
    let (mut ours, mut theirs) = grow_both(position, winner, anchored, Bitboard::EMPTY, work)?;
    [&mut ours, &mut theirs].into_iter().for_each(|army| army.units.retain(|unit| !unit.is_anchored));
    cases.push((ours, theirs));
    Some(cases)
}

/// The pieces that are shut in by their own side's units. They are tried as separate cases, because the regions would
/// otherwise let such a piece move along paths that open only after its own capture.
fn boxed_in(position: &Position) -> Bitboard {
    let board = &position.board;
    let is_boxed_in = |square: &Square| {
        board.piece_at(*square).is_some_and(|piece| {
            (step(piece.color, piece.role, (*square).into()) & !board.side(piece.color)).is_empty()
        })
    };
    (board.occupied() & !(board.all(Role::Pawn) | board.all(Role::King)))
        .filter(is_boxed_in)
        .take(MOST_ANCHORS)
        .collect()
}

/// Grows both sides' regions until they stop. It assumes that no unit on a `spared` square is captured before it moves.
fn grow_both(
    position: &Position,
    winner: Color,
    anchored: Bitboard,
    spared: Bitboard,
    work: &mut u64,
) -> Option<(Army, Army)> {
    let (mut ours, mut theirs) =
        (Army::at_home(position, winner, anchored), Army::at_home(position, !winner, anchored));
    loop {
        *work += 1 + (ours.units.len() + theirs.units.len()) as u64 / 8;
        ours.sum_up();
        theirs.sum_up();
        let has_grown = ours.grow(&mut theirs, spared) | theirs.grow(&mut ours, spared);
        if !has_grown {
            return Some((ours, theirs));
        }
        if ours.units.iter().any(|unit| unit.promoted.len() > NEARLY_EVERYWHERE) {
            return None;
        }
    }
}

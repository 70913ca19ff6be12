//! Plays one greedy game in which both sides work towards the mate. It settles most real positions in microseconds.

use super::steps::{ahead, and_ahead, distance, step, to_edges};
use crate::engine::{Bitboard, Color, Move, Position, Role, Square, attacks};

const MOST_PLIES: usize = 80;
/// The work that one game is charged, in positions.
pub(super) const WORK: u64 = 200;
const MATE: i32 = i32::MAX;
/// The most that chance adds to a move's score.
const WHIM: u64 = 2;
const GOING_BACK: i32 = 12;

/// The kind of material that the winner mates with. It selects one of the three values in each weight below. The
/// weights were fitted to real games.
#[derive(Clone, Copy)]
enum Force {
    Queen,
    Pieces,
    /// Nothing heavy, so a pawn has to promote.
    Pawns,
}

type Weights = [i32; 3];

// The winner's moves.
const FLIGHT_LEFT: Weights = [-7, 0, 0];
const PIECE_NEARER: Weights = [8, 1, 1];
const KING_NEARER: Weights = [8, 14, 4];
const KING_NEARER_TO_PAWN: Weights = [0, 1, 11];
const CAPTURE: Weights = [14, 9, 2];
const FILE_OPENED: Weights = [8, 7, 14];
const CHECK: Weights = [-48, -17, -7];
const PAWN_STEP: Weights = [-3, 11, 18];
const RUNNER_STEP: Weights = [13, 46, 48];
const QUEENING: Weights = [53, 59, 131];
// The loser's moves.
const KING_MOVE: Weights = [11, 7, 2];
const FLIGHT_GIVEN_UP: Weights = [8, 4, 0];
const KINGS_CLOSER: Weights = [7, 10, 21];
const EDGE_NEARER: Weights = [21, 14, 12];
const CORNER_NEARER: Weights = [5, 6, 3];
const FLIGHT_BLOCKED: Weights = [11, 9, 0];
const DESERTION: Weights = [4, -3, -1];
const SACRIFICE: Weights = [0, 23, 36];
const FORCE_TAKEN: Weights = [-32, -16, -38];
const COUNTER_CHECK: Weights = [-23, -14, -22];
// The moves of either side.
const RUNWAY_BLOCKED: Weights = [-4, -29, -30];

/// What all the moves of one position are scored against.
struct View<'a> {
    position: &'a Position,
    winner: Color,
    force: Force,
    king: Square,
    own_king: Square,
    /// The occupied squares without the losing king, since it cannot hide from a slider behind itself.
    occupied: Bitboard,
    attacked: Bitboard,
    attacked_twice: Bitboard,
    /// The winner's pawn that is nearest to promotion with no pawn in its way, and the squares ahead of it.
    runway: Bitboard,
}

impl<'a> View<'a> {
    fn of(position: &'a Position, winner: Color) -> Option<Self> {
        let board = &position.board;
        let king = board.king(!winner)?;
        let own_king = board.king(winner)?;
        let pawns = board.pieces(winner, Role::Pawn);
        let occupied = board.occupied() ^ king;
        let mut attacked = step(winner, Role::Pawn, pawns);
        let mut attacked_twice = Bitboard::EMPTY;
        for role in [Role::Knight, Role::Bishop, Role::Rook, Role::Queen, Role::King] {
            for square in board.pieces(winner, role) {
                let attacks = attacks::of(winner, role, square, occupied);
                attacked_twice |= attacked & attacks;
                attacked |= attacks;
            }
        }
        let free = pawns & !and_ahead(!winner, ahead(!winner, board.all(Role::Pawn)));
        let runner = winner.pick(Bitboard::last(free), free.first());
        let runway = runner.map_or(Bitboard::EMPTY, |pawn| and_ahead(winner, pawn.into()));
        let force = match [Role::Queen, Role::Rook].map(|role| board.pieces(winner, role).is_any()) {
            [true, _] => Force::Queen,
            [false, false] if pawns.is_any() => Force::Pawns,
            _ => Force::Pieces,
        };
        Some(Self { position, winner, force, king, own_king, occupied, attacked, attacked_twice, runway })
    }

    #[inline]
    fn weigh(&self, weights: Weights, amount: impl Into<i32>) -> i32 {
        weights[self.force as usize] * amount.into()
    }

    fn flights(&self, king: Square, attacked: Bitboard) -> Bitboard {
        attacks::king(king) & !(self.position.board.side(!self.winner) & self.occupied | attacked)
    }

    #[inline]
    fn score_attack(&self, played: Move) -> i32 {
        let Move { role, from, to, captured, promotion, .. } = played;
        let lost = attacks::of(self.winner, role, from, self.occupied) & !self.attacked_twice;
        let gained = attacks::of(self.winner, promotion.unwrap_or(role), to, self.occupied ^ from);
        let flights = self.flights(self.king, self.attacked & !lost | gained);
        let checks = gained.contains(self.king);
        if checks && flights.is_empty() && self.position.after(played).is_checkmate() {
            return MATE;
        }
        let nearer = distance(from, self.king) - distance(to, self.king);
        let has_no_runner = self.runway.is_empty();
        let progress = match (role, promotion) {
            (Role::King, _) if has_no_runner => {
                self.weigh(KING_NEARER, nearer) + self.weigh(KING_NEARER_TO_PAWN, self.to_prey(from) - self.to_prey(to))
            }
            (Role::King, _) => self.weigh(KING_NEARER, nearer),
            (Role::Pawn, Some(promoted)) => self.weigh(QUEENING, if promoted == Role::Queen { 1 } else { -1 }),
            (Role::Pawn, None) if self.runway.contains(from) => self.weigh(RUNNER_STEP, 1) + distance(from, to),
            (Role::Pawn, None) => self.weigh(PAWN_STEP, 1) + self.weigh(FILE_OPENED, captured.is_some()),
            _ => self.weigh(PIECE_NEARER, nearer),
        };
        let capture = if has_no_runner && captured == Some(Role::Pawn) { FILE_OPENED } else { CAPTURE };
        progress
            + self.weigh(capture, captured.is_some())
            + self.weigh(CHECK, checks)
            + self.weigh(FLIGHT_LEFT, flights.len() as i32)
            + self.weigh(RUNWAY_BLOCKED, role != Role::Pawn && self.runway.contains(to))
    }

    /// The steps to the nearest pawn that the winner's king could take.
    fn to_prey(&self, square: Square) -> i32 {
        let pawns = self.position.board.pieces(!self.winner, Role::Pawn);
        (pawns & !step(!self.winner, Role::Pawn, pawns)).map(|pawn| distance(square, pawn)).min().unwrap_or(0)
    }

    #[inline]
    fn score_help(&self, played: Move) -> i32 {
        let Move { role, from, to, captured, promotion, .. } = played;
        let entered = |squares: Bitboard| i32::from(squares.contains(to)) - i32::from(squares.contains(from));
        let progress = if role == Role::King {
            let flights = |king| self.flights(king, self.attacked).len() as i32;
            let before = to_edges(from);
            let after = to_edges(to);
            self.weigh(KING_MOVE, 1)
                + self.weigh(FLIGHT_GIVEN_UP, flights(from) - flights(to))
                + self.weigh(KINGS_CLOSER, distance(from, self.own_king) - distance(to, self.own_king))
                + self.weigh(EDGE_NEARER, before.0 - after.0)
                + self.weigh(CORNER_NEARER, before.1 - after.1)
        } else {
            let by_pawns = step(self.winner, Role::Pawn, self.position.board.pieces(self.winner, Role::Pawn));
            let attacked = attacks::of(!self.winner, promotion.unwrap_or(role), to, self.occupied);
            self.weigh(FLIGHT_BLOCKED, entered(attacks::king(self.king) & !self.attacked))
                + self.weigh(DESERTION, distance(to, self.king) - distance(from, self.king))
                + self.weigh(SACRIFICE, self.runway.is_empty() && by_pawns.contains(to))
                + self.weigh(COUNTER_CHECK, attacked.contains(self.own_king))
        };
        let taken = match captured {
            None => 0,
            Some(Role::Queen) => 4,
            Some(Role::Rook) => 3,
            Some(_) => 1 + i32::from(self.runway.contains(to)),
        };
        progress + self.weigh(RUNWAY_BLOCKED, entered(self.runway)) + self.weigh(FORCE_TAKEN, taken)
    }
}

/// The mating line, if the game comes to one. Each `seed` plays another game.
pub(super) fn play_out(start: &Position, winner: Color, mut seed: u64) -> Option<Vec<Move>> {
    let mut position = *start;
    let mut line = Vec::<Move>::with_capacity(MOST_PLIES);
    let mut scored = Vec::with_capacity(64);
    // Later games have more randomness, or they would only repeat the first.
    let whim = WHIM + 6 * seed;
    while line.len() < MOST_PLIES {
        let view = View::of(&position, winner)?;
        let last_left = line.iter().rev().nth(1).map(|last| last.from);
        scored.clear();
        let mates = position.any_legal_move(|legal| {
            let score = if position.turn == winner { view.score_attack(legal) } else { view.score_help(legal) };
            if score == MATE {
                line.push(legal);
                return true;
            }
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let chance = (((seed >> 32) * whim) >> 32) as i32;
            scored.push((score + chance - GOING_BACK * i32::from(last_left == Some(legal.to)), legal));
            false
        });
        if mates {
            return Some(line);
        }
        position = loop {
            let best = (0..scored.len()).max_by_key(|index| scored[*index].0)?;
            let played = scored.swap_remove(best).1;
            let next = position.after(played);
            if next.has_legal_move() && !next.cannot_mate(winner) {
                line.push(played);
                break next;
            }
        };
    }
    None
}

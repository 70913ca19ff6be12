//! A mate to steer for: the cheapest that could be set up if units went straight to their squares.
//!
//! It is for the mates that no rule of thumb finds, as when a lone bishop needs a pawn to promote and block.

use super::steps::{CORNERS, ahead, and_ahead, around, flood, step};
use crate::engine::{Bitboard, Board, Color, Move, Position, Role, Square, attacks};

/// The distance to a square that cannot be reached.
const FAR: u8 = 40;
/// How many squares are tried for the losing king, and how many pieces are put down for each.
const MOST_SQUARES: usize = 12;
const MOST_TRIES: u64 = 150;

type Distances = [u8; 64];

/// One role that a unit can have. A pawn has a form for itself, and one for each promotion.
struct Form {
    color: Color,
    role: Role,
    home: Square,
    reach: Bitboard,
    distances: Distances,
}

/// A piece that the mate needs on one square, and how far that is from every other.
struct Post {
    color: Color,
    role: Role,
    distances: Distances,
    /// The distances for a pawn that first has to promote.
    pawn_distances: Distances,
}

pub(super) struct Aim {
    pub(super) king: Square,
    posts: Vec<Post>,
}

/// The pawns that stand in each other's way, which are taken to stay.
#[derive(Clone, Copy)]
struct Terrain(Board);

impl Terrain {
    fn of(board: &Board) -> Self {
        let mut terrain = Board::default();
        for color in Color::BOTH {
            let (ours, theirs) = (board.pieces(color, Role::Pawn), board.pieces(!color, Role::Pawn));
            terrain.toggle(color, Role::Pawn, flood(theirs, |stuck| ahead(!color, stuck) & ours) & ours);
        }
        Self(terrain)
    }

    /// The squares within reach of `start`, and the moves to each, plus `head_start`.
    fn distances(self, color: Color, role: Role, start: Square, head_start: u8) -> (Bitboard, Distances) {
        let walls = self.0.occupied();
        let guarded = if role == Role::King { step(!color, Role::Pawn, self.0.side(!color)) } else { Bitboard::EMPTY };
        let mut seen = Bitboard::of(start);
        let mut frontier = Bitboard::of(start);
        let mut distances = [FAR; 64];
        for distance in head_start..FAR {
            let mut next = Bitboard::EMPTY;
            for square in frontier {
                distances[square.index()] = distance;
                next |= match role {
                    Role::Pawn => ahead(color, square.into()) & !Bitboard::BACK_RANKS,
                    _ => attacks::of(color, role, square, walls),
                };
            }
            frontier = next & !(seen | walls | guarded);
            seen |= frontier;
        }
        (seen, distances)
    }

    fn post(self, form: &Form, square: Square) -> Post {
        let Form { color, role, .. } = *form;
        let mut distances = [FAR; 64];
        let mut pawn_distances = [FAR; 64];
        if role == Role::Pawn {
            for behind in and_ahead(!color, square.into()) {
                distances[behind.index()] = behind.rank().abs_diff(square.rank());
            }
        } else {
            distances = self.distances(color, role, square, 0).1;
        }
        for pawn in Bitboard::FULL.filter(|_| !matches!(role, Role::Pawn | Role::King)) {
            let (promotion, steps) = promotion_of(color, pawn);
            pawn_distances[pawn.index()] = (steps + distances[promotion.index()]).min(FAR);
        }
        Post { color, role, distances, pawn_distances }
    }
}

fn promotion_of(color: Color, pawn: Square) -> (Square, u8) {
    (Square::at(pawn.file(), color.rank(7)), 7 - color.rank(pawn.rank()))
}

fn forms(board: &Board, terrain: Terrain) -> Vec<Form> {
    let mut forms = Vec::new();
    for home in board.occupied() & !terrain.0.occupied() {
        let Some(piece) = board.piece_at(home) else { continue };
        let color = piece.color;
        let mut add = |role, start, head_start| {
            let (reach, distances) = terrain.distances(color, role, start, head_start);
            forms.push(Form { color, role, home, reach, distances });
        };
        add(piece.role, home, 0);
        if piece.role == Role::Pawn && (and_ahead(color, home.into()) & board.pieces(!color, Role::Pawn)).is_empty() {
            let (promotion, steps) = promotion_of(color, home);
            Role::PROMOTIONS.into_iter().for_each(|role| add(role, promotion, steps));
        }
    }
    forms
}

/// Sets up mates one piece at a time, each answering the first way out that the loser still has.
struct Builder<'a> {
    winner: Color,
    forms: &'a [Form],
    placed: Vec<(&'a Form, Square)>,
    best: Vec<(&'a Form, Square)>,
    best_cost: u32,
    tries: u64,
}

impl<'a> Builder<'a> {
    fn place(&mut self, mut position: Position, form: &'a Form, square: Square, cost: u32) {
        let cost = cost + u32::from(form.distances[square.index()]);
        if cost >= self.best_cost || self.tries == 0 {
            return;
        }
        self.tries -= 1;
        position.board.toggle(form.color, form.role, square.into());
        self.placed.push((form, square));
        self.complete(&position, cost);
        self.placed.pop();
    }

    fn complete(&mut self, position: &Position, cost: u32) {
        let winner = self.winner;
        let board = &position.board;
        let Some(king) = board.king(!winner) else { return };
        let empty = !board.occupied();
        let has_both_kings = board.king(winner).is_some();
        let mut weak_spot = king;
        if has_both_kings && position.checkers().is_any() {
            if position.is_checkmate() {
                self.best = self.placed.clone();
                self.best_cost = cost;
                return;
            }
            let is_parry = |way_out: Move| {
                weak_spot = way_out.to;
                way_out.role != Role::King
            };
            if position.any_legal_move(is_parry) {
                return;
            }
        }
        for form in self.forms {
            let squares = match (form.role, form.color == winner) {
                _ if self.placed.iter().any(|(placed, _)| placed.home == form.home) => continue,
                // The winner's king stands two steps from the losing king, or else stays where it is.
                (Role::King, _) => (step(winner, Role::King, around(king)) | form.home) & !around(king),
                _ if !has_both_kings => continue,
                (role, true) => attacks::of(!winner, role, weak_spot, board.occupied() ^ king),
                (_, false) => weak_spot.into(),
            };
            for square in squares & empty & form.reach {
                self.place(*position, form, square, cost);
            }
        }
    }
}

impl Aim {
    /// The losing king is not to end on a square that is `ruled_out`.
    pub(super) fn choose(position: &Position, winner: Color, ruled_out: Bitboard, work: &mut u64) -> Option<Self> {
        let terrain = Terrain::of(&position.board);
        let forms = forms(&position.board, terrain);
        *work += forms.len() as u64;
        let king = forms.iter().find(|form| (form.color, form.role) == (!winner, Role::King))?;
        let bare = Position {
            board: terrain.0,
            castling_rooks: Bitboard::EMPTY,
            passed_square: None,
            turn: !winner,
            ..*position
        };
        let mut squares: Vec<_> = (king.reach & !ruled_out).collect();
        squares.sort_by_key(|square| {
            let flights = attacks::king(*square) & king.reach;
            (!CORNERS.contains(*square), 4 * flights.len() + usize::from(king.distances[square.index()]))
        });
        let placed = Vec::new();
        let best = Vec::new();
        let mut builder = Builder { winner, forms: &forms, placed, best, best_cost: u32::from(2 * FAR), tries: 0 };
        for square in squares.into_iter().take(MOST_SQUARES) {
            builder.tries = MOST_TRIES;
            builder.place(bare, king, square, 0);
            *work += MOST_TRIES - builder.tries;
        }
        let posts = builder.best.iter().map(|(form, square)| terrain.post(form, *square)).collect();
        Some(Self { king: builder.best.first()?.1, posts })
    }

    /// The moves that it would take to fill every post, each with the nearest unit that no other has taken.
    pub(super) fn distance(&self, board: &Board) -> i32 {
        let mut free = Bitboard::FULL;
        let fill = |post: &Post| {
            let among = |role, distances: &Distances| {
                (board.pieces(post.color, role) & free).map(|square| (distances[square.index()], square)).min()
            };
            let candidates = [among(post.role, &post.distances), among(Role::Pawn, &post.pawn_distances)];
            let nearest = candidates.into_iter().flatten().min();
            free &= !nearest.map_or(Bitboard::EMPTY, |(_, square)| square.into());
            i32::from(nearest.map_or(FAR, |(distance, _)| distance))
        };
        self.posts.iter().map(fill).sum()
    }
}

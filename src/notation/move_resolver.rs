//! Finds the move that a text means in a position.

use super::move_reader::{MoveText, Mover};
use crate::engine::{Bitboard, Move, Position, Promotion, Reason, Rejection, Role, Square, reach};

/// Reads a move in UCI, SAN or long algebraic, and judges it in `position`.
pub fn parse_move(position: &Position, text: &str) -> Result<Move, Rejection> {
    MoveText::parse(text)?.resolve(position)
}

impl MoveText {
    #[inline]
    pub(crate) fn resolve(self, position: &Position) -> Result<Move, Rejection> {
        position.unless_over(match self {
            Self::Castling(wing) => position.judge_castling(wing),
            Self::Coordinates { source, target, promotion } => position.judge_squares(source, target, promotion),
            Self::San { mover, sources, target, promotion } => {
                let (role, candidates) = candidates(position, mover, sources, target);
                match candidates.first() {
                    Some(only) if !candidates.has_several() && mover != Mover::PawnOrBishop => {
                        position.judge_piece(role, only, target, promotion)
                    }
                    _ => choose(position, role, candidates, target, promotion),
                }
            }
        })
    }
}

/// The pieces that fit the text and have the shape to get to `target`, and the role that the text names.
#[inline]
fn candidates(position: &Position, mover: Mover, sources: Bitboard, target: Square) -> (Role, Bitboard) {
    let turn = position.turn();
    let attacking = |role| position.board().pieces(turn, role) & sources & reach(!turn, role, target);
    let b_pawn = || attacking(Role::Pawn) & Bitboard::file(1);
    match mover {
        Mover::Piece(Role::Pawn) => {
            let advancing = position.board().pieces(turn, Role::Pawn) & sources & position.advance_sources(target);
            (Role::Pawn, advancing | attacking(Role::Pawn))
        }
        Mover::Piece(role) => (role, attacking(role)),
        Mover::PawnElseBishop if b_pawn().is_any() => (Role::Pawn, b_pawn()),
        Mover::PawnElseBishop => (Role::Bishop, attacking(Role::Bishop)),
        Mover::PawnOrBishop => (Role::Bishop, attacking(Role::Bishop) | b_pawn()),
    }
}

/// The one legal move among `candidates`, or else the refusal that got furthest.
fn choose(
    position: &Position,
    named: Role,
    candidates: Bitboard,
    target: Square,
    promotion: Promotion,
) -> Result<Move, Rejection> {
    let refusal = |reason, squares| Rejection {
        role: Some(named),
        target: Some(target),
        ..Rejection::at(reason, squares).with_turn(position.turn())
    };
    let mut verdict = Err(refusal(Reason::NoMatchingPiece, Bitboard::EMPTY));
    let mut legal_sources = Bitboard::EMPTY;
    for source in candidates {
        let role = position.board().role_at(source).unwrap_or(named);
        match (position.judge_piece(role, source, target, promotion), verdict) {
            (Ok(legal), _) => {
                legal_sources |= source;
                verdict = Ok(legal);
            }
            (Err(this), Err(best)) if this.reason > best.reason => verdict = Err(this),
            (Err(_), _) => {}
        }
    }
    if legal_sources.has_several() { Err(refusal(Reason::Ambiguous, legal_sources)) } else { verdict }
}

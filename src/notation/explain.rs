//! The sentence that tells a player why a move is refused.

use std::fmt::{self, Display, Formatter};

use crate::engine::{Bitboard, Exposure, Reason, Rejection, Role};

/// Squares as a list: "a1", "a1 and h1", "a1, d1 and h1".
struct Listed(Bitboard);

impl Display for Listed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (place, square) in (1..).zip(self.0) {
            let joint = match place {
                1 => "",
                last if last == self.0.len() => " and ",
                _ => ", ",
            };
            write!(f, "{joint}{square}")?;
        }
        Ok(())
    }
}

/// A value, or the word that stands in where it is not known.
struct Or<T>(Option<T>, &'static str);

impl<T: Display> Display for Or<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str(self.1),
        }
    }
}

impl Display for Rejection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(foreign) = self.foreign_role else { return self.explain(f) };
        let letter = char::from(foreign.letter());
        if let (Reason::Ambiguous, Some(pawn)) = (self.reason, self.source) {
            let file = pawn.file_letter();
            return write!(
                f,
                "The capital {} can be the pawn on {pawn} or, in another language, a {foreign}; write {file} for the \
                 pawn or {letter} for the {foreign}.",
                file.to_ascii_uppercase()
            );
        }
        self.explain(f)?;
        write!(f, " If a {foreign} is meant, write its English letter, {letter}.")
    }
}

impl Rejection {
    fn explain(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let squares = Listed(self.squares);
        let turn = Or(self.turn, "the mover");
        let role = Or(self.role, "piece");
        let source = Or(self.source, "its square");
        let target = Or(self.target, "that square");
        let castling = self.role.is_none();
        let promotions = self.ruleset.unwrap_or_default().rules().promotions;
        let choices = if promotions.contains(&Role::King) {
            "a queen, rook, bishop, knight or king"
        } else {
            "a queen, rook, bishop or knight"
        };
        match self.reason {
            Reason::Malformed => f.write_str("That is not a move; write one like e2e4, Nf3 or O-O."),
            Reason::OffBoard => {
                f.write_str("That square is off the board; files run from a to h and ranks from 1 to 8.")
            }
            Reason::GameOver => f.write_str("The game is over."),
            Reason::NoMatchingPiece if self.source.is_some() => {
                write!(f, "{turn}'s {role} on {source} cannot move to {target}.")
            }
            Reason::NoMatchingPiece => write!(f, "{turn} has no {role} that can make that move to {target}."),
            Reason::Ambiguous => write!(f, "The pieces on {squares} can each move to {target}; say which."),
            Reason::SameSquare => write!(f, "The move starts and ends on {squares}."),
            Reason::EmptySource => write!(f, "There is no piece on {squares}."),
            Reason::WrongTurn if self.squares.is_empty() => write!(f, "It is {turn}'s turn."),
            Reason::WrongTurn => write!(f, "It is {turn}'s turn, and the {role} on {squares} is not {turn}'s."),
            Reason::NoCastlingRight => {
                write!(f, "{turn} cannot castle on that side: the king or the rook has moved or is gone.")
            }
            Reason::OwnPieceOnTarget => write!(f, "{turn}'s own piece stands on {squares}."),
            Reason::WrongShape if castling => f.write_str("These rules have no castling."),
            Reason::WrongShape => write!(f, "A {role} does not move from {source} to {target}."),
            Reason::PathBlocked if castling => write!(f, "The piece on {squares} is in the way of castling."),
            Reason::PathBlocked => write!(f, "The {role} on {source} is blocked by the piece on {squares}."),
            Reason::NothingToCapture => {
                write!(f, "A pawn goes diagonally only to capture, and there is nothing to take on {squares}.")
            }
            Reason::CastlingThroughCheck => {
                write!(f, "The king cannot castle out of, through or into check, here from {squares}.")
            }
            Reason::KingInCheck => match self.exposure {
                Some(Exposure::Pin) => {
                    write!(f, "The {role} on {source} is pinned: {turn}'s king would be in check from {squares}.")
                }
                Some(Exposure::IgnoredCheck) => {
                    write!(f, "The move ignores the check: {turn}'s king would still be in check from {squares}.")
                }
                None => write!(f, "{turn}'s king would be in check from {squares}."),
            },
            Reason::BadPromotion if promotions.is_empty() => f.write_str("These rules have no promotion."),
            Reason::BadPromotion if self.role == Some(Role::Pawn) => {
                write!(f, "A pawn promotes only on the last rank, and only to {choices}.")
            }
            Reason::BadPromotion => f.write_str("Only a pawn promotes."),
            Reason::PromotionRequired => write!(f, "The pawn promotes on {target}; choose {choices}."),
            Reason::NotInPocket => write!(f, "{turn} has no {role} in the pocket to drop."),
            Reason::DropOnPiece => {
                write!(f, "A piece is dropped only on an empty square, and one stands on {squares}.")
            }
            Reason::PawnDropRank => f.write_str("A pawn cannot be dropped on the first or the last rank."),
            Reason::MustCapture => write!(f, "Captures are compulsory, and {turn} can capture from {squares}."),
            Reason::KingCannotCapture => f.write_str("A king cannot capture, since it would blow itself up."),
            Reason::OwnKingExplodes => {
                write!(f, "The explosion on {target} would reach {turn}'s own king on {squares}.")
            }
            Reason::GivesCheck => write!(f, "No move may give check, and this one would, from {squares}."),
        }
    }
}

impl std::error::Error for Rejection {}

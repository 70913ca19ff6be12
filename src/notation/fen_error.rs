use crate::engine::SetupError;

/// Why a FEN is refused. Its `Display` names the rank, letter or field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FenError {
    pub(crate) kind: FenErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FenErrorKind {
    Invalid,
    OverLimit,
    /// Its castling rights make sense only in Chess960.
    NeedsChess960,
}

impl FenErrorKind {
    #[cold]
    pub(super) fn error(self, message: String) -> FenError {
        FenError { kind: self, message }
    }
}

impl From<SetupError> for FenError {
    #[cold]
    fn from(error: SetupError) -> Self {
        use FenErrorKind::{Invalid, NeedsChess960};
        match error {
            SetupError::KingCount(color, 0) => {
                Invalid.error(format!("{color} has no king; each side needs exactly one"))
            }
            SetupError::KingCount(color, kings) => {
                Invalid.error(format!("{color} has {kings} kings; a side has only one"))
            }
            SetupError::PawnOnBackRank(pawn) => {
                Invalid.error(format!("a pawn stands on {pawn}; none can be on rank {}", pawn.rank_digit()))
            }
            SetupError::WaitingSideInCheck(color, attacker) => {
                Invalid.error(format!("{color} is in check from {attacker}, but it is {}'s turn to move", !color))
            }
            SetupError::Chess960RookFile(rook) => {
                let letter =
                    if rook.rank() == 0 { rook.file_letter().to_ascii_uppercase() } else { rook.file_letter() };
                NeedsChess960.error(format!("the castling letter '{letter}' is Chess960's; use the ruleset CHESS960"))
            }
            SetupError::Chess960Setup => NeedsChess960
                .error("these castling rights are on a Chess960 set-up; use the ruleset CHESS960".to_owned()),
            SetupError::Chess960CastlingInVariant => Invalid.error(
                "these castling rights are Chess960's, and this variant castles only as standard chess does; \
                 to play without castling, write - for them"
                    .to_owned(),
            ),
            SetupError::Senseless(sentence) => Invalid.error(sentence.to_owned()),
            SetupError::TwoRightsOnOneWing(color) => {
                Invalid.error(format!("the castling field gives {color} two rooks on one side of the king"))
            }
        }
    }
}

use super::{Bitboard, Color, Role, Ruleset, Square};

/// Why a move is refused. The first that applies, in this order, is the reason, except that those from
/// `NotInPocket` on, which belong to variants, are checked just before `KingInCheck`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The text is no move, or a null move.
    Malformed,
    /// It names a square such as `i4` or `a9`.
    OffBoard,
    /// Checkmate, stalemate, or a variant's own ending.
    GameOver,
    /// None of the mover's pieces that fit the text could ever move there.
    NoMatchingPiece,
    /// Several legal moves fit. The squares are their sources.
    Ambiguous,
    /// Source and target are equal.
    SameSquare,
    /// No piece stands on the source.
    EmptySource,
    /// The piece is of the side that is not to move.
    WrongTurn,
    /// The king or the rook has moved or is gone.
    NoCastlingRight,
    /// The mover's own piece stands on the target.
    OwnPieceOnTarget,
    /// This piece never moves so, from there.
    WrongShape,
    /// A piece is in the way. The square is the blocker nearest the mover.
    PathBlocked,
    /// A pawn goes diagonally to an empty square.
    NothingToCapture,
    /// The king castles out of, through or into attack. The squares are the attackers.
    CastlingThroughCheck,
    /// The mover's king would be attacked afterwards. The squares are the attackers.
    KingInCheck,
    /// Promotion to a piece that the ruleset does not allow, or where nothing promotes.
    BadPromotion,
    /// Legal but for the missing promotion piece.
    PromotionRequired,
    /// The mover has no such piece to drop.
    NotInPocket,
    /// A piece stands on the square of a drop. The square is that one.
    DropOnPiece,
    /// A pawn is dropped on the first or the last rank.
    PawnDropRank,
    /// In Antichess, a capture is possible and this is none. The squares are the pieces that can capture.
    MustCapture,
    /// In Atomic, a king captures.
    KingCannotCapture,
    /// In Atomic, the explosion would reach the mover's king. The square is the king's.
    OwnKingExplodes,
    /// In Racing Kings, the move gives check. The squares are the checkers, after the move.
    GivesCheck,
}

impl Reason {
    /// Its place in the order of checking.
    pub(crate) fn rank(self) -> (Self, Self) {
        (if self >= Self::NotInPocket { Self::CastlingThroughCheck } else { self }, self)
    }
}

/// A refused move. Its `Display` is one sentence that a player can be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// Why it is refused.
    pub reason: Reason,
    /// The squares at fault.
    pub squares: Bitboard,
    // These fields hold what is known of the attempted move. The message is made from them.
    pub(crate) turn: Option<Color>,
    pub(crate) role: Option<Role>,
    pub(crate) source: Option<Square>,
    pub(crate) target: Option<Square>,
    pub(crate) ruleset: Option<Ruleset>,
    /// What the text's first letter stands for in another language, if that piece could make the move.
    pub(crate) foreign_role: Option<Role>,
    /// Why the king would be in check, if it is neither its own move nor a rarer cause, such as en passant.
    pub(crate) exposure: Option<Exposure>,
}

/// How another piece's move leaves the king attacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exposure {
    Pin,
    IgnoredCheck,
}

impl Rejection {
    pub(crate) const fn new(reason: Reason) -> Self {
        Self {
            reason,
            squares: Bitboard::EMPTY,
            turn: None,
            role: None,
            source: None,
            target: None,
            ruleset: None,
            foreign_role: None,
            exposure: None,
        }
    }

    pub(crate) fn at(reason: Reason, squares: impl Into<Bitboard>) -> Self {
        Self { squares: squares.into(), ..Self::new(reason) }
    }

    #[inline(always)]
    pub(super) fn if_any(reason: Reason, squares: Bitboard) -> Result<(), Self> {
        if squares.is_any() { Err(Self::at(reason, squares)) } else { Ok(()) }
    }

    pub(crate) const fn with_turn(self, turn: Color) -> Self {
        Self { turn: Some(turn), ..self }
    }
}

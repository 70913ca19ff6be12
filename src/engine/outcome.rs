use super::Color;

/// Who won a finished game.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GameResult {
    /// This side won.
    Win(Color),
    /// Neither won.
    Draw,
    /// The game was stopped undecided.
    NoResult,
}

/// How a game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// The side to move is in check and has no legal move.
    Checkmate,
    /// The side to move has no legal move and is not in check. In Antichess that side wins.
    Stalemate,
    /// Neither side has the pieces to mate or, in a variant, the position is blocked for both.
    InsufficientMaterial,
    /// The position has stood five times.
    FivefoldRepetition,
    /// 75 moves by each side without a capture or a pawn move.
    SeventyFiveMoves,
    /// A king was taken.
    KingCaptured,
    /// Claimed: the position has stood three times.
    ThreefoldRepetition,
    /// Claimed: 50 moves by each side without a capture or a pawn move.
    FiftyMoves,
    /// A player resigned.
    Resignation,
    /// The players agreed on a draw.
    Agreement,
    /// A player ran out of time.
    Timeout,
    /// The game was stopped and decided on points.
    Points,
    /// The game was stopped with no result.
    Stopped,
    /// The game was called off before both sides had moved.
    Aborted,
    /// A player was given a loss, whatever the material.
    Forfeit,
    /// An arbiter set the result.
    Adjudication,
    /// The game was imported with a result that its board does not show.
    Recorded,
    /// It is proved that neither side can mate.
    DeadPosition,
    /// In Atomic, a king was blown up.
    KingExploded,
    /// A side has no piece left: a win for it in Antichess, and a loss in Horde.
    AllPiecesLost,
    /// In Three-check, the third check was given.
    ThreeChecks,
    /// In King of the Hill, a king reached the centre.
    KingOnHill,
    /// In Racing Kings, a king reached the eighth rank; a draw if both did.
    RaceFinished,
    /// A player left the game, which is judged as a resignation.
    Desertion,
}

/// The end of a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Outcome {
    /// Who won.
    pub result: GameResult,
    /// How.
    pub ending: Ending,
}

impl Outcome {
    #[cfg(feature = "server")]
    pub(crate) const ABORTED: Self = Self { result: GameResult::NoResult, ending: Ending::Aborted };

    pub(crate) const fn draw(ending: Ending) -> Self {
        Self { result: GameResult::Draw, ending }
    }

    pub(crate) const fn win(winner: Color, ending: Ending) -> Self {
        Self { result: GameResult::Win(winner), ending }
    }
}

//! The words that the store keeps for our enums. They are part of its format and never change.

use crate::engine::{Color, Ending, GameResult, Ruleset};
use crate::games::{ChangeKind, Error, OfferKind, Result};

pub(crate) trait Named: Sized {
    fn name(self) -> &'static str;

    fn from_name(name: &str) -> Result<Self>;

    fn name_or_empty(value: Option<Self>) -> String {
        value.map(Self::name).unwrap_or_default().to_owned()
    }

    fn from_name_or_empty(name: &str) -> Result<Option<Self>> {
        (!name.is_empty()).then(|| Self::from_name(name)).transpose()
    }
}

macro_rules! names {
    ($type:ty { $($variant:ident $(($inner:path))? = $name:literal,)+ }) => {
        impl Named for $type {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant $(($inner))? => $name,)+
                }
            }

            fn from_name(name: &str) -> Result<Self> {
                match name {
                    $($name => Ok(Self::$variant $(($inner))?),)+
                    _ => Err(Error::Damaged),
                }
            }
        }
    };
}

names!(Ruleset {
    Standard = "STANDARD",
    KingCapture = "KING_CAPTURE",
    Chess960 = "CHESS960",
    Crazyhouse = "CRAZYHOUSE",
    Atomic = "ATOMIC",
    Antichess = "ANTICHESS",
    Horde = "HORDE",
    ThreeCheck = "THREE_CHECK",
    KingOfTheHill = "KING_OF_THE_HILL",
    RacingKings = "RACING_KINGS",
});

names!(Color {
    White = "WHITE",
    Black = "BLACK",
});

names!(ChangeKind {
    Start = "START",
    Move = "MOVE",
    End = "END",
    Takeback = "TAKEBACK",
    Offer = "OFFER",
    Decline = "DECLINE",
    Clock = "CLOCK",
    Labels = "LABELS",
    Relay = "RELAY",
    Overrule = "OVERRULE",
});

names!(OfferKind {
    Draw = "DRAW",
    Takeback = "TAKEBACK",
});

names!(GameResult {
    Win(Color::White) = "WHITE_WINS",
    Win(Color::Black) = "BLACK_WINS",
    Draw = "DRAW",
    NoResult = "NO_RESULT",
});

names!(Ending {
    Checkmate = "CHECKMATE",
    Stalemate = "STALEMATE",
    InsufficientMaterial = "INSUFFICIENT_MATERIAL",
    FivefoldRepetition = "FIVEFOLD_REPETITION",
    SeventyFiveMoves = "SEVENTY_FIVE_MOVES",
    KingCaptured = "KING_CAPTURED",
    ThreefoldRepetition = "THREEFOLD_REPETITION",
    FiftyMoves = "FIFTY_MOVES",
    Resignation = "RESIGNATION",
    Agreement = "AGREEMENT",
    Timeout = "TIMEOUT",
    Points = "POINTS",
    Stopped = "STOPPED",
    Aborted = "ABORTED",
    Forfeit = "FORFEIT",
    Adjudication = "ADJUDICATION",
    Recorded = "RECORDED",
    DeadPosition = "DEAD_POSITION",
    KingExploded = "KING_EXPLODED",
    AllPiecesLost = "ALL_PIECES_LOST",
    ThreeChecks = "THREE_CHECKS",
    KingOnHill = "KING_ON_HILL",
    RaceFinished = "RACE_FINISHED",
    Desertion = "DESERTION",
});

/// The rules that a position is judged by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ruleset {
    /// The FIDE Laws of Chess.
    #[default]
    Standard,
    /// No check, castling, en passant, promotion or drawing rule; capturing the king wins.
    KingCapture,
    /// Standard chess with Fischer random set-ups and castling.
    Chess960,
    /// Captured pieces change sides, and can be dropped on the board.
    Crazyhouse,
    /// Captures explode, and exploding the king wins.
    Atomic,
    /// Captures are compulsory, and having no piece or no move wins.
    Antichess,
    /// White has 36 pawns and no king, and loses with the last of them.
    Horde,
    /// The third check wins.
    ThreeCheck,
    /// Bringing the king to the centre wins.
    KingOfTheHill,
    /// Nobody may give check, and the first king on the eighth rank wins.
    RacingKings,
}

impl Ruleset {
    /// Whether the FIDE Laws apply as they stand. These two take a path of their own, on which
    /// every rule is a constant.
    pub(crate) const fn is_fide(self) -> bool {
        matches!(self, Self::Standard | Self::Chess960)
    }
}

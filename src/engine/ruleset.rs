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
}

impl Ruleset {
    /// Whether check, castling, en passant, promotion and the drawing rules apply.
    pub(crate) const fn is_orthodox(self) -> bool {
        !matches!(self, Self::KingCapture)
    }

    /// Whether the FIDE Laws apply as they stand, as the helpmate search assumes.
    pub(crate) const fn is_fide(self) -> bool {
        matches!(self, Self::Standard | Self::Chess960)
    }

    /// Whether castling is written as the king's two steps, not as the king onto its rook.
    pub(crate) const fn castles_by_two_steps(self) -> bool {
        matches!(self, Self::Standard)
    }
}

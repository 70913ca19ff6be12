use crate::engine::Move;

/// Whether a side can still mate, if the other helps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Helpmate {
    /// These moves end in its mate. They need not be the fewest, and there are none if it has mated already.
    Possible(Vec<Move>),
    /// It is proved that no series of legal moves does.
    Impossible,
    /// The effort was spent.
    Unknown,
}

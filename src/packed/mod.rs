//! The packed form of a finished game's revisions. It does no I/O, and gives back exactly the rows that it was given.
//!
//! Up to 256 revisions make a *segment*, which is read by itself. Each revision is stored as its difference from the one
//! before, so that an ordinary move takes little more than its two squares and its time.
//!
//! **Everything in this folder is part of the store's format, and must never change.** To pack better, add a new version
//! beside it. For the same reason it uses nothing of the engine: a move is its squares, and not its place among the
//! legal ones, so no corrected rule can misread a stored game.

mod diagram;
mod moves;
mod numbers;
mod reader;
mod state;
pub(crate) mod streams;
mod writer;

pub(crate) use reader::unpack;
pub(crate) use state::State as Unpacked;

/// To read any revision, its segment is unpacked from the start. This bounds that work.
pub(crate) const REVISIONS_A_SEGMENT: usize = 256;

/// The columns that a segment holds of a revision. They mean what those of the store's `RevisionRow` do, but that can grow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FrozenRow {
    pub(crate) number: i32,
    pub(crate) ply: i32,
    pub(crate) time: i64,
    pub(crate) kind: String,
    pub(crate) player: String,
    pub(crate) claim_draw: bool,
    pub(crate) caller: String,
    pub(crate) trace_id: String,
    pub(crate) result: String,
    pub(crate) ending: String,
    pub(crate) base_fen: String,
    pub(crate) window_moves: String,
    pub(crate) details: String,
}

/// All that is stored of a revision.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct WholeRevision {
    pub(crate) row: FrozenRow,
    /// The moves that it adds.
    pub(crate) moves: String,
}

/// The bytes are not a segment.
#[derive(Debug)]
pub(crate) struct Damaged;

type Result<T> = std::result::Result<T, Damaged>;

/// Packs revisions whose numbers follow one another. `None` if they are not as a server writes them.
///
/// The segment is unpacked again before it is given out, so nothing can be lost by packing.
pub(crate) fn pack(revisions: &[WholeRevision]) -> Option<Vec<u8>> {
    let segment = writer::write(revisions)?;
    let mut expected = revisions.iter();
    let mut is_same = true;
    unpack(&segment, |unpacked| is_same &= expected.next() == Some(&unpacked.whole())).ok()?;
    (is_same && expected.next().is_none()).then_some(segment)
}

#[cfg(test)]
mod tests;

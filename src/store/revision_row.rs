//! A revision as the live store keeps it, and its way into a segment and back.

use crate::packed::FrozenRow;

/// A game's whole state after one change. Times are microseconds since 1970, and "none" is the empty text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RevisionRow {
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
    /// The position before the last capture or pawn move. Playing `window_moves` from it gives the current position,
    /// the last move and the repetitions. They are never more than 151, so a long game is as quick to read as a short one.
    pub(crate) base_fen: String,
    pub(crate) window_moves: String,
    pub(crate) details: String,
}

/// Every field is named, so that a new column cannot be left out of the archive by mistake.
impl From<RevisionRow> for FrozenRow {
    fn from(row: RevisionRow) -> Self {
        let RevisionRow {
            number,
            ply,
            time,
            kind,
            player,
            claim_draw,
            caller,
            trace_id,
            result,
            ending,
            base_fen,
            window_moves,
            details,
        } = row;
        Self {
            number,
            ply,
            time,
            kind,
            player,
            claim_draw,
            caller,
            trace_id,
            result,
            ending,
            base_fen,
            window_moves,
            details,
        }
    }
}

impl From<FrozenRow> for RevisionRow {
    fn from(row: FrozenRow) -> Self {
        let FrozenRow {
            number,
            ply,
            time,
            kind,
            player,
            claim_draw,
            caller,
            trace_id,
            result,
            ending,
            base_fen,
            window_moves,
            details,
        } = row;
        Self {
            number,
            ply,
            time,
            kind,
            player,
            claim_draw,
            caller,
            trace_id,
            result,
            ending,
            base_fen,
            window_moves,
            details,
        }
    }
}

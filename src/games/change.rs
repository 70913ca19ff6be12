//! Who made a revision, how and when.

use crate::engine::Color;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    Start,
    Move,
    End,
}

/// The call behind a change.
#[derive(Clone, Debug)]
pub(crate) struct Author {
    /// The RPC. It is not stored, so it is empty in a revision that was read back.
    pub(crate) method: &'static str,
    pub(crate) caller: String,
    pub(crate) trace_id: String,
}

#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) kind: ChangeKind,
    pub(crate) player: Option<Color>,
    pub(super) claim_draw: bool,
    pub(crate) author: Author,
    /// Microseconds since 1970.
    pub(crate) time: i64,
}

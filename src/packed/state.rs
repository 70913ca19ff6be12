//! What the writer and the reader both know after a revision, and so need not store again for the next.

use super::diagram::Diagram;
use super::moves::{self, Move, RecentClocks};
use super::numbers::{self, Formulas};
use super::{FrozenRow, WholeRevision};

pub(super) const TRACE_ID_BYTES: usize = 16;

/// The ways in which a revision can differ from an ordinary quiet move. Each that is set is followed by what it needs.
pub(super) mod flag {
    /// All of the window but its last move goes into the base position, as after a capture.
    pub(crate) const WINDOW_CUT: u16 = 1;
    pub(crate) const NEW_FORMULAS: u16 = 1 << 1;
    pub(crate) const OTHER_LETTERS: u16 = 1 << 2;
    pub(crate) const OTHER_RIGHTS: u16 = 1 << 3;
    pub(crate) const NOT_ONE_MOVE: u16 = 1 << 4;
    pub(crate) const OTHER_WINDOW: u16 = 1 << 5;
    pub(crate) const OTHER_POCKETS: u16 = 1 << 6;
    pub(crate) const OTHER_COUNTERS: u16 = 1 << 7;
    /// The ply has not gone up by the number of moves added.
    pub(crate) const OTHER_PLY: u16 = 1 << 8;
}

/// All of a revision that is likely to come again. White's moves mostly have one shape, and Black's another.
#[derive(PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) kind: String,
    pub(super) player: String,
    pub(super) caller: String,
    pub(super) result: String,
    pub(super) ending: String,
    /// The details, without their numbers.
    pub(super) template: String,
    pub(super) claim_draw: bool,
    pub(super) has_trace_id: bool,
}

/// The revision that was unpacked last. Its texts are made only when they are asked for.
#[derive(Default)]
pub(crate) struct State {
    pub(super) number: i32,
    pub(super) ply: i32,
    pub(super) time: i64,
    /// In the order in which they first came.
    pub(super) shapes: Vec<(Shape, Formulas)>,
    /// This revision's place among them.
    pub(super) shape: usize,
    pub(super) numbers: Vec<i64>,
    pub(super) trace_id: [u8; TRACE_ID_BYTES],
    pub(super) added: Vec<Move>,
    pub(super) clocks: RecentClocks,
    pub(super) base: Diagram,
    pub(super) window: Vec<Move>,
}

impl State {
    /// Moves the window's first `count` moves into the base position. It must have so many.
    pub(super) fn advance_base(&mut self, count: usize) {
        for played in self.window.drain(..count) {
            self.base.play(played);
        }
    }

    pub(crate) const fn number(&self) -> i32 {
        self.number
    }

    pub(crate) const fn ply(&self) -> i32 {
        self.ply
    }

    pub(crate) fn moves(&self) -> String {
        moves::print(&self.added)
    }

    pub(crate) fn details(&self) -> String {
        numbers::join(&self.shapes[self.shape].0.template, &self.numbers)
    }

    pub(crate) fn row(&self) -> FrozenRow {
        let (shape, _) = &self.shapes[self.shape];
        let trace_id = shape.has_trace_id.then(|| format!("{:032x}", u128::from_be_bytes(self.trace_id)));
        FrozenRow {
            number: self.number,
            ply: self.ply,
            time: self.time,
            kind: shape.kind.clone(),
            player: shape.player.clone(),
            claim_draw: shape.claim_draw,
            caller: shape.caller.clone(),
            trace_id: trace_id.unwrap_or_default(),
            result: shape.result.clone(),
            ending: shape.ending.clone(),
            base_fen: self.base.print(),
            window_moves: moves::print(&self.window),
            details: self.details(),
        }
    }

    pub(crate) fn whole(&self) -> WholeRevision {
        WholeRevision { row: self.row(), moves: self.moves() }
    }
}

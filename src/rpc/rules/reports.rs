//! What the PGN reader found in a game, on the wire.

use prost::Message;

use crate::notation::pgn::{Fault, Node, Report, TREE_TOO_LARGE, Tree};
use crate::notation::{fen, uci};
use crate::proto::{PgnError, PgnGame, PgnNode, PgnReport, PgnTag};
use crate::rpc::output::{ToWire, number, opening, pgn_error};
use crate::rpc::{MAX_MESSAGE_BYTES, times};

/// The room for the index, and for the report's own field number and length.
const ENVELOPE_BYTES: usize = 16;
const MAX_REPORT_BYTES: usize = MAX_MESSAGE_BYTES - ENVELOPE_BYTES;

pub(super) fn report(game: &Report) -> PgnReport {
    let mut report = PgnReport {
        // Of two tags with one name, the later counts.
        tags: game.tags.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        ruleset: game.ruleset.to_wire().into(),
        initial_fen: game.initial.as_ref().map(fen).unwrap_or_default(),
        moves: game.moves.iter().map(|played| uci(game.ruleset, *played)).collect(),
        fen: game.last.as_ref().map(fen).unwrap_or_default(),
        outcome: game.outcome.map(ToWire::to_wire),
        result: number(game.result),
        tree: game.tree.as_ref().map(|tree| whole_game(game, tree)),
        ..faults(game)
    };
    if report.tree.is_some() && report.encoded_len() > MAX_REPORT_BYTES {
        report.tree = None;
        report.valid = false;
        let message = TREE_TOO_LARGE.to_owned();
        report.error.get_or_insert(PgnError { line: report.line, column: 1, message, ..PgnError::default() });
    }
    report
}

/// Roughly the memory that a report takes while it is held.
pub(super) fn held_bytes(report: &PgnReport) -> usize {
    let texts = report.moves.len() + 2 * report.tags.len();
    let nodes = report.tree.as_ref().map_or(0, |tree| tree.nodes.len());
    size_of::<PgnReport>() + texts * size_of::<String>() + nodes * size_of::<PgnNode>() + report.encoded_len()
}

pub(super) fn faults(game: &Report) -> PgnReport {
    PgnReport {
        index: game.index as i64,
        line: game.line as i64,
        valid: game.error.is_none(),
        warnings: game.warnings.iter().map(Fault::to_string).collect(),
        error: game.error.as_ref().map(pgn_error),
        ..PgnReport::default()
    }
}

fn whole_game(game: &Report, tree: &Tree) -> PgnGame {
    let node = |node: &Node| PgnNode {
        parent: node.parent() as i32,
        uci: node.uci(),
        san: tree.san(node),
        fen: fen(node.position()),
        comment_before: node.comment_before.clone(),
        comment: node.comment.clone(),
        nags: node.nags.iter().copied().map(i32::from).collect(),
        clock: node.clock().map(times::duration),
    };
    PgnGame {
        tags: game.tags.iter().map(|(name, value)| PgnTag { name: name.to_owned(), value: value.to_owned() }).collect(),
        comment: tree.comment.clone(),
        nodes: tree.nodes().iter().map(node).collect(),
        result: number(game.result),
        opening: opening(tree.initial(), &game.moves),
    }
}

//! What the PGN reader found in a game, on the wire.

use prost::Message;
use prost::encoding::message;

use crate::notation::pgn::{Fault, Node, Report, TREE_TOO_LARGE, Tree};
use crate::notation::{fen, uci};
use crate::proto::{PgnError, PgnGame, PgnNode, PgnReport, PgnTag};
use crate::rpc::output::{ToWire, number, opening};
use crate::rpc::{MAX_MESSAGE_BYTES, times};

/// The number of `ValidatePgnResponse.games`, and of `StreamPgnResponse.game`.
const GAME: u32 = 1;
/// Leaves room for the field's number and length.
const MAX_REPORT_BYTES: usize = MAX_MESSAGE_BYTES - 8;

/// Adds it to the reply of either call.
pub(super) fn encode(game: Report, reply: &mut Vec<u8>) {
    let mut report = report(game);
    if report.tree.is_some() && report.encoded_len() > MAX_REPORT_BYTES {
        (report.tree, report.valid) = (None, false);
        let message = TREE_TOO_LARGE.to_owned();
        report.error.get_or_insert(PgnError { line: report.line, column: 1, message, ..PgnError::default() });
    }
    message::encode(GAME, &report, reply);
}

fn report(game: Report) -> PgnReport {
    let warning = |fault: &Fault| format!("line {}, column {}: {}", fault.line, fault.column, fault.message);
    PgnReport {
        index: game.index as i64,
        line: game.line as i64,
        tags: game.tags.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        ruleset: game.ruleset.to_wire().into(),
        valid: game.error.is_none(),
        initial_fen: game.initial.as_ref().map(fen).unwrap_or_default(),
        moves: game.moves.iter().map(|played| uci(game.ruleset, *played)).collect(),
        fen: game.last.as_ref().map(fen).unwrap_or_default(),
        outcome: game.outcome.map(ToWire::to_wire),
        warnings: game.warnings.iter().map(warning).collect(),
        result: number(game.result),
        tree: game.tree.as_ref().map(|tree| whole_game(&game, tree)),
        error: game.error.map(|fault| PgnError {
            line: fault.line as i64,
            column: fault.column.try_into().unwrap_or(i32::MAX),
            ply: fault.ply as i32,
            token: fault.token,
            message: fault.message,
            rejection: fault.rejection.map(ToWire::to_wire),
        }),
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

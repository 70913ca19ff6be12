//! What the PGN reader found in a game, on the wire.

use prost::Message;
use prost::encoding::{WireType, encode_varint, encoded_len_varint, uint64};

use crate::notation::pgn::{Fault, Node, Report, TREE_TOO_LARGE, Tree};
use crate::notation::{append_uci, fen};
use crate::proto::{PgnError, PgnGame, PgnNode, PgnReport, PgnTag};
use crate::rpc::output::{ToWire, number, opening, pgn_error};
use crate::rpc::{MAX_MESSAGE_BYTES, times};

/// The number of `ValidatePgnResponse.games`, and of `StreamPgnResponse.game`.
const GAME: u8 = 1;
/// Numbers of `PgnReport`'s fields.
const INDEX: u32 = 1;
const TAGS: u8 = 3;
const MOVES: u8 = 7;
/// The room for the index, and for the report's own field number and length.
const ENVELOPE_BYTES: usize = 16;
const MAX_REPORT_BYTES: usize = MAX_MESSAGE_BYTES - ENVELOPE_BYTES;

/// An encoded `PgnReport` without its `index`.
pub(super) struct EncodedReport(Vec<u8>);

impl EncodedReport {
    pub(super) fn of_faults(game: &Report) -> Self {
        Self(faults(game).encode_to_vec())
    }

    pub(super) fn of(game: &Report) -> Self {
        let mut report = report(game);
        let mut bytes = Vec::with_capacity(256 + 8 * game.moves.len());
        // The moves and the tags are encoded one by one, since building their lists would take as long as reading the
        // game.
        let mut text = String::new();
        for played in &game.moves {
            text.clear();
            append_uci(&mut text, game.ruleset, *played);
            put_text(MOVES, &text, &mut bytes);
        }
        // Of a map's two entries with one key, the later counts.
        for (name, value) in game.tags.iter() {
            let entry_bytes = [name, value].map(|text| 1 + encoded_len_varint(text.len() as u64) + text.len());
            put_length(TAGS, entry_bytes.iter().sum(), &mut bytes);
            put_text(1, name, &mut bytes);
            put_text(2, value, &mut bytes);
        }
        if report.tree.is_some() && bytes.len() + report.encoded_len() > MAX_REPORT_BYTES {
            report.tree = None;
            report.valid = false;
            let message = TREE_TOO_LARGE.to_owned();
            report.error.get_or_insert(PgnError { line: report.line, column: 1, message, ..PgnError::default() });
        }
        report.encode_raw(&mut bytes);
        Self(bytes)
    }

    /// The memory that it takes while it is held.
    pub(super) const fn bytes(&self) -> usize {
        size_of::<Self>() + ENVELOPE_BYTES + self.0.len()
    }

    /// Adds it to the reply of either call.
    pub(super) fn put(&self, index: u64, reply: &mut Vec<u8>) {
        reply.reserve(self.0.len() + ENVELOPE_BYTES);
        put_length(GAME, uint64::encoded_len(INDEX, &index) + self.0.len(), reply);
        uint64::encode(INDEX, &index, reply);
        reply.extend_from_slice(&self.0);
    }
}

/// Writes a field's key and length. `field` must be below 16, so that its key is one byte.
#[inline]
fn put_length(field: u8, length: usize, out: &mut Vec<u8>) {
    let key = field << 3 | WireType::LengthDelimited as u8;
    match u8::try_from(length) {
        Ok(length @ ..0x80) => out.extend_from_slice(&[key, length]),
        _ => {
            out.push(key);
            encode_varint(length as u64, out);
        }
    }
}

#[inline]
fn put_text(field: u8, text: &str, out: &mut Vec<u8>) {
    put_length(field, text.len(), out);
    out.extend_from_slice(text.as_bytes());
}

fn report(game: &Report) -> PgnReport {
    PgnReport {
        ruleset: game.ruleset.to_wire().into(),
        initial_fen: game.initial.as_ref().map(fen).unwrap_or_default(),
        fen: game.last.as_ref().map(fen).unwrap_or_default(),
        outcome: game.outcome.map(ToWire::to_wire),
        result: number(game.result),
        tree: game.tree.as_ref().map(|tree| whole_game(game, tree)),
        ..faults(game)
    }
}

fn faults(game: &Report) -> PgnReport {
    PgnReport {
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

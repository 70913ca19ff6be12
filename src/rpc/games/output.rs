use prost_types::Timestamp;

use crate::games::{ChangeKind, Snapshot};
use crate::notation::uci;
use crate::proto;
use crate::rpc::output::{self, ToWire};

const MICROS_A_SECOND: i64 = 1_000_000;

pub(super) fn timestamp(micros: i64) -> Timestamp {
    Timestamp { seconds: micros.div_euclid(MICROS_A_SECOND), nanos: micros.rem_euclid(MICROS_A_SECOND) as i32 * 1000 }
}

pub(super) fn game(game: &Snapshot) -> proto::Game {
    let (mut wire, position) = (listed_game(game), game.position());
    if game.outcome.is_none() {
        wire.legal_moves = position.legal_moves().into_iter().map(|legal| uci(position.ruleset(), legal)).collect();
    }
    wire
}

/// Without its legal moves.
pub(super) fn listed_game(game: &Snapshot) -> proto::Game {
    let kind = match game.change.kind {
        ChangeKind::Start => proto::ChangeKind::Start,
        ChangeKind::Move => proto::ChangeKind::Move,
        ChangeKind::End => proto::ChangeKind::End,
    };
    proto::Game {
        game_id: game.header.id.clone(),
        ruleset: game.position().ruleset().to_wire().into(),
        revision: game.revision,
        ply: game.ply,
        board: Some(output::board(game.position())),
        outcome: game.outcome.map(ToWire::to_wire),
        claimable_draws: output::endings(game.claimable_draws()),
        legal_moves: Vec::new(),
        last_move: game.last_move().map(|(before, played)| output::played(&before, played)),
        last_change: Some(proto::Change {
            kind: kind.into(),
            player: output::number(game.change.player),
            caller: game.change.author.caller.clone(),
            trace_id: game.change.author.trace_id.clone(),
        }),
        initial_fen: game.header.initial_fen.clone(),
        labels: game.header.labels.clone(),
        create_time: Some(timestamp(game.header.created)),
        update_time: Some(timestamp(game.change.time)),
    }
}

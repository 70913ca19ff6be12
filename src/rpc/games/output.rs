use crate::games::{Adjustment, Cause, ChangeKind, OfferKind, Snapshot};
use crate::notation::uci;
use crate::proto::{self, ClockAction};
use crate::rpc::output::{self, ToWire, same_variants};
use crate::rpc::times::{self, timestamp};

same_variants!(ChangeKind => ChangeKind: Start Move End Takeback Offer Decline Clock);
same_variants!(OfferKind => OfferKind: Draw Takeback);

pub(super) fn game(game: &Snapshot) -> proto::Game {
    let mut wire = listed_game(game);
    let position = game.position();
    if game.outcome.is_none() {
        wire.legal_moves = position.legal_moves().into_iter().map(|legal| uci(position.ruleset(), legal)).collect();
    }
    wire
}

/// A game as `ListGames` shows it, which is without its legal moves.
pub(super) fn listed_game(game: &Snapshot) -> proto::Game {
    let row = &game.header.row;
    proto::Game {
        game_id: row.id.clone(),
        ruleset: game.position().ruleset().to_wire().into(),
        revision: game.revision,
        ply: game.ply,
        board: Some(output::board(game.position())),
        outcome: game.outcome.map(ToWire::to_wire),
        claimable_draws: output::endings(game.claimable_draws()),
        legal_moves: Vec::new(),
        last_move: last_move(game),
        last_change: Some(change(game)),
        initial_fen: row.initial_fen.clone(),
        labels: row.labels.clone(),
        create_time: Some(timestamp(row.created)),
        update_time: Some(timestamp(game.change.time)),
        time_control: game.header.setup.control.as_deref().map(times::control),
        clock: game.clock.as_ref().map(times::clock),
        draw_offer: output::number(game.offers.draw),
        takeback_offer: output::number(game.offers.takeback),
        end_when_dead: game.header.setup.ends_when_dead,
    }
}

pub(super) fn last_move(game: &Snapshot) -> Option<proto::PlayedMove> {
    let (before, played) = game.last_move()?;
    Some(proto::PlayedMove { clock: game.last_move_clock.map(times::duration), ..output::played(&before, played) })
}

fn change(game: &Snapshot) -> proto::Change {
    let mut change = proto::Change {
        kind: game.change.kind.to_wire().into(),
        player: output::number(game.change.player),
        caller: game.change.author.caller.clone(),
        trace_id: game.change.author.trace_id.clone(),
        ..Default::default()
    };
    match game.change.cause {
        Cause::Plain | Cause::Move { .. } => {}
        Cause::Offer(kind) | Cause::Answer(kind) => change.set_offer_kind(kind.to_wire()),
        Cause::TakeBack(plies) => change.plies = plies,
        Cause::Adjust(Adjustment::Pause) => change.set_clock_action(ClockAction::Pause),
        Cause::Adjust(Adjustment::Resume) => change.set_clock_action(ClockAction::Resume),
        Cause::Adjust(Adjustment::Add(millis)) | Cause::Credit(millis) => {
            change.set_clock_action(ClockAction::Add);
            change.time = Some(times::signed_duration(millis));
        }
    }
    change
}

use std::collections::BTreeMap;
use std::time::Duration;

use super::view::View;
use crate::engine::{Color, Move};
use crate::games::{Adjustment, Cause, ChangeKind, Labels, MainLine, Named, OfferKind, RefusedCall, Snapshot};
use crate::notation::{fen, uci};
use crate::proto::{self, ClockAction};
use crate::rpc::output::{self, ToWire, same_variants};
use crate::rpc::times::{self, timestamp};

same_variants!(ChangeKind => ChangeKind: Start Move End Takeback Offer Decline Clock Labels Relay Overrule);
same_variants!(OfferKind => OfferKind: Draw Takeback);

/// How much of a game is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Full,
    WithoutLegalMoves,
    /// Without the board's rows and pieces either, which its FEN implies.
    Brief,
}

impl Detail {
    pub(super) const fn or_brief(self, is_brief: bool) -> Self {
        if is_brief { Self::Brief } else { self }
    }
}

pub(super) fn game(view: &View, game: &Snapshot) -> proto::Game {
    game_in(Detail::Full, view, game)
}

pub(super) fn game_in(detail: Detail, view: &View, game: &Snapshot) -> proto::Game {
    let position = game.position();
    let board = if detail == Detail::Brief { output::brief_board(position) } else { output::board(position) };
    let mut legal_moves = Vec::new();
    if detail == Detail::Full && game.outcome.is_none() {
        legal_moves.extend(position.legal_moves().into_iter().map(|legal| uci(position.ruleset(), legal)));
    }
    let row = &game.header.row;
    proto::Game {
        game_id: row.id.clone(),
        ruleset: position.ruleset().to_wire().into(),
        revision: game.revision,
        ply: game.ply,
        board: Some(board),
        outcome: game.outcome.map(ToWire::to_wire),
        claimable_draws: output::endings(game.claimable_draws()),
        legal_moves,
        last_move: last_move(game),
        last_change: Some(change(view, game)),
        initial_fen: row.initial_fen.clone(),
        labels: labels(view, &row.labels),
        create_time: Some(timestamp(row.created)),
        update_time: Some(timestamp(game.change.time)),
        time_control: game.header.setup.control.as_deref().map(times::control),
        clock: game.clock.as_ref().map(times::clock),
        draw_offer: output::number(game.offers.draw),
        takeback_offer: output::number(game.offers.takeback),
        end_when_dead: game.header.setup.ends_when_dead,
        relayed: game.is_relayed(),
    }
}

pub(super) fn last_move(game: &Snapshot) -> Option<proto::PlayedMove> {
    let (before, played) = game.last_move()?;
    Some(proto::PlayedMove { clock: game.last_move_clock.map(times::duration), ..output::played(&before, played) })
}

fn labels(view: &View, all: &Labels) -> BTreeMap<String, String> {
    all.iter()
        .filter(|(key, _)| view.shows(key))
        .map(|(key, value)| (key.as_str().into(), value.as_str().into()))
        .collect()
}

fn change(view: &View, game: &Snapshot) -> proto::Change {
    let mut change = proto::Change {
        kind: game.change.kind.to_wire().into(),
        player: output::number(game.change.player),
        caller: view.caller(&game.change.author).to_owned(),
        subject: view.subject(&game.change.author).to_owned(),
        trace_id: game.change.author.trace_id.clone(),
        charged: game.change.charge.map(|charge| times::duration(charge.time)),
        lag: game.change.charge.map(|charge| times::duration(charge.lag)),
        ..Default::default()
    };
    match game.change.cause {
        Cause::Plain | Cause::Move { .. } | Cause::Overrule { .. } => {}
        Cause::Offer(kind) | Cause::Answer(kind) => change.set_offer_kind(kind.to_wire()),
        Cause::TakeBack(plies) | Cause::Relay { plies, .. } => change.plies = plies,
        Cause::Adjust(Adjustment::Pause) => change.set_clock_action(ClockAction::Pause),
        Cause::Adjust(Adjustment::Resume) => change.set_clock_action(ClockAction::Resume),
        Cause::Adjust(Adjustment::Berserk) => change.set_clock_action(ClockAction::Berserk),
        Cause::Adjust(Adjustment::Add(millis)) | Cause::Credit(millis) | Cause::HoldUp(millis) => {
            change.held_up = matches!(game.change.cause, Cause::HoldUp(_));
            change.set_clock_action(ClockAction::Add);
            change.time = Some(times::signed_duration(millis));
        }
    }
    change
}

pub(super) fn refusal(call: RefusedCall) -> proto::Refusal {
    proto::Refusal {
        time: Some(times::timestamp(call.time)),
        method: call.method,
        caller: call.caller,
        subject: call.subject,
        player: output::number(Color::from_name(&call.player).ok()),
        expected_revision: call.expected_revision,
        attempt: call.attempt,
        reason: call.reason,
        message: call.message,
        late: call.late_millis.map(|millis| times::duration(Duration::from_millis(millis))),
        trace_id: call.trace_id,
        server: call.server,
        squares: call.squares,
    }
}

pub(super) fn played_moves(line: &MainLine, with_positions: bool) -> Vec<proto::PlayedMove> {
    let mut position = line.initial;
    let describe = |(next, clock): (&Move, &Option<Duration>)| {
        let mut described = output::played(&position, *next);
        position.play(*next);
        described.clock = clock.map(times::duration);
        if with_positions {
            described.fen = fen(&position);
            described.position_key = output::position_key(&position);
        }
        described
    };
    line.moves.iter().zip(&line.clocks).map(describe).collect()
}

//! The log line and the metrics of a revision that is stored.

use crate::engine::Color;
use crate::games::{Adjustment, Author, Cause, ChangeKind, Named, Snapshot};
use crate::notation::uci;
use crate::telemetry::METRICS;
use crate::text::printable;

/// `was_over` is true of a game that had an outcome before this revision. That does not count as ending again.
pub(in crate::games) fn report(game: &Snapshot, was_over: bool) {
    let kind = game.change.kind;
    let cause = game.change.cause;
    let (result, ending) = game.outcome.map(|outcome| (outcome.result.name(), outcome.ending.name())).unzip();
    METRICS.changes.with_label_values(&[kind.name()]).inc();
    if kind == ChangeKind::Start {
        METRICS.games_started.with_label_values(&[&game.header.row.ruleset]).inc();
    }
    if let Some(ending) = ending.filter(|_| !was_over) {
        METRICS.games_ended.with_label_values(&[ending]).inc();
    }
    if let Cause::Credit(millis) | Cause::HoldUp(millis) = cause {
        METRICS.credited_seconds.inc_by(millis as f64 / 1e3);
    }

    let message = match (kind, cause) {
        (ChangeKind::Start, _) => "game started",
        (ChangeKind::Move, _) => "move played",
        (ChangeKind::End, _) => "game ended",
        (ChangeKind::Takeback, _) => "moves taken back",
        (ChangeKind::Offer, _) => "offer made",
        (ChangeKind::Decline, _) => "offer declined",
        (ChangeKind::Clock, Cause::Adjust(Adjustment::Pause)) => "clock paused",
        (ChangeKind::Clock, Cause::Adjust(Adjustment::Resume)) => "clock resumed",
        (ChangeKind::Clock, Cause::Adjust(Adjustment::Berserk)) => "player went berserk",
        (ChangeKind::Clock, Cause::Credit(_)) => "outage given back",
        (ChangeKind::Clock, Cause::HoldUp(_)) => "hold-up given back",
        (ChangeKind::Clock, _) => "time added",
        (ChangeKind::Labels, _) => "labels changed",
        (ChangeKind::Relay, _) => "game relayed",
        (ChangeKind::Overrule, _) => "result overruled",
    };
    let (offer, added_ms) = match cause {
        Cause::Offer(kind) | Cause::Answer(kind) => (Some(kind.name()), None),
        Cause::Move { offer_draw: true, .. } => (game.offers.draw.map(|_| "DRAW"), None),
        Cause::Adjust(Adjustment::Add(millis)) | Cause::Credit(millis) | Cause::HoldUp(millis) => (None, Some(millis)),
        _ => (None, None),
    };
    let taken_back = if let Cause::Relay { plies, .. } = cause { Some(plies) } else { None };
    let Author { method, caller, subject, trace_id, .. } = &game.change.author;
    let played = game.last_move().filter(|_| kind == ChangeKind::Move);
    let left = |side| game.clock.as_ref().map(|clock| clock.left(side).as_millis() as u64);
    tracing::info!(
        method = Some(method).filter(|method| !method.is_empty()),
        game_id = game.header.row.id,
        revision = game.revision,
        caller,
        subject = (!subject.is_empty()).then(|| printable(subject)),
        player = game.change.player.map(Named::name),
        uci = played.map(|(before, played)| uci(before.ruleset(), played)),
        offer,
        ply = matches!(kind, ChangeKind::Takeback | ChangeKind::Relay).then_some(game.ply),
        taken_back,
        added_ms,
        white_ms = left(Color::White),
        black_ms = left(Color::Black),
        result,
        ending,
        seconds = game.change.author.seconds(),
        trace_id,
        "{message}"
    );
}

/// For a change that makes no revision. `revision` is the game's last.
pub(super) fn report_without_revision(message: &str, game_id: &str, revision: i32, author: &Author) {
    let Author { method, caller, trace_id, .. } = author;
    tracing::info!(method, game_id, revision, caller, seconds = author.seconds(), trace_id, "{message}");
}

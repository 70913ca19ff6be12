//! What a call leaves behind for an operator: its span's fields, and one log line.
//!
//! The line for a change that is made is not written here, but at its commit.

use tonic::Code;
use tracing::Level;

use super::input::MAX_ID_BYTES;
use super::view::{PublicLabels, View};
use crate::engine::Color;
use crate::games::{Applied, Author, Named, Snapshot};
use crate::limits::Caller;
use crate::rpc::refusals::count_refusal;
use crate::rpc::{Call, CallError, GamesRpc, Method, Result, Rpc, Ticket};
use crate::text::{excerpt, printable};

pub(super) struct CallLog {
    call: Call,
    pub(super) view: View,
    game_id: String,
    /// 0 until the game has been read.
    revision: i32,
    pub(super) uci: Option<String>,
    result: Option<&'static str>,
    ending: Option<&'static str>,
    pub(super) player: Option<Color>,
    pub(super) expected_revision: Option<i32>,
    has_changed: bool,
    replayed: bool,
}

impl CallLog {
    pub(super) fn new(call: Call, public_labels: &PublicLabels) -> Self {
        Self {
            view: View::of(call.ticket.as_deref(), public_labels),
            call,
            game_id: String::new(),
            revision: 0,
            uci: None,
            result: None,
            ending: None,
            player: None,
            expected_revision: None,
            has_changed: false,
            replayed: false,
        }
    }

    pub(super) fn caller(&self) -> &Caller {
        &self.call.caller
    }

    pub(super) fn ticket(&self) -> Option<&Ticket> {
        self.call.ticket.as_deref()
    }

    pub(super) fn author(&self) -> Author {
        let Call { method, caller, trace_id, .. } = &self.call;
        Author {
            method: method.short_name(),
            caller: caller.name().to_owned(),
            subject: self.ticket().map(|ticket| ticket.subject.clone()).unwrap_or_default(),
            trace_id: trace_id.clone(),
            seat: self.ticket().and_then(|ticket| ticket.seat.side()),
            began: Some(self.call.arrived.into_std()),
        }
    }

    pub(super) fn stands_at(&mut self, revision: i32) {
        self.revision = revision;
    }

    pub(super) fn deleted_at(&mut self, revision: i32) {
        self.revision = revision;
        self.has_changed = true;
    }

    pub(super) fn applied(&mut self, applied: &Applied) {
        let Snapshot { revision, outcome, .. } = applied.game;
        self.revision = revision;
        self.replayed = applied.replayed;
        self.has_changed = !applied.replayed;
        if self.has_changed {
            self.call.span.record("change", applied.game.change.kind.name());
        }
        (self.result, self.ending) = outcome.map(|outcome| (outcome.result.name(), outcome.ending.name())).unzip();
    }

    /// Runs a call on the game `id`, and records how it went.
    pub(super) async fn follow<T>(mut self, id: &str, work: impl AsyncFnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.game_id = if id.len() <= MAX_ID_BYTES { printable(id) } else { excerpt(id) };
        // A witness names the game itself.
        if self.call.attempt.is_none() {
            self.call.span.record("game_id", &self.game_id);
        }
        let done = work(&mut self).await;
        self.record(done.as_ref().err());
        done.map_err(|error| CallError { is_logged: true, ..error })
    }

    fn record(&self, error: Option<&CallError>) {
        let Self { call: Call { method, caller, trace_id, span, .. }, game_id, uci, result, ending, .. } = self;
        let revision = error.and_then(|error| error.revision).unwrap_or(self.revision);
        let caller = caller.name();
        let subject = self.ticket().and_then(Ticket::subject_for_log);
        let reason = error.map(|error| error.reason);
        span.record("revision", revision).record("uci", uci).record("ending", ending);

        let sent = error.and(self.call.attempt.as_ref()).and_then(|attempt| attempt.get());
        let attempt = sent.map(|attempt| &attempt.text).filter(|text| !text.is_empty());
        let cause = error.map(|error| &error.message);
        let replayed = self.replayed.then_some(true);
        let expected_revision = self.expected_revision;
        let late_ms = error.and_then(|error| error.late).map(|late| late.as_millis() as u64);
        let seconds = self.call.arrived.elapsed().as_secs_f64();
        let if_refused = method.changes_games().then(|| refusal_message(method));
        let method = method.short_name();
        let player = self.player.map(Named::name);
        macro_rules! line {
            ($level:expr, $message:expr) => {
                tracing::event!(
                    $level,
                    method,
                    game_id,
                    revision,
                    caller,
                    subject,
                    player,
                    expected_revision,
                    uci,
                    result,
                    ending,
                    replayed,
                    attempt,
                    late_ms,
                    reason,
                    cause,
                    seconds,
                    trace_id,
                    "{}",
                    $message
                )
            };
        }
        let refused_move = error.and_then(|error| error.rejection).filter(|_| method == "Move");
        refused_move.inspect(|rejection| count_refusal(rejection.reason));
        match (error.map(|error| error.code), self.has_changed) {
            (None, true) => {}
            (None, false) => line!(Level::DEBUG, "call answered"),
            (Some(Code::Unavailable | Code::DataLoss | Code::Internal), _) => line!(Level::WARN, "call failed"),
            (Some(_), _) if let Some(message) = if_refused => line!(Level::INFO, message),
            (Some(_), _) => line!(Level::DEBUG, "call refused"),
        }
    }
}

/// The message of the log line for a change that is refused.
pub(super) fn refusal_message(method: &Method) -> &'static str {
    match method.rpc {
        Rpc::Games(GamesRpc::Move) => "move refused",
        Rpc::Games(GamesRpc::End) => "ending refused",
        _ => "change refused",
    }
}

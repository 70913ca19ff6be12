//! Follows a call that would change a game, and puts it in the game's record if it ends in an error.
//!
//! The outermost part that sees the call keeps its witness: the meter in `chess-server`, and else the trait's method. So a
//! call is recorded however far it got, and also if it is dropped.

use std::sync::Arc;
use std::time::Instant;

use tonic::Code;
use tracing::{Level, Span};

use super::call_log::refusal_message;
use crate::games::{Named, RefusalInbox, RefusedCall};
use crate::limits::Caller;
use crate::rpc::output::ToWire;
use crate::rpc::{Attempt, AttemptSlot, CallError, Method, Ticket};
use crate::telemetry;

pub(crate) struct Witness {
    pub(crate) inbox: Arc<RefusalInbox>,
    pub(crate) method: &'static Method,
    pub(crate) caller: Caller,
    pub(crate) ticket: Option<Arc<Ticket>>,
    pub(crate) trace_id: String,
    pub(crate) span: Span,
    pub(crate) arrived: Instant,
    pub(crate) attempt: AttemptSlot,
    /// A witness that is dropped before [`Witness::finish`] takes its call for cancelled.
    pub(crate) has_finished: bool,
}

impl Witness {
    /// Returns whether the call has its line in the log now.
    pub(crate) fn finish(&mut self, error: Option<&CallError>) -> bool {
        self.has_finished = true;
        let sent_id = self.attempt.get().and_then(|attempt| attempt.game_id.as_ref());
        // A ticket counts only for its own game, whichever its request names.
        let Some(game_id) = self.ticket.as_ref().map(|ticket| &ticket.game_id).or(sent_id) else { return false };
        self.span.record("game_id", game_id);
        let Some(error) = error.filter(|error| error.code != Code::NotFound) else { return false };

        let has_room = self.inbox.add(game_id, self.arrived, self.refused_call(error));
        if !error.is_logged {
            self.log(game_id, error, has_room);
        }
        true
    }

    fn refused_call(&self, error: &CallError) -> RefusedCall {
        let unread = Attempt::default();
        let attempt = self.attempt.get();
        let seat = attempt.and(self.ticket.as_ref()).and_then(|ticket| ticket.seat.side());
        let attempt = attempt.unwrap_or(&unread);
        RefusedCall {
            method: self.method.short_name().to_owned(),
            caller: self.caller.name().to_owned(),
            subject: self.ticket.as_ref().map(|ticket| ticket.subject.clone()).unwrap_or_default(),
            player: Named::name_or_empty(attempt.player.or(seat)),
            expected_revision: attempt.expected_revision,
            attempt: attempt.text.clone(),
            reason: error.reason.to_owned(),
            message: without_pgn(error).to_owned(),
            late_millis: error.late.map(|late| late.as_millis() as u64),
            trace_id: self.trace_id.clone(),
            server: telemetry::server_name().to_owned(),
            squares: error.rejection.map(|rejection| rejection.to_wire().squares).unwrap_or_default(),
            ..RefusedCall::default()
        }
    }

    /// For a call that its handler did not see to the end. A stranger's flood must not fill the disk, so it is not INFO.
    fn log(&self, game_id: &str, error: &CallError, has_room: bool) {
        let attempt = self.attempt.get();
        let is_given_up = matches!(error.code, Code::Cancelled | Code::DeadlineExceeded);
        let message = if is_given_up { "call given up" } else { refusal_message(self.method) };
        macro_rules! line {
            ($level:expr) => {
                tracing::event!(
                    $level,
                    method = self.method.short_name(),
                    game_id,
                    revision = 0,
                    caller = self.caller.name(),
                    subject = self.ticket.as_deref().and_then(Ticket::subject_for_log),
                    player = attempt.and_then(|attempt| attempt.player).map(Named::name),
                    expected_revision = attempt.map(|attempt| attempt.expected_revision).filter(|sent| *sent != 0),
                    attempt = attempt.map(|attempt| &attempt.text).filter(|text| !text.is_empty()),
                    reason = error.reason,
                    cause = error.message,
                    seconds = self.arrived.elapsed().as_secs_f64(),
                    trace_id = self.trace_id,
                    "{message}"
                )
            };
        }
        if has_room { line!(Level::INFO) } else { line!(Level::DEBUG) }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if !self.has_finished {
            self.finish(Some(&CallError::cancelled()));
        }
    }
}

/// The sentence about a faulty PGN can quote any of its text, and so a name. Only its line and column are kept.
fn without_pgn(error: &CallError) -> &str {
    let after_place = error.message.match_indices(": ").nth(1).filter(|_| error.reason == "INVALID_HISTORY");
    after_place.map_or(&error.message, |(end, _)| &error.message[..end])
}

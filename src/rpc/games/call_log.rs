//! What a call leaves behind for an operator: its span's fields, and one log line.

use tonic::Code;
use tracing::Level;

use super::Call;
use super::input::MAX_ID_BYTES;
use crate::games::{Applied, Author, Named, Snapshot};
use crate::rpc::refusals::count_refusal;
use crate::rpc::{CallError, Result};
use crate::text::{excerpt, printable};

pub(super) struct CallLog {
    call: Call,
    game_id: String,
    /// 0 until the game has been read.
    revision: i32,
    /// The move as it was sent.
    pub(super) attempt: Option<String>,
    pub(super) uci: Option<String>,
    result: Option<&'static str>,
    ending: Option<&'static str>,
    /// What the call changed, as the line's message.
    change: Option<&'static str>,
    replayed: bool,
}

impl CallLog {
    pub(super) fn new(call: Call) -> Self {
        let (attempt, uci, result, ending, change) = Default::default();
        Self { call, game_id: String::new(), revision: 0, attempt, uci, result, ending, change, replayed: false }
    }

    pub(super) fn author(&self) -> Author {
        Author { caller: self.call.caller.clone(), trace_id: self.call.trace_id.clone() }
    }

    pub(super) fn stands_at(&mut self, revision: i32) {
        self.revision = revision;
    }

    pub(super) fn changed(&mut self, message: &'static str) {
        self.change = Some(message);
    }

    pub(super) fn applied(&mut self, message: &'static str, applied: &Applied) {
        let Snapshot { revision, outcome, .. } = applied.game;
        (self.revision, self.replayed, self.change) =
            (revision, applied.replayed, Some(message).filter(|_| !applied.replayed));
        (self.result, self.ending) = outcome.map(|outcome| (outcome.result.name(), outcome.ending.name())).unzip();
    }

    /// Runs a call on the game `id`, and records how it went.
    pub(super) async fn follow<T>(mut self, id: &str, work: impl AsyncFnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.game_id = if id.len() <= MAX_ID_BYTES { printable(id) } else { excerpt(id) };
        self.call.span.record("game_id", &self.game_id);
        let done = work(&mut self).await;
        self.record(done.as_ref().err());
        done
    }

    fn record(&self, error: Option<&CallError>) {
        let Self { call: Call { method, caller, trace_id, span, .. }, game_id, uci, result, ending, .. } = self;
        let revision = error.and_then(|error| error.revision).unwrap_or(self.revision);
        let reason = error.map(|error| error.reason);
        span.record("revision", revision).record("uci", uci).record("ending", ending);

        let (attempt, cause) = (error.and(self.attempt.as_ref()), error.map(|error| &error.message));
        let replayed = self.replayed.then_some(true);
        macro_rules! line {
            ($level:expr, $message:expr) => {
                tracing::event!(
                    $level, method, game_id, revision, caller, uci, result, ending, replayed, attempt, reason, cause,
                    trace_id, "{}", $message
                )
            };
        }
        let refused_move = error.and_then(|error| error.rejection).filter(|_| attempt.is_some());
        refused_move.inspect(|rejection| count_refusal(rejection.reason));
        match (error.map(|error| error.code), self.change) {
            (None, Some(change)) => line!(Level::INFO, change),
            (None, None) => line!(Level::DEBUG, "call answered"),
            (Some(Code::Unavailable | Code::DataLoss | Code::Internal), _) => line!(Level::WARN, "call failed"),
            (Some(_), _) if attempt.is_some() => line!(Level::INFO, "move refused"),
            (Some(Code::FailedPrecondition), _) => line!(Level::INFO, "ending refused"),
            (Some(_), _) => line!(Level::DEBUG, "call refused"),
        }
    }
}

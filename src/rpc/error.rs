//! Every error that a caller can get: its code, its reason and its sentence.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::{Code, Status};
use tonic_types::pb::{self, ErrorInfo};

use super::output::ToWire;
use super::refusals::reason_name;
use crate::engine::{Ending, GameResult, Reason, Rejection};
use crate::games::{
    self, Conflict, CursorError, GameEnd, MAX_LABELS, MAX_QUIET_RUN, MAX_RELAYED_REVISIONS, MAX_REVISIONS, Named,
    Refusal,
};
use crate::notation::{FenError, FenErrorKind, MAX_PLIES};
use crate::telemetry::Limit;
use crate::text::quoted;

pub(crate) const REASON_TRAILER: &str = "chess-reason";
const DOMAIN: &str = "chessrules";
const TICKET_EXPIRED: &str = "TICKET_EXPIRED";
/// The sentence is sent twice and escaped, and clients cap trailers at 8 KiB.
const MAX_SENTENCE_BYTES: usize = 600;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct CallError {
    pub(crate) code: Code,
    pub(crate) reason: &'static str,
    pub(crate) message: String,
    pub(super) rejection: Option<Rejection>,
    /// The revision that the game stands at, if the call got as far as reading it.
    pub(super) revision: Option<i32>,
    /// By how much a move missed its deadline.
    pub(super) late: Option<Duration>,
    /// What went wrong, if the error is a bug of ours. It goes to the log, and not to the caller.
    pub(crate) bug: Option<Box<str>>,
    /// Whether `GameService` has written a line about it, which names the game.
    pub(crate) is_logged: bool,
}

impl CallError {
    #[cold]
    fn new(code: Code, reason: &'static str, message: impl Display) -> Self {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(MAX_SENTENCE_BYTES));
        Self { code, reason, message, rejection: None, revision: None, late: None, bug: None, is_logged: false }
    }

    /// The messages that describe the error to a program, each with its full name, in protobuf.
    pub(crate) fn details(&self) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
        let metadata = self.revision.iter().map(|revision| ("revision".to_owned(), revision.to_string())).collect();
        let info = ErrorInfo { reason: self.reason.to_owned(), domain: DOMAIN.to_owned(), metadata };
        let rejection = self.rejection.map(|why| ("chessrules.v1.Rejection", why.to_wire().encode_to_vec()));
        std::iter::once(("google.rpc.ErrorInfo", info.encode_to_vec())).chain(rejection)
    }

    /// For what gRPC itself defines, and the contract gives no reason of its own.
    pub(crate) fn of_protocol(code: Code, message: impl Display) -> Self {
        Self::new(code, code_name(code), message)
    }

    pub(crate) fn invalid(field: impl Display, cause: impl Display) -> Self {
        Self::new(Code::InvalidArgument, "INVALID_FIELD", format_args!("{field}: {cause}"))
    }

    /// The same error, about a field of the message in `outer`.
    pub(super) fn within(self, outer: impl Display) -> Self {
        Self {
            rejection: self.rejection,
            bug: self.bug,
            ..Self::new(self.code, self.reason, format_args!("{outer}.{}", self.message))
        }
    }

    pub(crate) fn over_limit(field: impl Display, cause: impl Display) -> Self {
        Self { reason: "LIMIT_EXCEEDED", ..Self::invalid(field, cause) }
    }

    pub(super) fn invalid_history(cause: impl Display, rejection: Option<Rejection>) -> Self {
        Self { rejection, ..Self::new(Code::InvalidArgument, "INVALID_HISTORY", cause) }
    }

    pub(super) fn refused(rejection: Rejection) -> Self {
        let is_unreadable = matches!(rejection.reason, Reason::Malformed | Reason::OffBoard);
        let code = if is_unreadable { Code::InvalidArgument } else { Code::FailedPrecondition };
        Self { rejection: Some(rejection), ..Self::new(code, reason_name(rejection.reason), rejection) }
    }

    pub(super) fn of_game(id: &str, error: games::Error) -> Self {
        match error {
            games::Error::NotFound => {
                Self::new(Code::NotFound, "GAME_NOT_FOUND", format_args!("game_id: there is no game \"{id}\""))
            }
            games::Error::Exists(conflict) => {
                let cause = match conflict {
                    Conflict::OtherRequest => "was started by a different request",
                    Conflict::Relayed => "is a relayed game",
                    Conflict::NotRelayed => "was made by Start, and cannot be relayed",
                    Conflict::OtherBeginning => "has had moves with another ruleset or starting position",
                    Conflict::OtherPlayers => "is a game of two other players, which this one does not continue",
                };
                Self::new(
                    Code::AlreadyExists,
                    "GAME_EXISTS",
                    format_args!("game_id: \"{id}\" {cause}; choose another id"),
                )
            }
            games::Error::TooLate { revision, why, end } => {
                let message = how_it_ended(&end);
                Self { revision: Some(revision), late: end.lateness, message, ..Self::of_refusal(revision, why) }
            }
            games::Error::GivenUp => {
                Self::of_protocol(Code::DeadlineExceeded, "the caller stopped waiting before the change could be made")
            }
            games::Error::Refused { revision, why } => {
                Self { revision: Some(revision), ..Self::of_refusal(revision, why) }
            }
            games::Error::Overloaded(limit) => limit.into(),
            games::Error::Interrupted(cause) if cause.is_panic() => Self::bug(cause),
            games::Error::Interrupted(_) => Self::shutting_down(),
            games::Error::Store(cause) => Self::new(
                Code::Unavailable,
                "STORE_UNAVAILABLE",
                format_args!("the store is unavailable, so retry the same request later: {cause}"),
            ),
            games::Error::Cursor(CursorError::Expired) => Self::new(
                Code::FailedPrecondition,
                "CURSOR_EXPIRED",
                "after_cursor: events after it have been dropped by --feed-retain; take a bookmark, and list the games again",
            ),
            games::Error::Cursor(CursorError::Lost) => Self::new(
                Code::FailedPrecondition,
                "CURSOR_LOST",
                "after_cursor: it is another store's, or a restore or a failover has lost the events before it; \
                 take a bookmark, and list the games again",
            ),
            games::Error::DamagedFeed => Self::of_protocol(
                Code::DataLoss,
                "the feed's events after this cursor are damaged; begin again from now",
            ),
            games::Error::Damaged => Self::of_protocol(
                Code::DataLoss,
                format_args!("the game \"{id}\" is damaged; an operator must restore or delete it"),
            ),
        }
    }

    fn of_refusal(revision: i32, why: Refusal) -> Self {
        let cannot = |reason, message: &dyn Display| Self::new(Code::FailedPrecondition, reason, message);
        match why {
            Refusal::Rules(rejection) => Self::refused(rejection),
            Refusal::RevisionMismatch => Self::new(
                Code::Aborted,
                "REVISION_MISMATCH",
                format_args!("the game is at revision {revision}, not the one expected; read it again with Status"),
            ),
            Refusal::NoDrawToClaim => cannot(
                "NO_DRAW_TO_CLAIM",
                &"reason: no draw can be claimed here; it takes a threefold repetition or fifty moves",
            ),
            Refusal::TooManyPlies => cannot(
                "GAME_TOO_LONG",
                &format_args!("the game has reached the limit of {MAX_PLIES} plies; it can only be ended"),
            ),
            Refusal::TooManyRevisions => cannot(
                "GAME_TOO_LONG",
                &format_args!(
                    "the game has reached the limit of {MAX_REVISIONS} revisions; it can only be resumed or ended"
                ),
            ),
            Refusal::TooManyQuiet => cannot(
                "GAME_TOO_LONG",
                &format_args!(
                    "the game has had {MAX_QUIET_RUN} offers and clock changes in a row; a move must come first"
                ),
            ),
            Refusal::TooManyRelays => cannot(
                "GAME_TOO_LONG",
                &format_args!(
                    "the game has reached the limit of {MAX_RELAYED_REVISIONS} relayed revisions; it can only be given \
                     a result, if it has none"
                ),
            ),
            Refusal::Relayed => cannot("RELAYED", &"the game is played elsewhere; only Relay and Delete can change it"),
            Refusal::TooManyLabels => {
                Self::over_limit("set", format_args!("the game would have more labels than the limit of {MAX_LABELS}"))
            }
            Refusal::TooEarlyForDraw => cannot("TOO_EARLY", &"a draw cannot be offered until both sides have moved"),
            Refusal::OfferWasDeclined => cannot("TOO_EARLY", &"that offer has been declined; a move must come first"),
            Refusal::TimeLeft => {
                cannot("TOO_EARLY", &"the clock has not run out; the server ends the game when it does")
            }
            Refusal::TooLateToAbort => cannot("TOO_LATE", &"a game cannot be aborted once both sides have moved"),
            Refusal::TooLateForBerserk => cannot("TOO_LATE", &"a side cannot go berserk once it has moved"),
            Refusal::BerserkNeedsOneStage => Self::invalid("action", "BERSERK needs a time control of one stage"),
            Refusal::BerserkLeavesNoTime => Self::invalid("action", "BERSERK would leave the player no time"),
            Refusal::NoOffer => cannot("NO_OFFER", &"no such offer by the opponent stands"),
            Refusal::NothingToTakeBack { most } => cannot(
                "NOTHING_TO_TAKE_BACK",
                &format_args!("that goes back too far; the plies that can be undone are {most}"),
            ),
            Refusal::NoClock => cannot("NO_CLOCK", &"the game was started without a time_control"),
            Refusal::ClockPaused => cannot("CLOCK_PAUSED", &"the clock is paused; resume it with AdjustClock"),
            Refusal::WouldLeaveNoTime => Self::invalid("time", "it must leave the player some time"),
            Refusal::SeatTaken => Self::new(
                Code::PermissionDenied,
                "SEAT_TAKEN",
                "authorization: the seat is someone else's; this ticket can only read",
            ),
            Refusal::NoLeaveTime => {
                Self::beyond_ticket("reason", "a ticket allows DESERTION only in a game with a leave_time")
            }
            Refusal::StillPresent => {
                cannot("TOO_EARLY", &"a side has left only if it is to move, and its desertion_time has passed")
            }
            Refusal::LabelMismatch(key) => Self::new(
                Code::Aborted,
                "LABEL_MISMATCH",
                format_args!("the label {} is not as expected; read the game again with Status", quoted(&key)),
            ),
            Refusal::NotOver => {
                cannot("GAME_NOT_OVER", &"only a finished game can be overruled; end this one with End")
            }
        }
    }

    pub(crate) fn bad_token(cause: impl Display) -> Self {
        Self::new(Code::Unauthenticated, "BAD_TOKEN", format_args!("authorization: {cause}"))
    }

    pub(crate) fn missing_scope(scope: &str) -> Self {
        let message = format_args!("authorization: this call needs a token with the scope `{scope}`");
        Self::new(Code::PermissionDenied, "MISSING_SCOPE", message)
    }

    pub(crate) fn ticket_expired() -> Self {
        Self::new(Code::Unauthenticated, TICKET_EXPIRED, "authorization: the ticket has expired; get a new one")
    }

    pub(crate) fn is_ticket_expired(&self) -> bool {
        self.reason == TICKET_EXPIRED
    }

    pub(crate) fn beyond_ticket(field: &str, cause: impl Display) -> Self {
        Self::new(Code::PermissionDenied, "BEYOND_TICKET", format_args!("{field}: {cause}"))
    }

    pub(crate) fn no_ticket_key() -> Self {
        let message = "the server has no key to sign with; give it one in --ticket-keys-file";
        Self::new(Code::FailedPrecondition, "NO_TICKET_KEY", message)
    }

    pub(crate) fn foreign_origin() -> Self {
        Self::new(Code::PermissionDenied, "ORIGIN_NOT_ALLOWED", "origin: it is not among the server's --cors-origin")
    }

    pub(crate) fn foreign_host() -> Self {
        let message = "host: a server with no tokens answers a GET only at a loopback name; see --allow-anonymous";
        Self { message: message.to_owned(), ..Self::foreign_origin() }
    }

    pub(crate) fn too_large(length: impl Display, most: usize) -> Self {
        let advice = match most >> 20 {
            0 => String::new(),
            mebibytes => format!(" ({mebibytes} MiB). Split it, or send PGN in chunks to StreamPgn"),
        };
        let message = format_args!("the request is {length} bytes long; the limit is {most}{advice}");
        Self::new(Code::ResourceExhausted, "MESSAGE_TOO_LARGE", message)
    }

    pub(crate) fn unknown_encoding(field: impl Display, name: &str) -> Self {
        Self::of_protocol(
            Code::Unimplemented,
            format_args!("{field}: {} is not known; use gzip or identity", quoted(name)),
        )
    }

    pub(crate) fn shutting_down() -> Self {
        Self::new(Code::Unavailable, "SHUTTING_DOWN", "the server is stopping; call again to reach another")
    }

    pub(crate) fn deadline_passed() -> Self {
        Self::of_protocol(Code::DeadlineExceeded, "the call's deadline has passed")
    }

    pub(crate) fn cancelled() -> Self {
        Self::of_protocol(Code::Cancelled, "the caller gave up")
    }

    pub(crate) fn bug(cause: impl Display) -> Self {
        let message = "the call met a bug in the server; its log has the details";
        Self { bug: Some(cause.to_string().into()), ..Self::of_protocol(Code::Internal, message) }
    }

    pub(crate) fn panicked(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Self::bug(format_args!("panic: {}", text.unwrap_or("with no message")))
    }
}

fn how_it_ended(GameEnd { outcome, out_of_time, lateness }: &GameEnd) -> String {
    let ending = outcome.ending.name().to_ascii_lowercase().replace('_', " ");
    let how = match (out_of_time, outcome.result) {
        (Some(side), _) if outcome.ending == Ending::Aborted => format!("{side}'s time for a first move ran out"),
        (Some(side), _) => format!("{side}'s time ran out"),
        (None, GameResult::Win(winner)) => format!("{winner} won ({ending})"),
        (None, GameResult::Draw) => format!("it was drawn ({ending})"),
        (None, GameResult::NoResult) => format!("it has no result ({ending})"),
    };
    let when = lateness.map(|late| format!(" {} ms before this move arrived", late.as_millis())).unwrap_or_default();
    format!("The game is over: {how}{when}.")
}

/// Also counts the call as shed.
impl From<Limit> for CallError {
    fn from(limit: Limit) -> Self {
        limit.count_shed();
        let limit = match limit {
            Limit::ProbeBytes => "on open calls of health and reflection".to_owned(),
            Limit::SeatCalls => "on calls a second with tickets for this seat".to_owned(),
            Limit::SeatWatches => "on open watches with tickets for this seat".to_owned(),
            Limit::Spectators => "on spectators, who get half of --max-watchers and of --max-connections".to_owned(),
            _ => format!("--max-{}", limit.name()),
        };
        let message = format_args!("the server is at its limit {limit}; retry after a pause");
        Self::new(Code::ResourceExhausted, "OVERLOADED", message)
    }
}

impl From<FenError> for CallError {
    fn from(error: FenError) -> Self {
        match error.kind {
            FenErrorKind::OverLimit => Self::over_limit("fen", error),
            _ => Self { reason: "INVALID_FEN", ..Self::invalid("fen", error) },
        }
    }
}

impl From<prost::DecodeError> for CallError {
    fn from(error: prost::DecodeError) -> Self {
        Self::invalid("request", error)
    }
}

impl From<tokio::task::JoinError> for CallError {
    fn from(error: tokio::task::JoinError) -> Self {
        error.try_into_panic().map_or_else(|_| Self::shutting_down(), Self::panicked)
    }
}

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        let any = |(name, value)| prost_types::Any { type_url: format!("type.googleapis.com/{name}"), value };
        let details = error.details().map(any).collect();
        let details = pb::Status { code: error.code.into(), message: error.message.clone(), details }.encode_to_vec();
        let mut trailers = MetadataMap::new();
        trailers.insert(REASON_TRAILER, MetadataValue::from_static(error.reason));
        let mut status = Self::with_details_and_metadata(error.code, error.message.clone(), details.into(), trailers);
        status.set_source(Arc::new(error));
        status
    }
}

/// Takes back the error that a status was made from. Any other status is tonic's own, and since `chess-server` has checked
/// a request's envelopes before tonic sees it, that means a message which tonic cannot read.
impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        let own = std::error::Error::source(&status).and_then(|source| source.downcast_ref::<Self>());
        match (own, status.code()) {
            (Some(error), _) => error.clone(),
            (None, Code::Internal) => Self::invalid("request", status.message()),
            (None, code) => Self::of_protocol(code, status.message()),
        }
    }
}

/// As the gRPC specification spells it.
pub(crate) const fn code_name(code: Code) -> &'static str {
    match code {
        Code::Ok => "OK",
        Code::Cancelled => "CANCELLED",
        Code::Unknown => "UNKNOWN",
        Code::InvalidArgument => "INVALID_ARGUMENT",
        Code::DeadlineExceeded => "DEADLINE_EXCEEDED",
        Code::NotFound => "NOT_FOUND",
        Code::AlreadyExists => "ALREADY_EXISTS",
        Code::PermissionDenied => "PERMISSION_DENIED",
        Code::ResourceExhausted => "RESOURCE_EXHAUSTED",
        Code::FailedPrecondition => "FAILED_PRECONDITION",
        Code::Aborted => "ABORTED",
        Code::OutOfRange => "OUT_OF_RANGE",
        Code::Unimplemented => "UNIMPLEMENTED",
        Code::Internal => "INTERNAL",
        Code::Unavailable => "UNAVAILABLE",
        Code::DataLoss => "DATA_LOSS",
        Code::Unauthenticated => "UNAUTHENTICATED",
    }
}

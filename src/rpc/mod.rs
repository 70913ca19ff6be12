//! The two services, which implement tonic's generated traits: the schema's messages in and out, and errors as statuses.

mod attempt;
mod batch;
mod call;
mod codec;
mod error;
mod games;
mod input;
pub(crate) mod json;
mod lists;
mod methods;
mod output;
mod refusals;
mod reply;
mod rules;
pub(crate) mod schema;
mod tickets;
mod times;

pub(crate) use attempt::{Attempt, AttemptSlot};
pub(crate) use call::{Answer, Call, ReplySource, SourceLoss, StreamState, streaming};
pub(crate) use codec::{EncodedStream, RequestCodec, decode, decode_all, decode_each};
pub(crate) use error::{CallError, REASON_TRAILER, code_name};
pub use games::Games;
pub(crate) use games::{FeedReply, StoreLimits, TicketSettings, WatchReply, Witness, check_label, is_game_id};
pub(crate) use methods::{Cost, GamesRpc, Method, Rpc, RulesRpc, Scope, Shape};
#[cfg(feature = "cli")]
pub(crate) use output::pgn_error;
pub(crate) use reply::{Reply, StandardReply};
pub use rules::Rules;
pub(crate) use tickets::{MAX_DELAY, MAX_TICKET_MESSAGE_BYTES, Privilege, Seat, Ticket, TicketSigner, is_subject};

/// The most bytes in a request, and in a reply: clients refuse more by default.
pub(crate) const MAX_MESSAGE_BYTES: usize = 4 << 20;

pub(crate) type Result<T> = std::result::Result<T, CallError>;
/// A stream of requests, or of replies.
pub(crate) type Messages<T> = futures_util::stream::BoxStream<'static, Result<T>>;

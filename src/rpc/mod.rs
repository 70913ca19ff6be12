//! The two services: the schema's messages in and out, and errors as status codes. It knows no protocol.

mod batch;
mod error;
mod games;
mod handler;
mod input;
pub(crate) mod json;
mod lists;
mod methods;
mod output;
mod refusals;
mod reply;
mod rules;
mod tickets;
mod times;

pub(crate) use error::{CallError, REASON_TRAILER, code_name};
pub(crate) use games::{FeedReply, GameService, StoreLimits, WatchReply, check_label, is_game_id};
pub(crate) use handler::{Call, Handler, HandlerInput, HandlerOutput, ReplySource, RequestStream, SourceLoss};
pub(crate) use methods::{Cost, Method, Rpc, Scope, Shape};
#[cfg(feature = "cli")]
pub(crate) use output::pgn_error;
pub(crate) use reply::{Reply, StandardReply};
pub(crate) use rules::RulesService;
pub(crate) use tickets::{MAX_DELAY, MAX_TICKET_MESSAGE_BYTES, Privilege, Seat, Ticket, TicketSigner};

/// The most bytes in a request, and in a reply: clients refuse more by default.
pub(crate) const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// The PGN reader copies what it is given, so it is given little at a time. Other work can run between slices.
const PGN_SLICE_BYTES: usize = 16 << 10;

pub(crate) type Result<T> = std::result::Result<T, CallError>;
pub(crate) type Replies<T> = futures_util::stream::BoxStream<'static, Result<T>>;

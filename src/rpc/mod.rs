//! The two services: wire types in and out, and errors as status codes.

mod batch;
mod call;
pub(crate) mod codec;
mod error;
mod games;
mod input;
pub(crate) mod json;
pub(crate) mod lists;
mod methods;
mod output;
mod refusals;
mod rules;
mod times;

pub(crate) use call::{Call, Messages, Upload};
pub(crate) use error::{CallError, REASON_TRAILER, code_name};
pub(crate) use games::{GameService, StoreLimits};
pub(crate) use methods::{Cost, Method, Scope, Service, Shape};
pub(crate) use rules::{RulesService, direct_handler};
pub(crate) use stubs::{game_service_server::GameServiceServer, rules_service_server::RulesServiceServer};

/// The most bytes in a request, and in a reply: clients refuse more by default.
pub(crate) const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// The PGN reader copies what it is given, so it is given little at a time. Other work gets a turn between slices.
const PGN_SLICE_BYTES: usize = 16 << 10;

type Result<T> = std::result::Result<T, CallError>;
type Reply<T> = std::result::Result<tonic::Response<T>, tonic::Status>;
type Replies<T> = futures_util::stream::BoxStream<'static, std::result::Result<T, tonic::Status>>;

mod stubs {
    include!(concat!(env!("OUT_DIR"), "/stubs/chessrules.v1.rs"));
}

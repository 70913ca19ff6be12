//! The protocols of the one port, a file each, and the router that picks among them.

mod board_svg;
mod classify;
mod compression;
pub(super) mod connect;
mod events;
mod grpc;
mod grpc_web;
mod inspector;
mod lingering;
mod openapi_json;
mod origins;
mod plain_http;
mod probes;
pub(super) mod query;
mod router;

pub(super) use board_svg::RENDER_BOARD;
pub(super) use events::{WATCH, WATCH_GAMES};
pub(super) use origins::Origins;
pub(super) use router::route;

//! One call, whatever protocol carried it. `pipeline.rs` has its steps in order.

mod connect;
mod deadline;
pub(super) mod dress;
mod frames;
pub(super) mod gzip;
mod meter;
mod pipeline;
mod query;
mod request;
pub(super) mod response;
mod routes;
mod translator;
mod wire;

pub(super) use connect::{http_status, wire_name};
pub(super) use pipeline::{Admission, Peer, Pipeline};
pub(super) use request::STREAM_WINDOW_BYTES;
pub(super) use routes::{Route, Routes, route};
pub(super) use wire::{Protocol, Wire};

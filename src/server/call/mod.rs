//! One call, whatever protocol carried it. `pipeline.rs` has its steps in order.

mod deadline;
mod meter;
mod pipeline;
mod request;
pub(super) mod response;
mod routes;

pub(super) use pipeline::{Admission, Peer, Pipeline};
pub(super) use request::STREAM_WINDOW_BYTES;
pub(super) use routes::{Route, Routes, route};

//! One call, whatever protocol carried it. `pipeline.rs` has its steps in order.

mod budget;
mod deadline;
mod meter;
mod pipeline;
mod request;
pub(super) mod response;
mod routes;

pub(super) use budget::{Account, Budgets};
pub(super) use pipeline::{Admission, Peer, Pipeline};
pub(super) use routes::Routes;

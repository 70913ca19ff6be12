//! Shares the server among its callers: memory, the pool, and turns at the store. It knows nothing of what they ask.

mod budget;
mod caller;
mod lane;
mod pool;

pub(crate) use budget::{Account, Budgets, Claim, Purpose};
pub(crate) use caller::Caller;
pub(crate) use lane::{Company, Lane, LaneSize, Turn};
pub(crate) use pool::Pool;

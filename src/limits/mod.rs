//! Shares memory, threads and the store fairly among callers. It knows nothing of what they ask for.

mod budget;
mod caller;
mod crowd_future;
mod crowds;
mod fair_queue;
mod light_callers;
mod pace;
mod page_budget;
mod strangers;
mod thread_pool;
mod waiting;
mod watch_places;

pub(crate) use budget::{Account, Budgets, Purpose, Reservation};
pub(crate) use caller::Caller;
pub(crate) use crowd_future::CrowdFuture;
pub(crate) use fair_queue::{FairQueue, Permit, QueueLimits};
pub(crate) use light_callers::LightCallers;
pub(crate) use pace::{Pace, yield_every};
pub(crate) use page_budget::{PageBudget, PageRoom};
pub(crate) use strangers::{SeatUsage, Strangers};
pub(crate) use thread_pool::ThreadPool;
pub(crate) use waiting::{Waiter, Waiting};
pub(crate) use watch_places::{SpectatorConnection, WatchPlace, WatchPlaces};

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use super::{Caller, Lane, LaneSize};
use crate::telemetry::Limit;

/// So many callers can each have every thread's worth of work under way.
const CALLERS_AT_ONCE: usize = 8;
/// Work that can last for seconds queues again after so many slices, or a few callers could keep every turn.
const SLICES_A_TURN: usize = 16;

/// The threads for long work, which would hold up small calls on the threads that serve connections.
///
/// Long work must yield every fraction of a millisecond, so that the work that is under way takes turns.
#[derive(Clone)]
pub(crate) struct Pool {
    runtime: Handle,
    lane: Arc<Lane>,
    longest_wait: Duration,
}

impl Pool {
    pub(crate) fn new(runtime: Handle, longest_wait: Duration) -> Self {
        let threads = runtime.metrics().num_workers();
        // Work that has begun comes back for more turns, so calls are shed earlier, in `admit`.
        let size = LaneSize { at_once: CALLERS_AT_ONCE * threads, share: threads, most: usize::MAX };
        Self { runtime, lane: Lane::new(size, None), longest_wait }
    }

    /// Asked as soon as a request shows itself to be long, so that one which is shed need not be received.
    pub(crate) fn admit(&self, caller: &Caller) -> Result<(), Limit> {
        if self.lane.is_slower_than(caller, self.longest_wait) { Err(Limit::QueueTime) } else { Ok(()) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.runtime.metrics().num_workers()
    }

    /// Calls `slice` until it has an answer. The state is dropped on the pool.
    pub(crate) async fn run_in_slices<S: Send + 'static, T: Send + 'static>(
        &self,
        caller: &Caller,
        mut state: S,
        slice: fn(&mut S) -> Option<T>,
    ) -> Result<T, tokio::task::JoinError> {
        loop {
            let turn = async move {
                for _ in 0..SLICES_A_TURN {
                    match slice(&mut state) {
                        Some(answer) => return ControlFlow::Break(answer),
                        None => tokio::task::yield_now().await,
                    }
                }
                ControlFlow::Continue(state)
            };
            match self.run(caller, turn).await? {
                ControlFlow::Break(answer) => return Ok(answer),
                ControlFlow::Continue(unfinished) => state = unfinished,
            }
        }
    }

    /// The work stops at its next yield if its caller gives up.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, tokio::task::JoinError> {
        let (lane, caller) = (self.lane.clone(), caller.clone());
        let in_turn = async move {
            let _turn = lane.enter(&caller).await;
            work.await
        };
        AbortOnDropHandle::new(self.runtime.spawn(in_turn)).await
    }
}

//! The threads for long work, which would hold up small calls if it ran on the threads that serve connections.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

use super::{Caller, FairQueue, QueueLimits};
use crate::telemetry::Limit;

/// This many callers can each be running one job for every thread. Any more wait.
const CALLERS_AT_ONCE: usize = 8;
/// A job that can last for seconds queues again after this many slices. Otherwise a few callers could keep every permit.
const SLICES_PER_PERMIT: usize = 16;

/// Runs jobs fairly among callers.
///
/// More jobs run at once than there are threads, so each must yield every fraction of a millisecond.
#[derive(Clone)]
pub(crate) struct ThreadPool {
    /// With `None`, jobs run on the runtime of whoever gives them.
    runtime: Option<Handle>,
    threads: usize,
    queue: Arc<FairQueue>,
    longest_wait: Duration,
}

impl ThreadPool {
    pub(crate) fn new(runtime: Handle, longest_wait: Duration) -> Self {
        let threads = runtime.metrics().num_workers();
        Self::with_threads(Some(runtime), threads, longest_wait)
    }

    /// For services that are mounted in another program. It starts no threads, and sheds nothing.
    pub(crate) fn of_host() -> Self {
        Self::with_threads(None, std::thread::available_parallelism().map_or(1, NonZero::get), Duration::MAX)
    }

    fn with_threads(runtime: Option<Handle>, threads: usize, longest_wait: Duration) -> Self {
        // The queue itself sheds nothing, because a call that is half done may need it again. See `check_wait`.
        let limits = QueueLimits { running: CALLERS_AT_ONCE * threads, share: threads, capacity: usize::MAX };
        Self { runtime, threads, queue: FairQueue::new(limits, None), longest_wait }
    }

    /// Fails if a new job of this caller's would wait too long.
    ///
    /// It is asked as soon as a request is known to be long, so that one which will be shed need not be received.
    pub(crate) fn check_wait(&self, caller: &Caller) -> Result<(), Limit> {
        if self.queue.estimated_wait(caller) > self.longest_wait { Err(Limit::QueueTime) } else { Ok(()) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `job` once the caller has a permit. If the returned future is dropped, the job stops at its next yield.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        caller: &Caller,
        job: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, JoinError> {
        let queue = self.queue.clone();
        let caller = caller.clone();
        let with_permit = async move {
            let _permit = queue.acquire(&caller).await;
            job.await
        };
        let runtime = self.runtime.clone().unwrap_or_else(Handle::current);
        AbortOnDropHandle::new(runtime.spawn(with_permit)).await
    }

    /// Calls `slice` until it returns an answer. `state` is dropped on the pool too, since freeing it can take long.
    pub(crate) async fn run_in_slices<S: Send + 'static, T: Send + 'static>(
        &self,
        caller: &Caller,
        mut state: S,
        slice: fn(&mut S) -> Option<T>,
    ) -> Result<T, JoinError> {
        loop {
            let job = async move {
                for _ in 0..SLICES_PER_PERMIT {
                    match slice(&mut state) {
                        Some(answer) => return ControlFlow::Break(answer),
                        None => tokio::task::yield_now().await,
                    }
                }
                ControlFlow::Continue(state)
            };
            match self.run(caller, job).await? {
                ControlFlow::Break(answer) => return Ok(answer),
                ControlFlow::Continue(unfinished) => state = unfinished,
            }
        }
    }
}

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use super::{Caller, Lane, LaneSize};

/// So many callers can each have every thread's worth of work under way.
const CALLERS_AT_ONCE: usize = 8;

/// The threads for long work, which would hold up small calls on the threads that serve connections.
///
/// Long work must yield every fraction of a millisecond, so that the work that is under way takes turns.
#[derive(Clone)]
pub(crate) struct Pool {
    runtime: Handle,
    lane: Arc<Lane>,
}

impl Pool {
    pub(crate) fn new(runtime: Handle) -> Self {
        let threads = runtime.metrics().num_workers();
        // Nothing is shed here: what waits is bounded by the bytes that it holds.
        let size = LaneSize { at_once: CALLERS_AT_ONCE * threads, share: threads, most: usize::MAX };
        Self { runtime, lane: Lane::new(size, None) }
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

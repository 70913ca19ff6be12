//! Lets calls at the store in turn by caller, so that the store's own queues stay short.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use crate::limits::{Caller, Company, Lane, LaneSize, Turn};
use crate::rpc::Cost;
use crate::telemetry::Limit;

/// A commit or two's worth of one caller's calls, which is what another's may have to wait behind.
const SHARE: usize = 32;
const LARGE_READS_SHARE: usize = 1;
const READS_AT_ONCE: usize = 512;
const LARGE_READ_WAIT: Duration = Duration::from_secs(5);
/// A call that takes longer is waiting for a lock or an outage, and must not keep its caller's other games waiting.
const LONGEST_TURN: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(crate) struct StoreLimits {
    pub(crate) waiting_writes: usize,
    pub(crate) large_reads: usize,
}

pub(super) struct Turns {
    writes: Arc<Lane>,
    reads: Arc<Lane>,
    large_reads: Arc<Lane>,
}

impl Turns {
    pub(super) fn new(limits: StoreLimits) -> Self {
        let company = Arc::new(Company::default());
        let lane = |at_once, share, most| Lane::new(LaneSize { at_once, share, most }, Some(company.clone()));
        Self {
            // Half of them wait here, where a greedy caller's can still be shed to make room.
            writes: lane(limits.waiting_writes.div_ceil(2), SHARE, limits.waiting_writes),
            // Waiting reads are bounded by the bytes that they hold.
            reads: lane(READS_AT_ONCE, SHARE, usize::MAX),
            large_reads: lane(limits.large_reads, LARGE_READS_SHARE, usize::MAX),
        }
    }

    pub(super) async fn wait(&self, cost: Cost, caller: &Caller) -> Result<Turn, Limit> {
        match cost {
            Cost::Write => self.writes.enter(caller).await.ok_or(Limit::WaitingWrites),
            Cost::LargeRead => {
                timeout(LARGE_READ_WAIT, self.large_reads.enter(caller)).await.ok().flatten().ok_or(Limit::LargeReads)
            }
            Cost::Read | Cost::BySize | Cost::Search => self.reads.enter(caller).await.ok_or(Limit::RequestBytes),
        }
    }

    pub(super) async fn take<T>(cost: Cost, mut turn: Turn, mut work: impl Future<Output = T> + Unpin) -> T {
        // Large reads keep their turn, because it also bounds their memory.
        if cost != Cost::LargeRead {
            match timeout(LONGEST_TURN, &mut work).await {
                Ok(done) => return done,
                Err(_) => turn.step_aside(),
            }
        }
        work.await
    }
}

//! Calls queue here for the store, fairly among callers, so that the store's own first-come queues stay short.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::timeout;

use crate::limits::{Caller, FairQueue, LightCallers, Pace, Permit, QueueLimits};
use crate::rpc::Cost;
use crate::telemetry::Limit;

/// How many of one caller's calls may be at the store, and so ahead of another's. They fill one or two commits.
const SHARE: usize = 32;
const LARGE_READS_SHARE: usize = 1;
const READS_AT_ONCE: usize = 512;
const LARGE_READ_WAIT: Duration = Duration::from_secs(5);
/// A call that takes longer is waiting for a lock or an outage, and must not keep its caller's other games waiting.
const SLOW_CALL: Duration = Duration::from_millis(100);
/// For so long after a change, games count as being played.
const LIVE_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) struct StoreLimits {
    pub(crate) waiting_writes: usize,
    pub(crate) large_reads: usize,
}

pub(super) struct StoreQueues {
    writes: Arc<FairQueue>,
    reads: Arc<FairQueue>,
    large_reads: Arc<FairQueue>,
    light_callers: Arc<LightCallers>,
    live_changes: AtomicU64,
    last_live_change: Mutex<Option<Instant>>,
}

impl StoreQueues {
    pub(super) fn new(limits: StoreLimits) -> Self {
        let light_callers = Arc::new(LightCallers::default());
        let queue = |running, share, capacity| {
            FairQueue::new(QueueLimits { running, share, capacity }, Some(light_callers.clone()))
        };
        Self {
            // Only half go on to the store. The rest wait here, where a busy caller's can still be shed to make room.
            writes: queue(limits.waiting_writes.div_ceil(2), SHARE, limits.waiting_writes),
            // Reads need no capacity, because the memory budget bounds how many can wait.
            reads: queue(READS_AT_ONCE, SHARE, usize::MAX),
            large_reads: queue(limits.large_reads, LARGE_READS_SHARE, usize::MAX),
            light_callers,
            live_changes: AtomicU64::new(0),
            last_live_change: Mutex::default(),
        }
    }

    /// Whether anyone else has lately been asking for little, and should not be kept waiting.
    pub(super) fn has_light_caller_besides(&self, caller: &Caller) -> bool {
        self.light_callers.any_besides(caller)
    }

    /// How many changes have been asked of this server, imports aside. While it rises, imports and exports hold back.
    pub(super) fn live_changes(&self) -> u64 {
        self.live_changes.load(Relaxed)
    }

    pub(super) fn archive_pace(&self) -> Pace {
        let is_live = self.last_live_change.lock().is_some_and(|last| last.elapsed() < LIVE_TIME);
        if is_live { Pace::GivingWay } else { Pace::Full }
    }

    pub(super) async fn acquire_for_import(&self, caller: &Caller) -> Result<Permit, Limit> {
        self.writes.acquire(caller).await.ok_or(Limit::WaitingWrites)
    }

    pub(super) async fn acquire(&self, cost: Cost, caller: &Caller) -> Result<Permit, Limit> {
        match cost {
            Cost::Write => {
                self.live_changes.fetch_add(1, Relaxed);
                *self.last_live_change.lock() = Some(Instant::now());
                self.writes.acquire(caller).await.ok_or(Limit::WaitingWrites)
            }
            Cost::LargeRead => {
                timeout(LARGE_READ_WAIT, self.large_reads.acquire(caller)).await.ok().flatten().ok_or(Limit::LargeReads)
            }
            Cost::Read | Cost::BySize | Cost::Search => self.reads.acquire(caller).await.ok_or(Limit::RequestBytes),
        }
    }
}

/// Runs `work`, and lets the next call in early if it is slow.
pub(super) async fn run_with_permit<T>(cost: Cost, mut permit: Permit, mut work: impl Future<Output = T> + Unpin) -> T {
    // A large read keeps its slot however long it takes, because the slots also bound the memory of large reads.
    if cost != Cost::LargeRead {
        match timeout(SLOW_CALL, &mut work).await {
            Ok(done) => return done,
            Err(_) => permit.release_slot(),
        }
    }
    work.await
}

//! One single-threaded runtime a core for connections, and a pool for long work.
//!
//! A connection's calls stay on its thread, so their replies leave in one write, and nothing is handed over.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::limits::ThreadPool;

pub(in crate::server) struct Threads {
    workers: Vec<Arc<ServingThread>>,
    pool: ThreadPool,
    _stop: DropGuard,
}

struct ServingThread {
    runtime: Handle,
    connections: AtomicUsize,
}

/// Counts a connection towards its thread's load until it is dropped.
pub(super) struct ThreadAssignment(Arc<ServingThread>);

impl ThreadAssignment {
    pub(super) fn runtime(&self) -> &Handle {
        &self.0.runtime
    }
}

impl Drop for ThreadAssignment {
    fn drop(&mut self) {
        self.0.connections.fetch_sub(1, Relaxed);
    }
}

fn cannot_start(error: std::io::Error) -> String {
    format!("cannot start a thread: {error}")
}

pub(in crate::server) fn single_threaded() -> Result<Runtime, String> {
    Builder::new_current_thread().enable_all().build().map_err(cannot_start)
}

/// The pool's threads have a lower priority. Otherwise, with every core busy on long work, a connection's thread that
/// wakes for a small call would wait milliseconds for the kernel to run it.
fn lower_priority() {
    // Only Linux sets this for one thread, and not for the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

impl Threads {
    pub(in crate::server) fn start(count: Option<usize>, max_queue_time: Duration) -> Result<Self, String> {
        let count = count.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        let stop = CancellationToken::new();
        let run_on_own_thread = |name: &str, runtime: Runtime| {
            let handle = runtime.handle().clone();
            let stopped = stop.clone().cancelled_owned();
            let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || runtime.block_on(stopped));
            thread.map(|_| handle).map_err(cannot_start)
        };
        let worker = |runtime| Arc::new(ServingThread { runtime, connections: AtomicUsize::new(0) });
        let workers = (0..count)
            .map(|_| run_on_own_thread("connections", single_threaded()?).map(worker))
            .collect::<Result<_, _>>()?;
        // The pool looks for new jobs at every yield, so that they do not wait for the jobs that have begun.
        let pool = Builder::new_multi_thread()
            .worker_threads(count)
            .global_queue_interval(1)
            .thread_name("pool")
            .on_thread_start(lower_priority)
            .enable_time()
            .build();
        let pool = ThreadPool::new(run_on_own_thread("pool-owner", pool.map_err(cannot_start)?)?, max_queue_time);
        Ok(Self { workers, pool, _stop: stop.drop_guard() })
    }

    pub(in crate::server) fn pool(&self) -> ThreadPool {
        self.pool.clone()
    }

    /// Assigns a new connection to the thread that has the fewest.
    pub(super) fn least_busy(&self) -> Option<ThreadAssignment> {
        let worker = self.workers.iter().min_by_key(|worker| worker.connections.load(Relaxed))?;
        worker.connections.fetch_add(1, Relaxed);
        Some(ThreadAssignment(worker.clone()))
    }
}

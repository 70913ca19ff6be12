//! One single-threaded runtime a core for connections, and a pool for long work.
//!
//! A connection's calls stay on its thread, so their replies leave in one write, and nothing is handed over.

use std::num::NonZero;
use std::sync::Arc;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::rpc::Pool;

pub(in crate::server) struct Threads {
    /// Each connection holds a clone of its thread's `Arc`, which thereby counts them.
    workers: Vec<Arc<Handle>>,
    pool: Pool,
    _stop: DropGuard,
}

fn cannot_start(error: std::io::Error) -> String {
    format!("cannot start a thread: {error}")
}

pub(in crate::server) fn single_threaded() -> Result<Runtime, String> {
    Builder::new_current_thread().enable_all().build().map_err(cannot_start)
}

impl Threads {
    pub(in crate::server) fn start(count: Option<usize>) -> Result<Self, String> {
        let count = count.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        let stop = CancellationToken::new();
        let keep = |name: &str, runtime: Runtime| {
            let (handle, stopped) = (runtime.handle().clone(), stop.clone().cancelled_owned());
            let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || runtime.block_on(stopped));
            thread.map(|_| handle).map_err(cannot_start)
        };
        let workers =
            (0..count).map(|_| keep("connections", single_threaded()?).map(Arc::new)).collect::<Result<_, _>>()?;
        let pool = Builder::new_multi_thread().worker_threads(count).thread_name("pool").enable_time().build();
        let pool = Pool::new(keep("pool-owner", pool.map_err(cannot_start)?)?);
        Ok(Self { workers, pool, _stop: stop.drop_guard() })
    }

    pub(in crate::server) fn pool(&self) -> Pool {
        self.pool.clone()
    }

    /// The thread with the fewest connections. Hold it while the new one is open.
    pub(in crate::server) fn least_busy(&self) -> Option<Arc<Handle>> {
        self.workers.iter().min_by_key(|worker| Arc::strong_count(worker)).cloned()
    }
}

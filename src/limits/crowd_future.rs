//! One piece of work that thousands of tasks wait for.
//!
//! A thread runs its tasks in the order in which they were woken. If a whole crowd were woken at once, every other call
//! on its thread would wait until all of them had been served. So they are woken a few at a time.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

/// Each takes some microseconds to write to its socket. Between two groups the thread looks for other calls.
const WOKEN_TOGETHER: usize = 16;

/// The work begins when someone first waits for it, and is given up when this is dropped.
pub(crate) struct CrowdFuture<T> {
    work: Shared<BoxFuture<'static, T>>,
    gates: Mutex<Vec<Gate>>,
}

/// Where the waiters of one thread queue.
struct Gate {
    thread: ThreadId,
    queue: Arc<Semaphore>,
    /// It does the work in a task of its own, because a waiter whose client has stopped reading is no longer polled.
    _opener: AbortOnDropHandle<()>,
}

/// Lets everyone through when it is dropped, even if the work has panicked.
struct Opening(Arc<Semaphore>);

impl Drop for Opening {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<T: Clone + Send + Sync + 'static> CrowdFuture<T> {
    pub(crate) fn new(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self { work: work.boxed().shared(), gates: Mutex::default() }
    }

    /// The result, if the work is done.
    pub(crate) fn peek(&self) -> Option<&T> {
        self.work.peek()
    }

    pub(crate) async fn wait(&self) -> T {
        if self.peek().is_none() {
            let queue = self.queue_of_this_thread();
            if let Ok(permit) = queue.acquire().await {
                permit.forget();
            }
        }
        self.work.clone().await
    }

    fn queue_of_this_thread(&self) -> Arc<Semaphore> {
        let thread = thread::current().id();
        let gates = &mut *self.gates.lock();
        if let Some(gate) = gates.iter().find(|gate| gate.thread == thread) {
            return gate.queue.clone();
        }
        let queue = Arc::new(Semaphore::new(0));
        let opener = tokio::spawn(open_after(self.work.clone(), Opening(queue.clone())));
        gates.push(Gate { thread, queue: queue.clone(), _opener: AbortOnDropHandle::new(opener) });
        queue
    }
}

async fn open_after(work: impl Future, opening: Opening) {
    work.await;
    let queue = &opening.0;
    queue.add_permits(WOKEN_TOGETHER);
    // Permits are left over only once nobody is waiting.
    while queue.available_permits() == 0 {
        tokio::task::yield_now().await;
        queue.add_permits(WOKEN_TOGETHER);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use futures_util::future::{join_all, poll_immediate};
    use tokio::sync::oneshot;
    use tokio::task::yield_now;

    use super::*;

    #[tokio::test]
    async fn other_tasks_run_while_a_crowd_is_woken_and_waiters_that_are_not_polled_hold_up_nobody() {
        const CROWD: usize = 1000;
        let (finish, finished) = oneshot::channel();
        let work = Arc::new(CrowdFuture::new(finished.map(Result::unwrap)));
        let mut stalled: Vec<_> = (0..3 * WOKEN_TOGETHER).map(|_| Box::pin(work.wait())).collect();
        for waiter in &mut stalled {
            assert!(poll_immediate(waiter).await.is_none());
        }

        let waiting = Arc::new(AtomicUsize::new(0));
        let wait = |_| {
            let work = work.clone();
            let waiting = waiting.clone();
            tokio::spawn(async move {
                waiting.fetch_add(1, Relaxed);
                let result = work.wait().await;
                waiting.fetch_sub(1, Relaxed);
                result
            })
        };
        let crowd: Vec<_> = (0..CROWD).map(wait).collect();
        while waiting.load(Relaxed) < CROWD {
            yield_now().await;
        }

        finish.send(7).unwrap();
        let mut before = CROWD;
        while before > 0 {
            yield_now().await;
            let now = waiting.load(Relaxed);
            assert!(before - now <= 2 * WOKEN_TOGETHER, "{} were served in one turn", before - now);
            before = now;
        }
        assert!(join_all(crowd).await.into_iter().all(|result| result.unwrap() == 7));
        assert_eq!(join_all(stalled).await, [7; 3 * WOKEN_TOGETHER]);
    }
}

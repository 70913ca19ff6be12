//! How long work lets other work run.

/// About a third of a millisecond of an import or an export.
const GAMES_BETWEEN_YIELDS: usize = 16;
const GAMES_BETWEEN_THREAD_YIELDS: usize = 4;

/// Lets the thread's other tasks run after each `interval` of the items that are `done`.
pub(crate) async fn yield_every(interval: usize, done: usize) {
    if done.is_multiple_of(interval) {
        tokio::task::yield_now().await;
    }
}

/// How a job on the pool works through an archive.
#[derive(Clone, Copy)]
pub(crate) enum Pace {
    /// It yields to the pool's other jobs.
    Full,
    /// It also yields to other threads, which costs it a tenth of its speed. The system would otherwise let a move wait
    /// some milliseconds for this job's core.
    GivingWay,
}

impl Pace {
    pub(crate) async fn yield_after(self, games: usize) {
        if matches!(self, Self::GivingWay) && games.is_multiple_of(GAMES_BETWEEN_THREAD_YIELDS) {
            std::thread::yield_now();
        }
        yield_every(GAMES_BETWEEN_YIELDS, games).await;
    }
}

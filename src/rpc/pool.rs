use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use super::Result;

/// The threads for long work, which would hold up small calls on the threads that serve connections.
#[derive(Clone)]
pub(crate) struct Pool(Handle);

impl Pool {
    pub(crate) fn new(runtime: Handle) -> Self {
        Self(runtime)
    }

    /// Work that has not begun when its caller gives up is never done.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        AbortOnDropHandle::new(self.0.spawn(work)).await?
    }
}

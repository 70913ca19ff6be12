//! Drops a reply that its caller has stopped reading, so that it cannot hold the memory budget for ever.
//!
//! hyper does not poll a body while it has nowhere to put the bytes, so a body cannot time itself out. Instead the body
//! notes in a task-local that it is waiting, and a wrapper round hyper's task drops the whole task when the wait is too
//! long. Under HTTP/2 a task is one call, which is then reset. Under HTTP/1 it is the connection, which is closed.
//! What hyper has finished with is in `outbox.rs`.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::sleep;

use super::stream_terms::StreamTerms;

tokio::task_local! {
    static REPLY: Cell<ReplyState>;
}

/// How long a reply may wait for its caller.
#[derive(Clone)]
pub(super) enum Patience {
    SendTimeout,
    /// For the short messages of a stream, whose slow reader only falls behind.
    WhileStreamLasts(Arc<StreamTerms>),
}

enum ReplyState {
    /// No reply is waiting for its caller.
    Absent,
    /// It is new, or a piece of it has been taken since the task last went to sleep.
    Moving(Patience),
    /// It is as it was when the task last went to sleep.
    Unchanged,
}

/// Marks the current task's reply as waiting to be read, until it is dropped.
pub(super) struct SendTimer(Patience);

impl SendTimer {
    pub(super) fn start(patience: Patience) -> Self {
        let timer = Self(patience);
        timer.restart();
        timer
    }

    pub(super) fn restart(&self) {
        set_state(ReplyState::Moving(self.0.clone()));
    }
}

impl Drop for SendTimer {
    fn drop(&mut self) {
        set_state(ReplyState::Absent);
    }
}

fn set_state(state: ReplyState) {
    let _ = REPLY.try_with(|reply| reply.set(state));
}

/// Runs one of hyper's tasks. Gives `None` if the task was dropped because its reply stalled for too long.
pub(in crate::server) fn with_send_timeout<F: Future>(
    limit: Duration,
    task: F,
) -> impl Future<Output = Option<F::Output>> {
    REPLY.scope(Cell::new(ReplyState::Absent), Watchdog { task, limit, timer: None })
}

pin_project_lite::pin_project! {
    struct Watchdog<F> {
        #[pin]
        task: F,
        limit: Duration,
        // Nearly every reply is sent without waiting, and never needs one.
        timer: Option<BoxFuture<'static, ()>>,
    }
}

impl<F: Future> Future for Watchdog<F> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(output) = this.task.poll(cx) {
            return Poll::Ready(Some(output));
        }
        match REPLY.try_with(|reply| reply.replace(ReplyState::Unchanged)).unwrap_or(ReplyState::Absent) {
            ReplyState::Absent => *this.timer = None,
            ReplyState::Moving(Patience::SendTimeout) => *this.timer = Some(sleep(*this.limit).boxed()),
            ReplyState::Moving(Patience::WhileStreamLasts(terms)) => {
                *this.timer = Some(terms.until_pointless().boxed())
            }
            ReplyState::Unchanged => {}
        }
        let Some(timer) = this.timer else { return Poll::Pending };
        ready!(timer.as_mut().poll(cx));
        tracing::debug!("dropped a reply that its caller did not read in time");
        Poll::Ready(None)
    }
}

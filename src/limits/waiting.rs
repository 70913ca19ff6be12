//! Whether anyone still waits for a call's answer. A change runs in a task of its own, which outlives its call.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// A client that has closed its sending side may still be reading, or may have timed out. One that reads has closed it
/// at once, and nearly always has its answer within this time.
const HALF_CLOSED_WAIT: Duration = Duration::from_millis(250);

/// Kept by a call for as long as its answer is wanted.
#[derive(Clone)]
pub(crate) struct Waiter(Arc<Terms>);

struct Terms {
    began: Instant,
    deadline: Option<Instant>,
    half_closed: CancellationToken,
}

/// Tells whether its [`Waiter`] still waits. The default one has no waiter.
#[derive(Clone, Default)]
pub(crate) struct Waiting(Weak<Terms>);

impl Waiter {
    pub(crate) fn new(began: Instant, deadline: Option<Instant>, half_closed: CancellationToken) -> Self {
        Self(Arc::new(Terms { began, deadline, half_closed }))
    }

    pub(crate) fn waiting(&self) -> Waiting {
        Waiting(Arc::downgrade(&self.0))
    }
}

impl Waiting {
    pub(crate) fn is_given_up(&self) -> bool {
        let Some(terms) = self.0.upgrade() else { return true };
        terms.deadline.is_some_and(|deadline| deadline <= Instant::now())
            || terms.half_closed.is_cancelled() && terms.began.elapsed() > HALF_CLOSED_WAIT
    }
}

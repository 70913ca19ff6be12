//! The responses of one connection that hyper has finished with, and that have not yet left.
//!
//! The HTTP/2 library queues them for as long as the client does not read, and by then their calls can no longer be
//! reset. So if they stay too long, or if too many of them are charged to no budget, the connection is closed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

/// An error takes about 2 KiB while it waits. A connection may always have this many.
const FEW_ERRORS: usize = 32;
/// Once the whole server has more than this, the connections that have more than a few are in danger.
const MOST_ERRORS: usize = 4096;
/// Such a connection must read half of them in this time. That spares one whose many calls have all failed at once.
const TIME_TO_READ_ERRORS: Duration = Duration::from_millis(250);

/// How many errors wait on all of a server's connections. Any response that has no reservation counts as an error.
#[derive(Clone, Default)]
pub(in crate::server) struct UnreadErrors(Arc<AtomicUsize>);

pub(in crate::server) struct Outbox {
    waiting: Mutex<Waiting>,
    errors: AtomicUsize,
    errors_of_server: UnreadErrors,
    has_too_many_errors: Notify,
}

#[derive(Default)]
struct Waiting {
    /// Since when each response has waited. The numbers rise, so the oldest is first.
    since: BTreeMap<u64, Instant>,
    last_number: u64,
}

/// Counts a response as waiting until it is dropped.
pub(super) struct OutboxEntry {
    outbox: Arc<Outbox>,
    number: u64,
    is_error: bool,
}

impl Outbox {
    pub(in crate::server) fn new(errors_of_server: UnreadErrors) -> Arc<Self> {
        Arc::new(Self {
            waiting: Mutex::default(),
            errors: AtomicUsize::new(0),
            errors_of_server,
            has_too_many_errors: Notify::new(),
        })
    }

    pub(super) fn add(self: &Arc<Self>, is_error: bool) -> OutboxEntry {
        if is_error {
            self.errors.fetch_add(1, Relaxed);
            self.errors_of_server.0.fetch_add(1, Relaxed);
            if self.is_over_limit() {
                self.has_too_many_errors.notify_one();
            }
        }
        let waiting = &mut *self.waiting.lock();
        waiting.last_number += 1;
        waiting.since.insert(waiting.last_number, Instant::now());
        OutboxEntry { outbox: self.clone(), number: waiting.last_number, is_error }
    }

    fn is_over_limit(&self) -> bool {
        self.errors.load(Relaxed) > FEW_ERRORS && self.errors_of_server.0.load(Relaxed) > MOST_ERRORS
    }

    /// Waits until the connection must be closed.
    pub(in crate::server) async fn until_neglected(&self, send_timeout: Duration) {
        tokio::select! {
            biased;
            () = self.until_one_has_waited(send_timeout) => {}
            () = self.until_errors_pile_up() => {}
        }
    }

    async fn until_one_has_waited(&self, limit: Duration) {
        loop {
            let oldest = self.waiting.lock().since.first_key_value().map(|(_, since)| *since);
            let Some(overdue_at) = oldest.unwrap_or_else(Instant::now).checked_add(limit) else {
                return std::future::pending().await;
            };
            if oldest.is_some() && overdue_at <= Instant::now() {
                return;
            }
            sleep_until(overdue_at).await;
        }
    }

    async fn until_errors_pile_up(&self) {
        loop {
            self.has_too_many_errors.notified().await;
            while self.is_over_limit() {
                let before = self.errors.load(Relaxed);
                sleep(TIME_TO_READ_ERRORS).await;
                if self.is_over_limit() && self.errors.load(Relaxed) > before / 2 {
                    return;
                }
            }
        }
    }
}

impl Drop for OutboxEntry {
    fn drop(&mut self) {
        self.outbox.waiting.lock().since.remove(&self.number);
        if self.is_error {
            self.outbox.errors.fetch_sub(1, Relaxed);
            self.outbox.errors_of_server.0.fetch_sub(1, Relaxed);
        }
    }
}

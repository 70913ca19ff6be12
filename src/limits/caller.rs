use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Whose call it is, when work is shared out: a token's name, or else a connection.
#[derive(Clone)]
pub(crate) struct Caller(Arc<Identity>);

struct Identity {
    number: u64,
    name: String,
    held_bytes: AtomicUsize,
}

impl Caller {
    pub(crate) fn named(name: &str) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Identity { number: NEXT.fetch_add(1, Relaxed), name: name.to_owned(), held_bytes: 0.into() }))
    }

    pub(crate) fn anonymous() -> Self {
        Self::named("")
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    pub(super) fn number(&self) -> u64 {
        self.0.number
    }

    /// Of all its requests and unread replies.
    pub(super) fn held_bytes(&self) -> &AtomicUsize {
        &self.0.held_bytes
    }
}

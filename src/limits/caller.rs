//! Who a call is charged to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// The unit of fairness. All calls with tokens of one name are one caller, and so are those with tickets for one seat
/// of one game. Without tokens, each connection is one.
#[derive(Clone)]
pub(crate) struct Caller(Arc<CallerData>);

/// Tells callers apart, since anonymous ones all have the same name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CallerId(u64);

struct CallerData {
    id: CallerId,
    name: String,
    is_holder: bool,
    reserved_bytes: AtomicUsize,
}

impl Caller {
    pub(crate) fn named(name: &str) -> Self {
        Self::new(name.to_owned(), false)
    }

    /// Those who show tickets for one seat of one game.
    pub(super) fn holders_of(seat: &str) -> Self {
        Self::new(format!("ticket:{seat}"), true)
    }

    fn new(name: String, is_holder: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = CallerId(NEXT_ID.fetch_add(1, Relaxed));
        Self(Arc::new(CallerData { id, name, is_holder, reserved_bytes: AtomicUsize::new(0) }))
    }

    pub(crate) fn anonymous() -> Self {
        Self::named("")
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    pub(super) fn is_holder(&self) -> bool {
        self.0.is_holder
    }

    pub(super) fn id(&self) -> CallerId {
        self.0.id
    }

    /// The bytes reserved for all of its requests and unread replies, on every connection.
    pub(super) fn reserved_bytes(&self) -> &AtomicUsize {
        &self.0.reserved_bytes
    }
}

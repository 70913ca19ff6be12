//! Bounds the memory of the pages that streams have read from the store and not yet sent.
//!
//! A reader that stops keeps its page. So each page may take only a part of what is free, and pages get shorter as more
//! of them are kept. No reader is ever refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One page takes at most one in this many of the free bytes.
const PARTS: usize = 16;

pub(crate) struct PageBudget {
    limit: usize,
    used: AtomicUsize,
}

/// The bytes that one page may take. Dropping it returns them.
pub(crate) struct PageRoom {
    budget: Arc<PageBudget>,
    bytes: usize,
}

impl PageBudget {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    /// The most that a page could get now, beyond the least that it needs.
    pub(crate) fn share(&self) -> usize {
        self.limit.saturating_sub(self.used.load(Relaxed)) / PARTS
    }

    /// Gives up to `wanted` bytes, and `least` however full the budget is.
    pub(crate) fn take(self: &Arc<Self>, least: usize, wanted: usize) -> PageRoom {
        let bytes = wanted.min(self.share()).max(least);
        self.used.fetch_add(bytes, Relaxed);
        PageRoom { budget: self.clone(), bytes }
    }
}

impl PageRoom {
    pub(crate) const fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        let spare = self.bytes.saturating_sub(bytes);
        self.budget.used.fetch_sub(spare, Relaxed);
        self.bytes -= spare;
    }
}

impl Drop for PageRoom {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

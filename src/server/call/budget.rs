//! Bounds the bytes that calls hold. They are charged as they arrive, so a promised length costs nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::rpc::CallError;
use crate::telemetry::Limit;

/// About what an open call takes before its message.
const CALL_BYTES: usize = 2 << 10;
/// Larger calls leave an eighth of the budget to the small ones.
const SMALL_BYTES: usize = 16 << 10;
/// A connection with no more calls than this has its small ones served however full the budget is,
/// so that other connections cannot shut it out.
const FEW_CALLS: usize = 32;
const OPEN_BUDGET_BYTES: usize = 8 << 20;

struct Budget {
    most: usize,
    used: AtomicUsize,
}

pub(in crate::server) struct Budgets {
    guarded: Budget,
    /// For health and reflection, which need no token and so must not spend the others' share.
    open: Budget,
}

impl Budgets {
    pub(in crate::server) fn new(most: usize) -> Self {
        let budget = |most| Budget { most, used: AtomicUsize::new(0) };
        Self { guarded: budget(most), open: budget(OPEN_BUDGET_BYTES) }
    }
}

/// One connection's use of the budgets. Each claim holds a clone of its `Arc`, which thereby counts them.
pub(in crate::server) struct Account {
    budgets: Arc<Budgets>,
}

impl Account {
    /// The connection and its peer.
    const OWNERS: usize = 2;

    pub(in crate::server) fn new(budgets: Arc<Budgets>) -> Self {
        Self { budgets }
    }

    fn calls(self: &Arc<Self>) -> usize {
        Arc::strong_count(self).saturating_sub(Self::OWNERS)
    }

    pub(in crate::server) fn is_idle(self: &Arc<Self>) -> bool {
        self.calls() == 0
    }

    pub(in crate::server) fn claim(self: &Arc<Self>, is_open: bool) -> Claim {
        Claim { account: self.clone(), is_open, charged: 0 }
    }
}

/// What one call holds, until it is dropped.
pub(in crate::server) struct Claim {
    account: Arc<Account>,
    is_open: bool,
    charged: usize,
}

impl Claim {
    fn budget(&self) -> &Budget {
        if self.is_open { &self.account.budgets.open } else { &self.account.budgets.guarded }
    }

    /// Raises the claim to a call with `bytes` of request, unless it is that high already.
    pub(in crate::server) fn hold(&mut self, bytes: usize) -> Result<(), CallError> {
        let most = self.budget().most;
        self.raise(bytes, if bytes <= SMALL_BYTES { most } else { most - most / 8 })
    }

    /// A reply may overdraw the budget: under overload it is always full, and the work would all be wasted.
    pub(in crate::server) fn hold_reply(&mut self, bytes: usize) -> Result<(), CallError> {
        self.raise(bytes, self.budget().most.saturating_mul(2))
    }

    fn raise(&mut self, bytes: usize, most: usize) -> Result<(), CallError> {
        let Some(more) = (CALL_BYTES + bytes).checked_sub(self.charged).filter(|more| *more > 0) else { return Ok(()) };
        let used = &self.budget().used;
        if used.fetch_add(more, Relaxed) + more > most && (bytes > SMALL_BYTES || self.account.calls() > FEW_CALLS) {
            used.fetch_sub(more, Relaxed);
            return Err(CallError::overloaded(Limit::RequestBytes));
        }
        self.charged += more;
        Ok(())
    }

    pub(in crate::server) fn release(&mut self) {
        self.budget().used.fetch_sub(self.charged, Relaxed);
        self.charged = 0;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.release();
    }
}

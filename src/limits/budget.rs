//! Bounds the bytes that calls hold. They are charged as they arrive, so a promised length costs nothing.
//!
//! The more a caller holds, the more it must leave free. So as a budget fills, the greediest are refused first, and
//! there is always room for a caller who asks for much less than they do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Caller;
use crate::telemetry::Limit;

/// About what an open call takes with a short message.
const CALL_BYTES: usize = 2 << 10;
/// Messages are charged in whole units, so that a short one need not touch the counters that all threads share.
const UNIT_BYTES: usize = 512;
/// A connection with no more than a few calls has those of this size served however full the budget is.
const SMALL_BYTES: usize = 16 << 10;
const FEW_CALLS: usize = 32;
const PROBE_BUDGET_BYTES: usize = 8 << 20;

const fn charge_for(bytes: usize) -> usize {
    CALL_BYTES + bytes - bytes % UNIT_BYTES
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Request,
    /// The requests of a stream. Its caller can keep them waiting for ever by not reading, so they leave more room.
    Upload,
    /// Under overload the requests' budget is always full, and finished work would be thrown away.
    Reply,
    /// Health and reflection need no token, and so must not spend the others' share.
    Probe,
}

struct Budget {
    most: usize,
    used: AtomicUsize,
}

pub(crate) struct Budgets {
    requests: Budget,
    replies: Budget,
    probes: Budget,
}

impl Budgets {
    pub(crate) fn new(most: usize) -> Self {
        let budget = |most| Budget { most, used: AtomicUsize::new(0) };
        Self { requests: budget(most), replies: budget(most), probes: budget(PROBE_BUDGET_BYTES) }
    }
}

/// One connection's use of the budgets.
pub(crate) struct Account {
    budgets: Arc<Budgets>,
    claims: AtomicUsize,
}

impl Account {
    pub(crate) fn new(budgets: Arc<Budgets>) -> Self {
        Self { budgets, claims: AtomicUsize::new(0) }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.claims.load(Relaxed) == 0
    }

    pub(crate) fn claim(self: &Arc<Self>, caller: Caller, purpose: Purpose) -> Claim {
        self.claims.fetch_add(1, Relaxed);
        Claim { account: self.clone(), caller, purpose, charged: 0 }
    }
}

/// What one call holds, until it is dropped.
pub(crate) struct Claim {
    account: Arc<Account>,
    caller: Caller,
    purpose: Purpose,
    charged: usize,
}

impl Claim {
    fn budget(&self) -> &Budget {
        match self.purpose {
            Purpose::Request | Purpose::Upload => &self.account.budgets.requests,
            Purpose::Reply => &self.account.budgets.replies,
            Purpose::Probe => &self.account.budgets.probes,
        }
    }

    /// Another claim, for the same call.
    pub(crate) fn beside(&self) -> Self {
        self.account.claim(self.caller.clone(), self.purpose)
    }

    /// Raises the claim to a call that holds `bytes`, unless it is that high already.
    pub(crate) fn hold(&mut self, bytes: usize) -> Result<(), Limit> {
        let wanted = charge_for(bytes);
        let Some(more) = wanted.checked_sub(self.charged).filter(|more| *more > 0) else { return Ok(()) };
        let Budget { most, used } = self.budget();
        let (used_before, held_before) =
            (used.fetch_add(more, Relaxed), self.caller.held_bytes().fetch_add(more, Relaxed));
        let for_other_calls = held_before.saturating_sub(self.charged) / 2;
        let needed = match self.purpose {
            Purpose::Reply => for_other_calls,
            Purpose::Upload if used_before > self.charged => more + for_other_calls + wanted.min(most / 8) + most / 4,
            _ => more + for_other_calls + wanted.min(most / 8),
        };
        let is_modest = bytes <= SMALL_BYTES && self.account.claims.load(Relaxed) <= FEW_CALLS;
        let fits = is_modest || used_before + needed <= *most;
        self.charged = wanted;
        if !fits {
            self.refund(more);
            return Err(if self.purpose == Purpose::Probe { Limit::ProbeBytes } else { Limit::RequestBytes });
        }
        Ok(())
    }

    /// Lowers the claim to a call that holds `bytes`, unless it is that low already.
    pub(crate) fn shrink(&mut self, bytes: usize) {
        self.refund(self.charged.saturating_sub(charge_for(bytes)));
    }

    /// The request is done with, and its reply waits to be read.
    pub(crate) fn hold_reply(&mut self, bytes: usize) -> Result<(), Limit> {
        if self.purpose != Purpose::Probe && bytes > CALL_BYTES {
            self.release();
            self.purpose = Purpose::Reply;
            return self.hold(bytes);
        }
        // A short reply fits in what the call was charged for being open.
        self.shrink(bytes);
        Ok(())
    }

    pub(crate) fn release(&mut self) {
        self.refund(self.charged);
    }

    fn refund(&mut self, bytes: usize) {
        if bytes > 0 {
            self.budget().used.fetch_sub(bytes, Relaxed);
            self.caller.held_bytes().fetch_sub(bytes, Relaxed);
            self.charged -= bytes;
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.release();
        self.account.claims.fetch_sub(1, Relaxed);
    }
}

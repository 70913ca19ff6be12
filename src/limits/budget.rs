//! Bounds the memory that calls hold. Bytes are reserved as they arrive, so a length that is only promised costs
//! nothing.
//!
//! The more a caller holds, the more of the budget it must leave free. So as a budget fills, the heaviest callers are
//! refused first, and there is always room for one that asks for much less than they do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Caller;
use crate::telemetry::Limit;

/// Roughly the memory of an open call with a short message. Every call reserves this much on top of its message.
const CALL_OVERHEAD_BYTES: usize = 2 << 10;
/// Messages are rounded down to this, so that a short one does not touch the counters that all threads share.
const ROUNDING_BYTES: usize = 512;
/// A message this small is accepted however full the budget is, if its connection has at most [`FEW_CALLS`] open.
const SMALL_MESSAGE_BYTES: usize = 16 << 10;
const FEW_CALLS: usize = 32;
/// A holder's replies are accepted however full their budget is, until its connection has this many bytes unread.
const FEW_HOLDER_REPLY_BYTES: usize = 32 << 10;
const PROBE_BUDGET_BYTES: usize = 8 << 20;

const fn cost_of(message_bytes: usize) -> usize {
    CALL_OVERHEAD_BYTES + message_bytes - message_bytes % ROUNDING_BYTES
}

/// What memory is reserved for. It decides which budget pays, and how much of it must stay free.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Request,
    /// The requests of a stream. A caller can keep these in memory for ever by not reading its replies, so they must
    /// leave more of the budget free.
    Upload,
    /// Replies have a budget of their own. That of requests is always full under overload, and sharing it would throw
    /// finished work away.
    Reply,
    /// Replies to the holders of tickets, who must not be able to fill the budget of a backend's replies by not reading.
    HolderReply,
    /// Health, reflection and `/openapi.json` need no token, so they must not be able to use up the memory of calls that have one.
    Probe,
}

struct Budget {
    limit: usize,
    used: AtomicUsize,
}

/// The server's budgets.
pub(crate) struct Budgets {
    requests: Budget,
    replies: Budget,
    holder_replies: Budget,
    probes: Budget,
}

impl Budgets {
    /// Allows `limit` bytes of requests, as many of replies, and half as many of replies to holders.
    pub(crate) fn new(limit: usize) -> Self {
        let budget = |limit| Budget { limit, used: AtomicUsize::new(0) };
        Self {
            requests: budget(limit),
            replies: budget(limit),
            holder_replies: budget(limit / 2),
            probes: budget(PROBE_BUDGET_BYTES),
        }
    }
}

/// One connection's access to the budgets. It counts the connection's open reservations.
pub(crate) struct Account {
    budgets: Arc<Budgets>,
    reservations: AtomicUsize,
    holder_reply_bytes: AtomicUsize,
}

impl Account {
    pub(crate) fn new(budgets: Arc<Budgets>) -> Self {
        Self { budgets, reservations: AtomicUsize::new(0), holder_reply_bytes: AtomicUsize::new(0) }
    }

    /// Whether the connection has no open call.
    pub(crate) fn is_idle(&self) -> bool {
        self.reservations.load(Relaxed) == 0
    }

    /// Opens an empty reservation.
    pub(crate) fn reserve(self: &Arc<Self>, caller: Caller, purpose: Purpose) -> Reservation {
        self.reservations.fetch_add(1, Relaxed);
        Reservation { account: self.clone(), caller, purpose, bytes: 0 }
    }
}

/// The memory that one call may use. Dropping it returns the bytes to the budget.
pub(crate) struct Reservation {
    account: Arc<Account>,
    caller: Caller,
    purpose: Purpose,
    bytes: usize,
}

impl Reservation {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Opens a second, empty reservation for the same call.
    pub(crate) fn sibling(&self) -> Self {
        self.account.reserve(self.caller.clone(), self.purpose)
    }

    /// Opens an empty reservation for a reply of the same call.
    pub(crate) fn sibling_for_reply(&self) -> Self {
        self.account.reserve(self.caller.clone(), self.purpose_of_reply())
    }

    fn purpose_of_reply(&self) -> Purpose {
        match self.purpose {
            Purpose::Probe => Purpose::Probe,
            _ if self.caller.is_holder() => Purpose::HolderReply,
            _ => Purpose::Reply,
        }
    }

    /// Makes room for a message of this length. If the budget refuses, the reservation stays as it was.
    pub(crate) fn grow_to(&mut self, message_bytes: usize) -> Result<(), Limit> {
        let wanted = cost_of(message_bytes);
        if wanted <= self.bytes {
            return Ok(());
        }
        // The bytes are taken first and given back on a refusal, so two threads cannot both take the last of them.
        let growth = wanted - self.bytes;
        let (used_before, callers_before) = self.take(growth);
        let needed = self.free_bytes_needed(wanted, used_before, callers_before);
        self.bytes = wanted;

        if self.is_always_accepted(message_bytes) || used_before + needed <= self.budget().limit {
            return Ok(());
        }
        self.give_back(growth);
        Err(if self.purpose == Purpose::Probe { Limit::ProbeBytes } else { Limit::RequestBytes })
    }

    /// Counts a short message that must be sent however full the budget is. Other calls are refused the sooner.
    pub(crate) fn overdraw_to(&mut self, message_bytes: usize) {
        let growth = cost_of(message_bytes).saturating_sub(self.bytes);
        if growth > 0 {
            self.take(growth);
            self.bytes += growth;
        }
    }

    /// Adds to the shared counters. Returns what the budget's and the caller's held before.
    fn take(&self, bytes: usize) -> (usize, usize) {
        if self.purpose == Purpose::HolderReply {
            self.account.holder_reply_bytes.fetch_add(bytes, Relaxed);
        }
        (self.budget().used.fetch_add(bytes, Relaxed), self.caller.reserved_bytes().fetch_add(bytes, Relaxed))
    }

    fn is_always_accepted(&self, message_bytes: usize) -> bool {
        if self.purpose == Purpose::HolderReply {
            return self.account.holder_reply_bytes.load(Relaxed) <= FEW_HOLDER_REPLY_BYTES;
        }
        message_bytes <= SMALL_MESSAGE_BYTES && self.account.reservations.load(Relaxed) <= FEW_CALLS
    }

    /// How much of the budget must be free for this reservation to grow to `wanted`. `used` is what all callers hold of
    /// the budget, and `callers` what this caller holds.
    fn free_bytes_needed(&self, wanted: usize, used: usize, callers: usize) -> usize {
        let limit = self.budget().limit;
        let for_its_other_calls = callers.saturating_sub(self.bytes) / 2;
        if matches!(self.purpose, Purpose::Reply | Purpose::HolderReply) {
            // A reply's own size is not held against it: it is in memory already, and may be larger than the budget.
            return for_its_other_calls;
        }
        let growth = wanted - self.bytes;
        let for_its_size = wanted.min(limit / 8);
        let shares_the_budget = used > self.bytes;
        let for_being_an_upload = if self.purpose == Purpose::Upload && shares_the_budget { limit / 4 } else { 0 };
        growth + for_its_size + for_its_other_calls + for_being_an_upload
    }

    /// Gives back whatever a message of this length does not need.
    pub(crate) fn shrink_to(&mut self, message_bytes: usize) {
        self.give_back(self.bytes.saturating_sub(cost_of(message_bytes)));
    }

    /// Gives back the request's memory, and makes room for its reply until the caller has read it.
    pub(crate) fn switch_to_reply(&mut self, reply_bytes: usize) -> Result<(), Limit> {
        self.forget_request(reply_bytes);
        self.grow_to(reply_bytes)
    }

    /// As [`Self::switch_to_reply`], for a change that has been made and so must be acknowledged.
    pub(crate) fn switch_to_acknowledgement(&mut self, reply_bytes: usize) {
        self.forget_request(reply_bytes);
        self.overdraw_to(reply_bytes);
    }

    fn forget_request(&mut self, reply_bytes: usize) {
        if reply_bytes <= CALL_OVERHEAD_BYTES && !self.caller.is_holder() {
            // A short reply fits in the overhead that the call has reserved already.
            self.shrink_to(reply_bytes);
            return self.overdraw_to(reply_bytes);
        }
        self.release();
        self.purpose = self.purpose_of_reply();
    }

    /// Gives back every byte. The connection still counts the call as open.
    pub(crate) fn release(&mut self) {
        self.give_back(self.bytes);
    }

    fn give_back(&mut self, bytes: usize) {
        if bytes == 0 {
            return;
        }
        if self.purpose == Purpose::HolderReply {
            self.account.holder_reply_bytes.fetch_sub(bytes, Relaxed);
        }
        self.budget().used.fetch_sub(bytes, Relaxed);
        self.caller.reserved_bytes().fetch_sub(bytes, Relaxed);
        self.bytes -= bytes;
    }

    fn budget(&self) -> &Budget {
        match self.purpose {
            Purpose::Request | Purpose::Upload => &self.account.budgets.requests,
            Purpose::Reply => &self.account.budgets.replies,
            Purpose::HolderReply => &self.account.budgets.holder_replies,
            Purpose::Probe => &self.account.budgets.probes,
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
        self.account.reservations.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests;

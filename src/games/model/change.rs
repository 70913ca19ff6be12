//! Who made a revision, how and when.

use std::time::Instant;

use crate::clock::Charge;
use crate::engine::Color;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    Start,
    Move,
    End,
    Takeback,
    Offer,
    Decline,
    Clock,
    Labels,
    Relay,
    Overrule,
}

impl ChangeKind {
    /// A quiet revision leaves the board alone, and makes nobody's `expected_revision` stale.
    pub(in crate::games) const fn is_quiet(self) -> bool {
        matches!(self, Self::Offer | Self::Decline | Self::Clock | Self::Labels)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OfferKind {
    Draw,
    Takeback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Adjustment {
    /// Milliseconds, which may be negative.
    Add(i64),
    Pause,
    Resume,
    Berserk,
}

/// The parts of a request that its revision does not otherwise show. They are stored to tell a retry from another call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// A start, a change of labels, or an ending that was neither moved nor offered.
    Plain,
    Move {
        claim_draw: bool,
        offer_draw: bool,
    },
    Offer(OfferKind),
    Answer(OfferKind),
    TakeBack(i32),
    Adjust(Adjustment),
    /// The server gave back so many milliseconds of an outage.
    Credit(i64),
    /// The server gave back so many milliseconds for which the change that began a turn was held up.
    HoldUp(i64),
    /// A relay that took back so many of the moves stored before.
    Relay {
        plies: i32,
        changes_labels: bool,
    },
    /// A corrected result of the game that ended in the revision `first_ending`.
    Overrule {
        first_ending: i32,
    },
}

/// The call behind a change.
#[derive(Clone, Debug)]
pub(crate) struct Author {
    /// The RPC, unless the server acted by itself. It is not stored, so it is empty in a revision that was read back.
    pub(crate) method: &'static str,
    pub(crate) caller: String,
    /// The person whom the caller's ticket names, if it does.
    pub(crate) subject: String,
    pub(crate) trace_id: String,
    /// Set if the caller is a player with a ticket. Like `method`, it is not stored.
    pub(crate) seat: Option<Color>,
    /// When the call arrived, or the server began its own change. It is not stored either.
    pub(crate) began: Option<Instant>,
}

impl Author {
    /// The server itself, which has neither an RPC nor a caller.
    pub(in crate::games) const fn server(trace_id: String) -> Self {
        Self { method: "", caller: String::new(), subject: String::new(), trace_id, seat: None, began: None }
    }

    /// How long the change has taken so far, for the log.
    pub(in crate::games) fn seconds(&self) -> Option<f64> {
        self.began.map(|began| began.elapsed().as_secs_f64())
    }

    /// The column `caller` holds the caller's name, which has no space in it, and then a space and the subject if there is one.
    pub(super) fn caller_column(&self) -> String {
        if self.subject.is_empty() { self.caller.clone() } else { [&*self.caller, &self.subject].join(" ") }
    }

    pub(super) fn read(mut caller: String, trace_id: String) -> Self {
        let mut subject = String::new();
        if let Some(space) = caller.find(' ') {
            subject = caller.split_off(space + 1);
            caller.pop();
        }
        Self { caller, subject, ..Self::server(trace_id) }
    }
}

#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) kind: ChangeKind,
    pub(crate) player: Option<Color>,
    pub(crate) cause: Cause,
    pub(crate) author: Author,
    /// Microseconds since 1970.
    pub(crate) time: i64,
    /// How far `time` is ahead of the unstepped time, in microseconds. It is set when the revision is stored.
    pub(in crate::games) skew: i64,
    /// Of a move on the clock, unless an earlier release stored it.
    pub(crate) charge: Option<Charge>,
}

//! Whose seat it is, and when its player counts as having left.
//!
//! Absence is measured in the time that a turn has lasted on the clock. That already leaves out pauses, outages and hold-ups.

use std::time::Duration;

use super::snapshot::{Snapshot, micros};
use crate::engine::Color;
use crate::games::{Author, Refusal};
use crate::store::Presence;

/// A check-in must still be good for a whole `leave_time` when its reply arrives. In milliseconds.
const REPLY_MILLIS: i64 = 100;

/// A check-in that is written is good for this long, so that the next ones for half a `leave_time` need only read.
fn granted_millis(leave_time: Duration) -> i64 {
    micros(leave_time) / 1000 * 3 / 2
}

impl Snapshot {
    /// Refuses the holder of a ticket whose seat a label gives to someone else.
    pub(in crate::games) fn check_seat(&self, author: &Author) -> Result<(), Refusal> {
        let Some(seat) = author.seat else { return Ok(()) };
        match self.header.row.labels.get(seat.pick("ticket.white", "ticket.black")) {
            Some(seated) if author.subject.is_empty() || *seated != author.subject => Err(Refusal::SeatTaken),
            _ => Ok(()),
        }
    }

    /// When the side to move will count as having left. The clock must have been given the time that it is owed.
    pub(crate) fn desertion_time(&self) -> Option<i64> {
        let clock = self.clock.as_ref().filter(|clock| clock.running().is_some())?;
        let millis_left = self.present_until(self.leave_time()?) - clock.readings().spent;
        Some(micros(clock.time()).saturating_add(millis_left.saturating_mul(1000)))
    }

    /// What must be written for a check-in by `player` at `now`, if anything. One during a pause counts after it.
    pub(in crate::games) fn presence_after_check_in(&self, player: Color, now: i64) -> Option<Presence> {
        let leave_time = self.leave_time().filter(|_| self.outcome.is_none() && player == self.position().turn())?;
        let clock = self.clock.as_ref().filter(|clock| !clock.awaits_first_move())?;
        let since_revision = if clock.is_paused() { 0 } else { (now - micros(clock.time())).max(0) / 1000 };
        let lasted = clock.readings().spent + since_revision;
        let is_covered = self.present_until(leave_time) >= lasted + micros(leave_time) / 1000 + REPLY_MILLIS;
        (!is_covered).then(|| Presence { turn: self.turn_start, until: lasted + granted_millis(leave_time) })
    }

    /// How many milliseconds the turn may last. Its beginning counts as a check-in.
    fn present_until(&self, leave_time: Duration) -> i64 {
        let by_check_in = if self.presence.turn == self.turn_start { self.presence.until } else { 0 };
        by_check_in.max(granted_millis(leave_time))
    }
}

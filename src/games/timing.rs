//! What the server does to one game's clock by itself: it gives back outages, and lets the flag fall.

use std::ops::Range;
use std::time::Duration;

use tokio::time::sleep;

use super::arrivals::Arrival;
use super::pulse::Outages;
use super::snapshot::moment;
use super::{Author, Cause, ChangeKind, Games, Key, Named, Result, Snapshot};
use crate::clock::Clock;
use crate::engine::{Ending, Outcome};
use crate::telemetry::{self, METRICS};

/// How often a change that has come after the deadline looks whether the move or the flag is stored.
const WAIT: Duration = Duration::from_millis(20);

impl Games {
    /// Whether a change at `time` may be judged against `game`. If not, the game has changed or soon will, and must be
    /// loaded again. `lag` is given for a move by the side whose time is passing.
    pub(super) async fn is_in_time(
        &self,
        key: Key,
        game: &Snapshot,
        time: i64,
        lag: Option<Duration>,
        arrival: &mut Arrival,
    ) -> Result<bool> {
        let Some(clock) = &game.clock else { return Ok(true) };
        let outages = self.pulse.outages(&self.store, time).await?;
        if let Some(owed) = owed(game, &outages, time) {
            return Box::pin(self.credit(key, game, owed)).await.map(|()| false);
        } else if !clock.is_late(moment(time), lag.unwrap_or_default()) {
            return Ok(true);
        }
        arrival.release();
        if !Box::pin(self.tend(key, game, lag.is_some())).await? {
            sleep(WAIT).await;
        }
        Ok(false)
    }

    /// Whether it is in time with no lag, and no outage is to be given back. It changes nothing, and asks the store nothing.
    pub(super) fn is_plainly_in_time(&self, game: &Snapshot, time: i64) -> bool {
        game.clock.as_ref().is_none_or(|clock| {
            let is_owed_nothing = |outages: Outages| owed(game, &outages, time).is_none();
            !clock.is_late(moment(time), Duration::ZERO) && self.pulse.vouched_for(time).is_some_and(is_owed_nothing)
        })
    }

    /// For a game whose deadline has passed: tries to store its credit or its flag. False if it is too soon for that.
    /// After the player's own late move, there is no other to wait for.
    pub(super) async fn tend(&self, key: Key, game: &Snapshot, has_moved_late: bool) -> Result<bool> {
        let (Some(cutoff), Some(flag_time)) = (game.cutoff(), game.flag_time()) else { return Ok(false) };
        let now = self.store.now().await?;
        if let Some(owed) = owed(game, &self.pulse.outages(&self.store, now).await?, now) {
            return self.credit(key, game, owed).await.map(|()| true);
        }
        let holds_move = match self.held_moves.earliest(&game.header.row.id) {
            Some(arrived) => self.store.time_at(arrived).await? < cutoff,
            None => false,
        };
        if holds_move || now < flag_time && !has_moved_late {
            return Ok(false);
        }
        let loser = game.position().turn();
        let is_no_show = game.clock.as_ref().is_some_and(Clock::awaits_first_move);
        let outcome = if is_no_show {
            Outcome::ABORTED
        } else {
            self.flag_referee.review(game.position(), Outcome::win(!loser, Ending::Timeout)).await?
        };
        let flag = |next: &mut Snapshot, author: &Author| {
            next.advance(ChangeKind::End, Some(loser), Cause::Plain, author, now);
            next.finish(Some(outcome));
        };
        if self.act("flag", key, game, flag).await? && !has_moved_late {
            METRICS.flag_delay_seconds.observe(moment(self.store.now().await? - flag_time).as_secs_f64());
        }
        Ok(true)
    }

    async fn credit(&self, key: Key, game: &Snapshot, Owed { amount, until }: Owed) -> Result<()> {
        let credit = |next: &mut Snapshot, author: &Author| {
            next.advance(ChangeKind::Clock, Some(game.position().turn()), Cause::Credit(amount / 1000), author, until);
            next.clock.iter_mut().for_each(|clock| clock.credit(moment(amount), moment(until)));
        };
        self.act("credit", key, game, credit).await.map(drop)
    }

    /// Stores the revision that `change` makes of `game`, in the server's own name. False if another came first.
    pub(super) async fn act(
        &self,
        name: &'static str,
        key: Key,
        game: &Snapshot,
        change: impl FnOnce(&mut Snapshot, &Author),
    ) -> Result<bool> {
        let (span, trace_id) = telemetry::own_span(name, &game.header.row.id);
        let mut next = game.clone();
        change(&mut next, &Author { method: "", caller: String::new(), trace_id });
        let Some(stored) = self.commit(Some(key), next, String::new()).await? else { return Ok(false) };
        span.record("revision", stored.revision).record("change", stored.change.kind.name());
        span.record("ending", stored.outcome.map(|outcome| outcome.ending.name()));
        Ok(true)
    }
}

/// Microseconds to give back, and the time of the revision that does it.
struct Owed {
    amount: i64,
    until: i64,
}

/// For the outages since `game`'s revision that began before `time`, while the player could still have moved.
fn owed(game: &Snapshot, outages: &[Range<i64>], time: i64) -> Option<Owed> {
    let cutoff = game.cutoff()?;
    let since = game.change.time;
    let mut owed = Owed { amount: 0, until: time };
    for outage in outages.iter().skip(outages.partition_point(|outage| outage.end <= since)) {
        if outage.start < time.min(cutoff.saturating_add(owed.amount)) {
            owed =
                Owed { amount: owed.amount + outage.end - outage.start.max(since), until: owed.until.max(outage.end) };
        }
    }
    (owed.amount > 0).then_some(owed)
}

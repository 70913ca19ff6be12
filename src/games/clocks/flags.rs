//! Whether a change has come in time, and the flag that falls when no move has.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::arrivals::Arrival;
use super::credit::Owed;
use crate::clock::Clock;
use crate::engine::{Ending, Outcome};
use crate::games::model::snapshot::{moment, whole_millis};
use crate::games::{Author, Cause, ChangeKind, GameEnd, GameKeeper, Key, Request, Result, Snapshot};
use crate::telemetry::METRICS;

/// How often a change that has come after the deadline looks whether the move or the flag is stored.
const WAIT: Duration = Duration::from_millis(20);
/// A revision that is further ahead of the store's time than this was made before that time was set back.
const MOST_AHEAD: i64 = 2_000_000;

/// What the time does to a game before a change is made to it.
pub(in crate::games) struct Timing {
    /// When the change counts as made.
    time: i64,
    owed: Option<Owed>,
    /// The game's latest revision is in the future. Its clock would stand still until then, unless it is moved back.
    is_ahead: bool,
}

impl Timing {
    /// Makes `game` ready for the change, and gives the time of that.
    pub(in crate::games) fn prepare(self, game: &mut Snapshot) -> i64 {
        if self.is_ahead {
            game.change.time = whole_millis(self.time);
            game.clock.iter_mut().for_each(|clock| clock.move_to(moment(self.time)));
        }
        self.owed.into_iter().for_each(|owed| game.give_back(owed));
        game.time_for(self.time)
    }
}

impl GameKeeper {
    /// `None` if the change has come too late to be judged against `game`. The game has then changed or soon will, and
    /// must be loaded again. `lag` is given for a move by the side whose time is passing.
    pub(in crate::games) async fn timing(
        &self,
        key: Key,
        game: &Snapshot,
        lag: Option<Duration>,
        arrival: &mut Arrival,
    ) -> Result<Option<Timing>> {
        let Some(clock) = &game.clock else {
            return Ok(Some(Timing { time: self.store.time_at(arrival.instant).await?, owed: None, is_ahead: false }));
        };
        let at = self.pulse.at(&self.store, if clock.is_paused() { Instant::now() } else { arrival.instant }).await?;
        let now = self.store.now().await?;
        let is_ahead = game.change.time > now + MOST_AHEAD;
        if clock.is_paused() {
            // As a new game does, a clock that is resumed starts after the beat, and so is owed nothing for the lull.
            return Ok(Some(Timing { time: now, owed: None, is_ahead }));
        }
        let owed = Owed::to(game, &at);
        if !clock.is_late(moment(owed.until - owed.amount), lag.unwrap_or_default()) {
            return Ok(Some(Timing { time: at.time, owed: Some(owed), is_ahead }));
        }
        arrival.release();
        if !Box::pin(self.flag_if_due(key, game, lag.is_some())).await? {
            sleep(WAIT).await;
        }
        Ok(None)
    }

    /// The time of a change in the usual case: it is in time even with no lag, and nothing is owed. It asks the store
    /// nothing.
    pub(in crate::games) fn time_if_plainly_in_time(&self, game: &Snapshot, arrival: &Arrival) -> Option<i64> {
        let Some(clock) = &game.clock else { return Some(game.time_for(self.store.known_time_at(arrival.instant)?)) };
        let at = self.pulse.known_at(&self.store, arrival.instant)?;
        let time = game.time_for(at.time);
        let is_plain = time <= at.time + MOST_AHEAD
            && !clock.is_late(moment(time), Duration::ZERO)
            && Owed::to(game, &at).amount == 0;
        is_plain.then_some(time)
    }

    /// How `game` had ended when `request` arrived, if it is over.
    pub(in crate::games) fn end_before(&self, game: &Snapshot, request: Request, arrival: &Arrival) -> Option<GameEnd> {
        let outcome = game.outcome?;
        // An abort names a player only if that player made no first move in time.
        let out_of_time = game.change.player.filter(|_| matches!(outcome.ending, Ending::Timeout | Ending::Aborted));
        let lateness = || {
            let clock = game.clock.as_ref().filter(|_| out_of_time.is_some())?;
            clock.lateness(moment(self.store.known_time_at(arrival.instant)?), request.lag_in(game)?)
        };
        Some(GameEnd { outcome, out_of_time, lateness: lateness() })
    }

    /// Tries to store the flag of a game whose deadline has passed. False if it is too soon for that. After the player's
    /// own late move there is no other move to wait for.
    pub(in crate::games) async fn flag_if_due(&self, key: Key, game: &Snapshot, has_moved_late: bool) -> Result<bool> {
        let (Some(cutoff), Some(flag_time)) = (game.cutoff(), game.flag_time()) else { return Ok(false) };
        let now = self.pulse.at(&self.store, Instant::now()).await?;
        let owed = Owed::to(game, &now);
        let cutoff = cutoff.saturating_add(owed.amount);
        let flag_time = flag_time.saturating_add(owed.amount);
        let holds_move = match self.held_moves.earliest(&game.header.row.id) {
            Some(arrived) => self.store.time_at(arrived).await? < cutoff,
            None => false,
        };
        let is_known = self.known_turns.see(key, game.revision);
        if holds_move || !is_known || now.time < flag_time && !has_moved_late {
            return Ok(false);
        }
        let position = game.position();
        let loser = position.turn();
        let is_no_show = game.clock.as_ref().is_some_and(Clock::awaits_first_move);
        let outcome = if is_no_show {
            Outcome::ABORTED
        } else {
            let caller = self.pawn_structures.caller_for(position);
            self.flag_referee.review(position, Outcome::win(!loser, Ending::Timeout), caller).await?
        };
        let flag = |next: &mut Snapshot, author: &Author| {
            next.give_back(owed);
            next.advance(ChangeKind::End, Some(loser), Cause::Plain, author, now.time);
            next.finish(Some(outcome));
        };
        if self.commit_own("flag", key, game, flag).await?.is_some() && !has_moved_late {
            METRICS.flag_delay_seconds.observe(moment(self.store.now().await? - flag_time).as_secs_f64());
        }
        Ok(true)
    }
}

//! Gives back the time for which the change that began a turn was held up, by a queue, a lock, a disk or a standby.
//!
//! A turn begins when that change arrives, but its player can see it only once it is committed. Only the server that
//! commits it knows when that was, so it stores a credit before it replies.

use std::time::{Duration, Instant};

use super::credit::Owed;
use super::known_turns::LOOK_AHEAD;
use crate::games::model::snapshot::{moment, whole_millis};
use crate::games::{Adjustment, Author, Cause, ChangeKind, GameKeeper, Key, MAX_QUIET_RUN, Result, Snapshot, micros};

/// A shorter hold-up is charged. With the time that a watcher needs to be told, that makes at most 300 ms.
const LONGEST_CHARGED: Duration = Duration::from_millis(250);

/// Where a credit goes.
enum Refund {
    /// The turn is still under way.
    ToTurn,
    /// The player has moved meanwhile, and gets back this many microseconds of what that cost.
    ToMainTime(i64),
}

impl GameKeeper {
    /// To be called as soon as `game`, a caller's change, has been committed.
    pub(in crate::games) async fn settle_turn(&self, key: Key, game: &Snapshot) {
        let Some(now) = self.store.known_time_at(Instant::now()).filter(|_| game.starts_clock()) else { return };
        if now - game.change.time <= micros(LONGEST_CHARGED) {
            return self.vouch_if_short(key, game, now);
        }
        // The change itself is made, so its caller must be told so whatever happens here.
        if let Err(error) = Box::pin(self.credit_hold_up(key, game, whole_millis(now))).await {
            self.crediting.report(Some(&game.header.row.id), &error);
        }
    }

    /// A longer turn will be looked up in good time, like those of other servers.
    fn vouch_if_short(&self, key: Key, game: &Snapshot, now: i64) {
        if game.flag_time().is_some_and(|flag_time| flag_time - now < micros(LOOK_AHEAD)) {
            self.known_turns.vouch_for(key, game.revision);
        }
    }

    /// `began` is the revision that began the turn, which could be seen from the time `visible`.
    async fn credit_hold_up(&self, key: Key, began: &Snapshot, visible: i64) -> Result<()> {
        let mut now = self.pulse.at(&self.store, Instant::now()).await?;
        // An outage is given back by itself, so that part of the hold-up is left out.
        let later_outages: i64 = now.outages.iter().map(|outage| (outage.end - outage.start.max(visible)).max(0)).sum();
        let held_up = visible - began.change.time + later_outages - Owed::to(began, &now).amount;
        if held_up <= micros(LONGEST_CHARGED) {
            return Ok(());
        }

        let side = began.position().turn();
        let mut latest = began.clone();
        // It goes round again only when another change has won.
        while let Some(refund) = self.refund(key, began, &latest, held_up).await? {
            let credit = |next: &mut Snapshot, author: &Author| {
                next.give_back(Owed::to(&latest, &now));
                let amount = if let Refund::ToMainTime(amount) = refund { amount } else { held_up };
                next.advance(ChangeKind::Clock, Some(side), Cause::HoldUp(amount / 1000), author, now.time);
                let time = moment(next.change.time);
                next.clock.iter_mut().for_each(|clock| match refund {
                    Refund::ToTurn => clock.credit(moment(amount), time),
                    Refund::ToMainTime(_) => clock.add(side, moment(amount), time),
                });
            };
            if let Some(credited) = self.commit_own("credit", key, &latest, credit).await? {
                if matches!(refund, Refund::ToTurn) {
                    self.vouch_if_short(key, &credited, now.time);
                }
                break;
            }
            let Some(found) = self.store.latest_by_key(key).await? else { break };
            latest = Snapshot::of(found)?;
            now = self.pulse.at(&self.store, Instant::now()).await?;
        }
        Ok(())
    }

    /// `None` if the turn has ended in a way that leaves nothing to give back.
    async fn refund(&self, key: Key, began: &Snapshot, latest: &Snapshot, held_up: i64) -> Result<Option<Refund>> {
        if latest.outcome.is_some() || latest.revision < began.revision {
            return Ok(None);
        }
        let count = (latest.revision - began.revision).min(2 * MAX_QUIET_RUN);
        for row in self.store.revisions(key, began.revision, count).await? {
            let change = Snapshot::read(began.header.clone(), row)?.change;
            if !change.kind.is_quiet() {
                // With a time for each move, what a move cost is gone by the next.
                let keeps_main_time =
                    began.header.setup.control.as_ref().is_some_and(|own| own.time_per_move().is_none());
                let charged = change.charge.filter(|charge| keeps_main_time && !charge.time.is_zero());
                return Ok(charged.map(|charge| Refund::ToMainTime(held_up.min(micros(charge.time)))));
            }
        }
        Ok(Some(Refund::ToTurn))
    }
}

impl Snapshot {
    /// Whether a player's time begins to pass with this revision.
    fn starts_clock(&self) -> bool {
        let starts = !self.change.kind.is_quiet() || self.change.cause == Cause::Adjust(Adjustment::Resume);
        starts && self.cutoff().is_some()
    }
}

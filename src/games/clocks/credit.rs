//! The time that a running clock is owed for outages.
//!
//! A credit is stored only together with the game's next change or its flag. Stored by itself after a restore, it
//! would take the number of a revision that was lost, and a caller who had seen that one would not be stopped.

use crate::games::model::snapshot::{moment, whole_millis};
use crate::games::{Author, Cause, ChangeKind, GameKeeper, Moment, Result, Snapshot};

#[derive(Clone, Copy)]
pub(in crate::games) struct Owed {
    /// In microseconds. It is usually 0.
    pub(in crate::games) amount: i64,
    /// The time of the revision that gives it back. That is after the outages, even if the change arrived during one.
    pub(in crate::games) until: i64,
}

impl Owed {
    /// Counts the outages since `game`'s revision that began before `at`, while the player could still have moved.
    pub(in crate::games) fn to(game: &Snapshot, at: &Moment) -> Self {
        let mut counted_to = game.change.time;
        let time = game.time_for(at.time);
        let mut owed = Self { amount: 0, until: time };
        let Some(cutoff) = game.cutoff() else { return owed };
        for outage in at.outages.iter().skip(at.outages.partition_point(|outage| outage.end <= game.change.time)) {
            // Two can overlap, as when one that seemed to be going on has been recorded meanwhile.
            if outage.end > counted_to && outage.start < time.min(cutoff.saturating_add(owed.amount)) {
                owed.amount += outage.end - outage.start.max(counted_to);
                counted_to = outage.end;
                owed.until = owed.until.max(outage.end);
            }
        }
        owed
    }
}

/// When the server ends the game, counting what it is owed. `None` unless its clock runs.
pub(in crate::games) fn true_flag_time(game: &Snapshot, at: &Moment) -> Option<i64> {
    Some(game.flag_time()?.saturating_add(Owed::to(game, at).amount))
}

impl Snapshot {
    /// If anything is owed, becomes the revision that gives it back. That is stored with the next one.
    pub(in crate::games) fn give_back(&mut self, Owed { amount, until }: Owed) {
        if amount > 0 {
            let player = self.position().turn();
            // It gets its trace id when it is committed.
            let author = Author::server(String::new());
            self.advance(ChangeKind::Clock, Some(player), Cause::Credit(amount / 1000), &author, until);
            self.clock.iter_mut().for_each(|clock| clock.credit(moment(amount), moment(until)));
            self.credit = Some(Box::new(self.clone()));
        }
    }

    /// The same revision with its true deadline. It is for showing, and no revision may be made from it.
    pub(in crate::games) fn with_time_owed(mut self, now: &Moment) -> Self {
        let amount = Owed::to(&self, now).amount;
        let time = whole_millis(self.change.time).saturating_add(amount);
        self.clock.iter_mut().for_each(|clock| clock.move_to(moment(time)));
        self
    }
}

impl GameKeeper {
    /// As [`Snapshot::with_time_owed`].
    pub(in crate::games) async fn with_time_owed(&self, game: Snapshot) -> Result<Snapshot> {
        if game.cutoff().is_none() {
            return Ok(game);
        }
        Ok(game.with_time_owed(&self.pulse.so_far(&self.store).await?))
    }
}

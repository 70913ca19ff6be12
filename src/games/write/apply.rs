//! Every change to a game. Checks run in this order: existence, the seat, replay, revision, the clock, the rules.

use super::commit::{Extras, Fence};
use crate::engine::{Reason, Rejection};
use crate::games::clocks::arrivals::Arrival;
use crate::games::model::repetition_window::moves_text;
use crate::games::model::request::Progress;
use crate::games::model::snapshot::moment;
use crate::games::{
    Adjustment, Applied, Author, Cause, ChangeKind, Error, GameKeeper, Key, MAX_QUIET_RUN, MAX_REVISIONS, Refusal,
    Request, Result, Snapshot,
};
use crate::limits::Caller;

const REVISIONS_AT_A_TIME: i32 = 8;

impl GameKeeper {
    /// Makes a change, or finds that an earlier call has made it. In that case it also returns the revision that the
    /// earlier call made, if that is known.
    pub(crate) async fn change(
        &self,
        id: &str,
        expected: Option<i32>,
        request: Request,
        author: &Author,
        caller: &Caller,
        mut arrival: Arrival,
    ) -> Result<(Applied, Option<Box<Snapshot>>)> {
        let changing = async {
            if matches!(request, Request::Move(_))
                && let Some((key, game)) = self.move_in_recent(id, expected, request, author, &arrival)
                && let Some(game) = self.conclude(key, game, caller, &arrival).await?
            {
                return Ok((Applied { game, replayed: false }, None));
            }
            Box::pin(self.change_stored(id, expected, request, author, caller, &mut arrival)).await
        };
        let changed = changing.await;
        if matches!(changed, Err(Error::Store(_))) {
            arrival.hold_for_retry();
        }
        changed
    }

    /// Makes the next revision from this server's memory of the game. `None` in any but the usual case: the memory may be
    /// stale, so a refusal must be based on the store.
    fn move_in_recent(
        &self,
        id: &str,
        expected: Option<i32>,
        request: Request,
        author: &Author,
        arrival: &Arrival,
    ) -> Option<(Key, Snapshot)> {
        let (key, mut game) = *self.recent.take(id)?;
        let revision = game.revision;
        let time = self.time_if_plainly_in_time(&game, arrival)?;
        let is_usual = expected.is_none_or(|expected| expected == revision)
            && request.check_holder(&game, author).is_ok()
            && !request.is_malformed_in(&game)
            && matches!(request.apply(&mut game, author, time), Ok(Progress::Made))
            && check_length(&game).is_ok();
        is_usual.then_some((key, game))
    }

    async fn change_stored(
        &self,
        id: &str,
        expected: Option<i32>,
        request: Request,
        author: &Author,
        caller: &Caller,
        arrival: &mut Arrival,
    ) -> Result<(Applied, Option<Box<Snapshot>>)> {
        let mut first_key = None;
        let mut fence = Fence::default();
        // It goes round again only when another change has won, or while a flag is about to fall.
        loop {
            let (key, mut game) = self.read_to_change(id, &mut first_key).await?;
            request.check_holder(&game, author).map_err(|why| game.refuse(why))?;
            if game.is_relayed() {
                return Err(game.refuse(Refusal::Relayed));
            } else if request.is_malformed_in(&game) {
                return Err(game.refuse(Refusal::Rules(Rejection::new(Reason::Malformed))));
            }
            let with_end = |error| match (error, self.end_before(&game, request, arrival)) {
                (Error::Refused { revision, why }, Some(end)) => Error::TooLate { revision, why, end },
                (error, _) => error,
            };
            if let Some(expected) = expected.filter(|expected| *expected != game.revision) {
                if Box::pin(self.was_needless(key, expected, &game, request)).await? {
                    if fence.raise(self, key).await? {
                        continue;
                    }
                    return Ok((self.replay(game).await?, None));
                } else if let Some(made) =
                    Box::pin(self.find_repeat(key, expected, &game, request)).await.map_err(with_end)?
                {
                    return Ok((self.replay(game).await?, Some(made)));
                }
            }
            if game.outcome.is_some() {
                if !request.is_settled_by(&game) && !request.is_settled_by(&self.as_first_ended(key, &game).await?) {
                    return Err(with_end(game.refuse(Refusal::Rules(Rejection::new(Reason::GameOver)))));
                }
                return Ok((self.replay(game).await?, None));
            }
            let Some(timing) = self.timing(key, &game, request.lag_in(&game), arrival).await? else { continue };
            if request.is_needless_in(&game) {
                if fence.raise(self, key).await? {
                    continue;
                }
                return Ok((self.replay(game).await?, None));
            }
            if matches!(request, Request::Move(_)) && game.window.is_partial() {
                (game.window, _) = Box::pin(self.whole_window(key, &game, game.revision, caller)).await?;
            }
            let revision = game.revision;
            let refused = |why| Error::Refused { revision, why };
            let time = timing.prepare(&mut game);
            let progress = request.apply(&mut game, author, time).map_err(refused)?;
            check_length(&game).map_err(refused)?;
            if let Progress::Undo(plies) = progress {
                Box::pin(self.undo(key, &mut game, plies, caller)).await?;
            }
            if let Some(game) = self.conclude(key, game, caller, arrival).await? {
                return Ok((Applied { game, replayed: false }, None));
            }
        }
    }

    /// The latest revision, for each try of one call. If the game that the first try read has been deleted, and another has
    /// taken its id, it is not found.
    pub(super) async fn read_to_change(&self, id: &str, first_key: &mut Option<Key>) -> Result<(Key, Snapshot)> {
        let (key, game) = self.latest_with_key(id).await?;
        if *first_key.get_or_insert(key) == key { Ok((key, game)) } else { Err(Error::NotFound) }
    }

    /// Has the referee look at a new revision, and stores it. `None` if another change was stored first.
    async fn conclude(
        &self,
        key: Key,
        mut game: Snapshot,
        caller: &Caller,
        arrival: &Arrival,
    ) -> Result<Option<Snapshot>> {
        if let Some(outcome) = game.outcome {
            game.outcome = Some(Box::pin(self.referee.review(game.position(), outcome, caller)).await?);
        } else if game.header.setup.ends_when_dead && !game.change.kind.is_quiet() {
            game.finish(Box::pin(self.referee.dead_position(game.position(), caller)).await?);
        }
        let added = game.last_move().filter(|_| game.change.kind == ChangeKind::Move).map(|(_, played)| played);
        let moves = moves_text(game.position().ruleset(), &added);
        self.commit(Some(key), game, Extras { moves, ..Extras::default() }, arrival).await
    }

    /// Whether the request had nothing to do at revision `expected`. Such a call leaves no revision by which its retry
    /// could be known, and the retry must not undo what has happened since.
    async fn was_needless(&self, key: Key, expected: i32, latest: &Snapshot, request: Request) -> Result<bool> {
        if !request.may_be_needless() || expected > latest.revision {
            return Ok(false);
        }
        Ok(request.is_needless_in(&self.earlier_revision(key, latest, expected).await?))
    }

    /// Looks for the revision that this request has already made, among those after `expected` and up to the first that
    /// makes it stale. `None` if there is neither.
    async fn find_repeat(
        &self,
        key: Key,
        expected: i32,
        latest: &Snapshot,
        request: Request,
    ) -> Result<Option<Box<Snapshot>>> {
        let mut seen = expected;
        while seen < latest.revision {
            let rows = self.store.revisions(key, seen, REVISIONS_AT_A_TIME.min(latest.revision - seen)).await?;
            if rows.is_empty() {
                return Err(Error::NotFound);
            }
            for row in rows {
                let revision = Snapshot::read(latest.header.clone(), row)?;
                if request.made(&revision) {
                    return Ok(Some(Box::new(revision)));
                } else if request.is_made_stale_by(&revision) {
                    return Err(latest.refuse(Refusal::RevisionMismatch));
                }
                seen = revision.revision;
            }
        }
        if seen == latest.revision { Ok(None) } else { Err(latest.refuse(Refusal::RevisionMismatch)) }
    }

    /// Gives `game` the position and the clocks that it had `plies` ago.
    async fn undo(&self, key: Key, game: &mut Snapshot, plies: i32, caller: &Caller) -> Result<()> {
        game.ply -= plies;
        match self.store.origin(key, game.ply).await? {
            Some(row) => {
                let earlier = Snapshot::read(game.header.clone(), row)?;
                if let Some((clock, earlier)) = game.clock.as_mut().zip(earlier.clock.as_ref()) {
                    clock.take_back(earlier, moment(game.change.time));
                }
                game.window = earlier.window;
                game.last_move_clock = earlier.last_move_clock;
            }
            // The position is among the imported moves, which have one revision between them.
            None => (game.window, game.last_move_clock) = self.whole_window(key, game, 1, caller).await?,
        }
        // Imported play may have gone on past an automatic draw.
        game.finish(game.game().outcome());
        Ok(())
    }
}

/// Refuses a new revision that would make its game too long. A game can always be resumed and ended.
fn check_length(next: &Snapshot) -> std::result::Result<(), Refusal> {
    let is_free = next.change.kind == ChangeKind::End || next.change.cause == Cause::Adjust(Adjustment::Resume);
    if !is_free && next.revision > MAX_REVISIONS {
        return Err(Refusal::TooManyRevisions);
    } else if !is_free && next.quiet_run > MAX_QUIET_RUN {
        return Err(Refusal::TooManyQuiet);
    }
    Ok(())
}

//! Corrects the result of a finished game, with one more revision.

use super::commit::{Extras, Fence};
use crate::engine::{Ending, GameResult, Outcome};
use crate::games::{
    Applied, Arrival, Author, Cause, ChangeKind, GameKeeper, Key, MAX_REVISIONS, Refusal, Result, Snapshot,
};

impl Snapshot {
    fn has_result(&self, result: GameResult) -> bool {
        self.outcome.is_some_and(|outcome| outcome.result == result)
    }

    /// The revision in which a finished game ended.
    fn first_ending(&self) -> i32 {
        if let Cause::Overrule { first_ending } = self.change.cause { first_ending } else { self.revision }
    }
}

impl GameKeeper {
    pub(crate) async fn overrule(
        &self,
        id: &str,
        expected: i32,
        result: GameResult,
        author: &Author,
        arrival: &Arrival,
    ) -> Result<Applied> {
        let mut first_key = None;
        let mut fence = Fence::default();
        // It goes round again only when another change has won.
        loop {
            let (key, mut game) = self.read_to_change(id, &mut first_key).await?;
            if game.is_relayed() {
                return Err(game.refuse(Refusal::Relayed));
            } else if game.outcome.is_none() {
                return Err(game.refuse(Refusal::NotOver));
            }
            if game.has_result(result) || self.was_answered(key, expected, result, &game).await? {
                if fence.raise(self, key).await? {
                    continue;
                }
                return self.replay(game).await;
            } else if expected != game.revision {
                return Err(game.refuse(Refusal::RevisionMismatch));
            } else if game.revision >= MAX_REVISIONS {
                return Err(game.refuse(Refusal::TooManyRevisions));
            }
            let cause = Cause::Overrule { first_ending: game.first_ending() };
            game.advance(ChangeKind::Overrule, None, cause, author, self.store.time_at(arrival.instant).await?);
            game.finish(Some(Outcome { result, ending: Ending::Adjudication }));
            let extras = Extras { was_over: true, ..Extras::default() };
            if let Some(game) = self.commit(Some(key), game, extras, arrival).await? {
                return Ok(Applied { game, replayed: false });
            }
        }
    }

    /// Whether an earlier try found the result as it asked, or made it so, before someone else changed it again.
    async fn was_answered(&self, key: Key, expected: i32, result: GameResult, latest: &Snapshot) -> Result<bool> {
        if !(latest.first_ending()..latest.revision).contains(&expected) {
            return Ok(false);
        }
        Ok(self.earlier_revision(key, latest, expected).await?.has_result(result)
            || self.earlier_revision(key, latest, expected + 1).await?.has_result(result))
    }

    /// The game without its overrulings. That is what the retry of an earlier call must be compared with.
    pub(super) async fn as_first_ended(&self, key: Key, latest: &Snapshot) -> Result<Snapshot> {
        if latest.first_ending() == latest.revision {
            return Ok(latest.clone());
        }
        Box::pin(self.earlier_revision(key, latest, latest.first_ending())).await
    }
}

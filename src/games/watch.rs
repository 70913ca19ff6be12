//! Follows one game by reading its revisions from the store, so a slow reader costs no memory and loses nothing.

use std::sync::Arc;

use super::watchers::Subscription;
use super::{Error, Games, Key, Refusal, Result, Snapshot};
use crate::store::{GameRow, RevisionRow};

const REVISIONS_AT_A_TIME: i32 = 16;

pub(crate) struct Watch {
    games: Arc<Games>,
    key: Key,
    header: Arc<GameRow>,
    subscription: Subscription,
    sent: i32,
    /// The revision to close after, once that is known.
    last: Option<i32>,
    /// Whether the store may hold more than `unsent`, with or without a hint.
    is_behind: bool,
    unsent: std::vec::IntoIter<RevisionRow>,
}

impl Games {
    /// The watch, and the revision that the game stands at.
    pub(crate) async fn watch(self: Arc<Self>, id: &str, after: i32, until_current: bool) -> Result<(Watch, i32)> {
        let place = self.watchers.take_place()?;
        let (key, game) = self.latest_with_key(id).await?;
        if after > game.revision {
            return Err(game.refuse(Refusal::RevisionMismatch));
        }
        let watch = Watch {
            subscription: self.watchers.subscribe(key, place),
            games: self,
            key,
            header: game.header,
            sent: after,
            last: (until_current || game.outcome.is_some()).then_some(game.revision),
            is_behind: true,
            unsent: Vec::new().into_iter(),
        };
        Ok((watch, game.revision))
    }
}

impl Watch {
    /// The next revision, or `None` after the last.
    pub(crate) async fn next(&mut self) -> Result<Option<Snapshot>> {
        while self.last != Some(self.sent) {
            let Some(row) = self.unsent.next() else {
                self.refill().await?;
                continue;
            };
            let game = Snapshot::read(self.header.clone(), row)?;
            self.sent = game.revision;
            if game.outcome.is_some() {
                self.last = Some(game.revision);
            }
            return Ok(Some(game));
        }
        Ok(None)
    }

    async fn refill(&mut self) -> Result<()> {
        let hint = if self.is_behind { None } else { Some(self.subscription.hint_above(self.sent).await) };
        let rows = self.games.store.revisions(self.key, self.sent, REVISIONS_AT_A_TIME).await?;
        self.is_behind = rows.len() == REVISIONS_AT_A_TIME as usize;
        if rows.is_empty() && (hint.is_some() || self.last.is_some()) {
            let (_, latest) = self.games.store.latest_numbers(&[self.key]).await?.pop().ok_or(Error::NotFound)?;
            // The database has gone back in time: a restore, or a failover that lost changes.
            if latest < self.last.unwrap_or(self.sent) {
                return Err(Error::Refused { revision: latest, why: Refusal::RevisionMismatch });
            }
            hint.into_iter().for_each(|wrong| self.subscription.correct(wrong, latest));
        }
        self.unsent = rows.into_iter();
        Ok(())
    }
}

//! Follows one game by reading its revisions from the store, so a slow reader costs no memory and loses nothing.

use std::sync::Arc;

use super::header::Header;
use super::watchers::Subscription;
use super::{ChangeKind, Error, Games, Key, Refusal, Result, Snapshot};
use crate::store::{Fingerprint, RevisionRow};

const REVISIONS_AT_A_TIME: i32 = 16;

pub(crate) struct Watch {
    games: Arc<Games>,
    key: Key,
    header: Arc<Header>,
    /// The revision that the game stood at when `header` was read.
    header_revision: i32,
    subscription: Subscription,
    sent: i32,
    /// Tells revision `sent` from another of the same number, once it has been read.
    sent_fingerprint: Option<Fingerprint>,
    /// The revision to close after, once that is known.
    last: Option<i32>,
    /// Whether the store may hold more than `unsent`, with or without a hint.
    is_behind: bool,
    unsent: std::vec::IntoIter<RevisionRow>,
}

impl Games {
    /// Opens a watch. Also returns the revision that the game stands at.
    pub(crate) async fn watch(self: Arc<Self>, id: &str, after: i32, until_current: bool) -> Result<(Watch, i32)> {
        let permit = self.watchers.acquire_permit()?;
        let (key, game) = self.latest_with_key(id).await?;
        if after > game.revision {
            return Err(game.refuse(Refusal::RevisionMismatch));
        }
        let watch = Watch {
            subscription: self.watchers.subscribe(key, game.revision, permit),
            games: self,
            key,
            header: game.header,
            header_revision: game.revision,
            sent: after,
            sent_fingerprint: (after == game.revision).then_some(game.stored),
            last: (until_current || game.outcome.is_some()).then_some(game.revision),
            is_behind: true,
            unsent: Vec::new().into_iter(),
        };
        Ok((watch, game.revision))
    }
}

impl Watch {
    /// The next revision with the time now, or `None` after the last.
    pub(crate) async fn next(&mut self) -> Result<Option<(Snapshot, i64)>> {
        while self.last != Some(self.sent) {
            let Some(row) = self.unsent.next() else {
                self.refill().await?;
                continue;
            };
            let mut game = Snapshot::read(self.header.clone(), row)?;
            if game.change.kind == ChangeKind::Labels && game.revision > self.header_revision {
                Box::pin(self.read_header()).await?;
                game.header = self.header.clone();
            }
            self.sent = game.revision;
            self.sent_fingerprint = Some(game.stored.clone());
            if game.outcome.is_some() {
                self.last = Some(game.revision);
            }
            return Ok(Some((game, self.games.now().await?)));
        }
        Ok(None)
    }

    async fn read_header(&mut self) -> Result<()> {
        let latest = Snapshot::of(self.games.store.latest_of(&[self.key]).await?.pop().ok_or(Error::NotFound)?)?;
        self.header = latest.header;
        self.header_revision = latest.revision;
        Ok(())
    }

    async fn refill(&mut self) -> Result<()> {
        if !self.is_behind {
            self.subscription.wait(self.sent).await;
        }
        // The last revision sent is read again, to see that the game still comes from it.
        let rows = self.games.store.revisions(self.key, self.sent - 1, REVISIONS_AT_A_TIME + 1).await?;
        self.is_behind = rows.len() >= REVISIONS_AT_A_TIME as usize;
        self.unsent = rows.into_iter();
        let is_sent = |row: RevisionRow| {
            let found = row.fingerprint();
            row.number == self.sent && *self.sent_fingerprint.get_or_insert_with(|| found.clone()) == found
        };
        let follows = self.sent == 0 || self.unsent.next().is_some_and(is_sent);
        let expects_more = self.sent == 0 || self.last.is_some();
        if follows && (self.unsent.len() > 0 || !expects_more) {
            return Ok(());
        }
        // The game is deleted, or the database has gone back in time: a restore, or a failover that lost changes.
        let (_, latest) = self.games.store.latest_numbers(&[self.key]).await?.pop().ok_or(Error::NotFound)?;
        Err(Error::Refused { revision: latest, why: Refusal::RevisionMismatch })
    }
}

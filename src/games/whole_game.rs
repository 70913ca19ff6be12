//! Reads all that an export needs of a game: of one, or of many at a time.

use std::collections::HashMap;
use std::time::Duration;

use super::{Error, GameKeeper, Key, Labels, Result, Snapshot, StoredLine};
use crate::limits::{Caller, Pace};
use crate::store::compression::decompress;
use crate::store::{AddedMoves, UnreadGame};

/// No more games are read at a time once they take this much.
const MOST_BYTES: usize = 2 << 20;

pub(crate) struct WholeGame {
    pub(crate) game: Snapshot,
    pub(crate) line: StoredLine,
    /// The tags of its import that could not be labels.
    pub(crate) kept_tags: Labels,
    /// Still compressed.
    annotations: Option<Vec<u8>>,
}

/// A game that was asked for by its key.
pub(crate) struct KeyedGame {
    pub(crate) key: Key,
    pub(crate) id: String,
    /// `None` if it is damaged.
    pub(crate) whole: Option<WholeGame>,
}

/// A game's latest revision, and all its moves if they came with that.
struct Latest {
    key: Key,
    id: String,
    /// `None` if it is damaged, or too large to have been read with the others.
    read: Option<(Snapshot, Vec<AddedMoves>)>,
}

impl WholeGame {
    /// The movetext that it was imported with, if that had comments, NAGs or variations.
    pub(crate) fn annotations(&self) -> Result<Option<String>> {
        let Some(stored) = &self.annotations else { return Ok(None) };
        String::from_utf8(decompress(stored)?).map(Some).map_err(|_| Error::Damaged)
    }

    fn held_bytes(&self) -> usize {
        let kept_tags: usize = self.kept_tags.iter().map(|(name, value)| name.len() + value.len()).sum();
        self.line.held_bytes() + kept_tags + self.annotations.as_ref().map_or(0, Vec::len)
    }
}

/// Stops early if their moves are too many. Gives the key that it stopped before, if it did.
async fn unpack(unread: Vec<UnreadGame>, pace: Pace) -> Result<(Vec<Latest>, Option<Key>)> {
    let mut games = Vec::with_capacity(unread.len());
    let mut bytes = 0;
    for game in unread {
        if bytes > MOST_BYTES {
            return Ok((games, Some(game.key)));
        }
        pace.yield_after(games.len() + 1).await;
        let (found, added) = game.read()?;
        bytes += added.iter().map(AddedMoves::held_bytes).sum::<usize>();
        let (key, id) = (found.key, found.id.clone());
        games.push(Latest { key, id, read: Snapshot::of(found).ok().map(|game| (game, added)) });
    }
    Ok((games, None))
}

impl GameKeeper {
    /// The game as it is now, or else as it was `delay` ago.
    pub(crate) async fn whole_game(&self, id: &str, delay: Duration) -> Result<WholeGame> {
        // It goes round again only if the game is relabelled or deleted between two reads.
        loop {
            let (key, game, line) = self.with_line(id, delay).await?;
            if let Some(whole) = self.complete(key, game, line, None).await? {
                return Ok(whole);
            }
        }
    }

    /// Reads the first of `keys`, as many as fit in memory but at least one, and takes those off the list. A game that has been
    /// deleted is left out.
    pub(crate) async fn whole_games(&self, keys: &mut &[Key], caller: &Caller, pace: Pace) -> Result<Vec<KeyedGame>> {
        let unread = self.store.unread_games(keys).await?;
        let (latest, mut first_left) = self.pool.run(caller, unpack(unread, pace)).await??;
        let is_annotated =
            |latest: &&Latest| latest.read.as_ref().is_some_and(|(game, _)| game.header.setup.is_annotated);
        let annotated: Vec<_> = latest.iter().filter(is_annotated).map(|latest| latest.key).collect();
        let mut annotations: HashMap<_, _> = self.store.short_annotations(&annotated).await?.into_iter().collect();

        let mut games = Vec::with_capacity(latest.len());
        let mut bytes = 0;
        for Latest { key, id, read } in latest {
            if bytes > MOST_BYTES {
                first_left = Some(key);
                break;
            }
            let whole = match self.whole_from(key, read, annotations.remove(&key)).await {
                Err(Error::NotFound) => continue,
                Err(Error::Damaged) => None,
                whole => Some(whole?),
            };
            bytes += whole.as_ref().map_or(0, WholeGame::held_bytes);
            games.push(KeyedGame { key, id, whole });
        }
        let done = keys.iter().position(|key| Some(*key) == first_left).unwrap_or(keys.len());
        *keys = &keys[done..];
        Ok(games)
    }

    /// Reads whatever is still missing of a game. For most, that is nothing.
    async fn whole_from(
        &self,
        key: Key,
        mut read: Option<(Snapshot, Vec<AddedMoves>)>,
        mut annotations: Option<Vec<u8>>,
    ) -> Result<WholeGame> {
        loop {
            let (game, added) = match read.take() {
                Some(read) => read,
                None => (Snapshot::of(self.store.latest_by_key(key).await?.ok_or(Error::NotFound)?)?, Vec::new()),
            };
            let line = if added.is_empty() {
                self.stored_line(key, &game, game.revision).await?
            } else {
                StoredLine::new(&game, added)?
            };
            if let Some(whole) = self.complete(key, game, line, annotations.take()).await? {
                return Ok(whole);
            }
        }
    }

    /// Adds the kept tags, and the annotations unless they are given. `None` if the game has changed since it was read.
    async fn complete(
        &self,
        key: Key,
        game: Snapshot,
        line: StoredLine,
        mut annotations: Option<Vec<u8>>,
    ) -> Result<Option<WholeGame>> {
        let Some(kept_tags) = self.kept_tags(key, &game.header).await? else { return Ok(None) };
        if game.header.setup.is_annotated && annotations.is_none() {
            annotations = self.store.annotations(key).await?;
            if annotations.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(WholeGame { game, line, kept_tags, annotations }))
    }
}

//! The moves of a game that stand.

use std::borrow::Cow;
use std::time::Duration;

use super::repetition_window::RepetitionWindow;
use crate::engine::{Move, Position};
use crate::games::model::stored::details::Details;
use crate::games::model::stored::line_text;
use crate::games::{Error, GameKeeper, Key, Result, Snapshot};
use crate::limits::{Caller, yield_every};
use crate::notation::{parse_move, parse_own_fen};
use crate::store::AddedMoves;
use crate::telemetry::Limit;

/// The pool's jobs must yield every fraction of a millisecond, which is about this many moves.
const PLIES_BETWEEN_YIELDS: usize = 512;

/// A game's moves as they are stored, which is as text and with those that were taken back.
pub(crate) struct StoredLine {
    pub(crate) initial: Position,
    added: Vec<AddedMoves>,
}

/// One move of a [`StoredLine`].
pub(in crate::games) struct StoredMove<'a> {
    /// In the form of [`line_text`].
    pub(in crate::games) word: &'a str,
    /// The details of the revision that added it, if it is that revision's last move.
    details: Option<&'a str>,
}

pub(crate) struct MainLine {
    pub(crate) initial: Position,
    pub(crate) moves: Vec<Move>,
    /// The mover's time after each move, if it was made on the clock or came with a `[%clk]`.
    pub(crate) clocks: Vec<Option<Duration>>,
}

impl GameKeeper {
    /// As [`Self::status`], with the moves that led there.
    pub(crate) async fn status_with_moves(&self, id: &str, delay: Duration) -> Result<(Snapshot, StoredLine)> {
        let (_, game, line) = self.with_line(id, delay).await?;
        Ok((if delay.is_zero() { self.with_time_owed(game).await? } else { game }, line))
    }

    pub(in crate::games) async fn with_line(&self, id: &str, delay: Duration) -> Result<(Key, Snapshot, StoredLine)> {
        let (found, added) = self.store.latest_with_moves(id).await?.ok_or(Error::NotFound)?;
        let key = found.key;
        let mut game = Snapshot::of(found)?;
        if !delay.is_zero() {
            game = self.delayed(key, game, delay).await?;
        }
        let line = if added.is_empty() || !delay.is_zero() {
            self.stored_line(key, &game, game.revision).await?
        } else {
            StoredLine::new(&game, added)?
        };
        Ok((key, game, line))
    }

    /// A window that knows the whole past of `game`, from the moves that were stored up to `revision` and still stand.
    /// It also gives the clock of the last of them.
    ///
    /// Its cost grows with the game, so callers queue for it fairly, and the work is done on the pool.
    pub(in crate::games) async fn whole_window(
        &self,
        key: Key,
        game: &Snapshot,
        revision: i32,
        caller: &Caller,
    ) -> Result<(RepetitionWindow, Option<Duration>)> {
        let _permit = self.whole_windows.acquire(caller).await.ok_or(Error::Overloaded(Limit::QueueTime))?;
        let stored = self.stored_line(key, game, revision).await?;
        let plies = game.ply as usize;
        let work = async move {
            let line = stored.play_through().await?;
            let mut window = RepetitionWindow::new(line.initial);
            for (ply, played) in line.moves.into_iter().take(plies).enumerate() {
                yield_every(PLIES_BETWEEN_YIELDS, ply + 1).await;
                window.play(played);
            }
            let last_clock = plies.checked_sub(1).and_then(|last| *line.clocks.get(last)?);
            Ok((window, last_clock))
        };
        self.pool.run(caller, work).await.map_err(Error::from)?
    }

    pub(in crate::games) async fn stored_line(&self, key: Key, game: &Snapshot, revision: i32) -> Result<StoredLine> {
        let added = self.store.moves(key, game.line_start, revision).await?;
        if added.is_empty() {
            return Err(Error::NotFound);
        }
        StoredLine::new(game, added)
    }
}

impl StoredLine {
    pub(in crate::games) fn new(game: &Snapshot, added: Vec<AddedMoves>) -> Result<Self> {
        let initial =
            parse_own_fen(game.position().ruleset(), &game.header.row.initial_fen).map_err(|_| Error::Damaged)?;
        Ok(Self { initial, added })
    }

    pub(in crate::games) fn standing(&self) -> Vec<StoredMove<'_>> {
        let mut standing = Vec::new();
        for added in &self.added {
            let earlier = standing.len();
            standing.reserve(added.moves.len() / "e2e4".len());
            standing.extend(added.moves.split_ascii_whitespace().map(|word| StoredMove { word, details: None }));
            let own = &mut standing[earlier..];
            own.last_mut().into_iter().for_each(|last| last.details = Some(&added.details));
            let kept = (added.ply as usize).saturating_sub(own.len());
            standing.drain(kept.min(earlier)..earlier);
        }
        standing
    }

    /// The moves that stand, in the form of [`line_text`].
    pub(in crate::games) fn standing_text(&self) -> Cow<'_, str> {
        match self.added.as_slice() {
            [only] => Cow::Borrowed(&only.moves),
            _ => self.standing().iter().map(|played| played.word).collect::<Vec<_>>().join(" ").into(),
        }
    }

    /// The moves that the game was started with, in that form. It must not be a relayed game.
    pub(in crate::games) fn first_moves(&self) -> &str {
        self.added.first().map_or("", |first| &first.moves)
    }

    /// How many of those have never been taken back, unless they are all the moves that stand.
    pub(crate) fn first_plies_if_changed(&self) -> Option<usize> {
        let first = self.added.first()?.ply;
        let lowest = self.added.iter().map(|added| added.ply).min()?;
        (lowest < first || self.added.last()?.ply > first).then_some(lowest.max(0) as usize)
    }

    pub(in crate::games) fn held_bytes(&self) -> usize {
        self.added.iter().map(AddedMoves::held_bytes).sum()
    }

    /// How many moves had to be read, those that no longer stand included.
    pub(in crate::games) fn moves_read(&self) -> usize {
        self.added.iter().map(|added| added.moves.split_ascii_whitespace().count()).sum()
    }

    /// Reads each move in its position. It is long work, and belongs on the pool.
    pub(crate) async fn play_through(&self) -> Result<MainLine> {
        let mut position = self.initial;
        let standing = self.standing();
        let plies = standing.len();
        let mut line =
            MainLine { initial: self.initial, moves: Vec::with_capacity(plies), clocks: Vec::with_capacity(plies) };
        for (ply, StoredMove { word, details }) in standing.into_iter().enumerate() {
            yield_every(PLIES_BETWEEN_YIELDS, ply + 1).await;
            let (uci, written_clock) = line_text::read_move(word)?;
            let details = details.map(|text| Details::read(text, false)).transpose()?;
            let played = parse_move(&position, uci).map_err(|_| Error::Damaged)?;
            position.play(played);
            line.moves.push(played);
            line.clocks.push(written_clock.or(details.and_then(|details| details.last_move_clock)));
        }
        Ok(line)
    }
}

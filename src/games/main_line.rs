//! The moves of a game that stand.

use std::time::Duration;

use super::details::Details;
use super::repetition_window::RepetitionWindow;
use super::{Error, Games, Key, Result, Snapshot};
use crate::engine::{Move, Position};
use crate::limits::Caller;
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

pub(crate) struct MainLine {
    pub(crate) initial: Position,
    pub(crate) moves: Vec<Move>,
    /// The mover's time after each move, if it was made on the clock.
    pub(crate) clocks: Vec<Option<Duration>>,
}

impl Games {
    /// The game as it is now, and the moves that led there.
    pub(crate) async fn latest_with_moves(&self, id: &str) -> Result<(Snapshot, StoredLine)> {
        let (key, game) = self.latest_with_key(id).await?;
        let line = self.stored_line(key, &game, game.revision).await?;
        Ok((self.with_time_owed(game).await?, line))
    }

    /// A window that knows the whole past of `game`, from the moves that were stored up to `revision` and still stand.
    ///
    /// Its cost grows with the game, so callers queue for it fairly, and the work is done on the pool.
    pub(super) async fn whole_window(
        &self,
        key: Key,
        game: &Snapshot,
        revision: i32,
        caller: &Caller,
    ) -> Result<RepetitionWindow> {
        let _permit = self.whole_windows.acquire(caller).await.ok_or(Error::Overloaded(Limit::QueueTime))?;
        let stored = self.stored_line(key, game, revision).await?;
        let plies = game.ply as usize;
        let work = async move {
            let line = stored.play_through().await?;
            let mut window = RepetitionWindow::new(line.initial);
            for (ply, played) in line.moves.into_iter().take(plies).enumerate() {
                yield_now_and_then(ply).await;
                window.play(played);
            }
            Ok(window)
        };
        self.pool.run(caller, work).await.map_err(Error::Interrupted)?
    }

    async fn stored_line(&self, key: Key, game: &Snapshot, revision: i32) -> Result<StoredLine> {
        let added = self.store.moves(key, revision).await?;
        if added.is_empty() {
            return Err(Error::NotFound);
        }
        let initial =
            parse_own_fen(game.position().ruleset(), &game.header.row.initial_fen).map_err(|_| Error::Damaged)?;
        Ok(StoredLine { initial, added })
    }
}

impl StoredLine {
    /// Reads each move in its position. It is long work, and belongs on the pool.
    pub(crate) async fn play_through(&self) -> Result<MainLine> {
        let mut standing = Vec::new();
        for added in &self.added {
            standing.extend(added.moves.split_ascii_whitespace().map(|text| (text, &added.details)));
            standing.truncate(added.ply as usize);
        }
        let mut position = self.initial;
        let mut line = MainLine { initial: self.initial, moves: Vec::new(), clocks: Vec::new() };
        for (ply, (text, details)) in standing.into_iter().enumerate() {
            yield_now_and_then(ply).await;
            let played = parse_move(&position, text).map_err(|_| Error::Damaged)?;
            position.play(played);
            line.moves.push(played);
            line.clocks.push(Details::read(details, false)?.last_move_clock);
        }
        Ok(line)
    }
}

async fn yield_now_and_then(ply: usize) {
    if (ply + 1).is_multiple_of(PLIES_BETWEEN_YIELDS) {
        tokio::task::yield_now().await;
    }
}

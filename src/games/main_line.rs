//! The moves of a game that stand.

use std::time::Duration;

use super::details::Details;
use super::repetition_window::RepetitionWindow;
use super::{Error, Games, Key, Result, Snapshot};
use crate::engine::{Move, Position};
use crate::notation::{parse_move, parse_own_fen};
use crate::store::AddedMoves;

/// Still as text: replaying a long game is work for the caller to place.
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
        let line = self.main_line(key, &game, game.revision).await?;
        Ok((self.with_time_owed(game).await?, line))
    }

    /// A window that knows the game's whole past. Its cost grows with the game, so few are made at once, on the pool.
    pub(super) async fn whole_window(&self, key: Key, game: &Snapshot) -> Result<RepetitionWindow> {
        let _permit = self.whole_windows.acquire().await;
        let line = self.main_line(key, game, game.revision).await?;
        self.referee.on_pool(move || Ok(RepetitionWindow::after(line.initial, &line.replay()?.moves))).await
    }

    pub(super) async fn main_line(&self, key: Key, game: &Snapshot, revision: i32) -> Result<StoredLine> {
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
    pub(crate) fn replay(&self) -> Result<MainLine> {
        let mut standing = Vec::new();
        for added in &self.added {
            standing.extend(added.moves.split_ascii_whitespace().map(|text| (text, &added.details)));
            standing.truncate(added.ply as usize);
        }
        let mut position = self.initial;
        let mut line = MainLine { initial: self.initial, moves: Vec::new(), clocks: Vec::new() };
        for (text, details) in standing {
            let played = parse_move(&position, text).map_err(|_| Error::Damaged)?;
            position.play(played);
            line.moves.push(played);
            line.clocks.push(Details::read(details, false)?.last_move_clock);
        }
        Ok(line)
    }
}

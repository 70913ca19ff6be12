use std::sync::Arc;
use std::time::SystemTime;

use super::change::Change;
use super::repetition_window::RepetitionWindow;
use super::{Author, ChangeKind, Error, Named, Refusal, Result};
use crate::engine::{Color, Ending, Game, GameResult, Move, Outcome, Position, Ruleset};
use crate::store::{FoundGame, GameRow, RevisionRow};

/// A game as it stood at one revision.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) header: Arc<GameRow>,
    pub(crate) revision: i32,
    pub(crate) ply: i32,
    pub(crate) change: Change,
    /// Stored, not worked out again: a game's ending must not change with the engine.
    pub(crate) outcome: Option<Outcome>,
    pub(super) window: RepetitionWindow,
}

/// Microseconds since 1970.
pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64)
}

impl Snapshot {
    pub(crate) fn of(found: FoundGame) -> Result<Self> {
        let (header, latest) = found.rows?;
        Self::read(Arc::new(header), latest)
    }

    pub(super) fn read(header: Arc<GameRow>, row: RevisionRow) -> Result<Self> {
        let outcome = GameResult::from_name_or_empty(&row.result)?.zip(Ending::from_name_or_empty(&row.ending)?);
        Ok(Self {
            window: RepetitionWindow::read(Ruleset::from_name(&header.ruleset)?, &row.base_fen, &row.window_moves)?,
            header,
            revision: row.number,
            ply: row.ply,
            change: Change {
                kind: ChangeKind::from_name(&row.kind)?,
                player: Color::from_name_or_empty(&row.player)?,
                claim_draw: row.claim_draw,
                author: Author { method: "", caller: row.caller, trace_id: row.trace_id },
                time: row.time,
            },
            outcome: outcome.map(|(result, ending)| Outcome { result, ending }),
        })
    }

    pub(super) fn row(&self) -> RevisionRow {
        let (base_fen, window_moves) = self.window.write();
        RevisionRow {
            number: self.revision,
            ply: self.ply,
            time: self.change.time,
            kind: self.change.kind.name().to_owned(),
            player: Named::name_or_empty(self.change.player),
            claim_draw: self.change.claim_draw,
            caller: self.change.author.caller.clone(),
            trace_id: self.change.author.trace_id.clone(),
            result: Named::name_or_empty(self.outcome.map(|outcome| outcome.result)),
            ending: Named::name_or_empty(self.outcome.map(|outcome| outcome.ending)),
            base_fen,
            window_moves,
            details: String::new(),
        }
    }

    /// Becomes the next revision, with nothing else changed yet.
    pub(super) fn advance(&mut self, kind: ChangeKind, player: Option<Color>, claim_draw: bool, author: &Author) {
        self.revision += 1;
        // Servers' clocks differ, and a game's timeline must not run backwards.
        self.change = Change { kind, player, claim_draw, author: author.clone(), time: now().max(self.change.time) };
    }

    pub(super) fn refuse(&self, why: Refusal) -> Error {
        Error::Refused { revision: self.revision, why }
    }

    pub(super) fn game(&self) -> &Game {
        self.window.game()
    }

    pub(crate) fn position(&self) -> &Position {
        self.game().position()
    }

    /// The last move and the position that it was played in.
    pub(crate) fn last_move(&self) -> Option<(Position, Move)> {
        self.window.last_move()
    }

    pub(crate) fn claimable_draws(&self) -> &'static [Ending] {
        if self.outcome.is_some() { &[] } else { self.game().claimable_draws() }
    }

    /// The winner or, while play goes on, the side with more points.
    pub(crate) fn leader(&self) -> Option<Color> {
        match self.outcome.map(|outcome| outcome.result) {
            None => self.position().board().leader(),
            Some(GameResult::Win(winner)) => Some(winner),
            Some(_) => None,
        }
    }
}

//! The end of a game's moves: enough for its position, its last move and its repetitions.

use std::collections::VecDeque;

use crate::engine::{Game, Move, Position, Repetition, Ruleset};
use crate::games::{Error, Result};
use crate::notation::{append_uci, fen, parse_move, parse_own_fen};

/// More quiet moves than these have ended a stored game, so older ones cannot matter. Crazyhouse has no such
/// limit, and there a full window is [partial](RepetitionWindow::is_partial).
const MOST_MOVES: usize = Game::SEVENTY_FIVE_MOVES as usize + 1;

/// The moves since the last one that cannot be undone, and the position before them.
#[derive(Clone)]
pub(in crate::games) struct RepetitionWindow {
    base: Position,
    moves: VecDeque<Move>,
    before_last: Position,
    game: Game,
}

impl RepetitionWindow {
    pub(in crate::games) fn new(base: Position) -> Self {
        Self { base, moves: VecDeque::new(), before_last: base, game: Game::new(base) }
    }

    pub(in crate::games) fn after<'a>(initial: Position, moves: impl IntoIterator<Item = &'a Move>) -> Self {
        let mut window = Self::new(initial);
        moves.into_iter().for_each(|played| window.play(*played));
        window
    }

    pub(in crate::games) fn read(ruleset: Ruleset, base_fen: &str, moves: &str) -> Result<Self> {
        let mut window = Self::new(parse_own_fen(ruleset, base_fen).map_err(|_| Error::Damaged)?);
        for text in moves.split_ascii_whitespace() {
            window.play(parse_move(window.game.position(), text).map_err(|_| Error::Damaged)?);
        }
        Ok(window)
    }

    /// Returns the base position and the moves, as [`read`](Self::read) takes them.
    pub(in crate::games) fn write(&self) -> (String, String) {
        (fen(&self.base), moves_text(self.base.ruleset(), &self.moves))
    }

    pub(in crate::games) fn play(&mut self, played: Move) {
        self.before_last = *self.game.position();
        self.game.play(played);
        let is_cut = match self.base.rules().repetition {
            Repetition::Ignored => true,
            Repetition::SinceCaptureOrPawnMove => self.game.position().halfmove_clock() == 0,
            Repetition::SinceStart => false,
        };
        if is_cut {
            self.base = self.before_last;
            self.moves.clear();
        } else if self.moves.len() == MOST_MOVES
            && let Some(oldest) = self.moves.pop_front()
        {
            self.base.play(oldest);
        }
        self.moves.push_back(played);
    }

    /// Whether its stored form may lack positions that can be repeated.
    pub(in crate::games) fn is_partial(&self) -> bool {
        self.moves.len() == MOST_MOVES && self.base.rules().repetition == Repetition::SinceStart
    }

    pub(in crate::games) fn held_bytes(&self) -> usize {
        self.moves.len() * (size_of::<Move>() + size_of::<Position>())
    }

    pub(in crate::games) fn know_times_stood(&mut self, times: usize) {
        self.game.know_times_stood(times);
    }

    pub(in crate::games) fn game(&self) -> &Game {
        &self.game
    }

    /// The last move and the position that it was played in.
    pub(in crate::games) fn last_move(&self) -> Option<(Position, Move)> {
        self.moves.back().map(|last| (self.before_last, *last))
    }
}

/// UCI, separated by spaces.
pub(in crate::games) fn moves_text<'a>(ruleset: Ruleset, moves: impl IntoIterator<Item = &'a Move>) -> String {
    let mut text = String::new();
    for played in moves {
        text.extend((!text.is_empty()).then_some(' '));
        append_uci(&mut text, ruleset, *played);
    }
    text
}

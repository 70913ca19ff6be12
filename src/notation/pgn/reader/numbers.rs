//! Decides what each number in movetext does, and warns of one that shows a move to be missing or doubled.

use super::{Pending, Reader};
use crate::engine::Position;
use crate::notation::pgn::game_start::GameStart;
use crate::notation::pgn::numbering::{Misnumbering, MoveNumber};
use crate::notation::pgn::prose::Likeness;
use crate::notation::pgn::source::{Location, NeedMore};
use crate::notation::pgn::symbol::Symbol;
use crate::text::quoted;

impl Reader {
    #[inline]
    pub(super) fn number(&mut self, number: MoveNumber, is_first: bool) {
        if is_first && self.lexer.breaks_before > 0 {
            self.first_number_on_line();
        }
        self.seen.is_after_number = true;
        let Some(builder) = &mut self.builder else {
            self.seen.first_number.get_or_insert_with(|| GameStart::here(&self.lexer));
            self.seen.opening_number = Some(number);
            return;
        };
        if let Some(wrong) = builder.add_number(number) {
            self.misnumbered(number.value, wrong);
        }
    }

    /// Starts a new game at a line that begins with `1.`, if it follows a title or a game that has no result.
    fn first_number_on_line(&mut self) {
        self.skip_prose(Likeness::Doubtful, Likeness::Words);
        if (self.seen.moves >= 2 || self.seen.forfeit.is_some())
            && self.builder.as_ref().is_some_and(|builder| {
                let breaks_needed = if builder.has_tags() { 2 } else { 1 };
                self.lexer.breaks_before >= breaks_needed && (builder.depth == 0 || self.seen.after_inner_result)
            })
        {
            self.end_game(None);
        }
    }

    /// Handles digits with no point after them. They are a move number only if that number is due.
    #[inline(never)]
    pub(super) fn digits(&mut self, number: MoveNumber) {
        let is_due = |position: Position| number.value == position.move_number();
        // A title may start with a year.
        let is_between_games = self.builder.is_none() && !self.seen.is_after_number;
        if is_between_games || self.current_position().is_none_or(is_due) {
            return self.number(number, false);
        }
        let may_start_signature = self.lexer.breaks_before > 1 && self.seen.moves > 0;
        let is_numeric_move = matches!(Symbol::read(self.lexer.text()), Symbol::Move(_)) && !may_start_signature;
        if self.seen.is_after_number || is_numeric_move {
            self.symbol();
        } else {
            self.warn_of_token("is neither a move nor the number of the next one, and is skipped");
        }
    }

    #[cold]
    fn misnumbered(&mut self, written: u32, wrong: Misnumbering) {
        let Some((position, builder)) = self.current_position().zip(self.builder.as_mut()) else { return };
        let at = self.lexer.location();
        let turn = position.turn();
        let message = match wrong {
            Misnumbering::Repeat => {
                self.pending = Some(Pending::RepeatedNumber(at));
                return;
            }
            Misnumbering::Jump(due) => {
                format!("the move number is {written} where {due} is due; moves may be missing, or inside a comment")
            }
            Misnumbering::OtherSide => format!(
                "{}'s move {written} stands where it is {turn}'s turn, and is played for {turn}; a move is missing or \
                 doubled",
                !turn
            ),
        };
        builder.warn(at, self.lexer.text(), message);
    }

    /// Warns if White's move follows the number `at` that place once more, as in `3. Nxe5 3. Nxe5`.
    #[cold]
    pub(super) fn after_repeated_number(&mut self, at: Location) -> Result<(), NeedMore> {
        let word = self.lexer.word_ahead()?;
        self.pending = None;
        if let Some(builder) = &mut self.builder
            && builder.is_last_move(Symbol::read(word))
        {
            builder.warn(at, word, format!("White's move {} is written twice, and played for Black too", quoted(word)));
        }
        Ok(())
    }
}

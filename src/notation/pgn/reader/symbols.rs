//! Decides what each word of movetext does. A word that could be a move is played, refused or warned of, and never
//! skipped in silence.

use super::{Pending, ProsePlace, Reader};
use crate::engine::{Position, Reason, Rejection, Ruleset};
use crate::notation::pgn::game_builder::GameBuilder;
use crate::notation::pgn::prose::Prose;
use crate::notation::pgn::result::{self, Closing, Score};
use crate::notation::pgn::source::NeedMore;
use crate::notation::pgn::symbol::{self, Symbol};
use crate::notation::pgn::tags;
use crate::text::quoted;

impl Reader {
    #[inline(never)]
    pub(super) fn symbol(&mut self) {
        let is_after_number = std::mem::take(&mut self.seen.is_after_number);
        let symbol = match Symbol::read(self.lexer.text()) {
            Symbol::Unknown(rejection) => self.unglue().unwrap_or(Symbol::Unknown(rejection)),
            symbol => symbol,
        };
        let may_be_forfeit = !is_after_number
            && self.lexer.text().starts_with('0')
            && result::is_double_forfeit(self.lexer.text())
            && self.builder.as_ref().is_some_and(|builder| builder.depth == 0 && builder.is_double_forfeit());
        match symbol {
            _ if may_be_forfeit => {
                self.play(symbol);
                self.seen.forfeit = Some((self.closing(Score::DOUBLE_FORFEIT), self.seen.moves));
            }
            Symbol::Move(written) if let Some(by_pawn) = written.with_p_as_pawn() => {
                self.play_p(symbol, Symbol::Move(by_pawn))
            }
            Symbol::Move(_) => {
                self.play(symbol);
                self.seen.moves += self.stride();
            }
            Symbol::NullMove | Symbol::KnightOrPawn | Symbol::Unknown(_) => self.stray(symbol),
            Symbol::Dashes => self.dashes(is_after_number),
            // After a number there is no move for it to mark.
            Symbol::LoneN if is_after_number => self.stray(Symbol::Unknown(Rejection::new(Reason::Malformed))),
            Symbol::LoneN => self.pending = Some(Pending::LoneN),
            Symbol::Result(score) => return self.result(score),
            Symbol::Mark => self.mark(),
        }
        if self.lexer.annotations.may_need_tree() {
            self.add_nags(symbol::nags(self.lexer.text()));
        }
    }

    /// The position in which the next move will be played, unless a fault has made that unknown.
    pub(super) fn current_position(&self) -> Option<Position> {
        self.builder.as_ref().map_or_else(|| Some(Position::initial(Ruleset::Standard)), GameBuilder::current_position)
    }

    /// Handles dashes. Several in a row are a null move if they stand among the moves.
    #[cold]
    fn dashes(&mut self, is_after_number: bool) {
        let is_in_variation = self.builder.as_ref().is_some_and(|builder| builder.depth > 0);
        let is_among_moves = is_after_number || is_in_variation || self.seen.moves > 0;
        let is_between_games = self.builder.is_none() && !is_after_number;
        if is_between_games || self.seen.prose.is_some() {
            return;
        }
        if is_among_moves && self.lexer.text().trim_end_matches(['!', '?']).chars().count() > 1 {
            self.stray(Symbol::NullMove);
        } else {
            self.warn_of_token("is neither a move nor an annotation, and is skipped");
        }
    }

    /// Refuses the move after a lone `N`, if the two together would be a knight's move.
    #[cold]
    pub(super) fn after_lone_n(&mut self) -> Result<(), NeedMore> {
        if !self.lexer.is_before_word()? {
            self.pending = None;
            return Ok(());
        }
        self.lexer.next()?;
        self.pending = None;
        if self.current_position().is_some_and(|position| symbol::could_be_knights_move(self.lexer.text(), &position)) {
            self.play(Symbol::KnightOrPawn);
        } else {
            self.symbol();
        }
        Ok(())
    }

    /// Plays a move such as `Pf3`. Some English files give every pawn its letter, so it is the pawn's move even if a
    /// knight could make it, but then with a warning.
    #[cold]
    fn play_p(&mut self, written: Symbol, by_pawn: Symbol) {
        let is_legal = |symbol, position: &Position| symbol::judge(symbol, position).is_ok();
        if !self
            .current_position()
            .is_some_and(|position| is_legal(by_pawn, &position) && !is_legal(written, &position))
        {
            return self.play(written);
        }
        self.warn_of_token("is read as a pawn's move, but P is also the Dutch knight; write N for that, or no letter");
        self.play(by_pawn);
    }

    /// Gives a warning whose sentence starts with the current token.
    pub(super) fn warn_of_token(&mut self, rest: &str) {
        self.with_builder(|builder, lexer| {
            builder.warn(lexer.location(), lexer.text(), format!("{} {rest}", quoted(lexer.text())));
        });
    }

    fn play(&mut self, symbol: Symbol) {
        self.seen.prose = None;
        self.seen.moves += self.with_builder(|builder, lexer| {
            builder.play(symbol, lexer);
            usize::from(builder.depth == 0)
        });
    }

    /// Cuts a word such as `d52.` or `Qh4#0-1` short after its move.
    #[cold]
    fn unglue(&mut self) -> Option<Symbol> {
        let is_next = |number: &str| match &self.builder {
            Some(builder) => builder.expects_after_next(number),
            None => number == "1",
        };
        self.lexer.cut_token(symbol::end_of_glued_move(self.lexer.text(), is_next)?);
        Some(Symbol::read(self.lexer.text()))
    }

    fn result(&mut self, score: Score) {
        let repeats_the_last = self.builder.is_none() && self.lexer.breaks_before == 0 && self.games > 0;
        if repeats_the_last {
            return;
        }
        let closing = self.closing(score);
        if closing.is_named && !self.is_in_game() {
            // A title may have the word DRAW in it.
            self.stray(Symbol::Unknown(Rejection::new(Reason::Malformed)));
        } else if self.with_builder(|builder, _| builder.depth > 0) {
            self.seen.after_inner_result = true;
        } else {
            self.pending = Some(Pending::Result(closing));
        }
    }

    /// Remembers a `+--` or a `--+` in the main line, which is the game's result if nothing follows it.
    fn mark(&mut self) {
        if let Some(score) = Score::read_mark(self.lexer.text())
            && self.is_in_game()
            && self.with_builder(|builder, _| builder.depth == 0)
        {
            self.with_builder(|builder, _| builder.leave_tags());
            self.seen.forfeit = Some((self.closing(score), self.seen.moves));
        }
    }

    fn is_in_game(&self) -> bool {
        self.builder.is_some() && self.seen.prose.is_none()
    }

    /// The current token, as the result that ends its game.
    fn closing(&self, score: Score) -> Closing {
        Closing { score, at: self.lexer.location(), is_named: Score::read(self.lexer.text()).is_none() }
    }

    /// Handles a symbol that is not a move. It is a broken tag, the start of a title or a signature, or a fault in the
    /// movetext.
    #[cold]
    pub(super) fn stray(&mut self, symbol: Symbol) {
        let among_tags = self.builder.as_ref().is_some_and(|builder| !builder.past_tags);
        if let Some(name) = self.lexer.text().strip_prefix('[')
            && (among_tags || self.lexer.breaks_before > 0 && tags::is_common_name(name))
        {
            return self.broken_tag();
        }
        let is_numbered = self.seen.first_number.is_some();
        let has_tags = self.builder.as_ref().is_some_and(GameBuilder::has_tags);
        // A signature follows a blank line, but a rule of dashes needs only a line of its own.
        let is_rule = matches!(Symbol::read(self.lexer.text()), Symbol::Dashes);
        let breaks_needed = if is_rule { 1 } else { 2 };
        let is_below_sound_game = self.lexer.breaks_before >= breaks_needed
            && self.builder.as_ref().is_some_and(|builder| builder.depth == 0 && builder.faults.error.is_none());
        if self.seen.prose.is_none() {
            self.lexer.prose = Prose::default();
            // A title may start with a number or with a move's name ("e4 openings"), but not with both.
            if self.seen.moves + usize::from(is_numbered) <= 1 && !has_tags {
                self.seen.prose = Some(ProsePlace::BetweenGames);
                self.lexer.prose = Prose::after(self.seen.moves > 0, is_numbered);
            } else if is_below_sound_game && self.seen.moves > 0 {
                self.seen.prose = Some(ProsePlace::AfterMoves);
            } else {
                self.seen.forfeit = None;
            }
        }
        self.with_builder(|builder, lexer| builder.play(symbol, lexer));
        if let Some(place) = self.seen.prose {
            self.lexer.add_token_to_prose();
            if place == ProsePlace::AfterMoves || !is_numbered {
                self.lexer.read_line_as_prose();
            }
        }
    }

    fn broken_tag(&mut self) {
        self.begin_tags();
        self.with_builder(|builder, lexer| {
            let message = format!("the tag {} is not of the form [Name \"value\"]", quoted(lexer.text()));
            builder.fail(lexer.location(), lexer.text(), message);
        });
        self.lexer.ignore_rest_of_line();
    }
}

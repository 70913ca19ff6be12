//! Decides where games begin and end.

use super::game_builder::{GameBuilder, Start};
use super::lexer::{Lexer, Token};
use super::report::{Fault, Report};
use super::source::Location;
use super::symbol::Symbol;
use super::tag_pair::TagPair;
use super::tags::ROSTER;
use crate::engine::{GameResult, Reason, Rejection};
use crate::text::quoted;

/// Reads and checks PGN of any size, from bytes cut anywhere.
///
/// Memory stays constant as long as [`next_game`](Self::next_game) is drained after each
/// [`push`](Self::push).
pub struct Reader {
    lexer: Lexer,
    builder: Option<GameBuilder>,
    shape: Shape,
    games: u64,
    finished: Option<Report>,
}

/// What the movetext since the last game has looked like.
#[derive(Default)]
struct Shape {
    first_number: Option<Start>,
    /// Symbols of the main line that read as moves, legal or not.
    moves: usize,
    /// So far it is words that are no game: a title, if a tag comes next.
    is_prose: bool,
    after_inner_result: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

impl Reader {
    /// A reader at the start of a file.
    pub fn new() -> Self {
        Self { lexer: Lexer::new(), builder: None, shape: Shape::default(), games: 0, finished: None }
    }

    /// Adds the file's next bytes: UTF-8, Windows-1252 or UTF-16.
    pub fn push(&mut self, bytes: &[u8]) {
        self.lexer.source.push(bytes);
    }

    /// Says that the file has ended, so that its last game can be reported.
    pub fn finish(&mut self) {
        self.lexer.source.finish();
    }

    /// The next game that is complete in the bytes so far.
    pub fn next_game(&mut self) -> Option<Report> {
        while self.finished.is_none() {
            match self.lexer.next().ok()? {
                Token::Symbol if self.builder.as_mut().is_some_and(|builder| builder.play_if_plain(&self.lexer)) => {
                    self.shape.is_prose = false;
                    self.shape.moves += 1;
                }
                Token::Symbol => self.symbol(),
                Token::Number { is_first } => self.number(is_first),
                Token::Tag(tag) => self.tag(&tag),
                Token::Open | Token::Close if self.builder.is_none() => {
                    self.stray(Symbol::Unknown(Rejection::new(Reason::Malformed)))
                }
                Token::Open => self.with_builder(GameBuilder::open_variation),
                Token::Close => {
                    self.shape.after_inner_result = false;
                    self.with_builder(GameBuilder::close_variation);
                }
                Token::UnclosedComment(opened) => self.unclosed_comment(opened),
                Token::EndOfFile => {
                    self.end_game(None);
                    break;
                }
            }
        }
        self.finished.take()
    }

    /// `None` is the end of the file.
    #[cfg(feature = "server")]
    pub(crate) fn push_or_finish(&mut self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.push(bytes),
            None => self.finish(),
        }
    }

    /// Lets go of the text that has been read, and says about how many bytes the reader still holds.
    #[cfg(feature = "server")]
    pub(crate) fn shrink(&mut self) -> usize {
        self.lexer.source.push(&[]);
        self.lexer.source.text.shrink_to_fit();
        self.lexer.source.text.len() + self.builder.as_ref().map_or(0, GameBuilder::held_bytes)
    }

    /// Runs `step` on the open game, opening one if there is none.
    #[inline]
    fn with_builder<T>(&mut self, step: impl FnOnce(&mut GameBuilder, &Lexer) -> T) -> T {
        let start = || self.shape.first_number.unwrap_or_else(|| Start::here(&self.lexer));
        let builder = self.builder.get_or_insert_with(|| GameBuilder::new(start()));
        builder.check_size(&self.lexer);
        step(builder, &self.lexer)
    }

    fn end_game(&mut self, result: Option<(GameResult, Location)>) {
        self.shape = Shape::default();
        if let Some(builder) = self.builder.take() {
            self.report(builder, result);
        }
    }

    fn report(&mut self, builder: GameBuilder, result: Option<(GameResult, Location)>) {
        self.finished = Some(builder.into_report(self.games, result));
        self.games += 1;
    }

    #[inline(never)]
    fn tag(&mut self, tag: &TagPair) {
        let title = self.builder.take_if(|_| self.shape.is_prose).and_then(|prose| prose.faults.error);
        if self.builder.as_ref().is_none_or(|builder| builder.past_tags) {
            self.end_game(None);
        }
        if let Some(without_moves) = self.with_builder(|builder, lexer| builder.add_tag(tag, lexer)) {
            self.report(without_moves, None);
        }
        if let Some(title) = title.filter(|_| self.games > 0) {
            let message = format!("the text between games that starts {} is skipped", quoted(&title.token));
            self.with_builder(|builder, _| builder.faults.warn(|| Fault { ply: 0, message, rejection: None, ..title }));
        }
    }

    #[inline]
    fn number(&mut self, is_first: bool) {
        // A new line that starts again from `1.` is the next game, when this one has no result.
        if is_first
            && self.shape.moves >= 2
            && self.builder.as_ref().is_some_and(|builder| {
                let breaks_needed = if builder.has_tags() { 2 } else { 1 };
                self.lexer.breaks_before >= breaks_needed && (builder.depth == 0 || self.shape.after_inner_result)
            })
        {
            self.end_game(None);
        }
        if self.builder.is_none() && self.shape.first_number.is_none() {
            self.shape.first_number = Some(Start::here(&self.lexer));
        }
    }

    #[inline(never)]
    fn symbol(&mut self) {
        match Symbol::read(self.lexer.text()) {
            symbol @ Symbol::Move(_) => {
                self.shape.is_prose = false;
                self.shape.moves += self.with_builder(|builder, lexer| {
                    builder.play(symbol, lexer);
                    usize::from(builder.depth == 0)
                });
            }
            symbol @ (Symbol::NullMove | Symbol::Unknown(_)) => self.stray(symbol),
            Symbol::Result(result) => self.result(result),
            Symbol::Mark => {}
        }
    }

    fn result(&mut self, result: GameResult) {
        let repeats_the_last = self.builder.is_none() && self.lexer.breaks_before == 0 && self.games > 0;
        if repeats_the_last {
            return;
        }
        if self.with_builder(|builder, _| builder.depth > 0) {
            self.shape.after_inner_result = true;
        } else {
            self.end_game(Some((result, self.lexer.location())));
        }
    }

    /// A symbol that is no move: a broken tag, the start of a title, or a fault in the movetext.
    #[cold]
    fn stray(&mut self, symbol: Symbol) {
        let among_tags = self.builder.as_ref().is_some_and(|builder| !builder.past_tags);
        if let Some(name) = self.lexer.text().strip_prefix('[')
            && (among_tags || self.lexer.breaks_before > 0 && ROSTER.contains(&name))
        {
            return self.broken_tag(among_tags);
        }
        let is_numbered = self.shape.first_number.is_some();
        // A title may start with a number or with a move's name ("e4 openings"), but not with both.
        let could_be_title = self.shape.moves + usize::from(is_numbered) <= 1
            && !self.builder.as_ref().is_some_and(GameBuilder::has_tags);
        self.with_builder(|builder, lexer| builder.play(symbol, lexer));
        if could_be_title {
            self.shape.is_prose = true;
            if !is_numbered {
                self.lexer.ignore_rest_of_line();
            }
        }
    }

    fn broken_tag(&mut self, among_tags: bool) {
        if !among_tags {
            self.builder.take_if(|_| self.shape.is_prose);
            self.end_game(None);
        }
        self.with_builder(|builder, lexer| {
            let message = format!("the tag {} is not of the form [Name \"value\"]", quoted(lexer.text()));
            builder.fail(lexer.location(), lexer.text(), message);
        });
        self.lexer.ignore_rest_of_line();
    }

    fn unclosed_comment(&mut self, opened: Location) {
        let start = Start::at(opened, &self.lexer);
        let builder = self.builder.get_or_insert_with(|| GameBuilder::new(start));
        builder.leave_tags();
        builder.fail(opened, "{", "the comment that opens here is not closed".to_owned());
        self.end_game(None);
    }
}

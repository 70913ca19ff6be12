//! Decides where games begin and end.

#[cfg(feature = "server")]
pub(super) mod fork;
mod numbers;
#[cfg(feature = "server")]
pub(super) mod steps;
mod symbols;

use super::game_builder::GameBuilder;
use super::game_start::GameStart;
use super::lexer::{Annotations, Lexer, MAX_GAME_BYTES, Token};
use super::numbering::MoveNumber;
use super::prose::Likeness;
use super::report::{Fault, Report};
use super::result::{Closing, Score};
use super::source::{Location, NeedMore};
use super::stride::{Stride, stride};
use super::symbol::Symbol;
use super::tag_pair::TagPair;
use super::tree;
use crate::engine::{Reason, Rejection};
use crate::text::{Decoder, quoted};

/// Reads and checks PGN of any size, from bytes cut anywhere.
///
/// Memory stays constant as long as [`next_game`](Self::next_game) is drained after each
/// [`push`](Self::push).
pub struct Reader {
    lexer: Lexer,
    builder: Option<GameBuilder>,
    seen: SeenMovetext,
    games: u64,
    finished: Option<Report>,
    pending: Option<Pending>,
    /// A warning that text was skipped, which the next game's report will carry.
    skipped: Option<Fault>,
}

/// A symbol that has been read, and that cannot be dealt with until the text after it has arrived.
#[derive(Clone, Copy)]
enum Pending {
    /// The game's result. A comment may follow it on its line.
    Result(Closing),
    /// A lone `N`. A square may follow it that a knight can go to.
    LoneN,
    /// White's number again, where a move of Black's is due. White's move may follow it again too.
    RepeatedNumber(Location),
}

/// What the movetext since the last game has looked like.
#[derive(Default)]
struct SeenMovetext {
    first_number: Option<GameStart>,
    /// The number before the first move of a game that has no tags.
    opening_number: Option<MoveNumber>,
    /// The number of symbols in the main line that are written as moves, legal or not.
    moves: usize,
    /// Set if the movetext so far ends in words that are not moves. They are the game's error, unless they turn out to
    /// be outside the game.
    prose: Option<ProsePlace>,
    after_inner_result: bool,
    is_after_number: bool,
    /// A `0-0` or a `+--`, and the value of `moves` after it. If no move follows, it was a forfeit, and not castling or
    /// an evaluation.
    forfeit: Option<(Closing, usize)>,
    /// The comments before the first move of a game that has no tags.
    first_comment: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ProsePlace {
    /// A title, or a signature after a result.
    BetweenGames,
    /// Below a game that has no result.
    AfterMoves,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

impl Reader {
    /// A reader at the start of a file.
    pub fn new() -> Self {
        Self {
            lexer: Lexer::new(),
            builder: None,
            seen: SeenMovetext::default(),
            games: 0,
            finished: None,
            pending: None,
            skipped: None,
        }
    }

    /// A reader of a file in the encoding with this WHATWG label, such as `windows-1251`, if there is one.
    pub fn for_encoding(label: &str) -> Option<Self> {
        let mut reader = Self::new();
        reader.lexer.source.decoder = Decoder::labelled(label)?;
        Some(reader)
    }

    /// Has each report carry its game's [`tree`](Report::tree).
    ///
    /// ```
    /// # use chess_rules::notation::pgn::Reader;
    /// let mut reader = Reader::new().with_trees();
    /// reader.push(b"1. e4! (1. d4 {Also good.}) e5 *");
    /// reader.finish();
    /// let tree = reader.next_game().unwrap().tree.unwrap();
    /// assert_eq!((tree.nodes()[0].nags[0], tree.nodes()[1].comment.as_str()), (1, "Also good."));
    /// ```
    pub fn with_trees(mut self) -> Self {
        self.lexer.annotations = Annotations::Tree;
        self
    }

    /// Has each report carry a tree, or only its [`clocks`](Report::clocks) if the tree would have nothing more. That
    /// makes an import of Lichess's games 1.3× as fast.
    #[cfg(feature = "server")]
    pub(crate) fn with_trees_if_annotated(mut self) -> Self {
        self.lexer.annotations = Annotations::TreeIfAnnotated;
        self
    }

    /// Has each report carry its main line's [`clocks`](Report::clocks), which costs less than a tree. Of this and
    /// [`with_trees`](Self::with_trees), the later counts.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use chess_rules::notation::pgn::Reader;
    /// let mut reader = Reader::new().with_clocks();
    /// reader.push(b"1. e4 {[%clk 0:02:59]} e5 *");
    /// reader.finish();
    /// assert_eq!(reader.next_game().unwrap().clocks, [Some(Duration::from_secs(179)), None]);
    /// ```
    pub fn with_clocks(mut self) -> Self {
        self.lexer.annotations = Annotations::Clocks;
        self
    }

    /// Adds the file's next bytes. Unless an encoding was named, they are UTF-8, Windows-1252 or UTF-16.
    pub fn push(&mut self, bytes: &[u8]) {
        self.lexer.source.push(bytes);
    }

    /// Says that the file has ended, so that its last game can be reported.
    pub fn finish(&mut self) {
        self.lexer.source.finish();
    }

    /// The next game that is complete in the bytes so far.
    ///
    /// ```
    /// use chess_rules::notation::pgn::Reader;
    ///
    /// let mut reader = Reader::new();
    /// reader.push(b"[White \"Home\"]\n1. e4 e5 1-0\n\n1. d4");
    /// let first = reader.next_game().unwrap();
    /// assert_eq!((first.tags.get("White"), first.moves.len()), (Some("Home"), 2));
    ///
    /// // The second game may go on, until the reader is told that the file has ended.
    /// assert!(reader.next_game().is_none());
    /// reader.finish();
    /// assert_eq!(reader.next_game().unwrap().moves.len(), 1);
    /// ```
    pub fn next_game(&mut self) -> Option<Report> {
        while self.finished.is_none() {
            if let Some(pending) = self.pending {
                self.settle(pending).ok()?;
                continue;
            }
            match self.lexer.next().ok()? {
                Token::Symbol if self.builder.as_mut().is_some_and(|builder| builder.play_if_plain(&self.lexer)) => {
                    self.seen.moves += 1 + self.stride();
                    self.seen.is_after_number = false;
                }
                Token::Symbol => self.symbol(),
                Token::Number { number, is_first } => self.number(number, is_first),
                Token::Digits(number) => self.digits(number),
                Token::Tag(tag) => self.tag(&tag),
                Token::Open | Token::Close if self.builder.is_none() => {
                    self.stray(Symbol::Unknown(Rejection::new(Reason::Malformed)))
                }
                Token::Open => {
                    self.seen.forfeit = None;
                    self.with_builder(GameBuilder::open_variation);
                }
                Token::Close => {
                    self.seen.after_inner_result = false;
                    self.with_builder(GameBuilder::close_variation);
                }
                Token::Comment => self.comment(),
                Token::Nag => self.add_nags(self.lexer.text().trim_start_matches('$').parse().ok()),
                Token::Wrapper if self.builder.as_ref().is_none_or(|builder| builder.past_tags) => self.leave_game(),
                Token::Wrapper => {}
                Token::UnclosedComment(opened) => self.unclosed_comment(opened),
                Token::EndOfFile => {
                    self.end_file();
                    break;
                }
            }
        }
        self.finished.take()
    }

    /// Whether a file that has ended does so in space or at the end of a comment, where no word can have been cut.
    #[cfg(feature = "cli")]
    pub(crate) fn ends_in_whole_word(&self) -> bool {
        self.lexer.source.text.ends_with(|last| crate::text::is_blank(last) || matches!(last, '}' | ')'))
    }

    /// Lets go of the text that has been read, and says about how many bytes the reader still holds.
    #[cfg(feature = "server")]
    pub(crate) fn shrink(&mut self) -> usize {
        self.lexer.source.push(&[]);
        self.lexer.source.text.shrink_to_fit();
        self.lexer.comment.shrink_to_fit();
        let comments = self.lexer.comment.len() + self.seen.first_comment.len();
        self.lexer.source.text.len() + comments + self.builder.as_ref().map_or(0, GameBuilder::held_bytes)
    }

    /// Takes the fast path through the plain moves that follow, and returns how many it played.
    #[inline]
    fn stride(&mut self) -> usize {
        let Some((movetext, room)) = self.builder.as_mut().and_then(|builder| builder.plain_main_line(&self.lexer))
        else {
            return 0;
        };
        let skips_comments = !self.lexer.gives_annotations();
        let source = &mut self.lexer.source;
        let text = source.text.as_bytes().get(source.cursor..).unwrap_or_default();
        let Stride { bytes, moves } = stride(movetext, text.get(..room).unwrap_or(text), skips_comments);
        source.cursor += bytes;
        moves
    }

    /// Runs `step` on the open game, opening one if there is none.
    #[inline]
    fn with_builder<T>(&mut self, step: impl FnOnce(&mut GameBuilder, &Lexer) -> T) -> T {
        let builder = self.builder.get_or_insert_with(|| {
            let start = self.seen.first_number.unwrap_or_else(|| GameStart::here(&self.lexer));
            let mut builder = GameBuilder::new(start, self.lexer.annotations);
            builder.add_comment(&std::mem::take(&mut self.seen.first_comment));
            builder.opening_number = self.seen.opening_number;
            builder.faults.warnings.extend(self.skipped.take());
            builder
        });
        builder.check_size(&self.lexer);
        step(builder, &self.lexer)
    }

    #[inline(never)]
    fn settle(&mut self, pending: Pending) -> Result<(), NeedMore> {
        match pending {
            Pending::Result(closing) => self.close_game(closing),
            Pending::LoneN => self.after_lone_n(),
            Pending::RepeatedNumber(at) => self.after_repeated_number(at),
        }
    }

    /// Ends the game at its result, once it is known whether a comment follows that.
    fn close_game(&mut self, closing: Closing) -> Result<(), NeedMore> {
        if let Some(builder) = self.builder.as_mut().filter(|_| self.lexer.gives_annotations()) {
            let comment = self.lexer.comment_on_this_line()?;
            builder.check_clocks(comment, || closing.at);
            builder.add_comment(comment);
        }
        self.pending = None;
        self.end_game(Some(closing));
        Ok(())
    }

    fn end_game(&mut self, mut closing: Option<Closing>) {
        let seen = std::mem::take(&mut self.seen);
        let prose = std::mem::take(&mut self.lexer.prose);
        let Some(mut builder) = self.builder.take() else { return };
        if seen.prose == Some(ProsePlace::AfterMoves) && prose.likeness == Likeness::Words {
            let signature = builder.faults.error.take().map(|first| skipped("after the moves", first));
            builder.faults.warnings.extend(signature);
        }
        if let Some((forfeit, _)) = seen.forfeit.filter(|(_, moves)| *moves == seen.moves && closing.is_none()) {
            if forfeit.score == Score::DOUBLE_FORFEIT {
                builder.take_back(forfeit.at);
            }
            closing = Some(forfeit);
        }
        self.report(builder, closing, seen.moves);
    }

    fn report(&mut self, builder: GameBuilder, closing: Option<Closing>, written_plies: usize) {
        self.finished = Some(builder.into_report(self.games, closing, written_plies));
        self.games += 1;
    }

    /// Drops what has been read since the last game, if it is prose that looks no more like chess than `most`. That
    /// gives a warning between games. Before the first game it does so only if the prose looks more like chess than
    /// `most_in_silence`.
    fn skip_prose(&mut self, most: Likeness, most_in_silence: Likeness) {
        let likeness = self.lexer.prose.likeness;
        let is_prose = self.seen.prose == Some(ProsePlace::BetweenGames) && likeness <= most;
        let Some(faults) = self.builder.take_if(|_| is_prose).map(|prose| prose.faults) else { return };
        let place = if self.games > 0 { "between games" } else { "before the game" };
        let is_notable = |first: &Fault| self.games > 0 || likeness > most_in_silence || first.token.starts_with('[');
        let warning = faults.error.filter(is_notable).map(|first| skipped(place, first));
        self.skipped = faults.warnings.into_iter().next().or(warning);
        self.end_game(None);
    }

    /// Ends the open game, so that whatever comes next starts another.
    fn leave_game(&mut self) {
        self.skip_prose(Likeness::Doubtful, Likeness::Words);
        self.end_game(None);
    }

    fn end_file(&mut self) {
        // No later game can carry a warning, so only what is surely no chess is dropped.
        if self.games > 0 {
            self.skip_prose(Likeness::Words, Likeness::Words);
        }
        self.end_game(None);
    }

    /// Ends whatever came before a game's first tag.
    fn begin_tags(&mut self) {
        self.skip_prose(Likeness::Chess, Likeness::Doubtful);
        if self.builder.as_ref().is_none_or(|builder| builder.past_tags) {
            self.end_game(None);
        }
    }

    #[inline(never)]
    fn tag(&mut self, tag: &TagPair) {
        self.begin_tags();
        if let Some(without_moves) = self.with_builder(|builder, lexer| builder.add_tag(tag, lexer)) {
            self.report(without_moves, None, 0);
        }
    }

    fn comment(&mut self) {
        let is_after_result = self.lexer.breaks_before == 0 && self.games > 0 && self.seen.first_number.is_none();
        match &mut self.builder {
            Some(builder) => {
                if let Some(overrun) = self.lexer.overrun {
                    builder.check_overrun(overrun, &self.lexer);
                }
                if self.lexer.gives_annotations() {
                    builder.check_clocks(&self.lexer.comment, || self.lexer.location());
                    builder.add_comment(&self.lexer.comment);
                }
            }
            None if !self.lexer.gives_annotations() => {}
            None if is_after_result && self.seen.first_comment.is_empty() => {}
            None if self.seen.first_comment.len() > MAX_GAME_BYTES => {}
            None => tree::append(&mut self.seen.first_comment, &self.lexer.comment),
        }
    }

    fn add_nags(&mut self, nags: impl IntoIterator<Item = u8>) {
        for nag in nags {
            self.builder.as_mut().and_then(GameBuilder::tree).into_iter().for_each(|tree| tree.add_nag(nag));
        }
    }

    fn unclosed_comment(&mut self, opened: Location) {
        self.seen.first_number.get_or_insert_with(|| GameStart::at(opened, &self.lexer));
        self.seen.prose = None;
        self.seen.forfeit = None;
        self.with_builder(|builder, _| {
            builder.leave_tags();
            builder.fail(opened, "{", "the comment that opens here is not closed".to_owned());
        });
        self.end_game(None);
    }
}

/// Turns the error that the `first` word of some prose gave into a warning that the prose is skipped.
fn skipped(place: &str, first: Fault) -> Fault {
    let message = format!("the text {place} that starts {} is skipped", quoted(&first.token));
    Fault { ply: 0, message, rejection: None, ..first }
}

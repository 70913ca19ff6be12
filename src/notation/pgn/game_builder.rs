//! One game while it is being read.

use arrayvec::ArrayVec;

use super::clock::{self, ShortUnit, WrittenClock};
use super::comment::Overrun;
use super::game_start::{Boundary, GameStart, TagBoundaries};
use super::lexer::{Annotations, Lexer, MAX_GAME_BYTES};
use super::main_line_notes::MainLineNotes;
use super::movetext::Movetext;
use super::numbering::{Misnumbering, MoveNumber};
use super::plain_line::PlainLine;
use super::report::{Fault, Faults, Report};
use super::result::{Closing, Score};
use super::result_check::ResultCheck;
use super::source::Location;
use super::swallowed::SwallowedMoves;
use super::symbol::Symbol;
use super::tag_pair::{BrokenValue, MAX_VALUE_BYTES, TagPair};
use super::tags::{MAX_TAGS, SetupFault, Tags, initial_position};
use super::tree::append;
use super::tree_builder::TreeBuilder;
use crate::engine::{Position, Ruleset};
use crate::text::quoted;

pub(crate) const TREE_TOO_LARGE: &str = "the game's tree passes the limit of 4 MiB; read it without the tree";

pub(super) struct GameBuilder {
    start: GameStart,
    tags: Tags,
    boundaries: TagBoundaries,
    fen_at: Location,
    variant_at: Location,
    result_at: Location,
    ruleset: Ruleset,
    /// It is `None` while the tags are being read, and if they give no position.
    movetext: Option<Movetext>,
    /// The comments before the movetext. It is `None` if no tree is wanted.
    first_comment: Option<String>,
    puts_off_tree: bool,
    /// The offsets in `first_comment` at which the first move numbers stood.
    first_numbers: ArrayVec<usize, 2>,
    /// It is `None` unless only the clocks are wanted.
    notes: Option<MainLineNotes>,
    /// How to read a clock such as `1:29`. The game's first clock decides it.
    clock_unit: Option<ShortUnit>,
    /// The number before the first move. It waits here until the tags have given a position.
    pub(super) opening_number: Option<MoveNumber>,
    swallowed: Option<SwallowedMoves>,
    pub(super) past_tags: bool,
    /// The number of open variations. It is kept up after an error too, to find where the game ends.
    pub(super) depth: usize,
    pub(super) faults: Faults,
}

impl GameBuilder {
    pub(super) fn new(start: GameStart, annotations: Annotations) -> Self {
        Self {
            start,
            tags: Tags::default(),
            boundaries: TagBoundaries::default(),
            fen_at: start.location,
            variant_at: start.location,
            result_at: start.location,
            ruleset: Ruleset::Standard,
            movetext: None,
            first_comment: annotations.may_need_tree().then(String::new),
            puts_off_tree: annotations == Annotations::TreeIfAnnotated,
            first_numbers: ArrayVec::new(),
            notes: (annotations == Annotations::Clocks).then(MainLineNotes::default),
            clock_unit: None,
            opening_number: None,
            swallowed: None,
            past_tags: false,
            depth: 0,
            faults: Faults::default(),
        }
    }

    #[cfg(feature = "server")]
    pub(super) fn held_bytes(&self) -> usize {
        let moves = self.movetext.as_ref().map_or(0, |movetext| size_of_val(&movetext.moves[..]));
        let plain = self.movetext.as_ref().and_then(|movetext| movetext.plain.as_ref());
        let tags: usize = self.tags.iter().map(|(name, value)| name.len() + value.len()).sum();
        let tree = self.movetext.as_ref().and_then(|movetext| movetext.tree.as_deref()).map(TreeBuilder::held_bytes);
        let tree = tree.or(self.first_comment.as_ref().map(String::len)).unwrap_or(0);
        tree + tags
            + moves
            + plain.map_or(0, PlainLine::held_bytes)
            + 2 * self.depth * size_of::<Position>()
            + self.faults.warnings.len() * 2 * size_of::<Fault>()
    }

    pub(super) fn has_tags(&self) -> bool {
        self.tags.len() > 0
    }

    pub(super) fn fail(&mut self, at: Location, token: &str, message: String) {
        let ply = self.movetext.as_ref().map_or(0, Movetext::next_ply);
        self.faults.fail(|| Fault::new(at, ply, token, message));
    }

    /// Adds a warning, unless the game is already invalid.
    pub(super) fn warn(&mut self, at: Location, token: &str, message: String) {
        if self.faults.error.is_none() {
            let ply = self.movetext.as_ref().map_or(0, Movetext::next_ply);
            self.faults.warn(|| Fault::new(at, ply, token, message));
        }
    }

    #[inline]
    fn is_too_long(&self, lexer: &Lexer) -> bool {
        lexer.source.consumed() - self.start.offset > MAX_GAME_BYTES as u64
    }

    #[inline]
    pub(super) fn check_size(&mut self, lexer: &Lexer) {
        if self.is_too_long(lexer) && self.faults.error.is_none() {
            self.fail(lexer.location(), lexer.text(), "the game passes the limit of 4 MiB".to_owned());
        }
    }

    /// Adds a tag. If that shows the tags so far to be a game with no moves, `self` becomes the next
    /// game and that one is returned.
    pub(super) fn add_tag(&mut self, tag: &TagPair, lexer: &Lexer) -> Option<Self> {
        let name = lexer.source.slice(tag.name.start, tag.name.end);
        let value = tag.value.as_ref().map_or("", |value| lexer.source.slice(value.start, value.end));
        let finished = self.boundaries.next_game(&self.tags, name, value, lexer).map(|Boundary { place, start }| {
            let next = Self {
                tags: self.tags.split_off(place),
                fen_at: self.fen_at,
                variant_at: self.variant_at,
                result_at: self.result_at,
                faults: self.faults.split_off(start.location),
                ..Self::new(start, lexer.annotations)
            };
            std::mem::replace(self, next)
        });
        if self.tags.position(name).is_some() {
            let message = || format!("the tag {} is given twice; the later value counts", quoted(name));
            self.faults.warn(|| Fault::new(lexer.location(), 0, name, message()));
        }
        self.store_tag(name, tag, lexer);
        finished
    }

    fn store_tag(&mut self, name: &str, tag: &TagPair, lexer: &Lexer) {
        for (known, place) in
            [("FEN", &mut self.fen_at), ("Variant", &mut self.variant_at), ("Result", &mut self.result_at)]
        {
            if name.eq_ignore_ascii_case(known) {
                *place = lexer.location();
            }
        }
        let cause = match &tag.value {
            _ if self.tags.len() == MAX_TAGS => format!("passes the limit of {MAX_TAGS} tags"),
            Ok(value) if self.tags.push(name, lexer.source.slice(value.start, value.end)) => return,
            Ok(_) | Err(BrokenValue::TooLong) => format!("passes the limit of {MAX_VALUE_BYTES} bytes (4 KiB)"),
            Err(BrokenValue::NotClosed) => "is not closed by \"] on its line".to_owned(),
        };
        self.fail(lexer.location(), lexer.text(), format!("the tag {} {cause}", quoted(name)));
    }

    /// Sets up the position that the tags give, once.
    #[inline]
    pub(super) fn leave_tags(&mut self) {
        if !std::mem::replace(&mut self.past_tags, true) {
            match self.initial_position() {
                Ok(initial) => {
                    self.ruleset = initial.ruleset();
                    self.check_fen_is_given();
                    self.begin_movetext(initial);
                }
                Err(fault) => self.faults.fail(|| fault),
            }
        }
    }

    fn begin_movetext(&mut self, initial: Position) {
        let movetext = self.movetext.insert(Movetext::new(initial));
        match self.first_comment.take() {
            Some(comment) if comment.is_empty() && self.puts_off_tree => {
                movetext.plain = Some(PlainLine::default());
                self.first_numbers.iter().for_each(|_| movetext.mark_number());
            }
            Some(comment) => movetext.tree = Some(Box::new(TreeBuilder::new(initial, &comment, &self.first_numbers))),
            None => {}
        }
        if let Some(number) = self.opening_number {
            movetext.take_number(number);
        }
    }

    /// Warns if the tags call for a `FEN` and have none.
    fn check_fen_is_given(&mut self) {
        let (at, cause) = if self.ruleset == Ruleset::Chess960 {
            (self.variant_at, "a Chess960 game needs")
        } else if self.tags.get("SetUp").is_some_and(|value| value.trim() == "1") {
            (self.start.location, "the SetUp tag promises")
        } else {
            return;
        };
        if self.tags.get("FEN").is_none_or(|fen| fen.trim().is_empty()) {
            self.warn(at, "", format!("{cause} a FEN tag, and there is none; the usual initial position is assumed"));
        }
    }

    fn initial_position(&mut self) -> Result<Position, Fault> {
        let variant = self.tags.get("Variant");
        let fen = self.tags.get("FEN");
        initial_position(variant, fen).map_err(|fault| {
            let (at, value) = match fault {
                SetupFault::Variant(_) => (self.variant_at, variant),
                SetupFault::Fen(ruleset, _) => {
                    self.ruleset = ruleset;
                    (self.fen_at, fen)
                }
            };
            Fault::new(at, 0, value.unwrap_or_default(), fault.to_string())
        })
    }

    /// The tree, if one is wanted and the game is sound so far.
    #[inline]
    pub(super) fn tree(&mut self) -> Option<&mut TreeBuilder> {
        self.sound_movetext()?.needed_tree()
    }

    #[inline]
    fn sound_movetext(&mut self) -> Option<&mut Movetext> {
        self.movetext.as_mut().filter(|_| self.faults.error.is_none())
    }

    /// A comment does not end the tags: some files have one among them.
    pub(super) fn add_comment(&mut self, comment: &str) {
        if let Some(notes) = self.notes.as_mut().filter(|_| self.depth == 0 && self.faults.error.is_none()) {
            notes.add_comment(comment, self.movetext.as_ref().map_or(0, |movetext| movetext.moves.len()));
        }
        match &mut self.first_comment {
            Some(first) if first.len() <= MAX_GAME_BYTES => append(first, comment),
            _ => self.sound_movetext().into_iter().for_each(|movetext| movetext.add_comment(comment)),
        }
    }

    /// Warns of each `[%clk]` in a move's comment that cannot be read, or that can be read in two ways.
    pub(super) fn check_clocks(&mut self, comment: &str, at: impl Fn() -> Location) {
        let Some(is_first_move) = self.movetext.as_ref().map(|movetext| movetext.moves.len() <= 2) else { return };
        for value in clock::values(comment) {
            let cause = match WrittenClock::read(value) {
                None => "is not understood; write it as h:mm:ss",
                Some(_) if self.clock_unit.is_some() => continue,
                Some(first) => {
                    let unit = first.unit(self.tags.get("TimeControl"), is_first_move);
                    self.clock_unit = Some(unit.unwrap_or_default());
                    if unit.is_some() {
                        continue;
                    }
                    "is read as minutes and seconds, since no TimeControl tag shows whether it is hours and minutes"
                }
            };
            self.warn(at(), value, format!("the clock {} {cause}", quoted(value)));
        }
    }

    /// Remembers a comment of the main line in which the game seems to go on.
    #[cold]
    pub(super) fn check_overrun(&mut self, overrun: Overrun, lexer: &Lexer) {
        let plies = self.plies();
        if self.depth == 0
            && self.swallowed.is_none_or(|earlier| earlier.plies != plies)
            && let Some(position) = self.current_position()
        {
            self.swallowed = SwallowedMoves::find(&lexer.comment, overrun, &position, plies, lexer.location());
        }
    }

    /// The number of moves in the main line.
    fn plies(&self) -> usize {
        self.movetext.as_ref().map_or(0, |movetext| movetext.moves.len())
    }

    /// Takes in a move's number, and says what is wrong with it.
    #[inline]
    pub(super) fn add_number(&mut self, number: MoveNumber) -> Option<Misnumbering> {
        match &self.first_comment {
            Some(first) => _ = self.first_numbers.try_push(first.len()),
            None => self.sound_movetext().into_iter().for_each(Movetext::mark_number),
        }
        let Some(movetext) = &mut self.movetext else {
            self.opening_number = Some(number);
            return None;
        };
        movetext.take_number(number)
    }

    pub(super) fn is_last_move(&mut self, symbol: Symbol) -> bool {
        self.movetext.as_mut().is_some_and(|movetext| movetext.is_last_move(symbol))
    }

    pub(super) fn is_double_forfeit(&self) -> bool {
        self.tags.get("Result").and_then(Score::read_tag) == Some(Score::DOUBLE_FORFEIT)
    }

    /// The position in which the next move will be played, unless a fault has made that unknown.
    pub(super) fn current_position(&self) -> Option<Position> {
        match &self.movetext {
            _ if self.faults.error.is_some() => None,
            Some(movetext) => movetext.current_position(),
            None => initial_position(self.tags.get("Variant"), self.tags.get("FEN")).ok(),
        }
    }

    /// Whether this is the number of the move after the next. With no position to go by, any is.
    pub(super) fn expects_after_next(&self, number: &str) -> bool {
        let sound = self.movetext.as_ref().filter(|_| self.faults.error.is_none());
        let expected = sound.and_then(Movetext::number_after_next);
        number.parse().is_ok_and(|number: u32| expected.is_none_or(|expected| expected == number))
    }

    /// Undoes the last symbol, which stands `at` that place. It takes back the symbol's move or, if it was refused, its
    /// error.
    pub(super) fn take_back(&mut self, at: Location) {
        let is_its_fault = |fault: &mut Fault| (fault.line, fault.column) == (at.line, at.column);
        if self.faults.error.take_if(is_its_fault).is_none() {
            self.apply(|movetext, _| movetext.take_back());
        }
    }

    /// Applies one token of movetext, unless the game is already invalid.
    #[inline]
    fn apply(&mut self, step: impl FnOnce(&mut Movetext, &mut Faults)) {
        self.leave_tags();
        if let (Some(movetext), None) = (&mut self.movetext, &self.faults.error) {
            step(movetext, &mut self.faults);
        }
    }

    /// What the fast path needs: the movetext, and how many more bytes the game may have. It is `None` in a variation,
    /// after an error, and if a tree is being built.
    #[inline(always)]
    pub(super) fn plain_main_line(&mut self, lexer: &Lexer) -> Option<(&mut Movetext, usize)> {
        let room = (self.start.offset + MAX_GAME_BYTES as u64).checked_sub(lexer.source.consumed())?;
        let is_main_line = self.depth == 0;
        let movetext = self.sound_movetext().filter(|movetext| is_main_line && movetext.tree.is_none())?;
        Some((movetext, room as usize))
    }

    #[inline(always)]
    pub(super) fn play_if_plain(&mut self, lexer: &Lexer) -> bool {
        let is_sound = self.faults.error.is_none() && !self.is_too_long(lexer);
        match &mut self.movetext {
            Some(movetext) if is_sound => movetext.play_if_plain(lexer.bytes()),
            _ => false,
        }
    }

    pub(super) fn play(&mut self, symbol: Symbol, lexer: &Lexer) {
        self.apply(|movetext, faults| movetext.play(symbol, lexer, faults));
    }

    pub(super) fn open_variation(&mut self, lexer: &Lexer) {
        self.depth += 1;
        self.notes.iter_mut().for_each(|notes| notes.is_annotated = true);
        self.apply(|movetext, faults| movetext.open_variation(lexer, faults));
    }

    pub(super) fn close_variation(&mut self, lexer: &Lexer) {
        self.depth = self.depth.saturating_sub(1);
        self.apply(|movetext, faults| movetext.close_variation(lexer, faults));
    }

    /// Finishes the game. `closing` is the result that ends the movetext, if there is one. `written_plies` counts the
    /// moves of the main line, legal or not.
    pub(super) fn into_report(mut self, index: u64, closing: Option<Closing>, written_plies: usize) -> Report {
        self.apply(|movetext, faults| faults.error = movetext.unclosed_variation());
        let plies = self.plies();
        if let Some(swallowed) = self.swallowed
            && let Some(message) = swallowed.warning(plies, closing.is_some())
        {
            self.warn(swallowed.at, "", message.to_owned());
        }
        let outcome = self.movetext.as_ref().and_then(Movetext::outcome);
        let next_ply = self.movetext.as_ref().map_or(0, Movetext::next_ply);
        let check = ResultCheck { tags: &self.tags, tag_at: self.result_at, closing, next_ply };
        let result = check.result(outcome.map(|outcome| outcome.result), &mut self.faults);
        let breaks_off = check.breaks_off(written_plies, self.start.location, &mut self.faults);
        let mut tree = self.movetext.as_mut().and_then(|movetext| movetext.tree.take());
        if tree.take_if(|tree| tree.is_too_large()).is_some() {
            self.faults.fail(|| Fault::new(self.start.location, 0, "", TREE_TOO_LARGE.to_owned()));
        }
        let clock_unit = self.clock_unit.unwrap_or_default();
        let plain = self.movetext.as_mut().and_then(|movetext| movetext.plain.take());
        let plain_clocks = plain.map(|plain| plain.into_clocks(plies));
        Report {
            index,
            line: self.start.location.line,
            column: self.start.location.column,
            result,
            is_closed: closing.is_some(),
            breaks_off,
            is_annotated: self.notes.as_ref().is_some_and(|notes| notes.is_annotated),
            clocks: self.notes.map(|notes| notes.into_clocks(plies, clock_unit)).or(plain_clocks).unwrap_or_default(),
            tags: self.tags,
            ruleset: self.ruleset,
            initial: self.movetext.as_ref().map(|movetext| movetext.initial),
            last: self.movetext.as_ref().map(|movetext| movetext.position),
            moves: self.movetext.map(|movetext| movetext.moves).unwrap_or_default(),
            tree: tree.map(|tree| tree.finish(clock_unit)),
            outcome,
            error: self.faults.error,
            warnings: self.faults.warnings,
        }
    }
}

//! Plays a game's main line and its variations, on a stack and not by recursion.

use super::lexer::Lexer;
use super::numbering::{Misnumbering, MoveNumber, Numbering};
use super::plain_line::PlainLine;
use super::report::{Fault, Faults};
use super::source::Location;
use super::symbol::{Symbol, judge};
use super::tree::MAX_DEPTH;
use super::tree_builder::TreeBuilder;
use crate::engine::{Color, Game, Move, Outcome, Position, Reason, Rejection, Repetition};
use crate::notation::MAX_PLIES;
use crate::notation::move_resolver::plain_san;
use crate::text::quoted;

const FEWEST_PLIES_FOR_FIVEFOLD: u32 = 16;

pub(super) struct Movetext {
    pub(super) initial: Position,
    pub(super) position: Position,
    pub(super) moves: Vec<Move>,
    /// A number of plies of the main line, and the position after them. It catches up only when a variation needs its
    /// starting position.
    behind: (usize, Position),
    numbering: Numbering,
    variations: Vec<Variation>,
    pub(super) tree: Option<Box<TreeBuilder>>,
    /// It is set while a tree is wanted only if the game turns out to need one.
    pub(super) plain: Option<PlainLine>,
}

struct Variation {
    opened: Location,
    /// It is `None` after a fault, because the moves that follow cannot be judged.
    position: Option<Position>,
    before_last: Option<Position>,
    numbering: Numbering,
}

impl Movetext {
    pub(super) fn new(initial: Position) -> Self {
        Self {
            initial,
            position: initial,
            moves: Vec::with_capacity(128),
            behind: (0, initial),
            numbering: Numbering::default(),
            variations: Vec::new(),
            tree: None,
            plain: None,
        }
    }

    /// The tree, if one is wanted. It is built now if that has been put off.
    #[inline]
    pub(super) fn needed_tree(&mut self) -> Option<&mut TreeBuilder> {
        if let Some(plain) = self.plain.take() {
            self.tree = Some(Box::new(plain.into_tree(self.initial, &self.moves)));
        }
        self.tree.as_deref_mut()
    }

    pub(super) fn add_comment(&mut self, comment: &str) {
        let plies = self.moves.len();
        let is_taken_in = |plain: &mut PlainLine| comment.is_empty() || plain.add_comment(comment, plies);
        if !self.plain.as_mut().is_some_and(is_taken_in) {
            self.needed_tree().into_iter().for_each(|tree| tree.add_comment(comment));
        }
    }

    /// Notes where a move number stands, since that tells which move a comment is about.
    #[inline]
    pub(super) fn mark_number(&mut self) {
        self.plain.iter_mut().for_each(|plain| plain.add_number(self.moves.len()));
        self.tree.iter_mut().for_each(|tree| tree.add_number());
    }

    pub(super) fn next_ply(&self) -> usize {
        self.moves.len() + 1
    }

    /// Plays `text` if it is the usual case: a plainly written, legal move of the main line.
    #[inline(always)]
    pub(super) fn play_if_plain(&mut self, text: &[u8]) -> bool {
        let has_room = self.variations.is_empty() && self.moves.len() < MAX_PLIES;
        has_room && plain_san(&self.position, text).map(|legal| self.extend(legal)).is_some()
    }

    #[inline(always)]
    fn extend(&mut self, legal: Move) {
        self.position.play(legal);
        self.moves.push(legal);
        if let Some(tree) = &mut self.tree {
            tree.add_move(Some(legal), self.position);
        }
    }

    /// Takes back the last move of the main line, which has no variation after it.
    pub(super) fn take_back(&mut self) {
        self.needed_tree().into_iter().for_each(TreeBuilder::take_back);
        self.moves.pop();
        self.position = *self.game_with_history().position();
        self.behind = (0, self.initial);
    }

    fn game_with_history(&self) -> Game {
        let mut game = Game::new(self.initial);
        self.moves.iter().for_each(|played| game.play(*played));
        game
    }

    /// The outcome on the board. The moves are played again only if the game could end in a fivefold repetition, which
    /// needs the earlier positions.
    pub(super) fn outcome(&self) -> Option<Outcome> {
        let needs_past = self.position.halfmove_clock() >= FEWEST_PLIES_FOR_FIVEFOLD
            || self.position.rules().repetition == Repetition::SinceStart;
        if needs_past { self.game_with_history() } else { Game::new(self.position) }.outcome()
    }

    /// Where a variation of the main line's last move starts.
    fn before_last(&mut self) -> Position {
        let (plies, position) = &mut self.behind;
        let wanted = self.moves.len().saturating_sub(1);
        self.moves.get(*plies..wanted).unwrap_or_default().iter().for_each(|played| position.play(*played));
        *plies = wanted;
        *position
    }

    /// The position in the line that is being read, unless a fault has broken that line.
    pub(super) fn current_position(&self) -> Option<Position> {
        self.variations.last().map_or(Some(self.position), |variation| variation.position)
    }

    /// The number of the move after the next, in the line that is being read.
    pub(super) fn number_after_next(&self) -> Option<u32> {
        let position = self.current_position()?;
        Some(position.move_number().saturating_add((position.turn() == Color::Black).into()))
    }

    /// Takes in a number of the main line, if it is the one that is due.
    #[inline(always)]
    pub(super) fn take_number_if_due(&mut self, number: MoveNumber) -> bool {
        self.numbering.take_if_due(number, &self.position)
    }

    /// Takes in a number of the line that is being read.
    #[inline]
    pub(super) fn take_number(&mut self, number: MoveNumber) -> Option<Misnumbering> {
        match self.variations.last_mut() {
            Some(variation) => variation.numbering.take(number, variation.position.as_ref()?),
            None => self.numbering.take(number, &self.position),
        }
    }

    /// Whether `symbol` spells the last move of the line that is being read.
    pub(super) fn is_last_move(&mut self, symbol: Symbol) -> bool {
        let before = match self.variations.last() {
            Some(variation) => variation.before_last,
            None => Some(self.before_last()),
        };
        let Some((mut before, after)) = before.zip(self.current_position()) else { return false };
        judge(symbol, &before).map(|legal| before.play(legal)).is_ok() && before.board() == after.board()
    }

    /// Plays a symbol that stands where a move should.
    pub(super) fn play(&mut self, symbol: Symbol, lexer: &Lexer, faults: &mut Faults) {
        if !self.variations.is_empty() {
            return self.play_in_variation(symbol, lexer, faults);
        }
        let position = &self.position;
        match judge(symbol, position) {
            Ok(legal) if self.moves.len() < MAX_PLIES => self.extend(legal),
            Ok(_) => faults.fail(|| self.fault(lexer, format!("the game passes the limit of {MAX_PLIES} plies"))),
            Err(rejection) => faults.fail(|| Fault {
                rejection: Some(rejection),
                ..self.fault(lexer, refusal(symbol, lexer.text(), position, rejection))
            }),
        }
    }

    fn play_in_variation(&mut self, symbol: Symbol, lexer: &Lexer, faults: &mut Faults) {
        let Some(variation) = self.variations.last_mut() else { return };
        variation.before_last = variation.position;
        let Some(position) = &mut variation.position else { return };
        let verdict = judge(symbol, position);
        match (symbol, verdict) {
            (_, Ok(legal)) => position.play(legal),
            (Symbol::NullMove, _) if position.checkers().is_empty() => position.pass(),
            (_, Err(rejection)) => {
                let position = *position;
                variation.position = None;
                self.tree.iter_mut().for_each(|tree| tree.break_line());
                return faults.warn(|| {
                    let cause = match symbol {
                        Symbol::NullMove => "a null move is played in check".to_owned(),
                        _ => refusal(symbol, lexer.text(), &position, rejection),
                    };
                    Fault { rejection: Some(rejection), ..self.fault(lexer, format!("in a variation, {cause}")) }
                });
            }
        }
        self.tree.iter_mut().for_each(|tree| tree.add_move(verdict.ok(), *position));
    }

    pub(super) fn open_variation(&mut self, lexer: &Lexer, faults: &mut Faults) {
        if self.variations.len() == MAX_DEPTH {
            return faults.fail(|| self.fault(lexer, format!("variations nest deeper than the limit of {MAX_DEPTH}")));
        }
        // A variation with no move before it is taken to start where its parent does.
        let position = match self.variations.last() {
            Some(parent) => parent.before_last.or(parent.position),
            None => Some(self.before_last()),
        };
        let numbering = self.variations.last().map_or(self.numbering, |parent| parent.numbering).for_variation();
        self.variations.push(Variation { opened: lexer.location(), position, before_last: None, numbering });
        self.needed_tree().into_iter().for_each(TreeBuilder::open_variation);
    }

    pub(super) fn close_variation(&mut self, lexer: &Lexer, faults: &mut Faults) {
        self.tree.iter_mut().for_each(|tree| tree.close_variation());
        if self.variations.pop().is_none() {
            faults.fail(|| self.fault(lexer, "this \")\" closes no variation".to_owned()));
        }
    }

    pub(super) fn unclosed_variation(&self) -> Option<Fault> {
        let opened = self.variations.first()?.opened;
        Some(Fault::new(opened, self.next_ply(), "(", "the variation that opens here is not closed".to_owned()))
    }

    fn fault(&self, lexer: &Lexer, message: String) -> Fault {
        Fault::new(lexer.location(), self.next_ply(), lexer.text(), message)
    }
}

#[cold]
fn refusal(symbol: Symbol, text: &str, position: &Position, rejection: Rejection) -> String {
    let text = quoted(text);
    let number = position.move_number();
    let turn = position.turn();
    match symbol {
        Symbol::NullMove => format!("{text} is a null move, which only a variation may have"),
        Symbol::KnightOrPawn => format!(
            "the \"N\" before {text} can be a knight's letter or the mark of a novelty; join it to the move, or write $146"
        ),
        _ if rejection.reason == Reason::Malformed => format!("unknown token {text}"),
        _ => format!("{turn}'s move {number}, {text}, is illegal. {rejection}"),
    }
}

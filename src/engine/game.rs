use super::{Color, Ending, GameResult, Move, Outcome, Position, Role};

/// A position and as much of its past as the repetition rules need.
///
/// ```
/// use chess_rules::engine::{Ending, Game, Position, Ruleset};
/// use chess_rules::notation::parse_move;
///
/// let mut game = Game::new(Position::initial(Ruleset::Standard));
/// for text in ["f3", "e5", "g4", "Qh4"] {
///     game.play(parse_move(game.position(), text)?);
/// }
/// assert_eq!(game.outcome().unwrap().ending, Ending::Checkmate);
/// # Ok::<(), chess_rules::engine::Rejection>(())
/// ```
#[derive(Clone, Debug)]
pub struct Game {
    position: Position,
    /// The positions since the last capture or pawn move. Whole positions, not hashes: nothing can collide.
    earlier: Vec<Position>,
}

impl Game {
    /// The plies without a capture or pawn move that end a game.
    pub(crate) const SEVENTY_FIVE_MOVES: u32 = 150;
    const FIFTY_MOVES: u32 = 100;

    /// A game that starts at `position`.
    pub const fn new(position: Position) -> Self {
        Self { position, earlier: Vec::new() }
    }

    /// The position now.
    pub const fn position(&self) -> &Position {
        &self.position
    }

    /// Plays a move that the current position has judged or generated.
    #[inline(always)]
    pub fn play(&mut self, played: Move) {
        // Asked of the move, not of the clock afterwards, so that the position need not be copied first.
        if played.role == Role::Pawn || played.captured.is_some() {
            self.earlier.clear();
        } else if self.position.ruleset.is_orthodox() {
            self.earlier.push(self.position);
        }
        self.position.play(played);
    }

    fn has_stood(&self, times: usize) -> bool {
        let same_turn = self.earlier.iter().rev().skip(1).step_by(2);
        self.earlier.len() >= 4 * (times - 1)
            && same_turn.filter(|earlier| earlier.repeats(&self.position)).nth(times - 2).is_some()
    }

    /// The ending that the current position brings about by itself, if any.
    pub fn outcome(&self) -> Option<Outcome> {
        let position = &self.position;
        if let Some(loser) = position.side_without_king() {
            return Some(Outcome::win(!loser, Ending::KingCaptured));
        }
        let draw = if !position.has_legal_move() {
            if position.checkers().is_any() {
                return Some(Outcome::win(!position.turn, Ending::Checkmate));
            }
            Ending::Stalemate
        } else if position.cannot_mate(Color::White) && position.cannot_mate(Color::Black) {
            Ending::InsufficientMaterial
        } else if self.has_stood(5) {
            Ending::FivefoldRepetition
        } else if self.has_idled(Self::SEVENTY_FIVE_MOVES) {
            Ending::SeventyFiveMoves
        } else {
            return None;
        };
        Some(Outcome::draw(draw))
    }

    fn has_idled(&self, plies: u32) -> bool {
        self.position.ruleset.is_orthodox() && self.position.halfmove_clock >= plies
    }

    /// The draws that may be claimed now: threefold repetition, then fifty moves. None once there is an outcome.
    pub fn claimable_draws(&self) -> &'static [Ending] {
        let claims: &[Ending] = match (self.has_stood(3), self.has_idled(Self::FIFTY_MOVES)) {
            (false, false) => return &[],
            (true, false) => &[Ending::ThreefoldRepetition],
            (false, true) => &[Ending::FiftyMoves],
            (true, true) => &[Ending::ThreefoldRepetition, Ending::FiftyMoves],
        };
        if self.outcome().is_some() { &[] } else { claims }
    }

    /// The outcome if `player` resigns now: a draw if the position [is unwinnable](Position::is_unwinnable_for) for the other.
    pub fn resignation(&self, player: Color) -> Outcome {
        self.forfeit(player, Ending::Resignation)
    }

    /// The outcome if `player` runs out of time now, judged as a resignation is.
    pub fn timeout(&self, player: Color) -> Outcome {
        self.forfeit(player, Ending::Timeout)
    }

    fn forfeit(&self, loser: Color, ending: Ending) -> Outcome {
        if self.position.is_unwinnable_for(!loser) { Outcome::draw(ending) } else { Outcome::win(!loser, ending) }
    }

    /// The outcome if the game is stopped now: on points in king capture, otherwise no result.
    pub fn stop(&self) -> Outcome {
        if self.position.ruleset.is_orthodox() {
            return Outcome { result: GameResult::NoResult, ending: Ending::Stopped };
        }
        Outcome {
            result: self.position.board.leader().map_or(GameResult::Draw, GameResult::Win),
            ending: Ending::Points,
        }
    }
}

use super::rules::Repetition;
use super::{Color, Ending, GameResult, Move, Outcome, Position, Rejection, Role};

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
    /// The earlier positions that can still be repeated. They are kept whole, because hashes could collide.
    earlier: Vec<Position>,
    /// The position before the last move. It is kept out of `earlier`, so that judging one move allocates nothing.
    previous: Option<Position>,
    /// How often the position has stood, if that is known from more of the past than `earlier` holds.
    known_times: Option<usize>,
}

impl Game {
    /// The plies without a capture or pawn move that end a game.
    pub(crate) const SEVENTY_FIVE_MOVES: u32 = 150;
    const FIFTY_MOVES: u32 = 100;

    /// A game that starts at `position`.
    pub const fn new(position: Position) -> Self {
        Self { position, earlier: Vec::new(), previous: None, known_times: None }
    }

    /// The position now.
    pub const fn position(&self) -> &Position {
        &self.position
    }

    /// Plays `played` if it is legal in the current position, as [`Position::try_play`] does. Like [`play`](Self::play),
    /// it lets a game go on past an automatic draw.
    ///
    /// ```
    /// use chess_rules::engine::{Game, Position, Ruleset};
    /// use chess_rules::notation::parse_move;
    ///
    /// let mut game = Game::new(Position::initial(Ruleset::Standard));
    /// let nf3 = parse_move(game.position(), "Nf3")?;
    /// game.try_play(nf3)?;
    /// assert_eq!(game.try_play(nf3).unwrap_err().to_string(), "There is no piece on g1.");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_play(&mut self, played: Move) -> Result<(), Rejection> {
        self.position.judge_again(played)?;
        self.play(played);
        Ok(())
    }

    /// Plays a move that the current position has judged or generated. The move is not checked; for one from elsewhere,
    /// use [`try_play`](Self::try_play).
    #[inline(always)]
    pub fn play(&mut self, played: Move) {
        // The move shows whether it can be undone. To read that from the halfmove clock afterwards, the position would
        // have to be copied first.
        match self.position.rules().repetition {
            Repetition::Ignored => {}
            Repetition::SinceCaptureOrPawnMove if played.role == Role::Pawn || played.captured.is_some() => {
                self.earlier.clear();
                self.previous = None;
            }
            _ => {
                if let Some(previous) = &self.previous {
                    self.earlier.push(*previous);
                }
                self.previous = Some(self.position);
            }
        }
        self.known_times = None;
        self.position.play(played);
    }

    /// How often the position has stood, now included.
    pub(crate) fn times_stood(&self) -> usize {
        let same_turn = self.earlier.iter().rev().step_by(2);
        self.known_times.unwrap_or_else(|| 1 + same_turn.filter(|earlier| earlier.repeats(&self.position)).count())
    }

    #[cfg(feature = "server")]
    pub(crate) fn know_times_stood(&mut self, times: usize) {
        self.known_times = Some(times);
    }

    #[inline]
    fn has_stood(&self, times: usize) -> bool {
        (self.known_times.is_some() || self.earlier.len() + 1 >= 4 * (times - 1)) && self.times_stood() >= times
    }

    /// The ending that the current position brings about by itself, if any.
    ///
    /// ```
    /// use chess_rules::engine::{Ending, Game, GameResult, Ruleset};
    /// use chess_rules::notation::parse_fen;
    ///
    /// let game = Game::new(parse_fen(Ruleset::Standard, "7k/5Q2/6K1/8/8/8/8/8 b")?);
    /// let outcome = game.outcome().unwrap();
    /// assert_eq!((outcome.result, outcome.ending), (GameResult::Draw, Ending::Stalemate));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn outcome(&self) -> Option<Outcome> {
        let position = &self.position;
        let is_drawn_by_material = || position.cannot_mate(Color::White) && position.cannot_mate(Color::Black);
        let draw = if !position.has_legal_move() {
            if let Some(outcome) = position.variant_ending() {
                return Some(outcome);
            } else if position.checkers().is_any() {
                return Some(Outcome::win(!position.turn, Ending::Checkmate));
            } else if !(position.rules().has_material_before_stalemate && is_drawn_by_material()) {
                return Some((position.rules().stalemate)(position));
            }
            Ending::InsufficientMaterial
        } else if is_drawn_by_material() {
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
        self.position.halfmove_clock >= plies && self.position.rules().has_fifty_moves
    }

    /// The draws that may be claimed now: threefold repetition, then fifty moves. None once there is an outcome.
    ///
    /// ```
    /// use chess_rules::engine::{Ending, Game, Position, Ruleset};
    /// use chess_rules::notation::parse_move;
    ///
    /// let mut game = Game::new(Position::initial(Ruleset::Standard));
    /// for text in ["Nf3", "Nf6", "Ng1", "Ng8"].repeat(2) {
    ///     game.play(parse_move(game.position(), text)?);
    /// }
    /// assert_eq!(game.claimable_draws(), [Ending::ThreefoldRepetition]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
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
    ///
    /// ```
    /// use chess_rules::engine::{Color, Game, GameResult, Ruleset};
    /// use chess_rules::notation::parse_fen;
    ///
    /// let game = Game::new(parse_fen(Ruleset::Standard, "4k3/8/8/8/8/8/8/R3K3 w")?);
    /// assert_eq!(game.timeout(Color::White).result, GameResult::Draw);
    /// assert_eq!(game.timeout(Color::Black).result, GameResult::Win(Color::White));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn timeout(&self, player: Color) -> Outcome {
        self.forfeit(player, Ending::Timeout)
    }

    fn forfeit(&self, loser: Color, ending: Ending) -> Outcome {
        if self.position.is_unwinnable_for(!loser) { Outcome::draw(ending) } else { Outcome::win(!loser, ending) }
    }

    /// The outcome if the game is stopped now: on points in king capture, otherwise no result.
    pub fn stop(&self) -> Outcome {
        if !self.position.rules().is_scored {
            return Outcome { result: GameResult::NoResult, ending: Ending::Stopped };
        }
        Outcome {
            result: self.position.board.leader().map_or(GameResult::Draw, GameResult::Win),
            ending: Ending::Points,
        }
    }
}
